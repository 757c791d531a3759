"""The tables. Their names have a prefix because huey owns one called `task`."""

import json
import time
from typing import Any

import msgspec
import peewee

from runner.core.spec import Origin, TaskSpec
from runner.core.steps import AnyStep, Outcome

database = peewee.SqliteDatabase(None, lock_type="IMMEDIATE")


def to_json(record: object) -> str:
    # Not msgspec's encoder: file names and replies can hold lone surrogates, which it refuses.
    return json.dumps(msgspec.to_builtins(record), separators=(",", ":"))


class RecordField(peewee.TextField):
    def __init__(self, shape: Any, **options: Any) -> None:
        super().__init__(**options)
        self.shape = shape

    def db_value(self, value: Any) -> str | None:
        return None if value is None else to_json(value)

    def python_value(self, value: str | None) -> Any:
        return None if value is None else msgspec.convert(json.loads(value), self.shape)


class Text(peewee.TextField):
    def db_value(self, value: str | None) -> str | None:
        return None if value is None else value.encode(errors="backslashreplace").decode()


def record(shape: Any, **options: Any) -> Any:
    return RecordField(shape, **options)


def text(**options: Any) -> Any:
    return Text(**options)


def counter() -> Any:
    """Starts at zero with no help from Python, which keeps a bulk insert short."""
    return peewee.IntegerField(constraints=[peewee.SQL("DEFAULT 0")])


def flag() -> Any:
    return peewee.BooleanField(constraints=[peewee.SQL("DEFAULT FALSE")])


def link(table: type[peewee.Model], **options: Any) -> Any:
    return peewee.ForeignKeyField(table, backref="+", **options)


class Table(peewee.Model):
    id: Any

    class Meta:
        database = database

        @staticmethod
        def table_function(table: type) -> str:
            return f"runner_{table.__name__.lower()}"


class Schema(Table):
    version = peewee.IntegerField()


class Batch(Table):
    file: str | None = text(null=True)
    created = peewee.FloatField(default=time.time)
    evaluation: dict[str, Any] | None = record(dict[str, Any], null=True)


class Source(Table):
    """Shared by the tasks that were queued together on one folder."""

    root: str = text(index=True)
    origin: Origin = record(Origin)


class Task(Table):
    batch_id: int
    source_id: int

    batch: Batch = link(Batch)
    source: Source = link(Source)
    name: str = text(index=True)
    group: str | None = text(null=True, index=True)
    spec: TaskSpec = record(TaskSpec)
    definition: str = text(index=True)  # a digest of the spec as it was queued
    snapshot: str = text()
    base: str | None = text(null=True)  # the snapshot with its parents' results; set when work starts

    state: str = text()
    priority: int = counter()
    round: int = counter()  # attempts since it was last queued by the user
    model: str = text()  # the one that its next attempt wants; "" for the default
    owner: str | None = text(null=True)
    fence: int = counter()  # rises with every change of state, so that a stale worker's writes match no row
    crashes: int = counter()  # since the last recorded step
    activity: str | None = text(null=True)

    first_attempt: int = counter()  # earlier ones came before the last retry
    start: str | None = text(null=True)  # a checkpoint that a retry starts from
    note: str | None = text(null=True)

    verdict: str | None = text(null=True)
    reason: str | None = text(null=True)
    succeeded: bool = flag()
    outcome: Outcome | None = record(Outcome, null=True)
    discarded: bool = flag()
    applied: tuple[str, str] | None = record(tuple[str, str], null=True)  # the checkout before and after

    started = peewee.FloatField(null=True)
    finished = peewee.FloatField(null=True)
    milliseconds: int = counter()  # spent in a worker
    prompt_tokens: int = counter()
    generated_tokens: int = counter()

    @property
    def change(self) -> tuple[str, str] | None:
        """The trees before and after the task's own change, if it has one."""
        if self.base and self.outcome and self.outcome.tree and self.outcome.tree != self.base and not self.discarded:
            return self.base, self.outcome.tree
        return None


CLAIM_ORDER: Any = (peewee.Desc(Task.priority), Task.round, Task.model, Task.id)
Task.add_index(Task.state, *CLAIM_ORDER, name="runner_task_claim_order")


class Member(Table):
    """A batch holds the tasks that it queued, and those that it found already there."""

    batch_id: int
    task_id: int

    batch: Batch = link(Batch, index=False)
    task: Task = link(Task)

    class Meta:
        indexes = ((("batch", "task"), True),)


class Need(Table):
    task_id: int
    parent_id: int

    task: Task = link(Task)
    parent: Task = link(Task)


class Entry(Table):
    task_id: int

    task: Task = link(Task)
    attempt = peewee.IntegerField(null=True)  # None for a note
    step: AnyStep = record(AnyStep)
    at = peewee.FloatField(default=time.time)


class Approval(Table):
    task_id: int

    task: Task = link(Task)
    kind: str = text()
    action: str = text()
    digest: str = text()  # of the class and the action
    why: str = text()
    state: str = text(index=True)  # pending, approved, denied, spent or withdrawn
    reason: str | None = text(null=True)  # the user's, for a denial
    asked = peewee.FloatField(default=time.time)


class CachedCheck(Table):
    key: str = text(unique=True)
    result = peewee.BlobField()
    at = peewee.FloatField(default=time.time)


TABLES = (Schema, Batch, Source, Task, Member, Need, Entry, Approval, CachedCheck)
