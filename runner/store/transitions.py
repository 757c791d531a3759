"""Every change of a task's state. Each names the state that it expects, and is logged in the same transaction."""

import time
from collections.abc import Collection, Mapping
from typing import Any

from runner.core.errors import UsageError
from runner.core.states import UNFINISHED, State, Verdict, succeeded
from runner.core.steps import Noted, Outcome
from runner.store.tables import Approval, Entry, Need, Task, database
from runner.store.wakeups import wake_a_worker

MOST_CRASHES = 3


class WrongState(UsageError):
    pass


def note(task_id: int, text: str) -> None:
    Entry.create(task=task_id, step=Noted(text))


def move(task_id: int, expected: Collection[State], state: State, why: str | None = None, **fields: Any) -> None:
    with database.atomic():
        changes = {"owner": None, "activity": None, **fields, "state": state, "fence": Task.fence + 1}
        if not Task.update(**changes).where(Task.id == task_id, Task.state.in_(list(expected))).execute():
            task = Task.get_by_id(task_id)
            raise WrongState(f"Task {task.id} ({task.name}) is {task.state}, not {' or '.join(expected)}.")
        if why:
            note(task_id, why)
        if state == State.QUEUED:
            wake_a_worker()


def finish(task: Task, outcome: Outcome) -> None:
    with database.atomic():
        _close(task, outcome)
        _settle(_waiting_children(task.id))


def cancel(task_id: int, why: str) -> None:
    with database.atomic():
        move(task_id, UNFINISHED, State.CANCELLED, why, reason=why, finished=time.time())
        Approval.update(state="withdrawn").where(Approval.task == task_id, Approval.state == "pending").execute()
        _settle(_waiting_children(task_id))


def recover(owner: str) -> None:
    """Take back what a dead worker was running."""
    with database.atomic():
        for task in list(Task.select().where(Task.state == State.RUNNING, Task.owner == owner)):
            if task.crashes + 1 < MOST_CRASHES:
                why = "recovered: its worker died, so it goes on from its last step"
                move(task.id, [State.RUNNING], State.QUEUED, why, crashes=task.crashes + 1)
            else:
                reason = f"its worker crashed {MOST_CRASHES} times on one step"
                finish(task, Outcome(Verdict.FAILED, reason, tree=latest_tree(task), could_not_run=True))


def decide(approval: Approval, *, approved: bool, reason: str | None) -> None:
    state = "approved" if approved else "denied"
    with database.atomic():
        pending = (Approval.id == approval.id) & (Approval.state == "pending")
        if not Approval.update(state=state, reason=reason).where(pending).execute():
            raise WrongState(f"a{approval.id} no longer waits for an answer. See `runner approvals`.")
        why = f"a{approval.id} {state}" + (f": {reason}" if reason else "")
        move(approval.task_id, [State.PARKED], State.QUEUED, why, reason=None)


def reopen(changes: Mapping[int, Mapping[str, Any]], why: str) -> None:
    """Queue ended tasks again, with these new fields, along with whatever was skipped for want of them."""
    with database.atomic():
        for task_id, fields in changes.items():
            _wait_again(task_id, why, **fields)
        reopened = list(changes)
        for parent in reopened:
            for child in list(_children(parent).where(Task.verdict == Verdict.SKIPPED)):
                _wait_again(child.id, "waiting again, since a task that it needs is being retried", base=None)
                reopened.append(child.id)
        _settle([Task.get_by_id(task_id) for task_id in reopened])


def discard(task: Task) -> None:
    with database.atomic():
        state = State(task.state)
        move(task.id, [state], state, "discarded by the user", discarded=True, succeeded=False)
        _settle(_waiting_children(task.id))


def start_waiting(batch_id: int) -> None:
    """A new task may need only tasks that had already ended."""
    _settle(list(Task.select().where(Task.batch == batch_id, Task.state == State.WAITING)))


def latest_tree(task: Task) -> str | None:
    entries = Entry.select().where(Entry.task == task.id, Entry.attempt >= task.first_attempt)
    trees = (getattr(entry.step, "tree", None) for entry in entries.order_by(Entry.id.desc()))
    return next(filter(None, trees), None)


def _wait_again(task_id: int, why: str, **fields: Any) -> None:
    last_attempt = Entry.select(Entry.attempt).where(Entry.task == task_id).order_by(Entry.attempt.desc()).scalar()
    fresh = {"verdict": None, "reason": None, "outcome": None, "finished": None, "succeeded": False, "discarded": False}
    counts = {"round": 0, "crashes": 0, "first_attempt": (last_attempt or 0) + 1}
    move(task_id, [State.DONE, State.CANCELLED], State.WAITING, why, **(fresh | counts | fields))


def _close(task: Task, outcome: Outcome) -> None:
    move(
        task.id,
        [State.WAITING, State.QUEUED, State.RUNNING],
        State.DONE,
        f"{outcome.verdict}: {outcome.reason}",
        verdict=outcome.verdict,
        reason=outcome.reason,
        outcome=outcome,
        succeeded=succeeded(outcome.verdict, is_item=task.group is not None),
        finished=time.time(),
    )


def _children(task_id: int) -> Any:
    return Task.select().where(Task.id.in_(Need.select(Need.task).where(Need.parent == task_id)))


def _waiting_children(task_id: int) -> list[Task]:
    # Filtered here: given the state, SQLite would walk every waiting task instead of this one's children.
    return [child for child in _children(task_id) if child.state == State.WAITING]


def _settle(waiting: list[Task]) -> None:
    """Queue each task whose parents all succeeded; skip each, and in turn its children, where one did not."""
    settled: set[int] = set()
    for task in waiting:
        if task.id in settled:
            continue
        unmet = (
            Task.select(Task.name).join(Need, on=Need.parent == Task.id).where(Need.task == task.id, ~Task.succeeded)
        )
        if lost := unmet.where(Task.state.not_in(UNFINISHED)).first():
            _close(task, Outcome(Verdict.SKIPPED, f"it needs {lost.name}, which did not succeed"))
            waiting.extend(_waiting_children(task.id))
        elif unmet.exists():
            continue
        else:
            move(task.id, [State.WAITING], State.QUEUED)
        settled.add(task.id)
