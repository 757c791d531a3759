"""Stopping a task, trying it again, or dropping its result. Given several, each takes those that it applies to."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from runner.app.views import checkpoint_tree
from runner.core.errors import UsageError
from runner.core.states import UNFINISHED
from runner.store import queries, transitions
from runner.store.batches import first_model, save_origin
from runner.store.tables import Task, database


def cancel(scope: queries.Scope) -> list[Task]:
    with database.atomic():
        unfinished = [task for task in queries.tasks(scope) if task.state in UNFINISHED]
        if not unfinished:
            raise UsageError("Nothing to cancel: it has already ended. `runner discard` drops a result.")
        chosen = {task.id for task in unfinished}
        # Children first, or they would be skipped for their parents' sake before they could be cancelled.
        for task in reversed(queries.with_ancestors(unfinished)):
            if task.id in chosen:
                transitions.cancel(task.id, "cancelled by the user")
    return unfinished


def retry(
    scope: queries.Scope,
    *,
    note: str | None = None,
    model: Sequence[str] = (),
    fresh: bool = False,
    checkpoint: int | None = None,
) -> list[Task]:
    """Of several tasks, only those that did not succeed."""
    from runner.app.enqueue import snapshots

    tasks = queries.tasks(scope)
    if len(tasks) > 1:
        tasks = [task for task in tasks if task.state not in UNFINISHED and not task.succeeded]
    if checkpoint and (fresh or len(tasks) != 1):
        raise UsageError("A checkpoint belongs to one task and its snapshot: name one task, and leave out --fresh.")
    _require_unapplied(tasks)
    take_snapshot = snapshots()
    sources = {task.spec.repo: take_snapshot(task.spec.repo) for task in tasks if fresh}
    with database.atomic():
        saved = {repo: {"source": save_origin(origin), "snapshot": tree} for repo, (origin, tree) in sources.items()}
        changes = {}
        for task in tasks:
            spec = replace(task.spec, model=tuple(model) or task.spec.model)
            fields: dict[str, Any] = {"spec": spec, "model": first_model(spec), "note": note or task.note}
            start = {"start": checkpoint_tree(task, checkpoint)} if checkpoint else {"start": None, "base": None}
            changes[task.id] = fields | start | saved.get(spec.repo, {})
        transitions.reopen(changes, "queued again by the user" + (f": {note}" if note else ""))
    return tasks


def discard(scope: queries.Scope) -> list[Task]:
    """The disk space comes back at the next `gc`."""
    with database.atomic():
        tasks = queries.tasks(scope)
        if unfinished := [task for task in tasks if task.state in UNFINISHED]:
            raise UsageError(f"Task {unfinished[0].id} is {unfinished[0].state}: `runner cancel` it first.")
        tasks = [task for task in tasks if not task.applied] if len(tasks) > 1 else tasks
        _require_unapplied(tasks)
        for task in tasks:
            transitions.discard(task)
    return tasks


def _require_unapplied(tasks: Sequence[Task]) -> None:
    for task in tasks:
        if task.applied:
            raise UsageError(f"Task {task.id} is in your checkout: `runner rollback {task.id}` first.")
