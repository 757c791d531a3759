"""The first message of a conversation: the goal, and as little else as the model needs."""

import textwrap
from collections.abc import Callable
from pathlib import PurePosixPath

from runner.agent.approaches import Plan, choose
from runner.agent.conversation import tool_guide
from runner.agent.desk import Desk
from runner.agent.history import History, only
from runner.agent.limits import overflows
from runner.agent.locate import Locator, outline
from runner.agent.speaker import Speaker, tokens_in
from runner.agent.templates import render
from runner.agent.tools.reading import listing
from runner.core.chat import Message
from runner.core.errors import Rejected
from runner.core.secrets import mask
from runner.core.steps import Acted, Focus, Prompted
from runner.core.text import clip

RESAMPLING_TEMPERATURE = 0.8
CONTEXT_SHARE = 0.3  # of the window, for files
GUIDANCE_SHARE = 0.04
FAILURE_SHARE = 0.06
SHORT_FAILURE = 320
ACTIONS_RECALLED = 12
LANGUAGES = {
    ".py": "python",
    ".js": "javascript",
    ".mjs": "javascript",
    ".ts": "typescript",
    ".rs": "rust",
    ".go": "go",
}


class Openings:
    def __init__(self, desk: Desk, speaker: Speaker, locate: Callable[[], Locator], note: str | None) -> None:
        self.desk, self.speaker, self.locate, self.note = desk, speaker, locate, note

    def open(self, tries_before: int) -> Prompted:
        locator = self.locate()
        read_only = self.desk.spec.mode == "read-only"
        plan = Plan("explore", "it is a question") if read_only else choose(locator, self.speaker, tries_before)
        temperature = self.desk.spec.temperature
        if tries_before:
            temperature = max(temperature, RESAMPLING_TEMPERATURE)
        if plan.approach == "explore":
            return Prompted("explore", plan.why, self._exploring(locator, 1.0, ""), self.desk.tree, temperature)
        return self._focused(plan, locator, temperature)

    def compact(self, history: History) -> Prompted:
        """The goal, the files as they are now, and what was done according to the record, not the model."""
        scale = 0.5 ** (2 * overflows(history) - 1)
        actions = only(Acted, history.this_try)[-ACTIONS_RECALLED:]
        summary = render(
            "summary",
            actions=[(act.call.name, clip(act.call.subject, 100), act.effect) for act in actions],
            changed=[self.desk.label(change.path) for change in self.desk.shadow.changes(self.desk.base, history.tree)],
            last=clip(actions[-1].output, self.speaker.characters(CONTEXT_SHARE * scale)) if actions else "",
        )
        messages = self._exploring(self.locate(), scale, summary)
        why = "the conversation neared the end of the window"
        return Prompted("explore", why, messages, history.tree, history.prompt.temperature, compacted=True)

    def _focused(self, plan: Plan, locator: Locator, temperature: float) -> Prompted:
        label, code = self.desk.label(plan.path), self.desk.text_or_none(plan.path) or ""
        focus, prefill = Focus(label), ""
        language = LANGUAGES.get(PurePosixPath(label).suffix, "")
        if plan.place:
            symbol = plan.place.symbol
            focus = Focus(label, symbol.qualified, symbol.start)
            code = textwrap.dedent("\n".join(code.split("\n")[symbol.start - 1 : symbol.end]))
        if self.speaker.is_small:
            prefill = f"```{language}\n"
        text = render(
            "focused",
            task=self._task(1.0),
            focus=focus,
            language=language,
            code=code.strip("\n"),
            failure=clip(locator.baseline.feedback, SHORT_FAILURE),
        )
        longest = 2 * tokens_in(code) + 200 if self.speaker.is_small else None
        messages = (Message("user", text),)
        return Prompted(plan.approach, plan.why, messages, self.desk.tree, temperature, focus, prefill, longest)

    def _exploring(self, locator: Locator, scale: float, summary: str) -> tuple[Message, ...]:
        room, files = self.speaker.characters(CONTEXT_SHARE * scale), []
        for path in locator.files:
            if (shown := self._excerpt(path, locator, room)) is not None:
                files.append((self.desk.label(path), shown))
                room -= len(shown)
        text = render(
            "explore",
            task=self._task(scale),
            files=files,
            listing="" if files else clip(self._listing(), room // 4),
            checks=[mask(result.command) for result in locator.baseline.results],
            failure=clip(locator.baseline.feedback, self.speaker.characters(FAILURE_SHARE * scale)),
            summary=summary,
        )
        return Message("system", tool_guide(self.desk, self.speaker)), Message("user", text)

    def _excerpt(self, path: str, locator: Locator, room: int) -> str | None:
        """The whole file if there is room; otherwise its outline, with the likeliest functions in full."""
        text = self.desk.text_or_none(path)
        if text is None or len(text) <= room // (1 if path in locator.given_files else 3):
            return text
        lines = text.split("\n")
        likely = [place.symbol for place in locator.places[:2] if place.path == path]
        excerpts = [(symbol, "\n".join(lines[symbol.start - 1 : symbol.end])) for symbol in likely]
        if not excerpts and path not in locator.given_files:
            return None
        found = outline(path, text)
        return clip(render("excerpt", lines=len(lines), excerpts=excerpts, symbols=found) if found else text, room // 2)

    def _task(self, scale: float) -> str:
        spec = self.desk.spec
        in_order = dict.fromkeys([str(PurePosixPath(self.desk.origin.subdir, "AGENTS.md")), "AGENTS.md"])
        house_rules = next(filter(None, map(self.desk.text_or_none, in_order)), "")
        house_rules = clip(house_rules, self.speaker.characters(GUIDANCE_SHARE * scale))
        return mask(render("task", goal=spec.goal, guidance=spec.guidance, note=self.note, house_rules=house_rules))

    def _listing(self) -> str:
        try:
            return listing(self.desk, self.desk.resolve("."))
        except Rejected:
            return ""
