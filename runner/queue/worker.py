"""A worker process: huey's threads take turns at tasks, while the caller's thread looks after them with `tick`."""

import errno
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event

from runner.core.errors import Interrupted, Parked, RunnerError
from runner.core.steps import Outcome
from runner.llm.errors import ServerDown
from runner.queue.awake import Awake
from runner.queue.outages import Outage, take_wary_turn
from runner.queue.presence import present
from runner.queue.recovery import recover_orphans
from runner.solve.task import Again
from runner.solve.workshop import Workshop
from runner.store import queries, transitions
from runner.store.claim import Claim
from runner.store.database import DATABASE_ERRORS, StorageError, require_free_space, storage_error
from runner.store.tables import database
from runner.store.wakeups import make_huey, wake_a_worker

LONGEST_PICKUP = 0.15
CHORES_EVERY = 1.0
SHUTDOWN_WAIT = 5.0
SIGNAL_DELAY = 0.3
NO_ROOM = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


class Worker:
    def __init__(self, name: str, workshop: Workshop, scope: queries.Scope, server_is_up: Callable[[], bool]) -> None:
        self.name, self.workshop, self.scope = name, workshop, scope
        self.outage = Outage(server_is_up)
        self.stopping = False
        self.awake = Awake()
        self._held: dict[Claim, Event] = {}
        self._fault: Exception | None = None
        self._chores_due = 0.0

    def tick(self) -> None:
        """Call a few times a second. Raises what has made further work impossible."""
        if self._fault:
            raise self._fault
        for claim, stop in list(self._held.items()):
            if not claim.is_held():
                stop.set()
        if time.monotonic() >= self._chores_due:
            self._do_chores()
            self._chores_due = time.monotonic() + CHORES_EVERY

    def halt(self) -> None:
        self.stopping = True
        for stop in list(self._held.values()):
            stop.set()

    def on_wake_up(self) -> None:
        while not (self.stopping or self.outage.error or self._fault) and (claim := Claim.next(self.name, self.scope)):
            self._hold(claim)

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """For `tick` to raise. To carry on would leave a task running with nobody at work on it."""
        try:
            yield
        except (*DATABASE_ERRORS, OSError) as error:
            self._fault = storage_error(error)
        except Exception as error:
            self._fault = error

    def _do_chores(self) -> None:
        recover_orphans()
        slept = self.awake.slept()
        for claim in list(self._held):
            claim.publish_activity()
            if slept:
                transitions.note(claim.task.id, f"the machine slept for {slept / 60:.0f} min, which is not charged")
        self.outage.try_to_resume()
        has_queued = queries.next_in_line(self.scope) is not None
        if has_queued and not self.outage.error:
            wake_a_worker()
        if has_queued or self._held:
            self.awake.hold()
        else:
            self.awake.release()

    def _hold(self, claim: Claim) -> None:
        stop = self._held[claim] = Event()
        try:
            if self.stopping:
                raise Interrupted
            result = self._turn(claim, stop)
            if isinstance(result, Again):
                claim.release(model=result.model, round=result.round)
            else:
                claim.finish(result)
        except Parked:
            pass
        except Interrupted:
            _give_back(claim, "interrupted: it will go on from its last step")
        except ServerDown as error:
            self.outage.pause(error)
            _give_back(claim, f"paused: {error}")
        except StorageError:
            with suppress(*DATABASE_ERRORS):
                _give_back(claim, "paused: the disk is full")
            raise
        finally:
            del self._held[claim]

    def _turn(self, claim: Claim, stop: Event) -> Outcome | Again:
        """One task's trouble ends that task, not the night."""
        try:
            return take_wary_turn(claim, self.workshop, stop)
        except (Parked, Interrupted, ServerDown, StorageError, *DATABASE_ERRORS):
            raise
        except Exception as error:
            require_free_space()
            if any(words in str(error) for words in NO_ROOM):  # what did not fit may since have been removed
                raise storage_error(OSError("the disk is full")) from error
            if stop.wait(SIGNAL_DELAY):  # Ctrl-C reaches git before it reaches this thread
                raise Interrupted from error
            if not isinstance(error, RunnerError):
                logging.getLogger(__name__).exception("task %s", claim.task.id)
            reason = str(error) if isinstance(error, RunnerError) else f"runner itself failed: {error!r}"
            return transitions.could_not_run(claim.task, reason)
        finally:
            if claim.got_a_reply:
                self.outage.end()


@contextmanager
def working(
    workshop: Workshop, scope: queries.Scope, threads: int, server_is_up: Callable[[], bool]
) -> Iterator[Worker]:
    """Serve the queue until the block ends; whatever is running then goes back in line."""
    with present() as name:
        worker = Worker(name, workshop, scope, server_is_up)
        huey = make_huey(worker.on_wake_up, worker.noting_faults)
        huey.on_shutdown("close")(database.close)
        consumer = huey.create_consumer(workers=threads, periodic=False, initial_delay=0.02, max_delay=LONGEST_PICKUP)
        worker.tick()
        # Only the worker threads: nothing is ever scheduled, and signals are for the caller to handle.
        for _, thread in consumer.worker_threads:
            thread.start()
        try:
            yield worker
        finally:
            worker.halt()
            consumer.stop_flag.set()
            for _, thread in consumer.worker_threads:
                thread.join(SHUTDOWN_WAIT)
            worker.awake.release()


def _give_back(claim: Claim, why: str) -> None:
    with suppress(Interrupted):  # it was cancelled, and is no longer this worker's to give
        claim.release(why)
