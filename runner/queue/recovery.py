"""Mending what huey forgets: it deletes a message before the work starts."""

from runner.queue.presence import live_workers
from runner.store import queries, transitions


def recover_orphans() -> None:
    owners = queries.running_owners()  # read first: a worker that starts in between must not look dead
    for owner in owners - live_workers() if owners else ():
        transitions.recover(owner)
