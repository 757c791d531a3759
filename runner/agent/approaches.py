"""The ways to put a task to a model, cheapest first, and which one each try takes."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from runner.agent.absences import Absence, absence
from runner.agent.locate import Locator, Place
from runner.agent.speaker import Speaker
from runner.agent.tools.commands import RunCommand
from runner.core.chat import Call
from runner.core.editing.splice import anatomy, file_lines
from runner.core.languages.grammars import grammar_for
from runner.core.secrets import MASK
from runner.core.steps import Approach, Focus, Prompted
from runner.core.track_record import TrackRecord

LONGEST_FUNCTION = 120  # lines
SHORT_FUNCTION = 20
LONGEST_FILE = 80
MOST_SUSPECTS = 3
MOST_STATEMENTS = 10
MOST_ALIKE = 2
SHORT_GOAL = 200  # characters
SECOND_REQUEST = re.compile(
    r"\b(?:also|and (?:add|write|update|document|create|remove|delete|rename))\b", re.IGNORECASE
)
REARRANGES = re.compile(r"\b(?:extract|move|rename|split|pull|factor|(?:use|call) (?:it|that))\b", re.IGNORECASE)
RUFF_CHECK = re.compile(r"(?:python3? -m |uv run )?ruff check(?: [\w ./=,-]+)?")


@dataclass(frozen=True)
class Plan:
    approach: Approach
    why: str
    path: str = ""  # from the root
    place: Place | None = None
    statement: int | None = None  # its position in the function; with no function, its row in the file
    call: Call | None = None
    absent: Absence | None = None
    complaint: str = ""

    @property
    def key(self) -> tuple[object, ...]:
        function = self.place.symbol.qualified if self.place else self.absent and self.absent.function
        return self.approach, function, self.statement, self.call and self.call.subject


@dataclass(frozen=True)
class Past:
    asked: Sequence[Prompted] = ()  # of this model, in this task
    record: TrackRecord = field(default_factory=TrackRecord)


def choose(locator: Locator, speaker: Speaker, past: Past) -> tuple[Plan, int]:
    """Every plan once, in order; then those worth another sample, in turn. Also says how often it was used before."""
    used = Counter(_key(prompt) for prompt in past.asked)
    plans = list(_for_small(locator, past.record) if speaker.is_small else _for_capable(locator, past.record))
    repeatable = [plan for plan in plans if plan.approach not in ("linter", "line")] if speaker.is_small else plans[-1:]
    plan = next((plan for plan in plans if not used[plan.key]), None) or min(
        repeatable, key=lambda plan: used[plan.key]
    )
    return plan, used[plan.key]


def _key(prompt: Prompted) -> tuple[object, ...]:
    focus = prompt.focus or Focus("")
    return prompt.approach, focus.function, focus.piece, prompt.call and prompt.call.subject


def _for_capable(locator: Locator, record: TrackRecord) -> Iterator[Plan]:
    """One cheap try where the goal is one fix that a red check can judge; the tools come in as soon as it fails."""
    goal, places = locator.desk.spec.goal, _usable(locator, [] if absence(locator) else locator.places[:2])
    is_one_thing = len(goal) <= SHORT_GOAL and len(locator.given_files) <= 1 and not SECOND_REQUEST.search(goal)
    if is_one_thing and places and locator.baseline.red and (locator.baseline.has_failing_tests or len(places) == 1):
        if why := record.reason_to_prefer("explore", "function"):
            yield Plan("explore", why)
            return
        yield _on(places[0], "function")
    yield Plan("explore", "the model is large enough to use tools")


def _for_small(locator: Locator, record: TrackRecord) -> Iterator[Plan]:
    if locator.desk.spec.mode == "read-only":
        yield Plan("explore", "it is a question")
        return
    yield from _linter_fixes(locator)
    # Adding a function is only half of moving or extracting one, and the checks may not notice the other half.
    if (absent := absence(locator)) and not (absent.function and REARRANGES.search(locator.desk.spec.goal)):
        why = f"the checks look for {absent.function or locator.desk.label(absent.path)}, which is not there"
        yield Plan("function" if absent.function else "file", why, absent.path, absent=absent)
        return
    # With no red check to reject a wrong guess, only the user can say which function is meant.
    suspects = [place for place in locator.places if locator.baseline.red or place.symbol.name in locator.words]
    if mends := _mends(locator):
        yield from mends
    elif not locator.has_only_complaints and (places := _usable(locator, suspects[:MOST_SUSPECTS])):
        yield from _repairs(locator, places, record)
    else:
        yield _without_a_function(locator)


def _linter_fixes(locator: Locator) -> Iterator[Plan]:
    """A fix that ruff calls unsafe is still a far better guess than a small model's, and faces the same checks."""
    safe = [] if locator.desk.spec.prepare else [("--no-unsafe-fixes", "ruff can make its own safe fixes")]
    for result in locator.baseline.results:
        if result.red and RUFF_CHECK.fullmatch(result.command):
            for flag, why in [*safe, ("--unsafe-fixes", "ruff suggests fixes that it cannot prove safe")]:
                call = Call(RunCommand.name(), {"command": f"{result.command} --fix-only {flag}"})
                yield Plan("linter", why, call=call)


def _mends(locator: Locator) -> list[Plan]:
    """For a linter's or type checker's complaints: the least that might do, then whole functions that are short."""
    places = [place for place in locator.places if locator.complaints(place) and MASK not in locator.source(place)]
    least = [*(_for_complaint(locator, place) for place in places), *_stray_complaints(locator, places)]
    plans = list(_few_of_a_kind(least))
    plans += [_on(plan.place, "function") for plan in plans if plan.place and plan.approach == "finding"]
    short = _usable(locator, places)
    return [plan for plan in plans if plan.approach != "function" or plan.place in short]


def _for_complaint(locator: Locator, place: Place) -> Plan:
    """Only the part of the function that is at fault: the rest is neither paid for nor put at risk."""
    number, complaint = locator.complaints(place)[0]
    parts = anatomy(place.path, locator.text(place.path), place.symbol)
    if above := [index for index, line in enumerate(parts.body) if line.is_statement and line.row < number]:
        return replace(_on(place, "finding", above[-1]), complaint=complaint)
    if place.path.endswith(".py") and parts.body:
        if "docstring" in complaint.lower() and not parts.docstring:
            return _on(place, "docstring")
        if re.search(r"\bannotations?\b|\btype (?:arguments|parameters)\b", complaint):
            return _on(place, "signature")
    return _on(place, "function")


def _stray_complaints(locator: Locator, covered: Sequence[Place]) -> Iterator[Plan]:
    """Those outside any function that can be shown: each statement by itself, however long its file."""
    for path in filter(locator.is_source, locator.files if locator.has_only_complaints else ()):
        shown = {found for place in covered if place.path == path for found in locator.complaints(place)}
        stray = sorted(set(locator.complaints_in(path)) - shown, reverse=True)
        if stray and grammar_for(path) and MASK not in locator.text(path):
            starts = [line.row for line in file_lines(path, locator.text(path)) if line.is_statement]
            rows = {starts[above - 1]: text for number, text in stray if (above := bisect_left(starts, number))}
            for row, complaint in sorted(rows.items()):
                why = f"a check complains of {locator.desk.label(path)}:{row + 1}"
                yield Plan("finding", why, path, statement=row, complaint=complaint)


def _few_of_a_kind(plans: Sequence[Plan]) -> Iterator[Plan]:
    """Each one that is mended makes room for the next; a model that fails at the first few fails at the rest."""
    seen: Counter[str] = Counter()
    for plan in plans:
        seen[kind := re.sub(r'`.*`|".*"', "", plan.complaint)] += 1
        if not plan.complaint or seen[kind] <= MOST_ALIKE:
            yield plan


def _repairs(locator: Locator, places: Sequence[Place], record: TrackRecord) -> Iterator[Plan]:
    """A short function whole, then statement by statement; a long one costs too much to write out first."""
    likeliest, *others = places
    body = anatomy(likeliest.path, locator.text(likeliest.path), likeliest.symbol).body
    statements = [index for index, line in enumerate(body) if line.is_statement and line.tokens[0] != "}"]
    if hot := locator.hot_lines.get(likeliest):
        # A fault comes at or before the line where it shows.
        statements.sort(key=lambda index: max(hot - body[index].row - 1, 2 * (body[index].row + 1 - hot)))
    lines = [
        _on(likeliest, "line", index) for index in statements[:MOST_STATEMENTS] if locator.baseline.has_failing_tests
    ]
    whole = [_on(likeliest, "function")]
    first, second = (whole, lines) if len(body) <= SHORT_FUNCTION or not hot else (lines, whole)
    if first and second and (why := record.reason_to_prefer(second[0].approach, first[0].approach)):
        first, second = [replace(plan, why=f"{plan.why}, and {why}") for plan in second], first
    yield from first + second
    yield from (_on(place, "function") for place in others)


def _without_a_function(locator: Locator) -> Plan:
    for path in filter(locator.is_source, locator.files[:1]):
        text = locator.desk.text_or_none(path)
        if text is not None and text.count("\n") <= LONGEST_FILE and MASK not in text:
            return Plan("file", f"{locator.desk.label(path)} is short, and no one function stands out", path)
    return Plan("explore", "no one function or short file stands out")


def _on(place: Place, approach: Approach, statement: int | None = None) -> Plan:
    return Plan(approach, f"the evidence points to {place.symbol.qualified}", place.path, place, statement)


def _usable(locator: Locator, places: Sequence[Place]) -> list[Place]:
    def usable(place: Place) -> bool:
        return place.symbol.end - place.symbol.start < LONGEST_FUNCTION and MASK not in locator.source(place)

    return list(filter(usable, places))
