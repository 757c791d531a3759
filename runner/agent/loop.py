"""One attempt: take the next step, record it, and look again."""

from dataclasses import dataclass

from runner.agent.conversation import Conversation
from runner.agent.desk import Desk
from runner.agent.gate import Gate
from runner.agent.history import History
from runner.agent.journal import Journal
from runner.agent.judge import Judge
from runner.agent.limits import stop_reason
from runner.agent.openings import Openings
from runner.agent.speaker import Speaker
from runner.agent.templates import render
from runner.core.steps import Acted, AnyStep, Ended, Faulted, Judged, Launched, Replied, Told


@dataclass
class Attempt:
    history: History
    number: int
    tries_before: int  # by this model, in earlier attempts
    desk: Desk
    speaker: Speaker
    judge: Judge
    journal: Journal
    note: str | None = None

    def __post_init__(self) -> None:
        self.gate = Gate(self.desk, self.journal)
        self.conversation = Conversation(self.desk, self.speaker, self.number)
        self.openings = Openings(self.desk, self.speaker, lambda: self.judge.locate(self.desk), self.note)

    def run(self) -> None:
        while not isinstance(self.history.last, Ended):
            self.desk.move_to(self.history.tree)
            step = self._next_step()
            self.journal.record(step)
            self.history.steps.append(step)

    def _next_step(self) -> AnyStep:
        history, limits, last = self.history, self.desk.spec.limits, self.history.last
        if call := history.pending_call:
            return self.gate.act(call, may_have_run=isinstance(last, Launched))
        if history.turn_ended:
            return self.judge.judge(history.tree, final=True)
        if isinstance(last, Judged) and last.final and not last.judgement.correctable:
            return Ended()
        stopped = stop_reason(history, limits)
        if history.has_unchecked_edits and self.judge.is_worth_asking(last_chance=stopped is not None):
            return self.judge.judge(history.tree, final=False)
        if stopped:
            return Ended(stopped)
        if not history.openings:
            return self.openings.open(self.tries_before)
        if isinstance(last, Faulted) and last.overflow:
            return self.openings.compact(history)
        if self._missed():
            return self._try_again()
        return self.conversation.ask(history)

    def _missed(self) -> bool:
        last = self.history.last
        unusable = (isinstance(last, Replied) and last.problem) or (
            isinstance(last, Acted) and last.effect == "rejected"
        )
        return (isinstance(last, Judged) and last.final) or bool(unusable and self._resamples())

    def _resamples(self) -> bool:
        """A small model does better with a new sample than with being told what was wrong."""
        return self.speaker.is_small and self.history.prompt.focus is not None and not self.history.used_tools

    def _try_again(self) -> AnyStep:
        history, last = self.history, self.history.last
        progress = isinstance(last, Judged) and self._resamples() and self.judge.is_progress(history.prompt.tree, last)
        if not progress and history.corrections >= self.desk.spec.limits.corrections:
            return Ended()
        if isinstance(last, Judged) and not self._resamples():
            return Told(render("correction", judgement=last.judgement, changed=history.tree != history.began.tree))
        if progress:
            return self.openings.open(0)
        self.desk.move_to(history.prompt.tree)
        tries_here = sum(prompt.tree == history.prompt.tree for prompt in history.openings)
        return self.openings.open(self.tries_before + tries_here)
