"""Freeing disk. A result that is unapplied, and anything unfinished, stays until the user discards it."""

import os
import time
from contextlib import suppress
from pathlib import Path

from runner.core import paths
from runner.core.states import UNFINISHED
from runner.solve.belongings import installs_of
from runner.store import queries
from runner.store.tables import CachedCheck, Entry, Source, Task, database
from runner.workspace.checkout import locked
from runner.workspace.disk import remove
from runner.workspace.shadow import Shadow

CHECKS_KEPT_FOR = 24 * 3600


def collect_garbage() -> int:
    """Returns the bytes freed."""
    before = _size(paths.home())
    _drop_installs()
    for root in {source.origin.root for source in Source.select()}:
        shadow = Shadow(paths.home(), Path(root))
        with locked(shadow):
            shadow.collect(_live_trees(root))
    CachedCheck.delete().where(CachedCheck.at < time.time() - CHECKS_KEPT_FOR).execute()
    database.execute_sql("VACUUM")
    database.pragma("wal_checkpoint(TRUNCATE)")
    return max(before - _size(paths.home()), 0)


def _live_trees(root: str) -> set[str]:
    """A discarded task keeps only its snapshot, for `retry`."""
    here = Task.source.in_(Source.select(Source.id).where(Source.root == root))
    trees: set[str | None] = set()
    for task in Task.select(Task.snapshot, Task.base, Task.start, Task.outcome, Task.applied, Task.discarded).where(
        here
    ):
        trees |= {task.snapshot, *(task.applied or ())}
        if not task.discarded:
            trees |= {task.base, task.start, task.outcome.tree if task.outcome else None}
    entries = Entry.select(Entry.step).join(Task).where(here, ~Task.discarded, Entry.attempt.is_null(False))
    trees |= {getattr(entry.step, "tree", None) for entry in entries.iterator()}
    return set(filter(None, trees))


def _drop_installs() -> None:
    """They are needed while the task, or one that starts from it, can still run or be applied."""
    wanted = Task.state.in_(UNFINISHED) | (Task.applied.is_null() & ~Task.discarded)
    kept = {installs_of(task.id) for task in queries.with_ancestors(Task.select(Task.id).where(wanted))}
    for task in Task.select(Task.id):
        if installs_of(task.id) not in kept:
            remove(installs_of(task.id))


def _size(folder: Path) -> int:
    total = 0
    for place, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # a worker may be running
                total += Path(place, name).lstat().st_blocks * 512
    return total
