"""Telling whoever watches that a host has left or rejoined, or that the queue has paused."""

from collections.abc import Iterator

from runner.llm.member import Member
from runner.queue.admission import Admission


class HostNews:
    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._down: set[Member] = set()
        self._announced: set[float] = set()

    def latest(self) -> Iterator[str]:
        members = self._admission.pool.members
        if len(members) > 1:
            before, self._down = self._down, {member for member in members if member.error}
            yield from (f"{member.server.host} is down, and gets no tasks." for member in self._down - before)
            yield from (f"{member.server.host} answers again." for member in before - self._down)
        for stall in self._admission.paused().values():
            if stall.began not in self._announced:
                self._announced.add(stall.began)
                yield f"Paused until the model server answers. {stall.error}"
