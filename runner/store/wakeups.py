"""huey's part: a message only wakes a worker, which then claims from the task table. Losing one loses no task."""

from collections.abc import Callable
from functools import cache
from typing import Any

from huey.contrib.sql_huey import SqlHuey
from huey.serializer import JSONSerializer

from runner.store.tables import database


def make_huey(on_wake_up: Callable[[], None] | None = None) -> Any:
    huey = SqlHuey("runner", database=database, create_tables=False, results=False, serializer=JSONSerializer())

    def wake_up() -> None:
        if on_wake_up:
            on_wake_up()

    huey.wake_up = huey.task()(wake_up)
    return huey


_sender = cache(make_huey)


def wake_a_worker() -> None:
    """Joins the caller's transaction. One waiting message is enough, since each claim sends the next."""
    if not _sender().pending_count():
        _sender().wake_up()
