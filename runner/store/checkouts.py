"""Recording what was written to a checkout. The note waits in the write's journal, in case of a kill."""

import json

from runner.store import machines, transitions
from runner.store.tables import Task, database


def make_note(task_id: int, applied: tuple[str, str] | None) -> str:
    return json.dumps([task_id, applied])


def record(note: str) -> None:
    task_id, applied = json.loads(note)
    with database.atomic():
        Task.update(applied=applied, applied_on=machines.here()).where(Task.id == task_id).execute()
        transitions.note(task_id, "applied to the checkout" if applied else "rolled back")
