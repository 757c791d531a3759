"""What the queue relies on huey to do, and not to do."""

import json
import sqlite3
from contextlib import closing, suppress

import pytest

from runner.store.tables import database
from runner.store.wakeups import make_huey, wake_a_worker

pytestmark = pytest.mark.usefixtures("home")


def test_a_message_is_part_of_the_senders_transaction():
    with suppress(KeyError), database.atomic():
        wake_a_worker()
        assert make_huey().pending_count() == 1
        raise KeyError
    assert make_huey().pending_count() == 0


def test_a_message_is_gone_before_its_work_starts():
    waiting = []
    huey = make_huey(lambda: waiting.append(huey.pending_count()))
    wake_a_worker()
    huey.execute(huey.dequeue())
    assert waiting == [0]


def test_one_message_waits_and_it_is_no_pickle():
    wake_a_worker()
    wake_a_worker()
    [message] = make_huey().storage.enqueued_items()
    assert "wake_up" in json.dumps(json.loads(message))


def test_huey_swallows_an_error_that_nothing_guards_against(caplog):
    huey = make_huey(lambda: 1 / 0)
    wake_a_worker()
    assert huey.execute(huey.dequeue()) is None
    assert "ZeroDivisionError" in caplog.text


def test_the_consumers_threads_end_with_the_process():
    assert [thread.daemon for _, thread in make_huey().create_consumer(workers=2).worker_threads] == [True, True]


@pytest.mark.parametrize("either_database", ["sqlite"], indirect=True)
def test_an_idle_worker_takes_no_write_lock(home):
    with closing(sqlite3.connect(home / "runner.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert make_huey().dequeue() is None
