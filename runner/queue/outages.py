"""Waiting out a model server that is down, and telling that from a prompt that brings it down."""

import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event

from runner.agent.speaker import Speaker
from runner.core.chat import Message, Request
from runner.core.steps import Began, Outcome
from runner.llm.errors import BadReply, Overflow, ServerDown
from runner.solve.task import Again, take_turn
from runner.solve.workshop import Workshop
from runner.store import queries, transitions
from runner.store.claim import BLAMELESS_OUTAGES, Claim

MOST_PROVEN_OUTAGES = 3
LONGEST_PAUSE = 30.0


class Outage:
    """It begins with a failed call and lasts until a reply, however often the server seems to be back in between."""

    def __init__(self, server_is_up: Callable[[], bool]) -> None:
        self.error: ServerDown | None = None  # set while the queue is paused
        self.began: float | None = None
        self._server_is_up = server_is_up
        self._paused_until = 0.0

    @property
    def seconds(self) -> float:
        return 0.0 if (began := self.began) is None else time.monotonic() - began

    def pause(self, error: ServerDown) -> None:
        self.began = self.began or time.monotonic()
        self._paused_until = time.monotonic() + min(self.seconds / 10, LONGEST_PAUSE)
        self.error = error

    def try_to_resume(self) -> None:
        if self.error and time.monotonic() >= self._paused_until and self._server_is_up():
            self.error = None

    def end(self) -> None:
        self.began = time.monotonic() if self.error else None  # another thread may have met a new one


def take_wary_turn(claim: Claim, workshop: Workshop, stop: Event) -> Outcome | Again:
    """After many outages on one step, further ones count only if the model has just answered a harmless prompt."""
    task = claim.task
    if task.outages >= BLAMELESS_OUTAGES + MOST_PROVEN_OUTAGES:
        reason = f"the model server went down {task.outages} times on one of its prompts, though it answers others"
        return transitions.could_not_run(task, f"{reason}: try a smaller `context` or another model")
    if task.outages >= BLAMELESS_OUTAGES and (model := _model_in_hand(claim)):
        _greet(Speaker(workshop.server, workshop.server.info(model), task.spec.context, claim, stop), claim)
    try:
        return take_turn(claim, workshop, stop)
    except ServerDown:
        if _model_in_hand(claim):
            claim.count_outage()
        raise


def _model_in_hand(claim: Claim) -> str | None:
    steps = [step for attempt in queries.attempts(claim.task).values() for step in attempt]
    return next((step.model for step in reversed(steps) if isinstance(step, Began)), None)


def _greet(speaker: Speaker, claim: Claim) -> None:
    messages, timeout = (Message("user", "Hello."),), claim.task.spec.limits.turn_time
    request = Request(speaker.info.name, messages, speaker.window, max_tokens=1, temperature=0, seed=0, timeout=timeout)
    with suppress(BadReply, Overflow):
        speaker.ask(request, "testing the server")
