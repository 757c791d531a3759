"""A claim together with its seat at the model servers."""

import time
from threading import Event

from runner.core.steps import AnyStep, Judged, Recipient, Replied
from runner.llm.seating import Occupant, Seating, Ticket
from runner.llm.server import Server
from runner.store import hosts
from runner.store.claim import Claim

CheckTimes = dict[int, float]  # how long final checks last took, for each source


class Turn(Claim, Occupant):
    def sit(self, seating: Seating, check_times: CheckTimes) -> None:
        task = self.task
        self.stop = Event()
        self._recipient = hosts.latest(task.id)
        self._check_times = check_times
        self._checking_since: float | None = None
        self._before_waiting = self.activity
        home = self._recipient.host if self._recipient else None
        self.seat = seating.seat(Ticket(task.priority, task.round, task.model, task.id, home), self)

    def record(self, step: AnyStep) -> None:
        if isinstance(step, Replied) and step.ends_turn:
            self._checking_since = time.monotonic()
            self.seat.expect_absence(self._check_times.get(self.task.source_id, 0.0))
        elif isinstance(step, Judged) and self._checking_since:
            self._check_times[self.task.source_id] = time.monotonic() - self._checking_since
            self._checking_since = None
        super().record(step)

    def waiting(self) -> None:
        self._before_waiting = self.activity
        self.show("waiting for the model")

    def seated(self) -> None:
        self.show(self._before_waiting)

    def excuse(self, seconds: float) -> None:
        self._charged_until += seconds

    def sending_to(self, server: Server) -> None:
        if (recipient := Recipient(server.label, server.is_local)) != self._recipient:
            hosts.note(self.task.id, recipient)
            self._recipient = recipient
