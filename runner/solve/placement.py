"""Which tasks of a shared queue this machine can take. Files travel between machines; dependencies do not."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.core.spec import Origin
from runner.core.steps import tree_of
from runner.llm.errors import ModelMissing
from runner.sandbox.host import survey
from runner.sandbox.installs import has_installs
from runner.sandbox.toolchains import package_caches
from runner.solve.belongings import installs_of, send, send_snapshot, shadow_at, shadow_of
from runner.solve.parents import NoStart
from runner.store import machines, queries
from runner.store.claim import Claim
from runner.store.tables import Checkout, Task
from runner.workspace.ignores import Ignores


def publish(origin: Origin, snapshot: str) -> None:
    """Store what another machine needs to work on a snapshot that was just taken."""
    if machine := machines.here():
        shadow, host = shadow_at(origin.root), survey(origin)
        send_snapshot(shadow, origin.root, snapshot)
        needs = [str(path) for path in (*host.environments, *host.generated) if path not in package_caches()]
        Checkout.insert(machine=machine, root=origin.root, needs=needs, excludes=shadow.ignores().patterns).on_conflict(
            conflict_target=[Checkout.machine, Checkout.root], preserve=[Checkout.needs, Checkout.excludes]
        ).execute()


@contextmanager
def hosting(claim: Claim) -> Iterator[None]:
    """Bring the claimed task's files here and send on its checkpoints; or leave it to a machine that can do it."""
    if machines.here():
        if _is_guest(claim.task):
            _admit_guest(claim)
        _require_installs(claim)
        _connect_files(claim)
    try:
        yield
    except ModelMissing as error:
        decline_if_guest(claim, str(error))
        raise


def decline_if_guest(claim: Claim, why: str) -> None:
    """Only the machine that queued a task may fail it for want of a program or a model."""
    if _is_guest(claim.task):
        claim.decline(why)


def _is_guest(task: Task) -> bool:
    return task.source.machine != machines.here()


def _connect_files(claim: Claim) -> None:
    task = claim.task
    trees = [tree for steps in queries.attempts(task).values() for step in steps if (tree := tree_of(step))]
    shadow, sent = shadow_of(task, *trees), set()

    def before_recording(tree: str) -> None:
        if has_installs(installs_of(task.id)):
            claim.stay_here()
        if tree not in sent:
            send(shadow, task.source.origin.root, tree, task.base or task.snapshot)
            sent.add(tree)

    claim.before_recording = before_recording


def _require_installs(claim: Claim) -> None:
    task = claim.task
    parents = queries.tasks(queries.among(Task.id, queries.parents([task.id])[task.id]))
    holders = {task.installed_on} if task.installed_on else {one.installed_on for one in parents if one.installed_on}
    if len(holders) > 1:
        raise NoStart(f"the tasks that it needs installed packages on different machines: {', '.join(sorted(holders))}")
    for holder in holders - {machines.here()}:
        claim.decline(f"what was installed for it is on {holder}")


def _admit_guest(claim: Claim) -> None:
    task, source = claim.task, claim.task.source
    if task.spec.scoring:
        claim.decline(f"an eval is timed and scored on {source.machine}, which queued it", Task.batch == task.batch_id)
    checkout = Checkout.get(machine=source.machine, root=source.origin.root)
    for path in checkout.needs:
        if not os.access(path, os.R_OK):
            claim.decline(f"it lacks {path}", Task.source == source.id)
    for name in task.spec.mounts:
        if not os.access(Path(task.spec.repo, Path(name).expanduser()), os.R_OK):
            claim.decline(f"it lacks {name}, of the task's `mounts`")
    shadow_at(source.origin.root).adopt_ignores(Ignores(checkout.excludes, source.origin.ignored))
