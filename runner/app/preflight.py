"""Saying, before the night starts, what would otherwise be found in the morning."""

from collections.abc import Iterator
from contextlib import suppress
from threading import Event

from runner.core.states import State
from runner.core.text import counted
from runner.llm.errors import ServerDown
from runner.solve.workshop import SCRIPTED, Workshop, bench_for
from runner.store.queries import Scope
from runner.store.tables import Task
from runner.verify.verifier import Verifier


def require_models(workshop: Workshop, scope: Scope) -> None:
    """A server that is down proves nothing: the queue will wait for it. A job may well need no model."""
    tasks = Task.select(Task.spec).where(Task.state.in_([State.WAITING, State.QUEUED]), scope).iterator()
    ladders = {task.spec.model for task in tasks if not task.spec.prepare}
    with suppress(ServerDown):
        for name in sorted({name for ladder in ladders for name in ladder or workshop.default_ladder()} - {SCRIPTED}):
            workshop.server.info(name)


def checks_that_cannot_run(scope: Scope) -> Iterator[str]:
    """The results are cached, so the tasks do not pay for this again."""
    alike: dict[object, list[Task]] = {}
    for task in Task.select().where(Task.state == State.QUEUED, Task.started.is_null(), scope):
        spec = task.spec
        if spec.mode != "read-only" and not spec.needs:
            key = (task.source_id, spec.group or (spec.check, spec.job_checks), repr(spec.env), spec.mounts)
            alike.setdefault(key, []).append(task)
    for first, *others in alike.values():
        if why := Verifier(bench_for(first, first.spec, Event()), first.snapshot).baseline().cannot_run:
            also = f" and {counted(len(others), 'other task')}" if others else ""
            yield f"The check of {first.name}{also} cannot run: {why}"
