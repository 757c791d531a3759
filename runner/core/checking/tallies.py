"""Reading test names and counts from what test runners print."""

import re
from collections import Counter
from collections.abc import Iterator

from runner.core.checks import Outcome, Tally

_LONGEST_LINE = 400  # bounds the cost of the patterns below

_OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(("ok", "pass", "passed", "passing", "✓", "✔", "√"), "passed"),
    **dict.fromkeys(("not ok", "fail", "failed", "failing", "error", "errors", "cancelled", "✕", "✖", "●"), "failed"),
    **dict.fromkeys(("skip", "skipped", "ignored", "pending", "todo", "xfailed", "○"), "skipped"),
}
_NAMES = [
    re.compile(pattern)
    for pattern in (
        r"(?:not )?ok \d+ - (?P<name>.+?) # (?P<word>SKIP|TODO)\b.*",  # node --test
        r"(?P<word>ok|not ok) \d+ - (?P<name>.+)",
        r"test (?P<name>.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. (?P<word>ok|FAILED|ignored)\b.*",  # cargo
        r"--- (?P<word>PASS|FAIL|SKIP): (?P<name>\S+) \(.*",  # go
        r"(?P<word>FAIL|ERROR): (?P<name>\w+ \([\w.]+\)).*",  # unittest
        r"(?P<name>\w+ \([\w.]+\)) \.\.\. (?P<word>ok|skipped)\b.*",
        r"(?P<word>FAILED|ERROR) (?P<name>\S+\.py(?:::.+?)?)(?: - .*)?",  # pytest, where the probe was not loaded
        r"(?P<word>FAIL) +(?P<name>\S+ > .+)",  # vitest
        r"(?P<word>●) (?P<name>(?!Console$).+)",  # jest
        r"(?P<word>[✓✔√]) (?P<name>.+?)(?: \([\d.]+ ?m?s\))?",  # mocha, jest --verbose, node --test
        r"(?P<word>✖) (?P<name>.+?) \([\d.]+ms\)",
    )
]
_SUMMARY = re.compile(
    r"test result: .*"  # cargo
    r"|Tests:? +\d+ .*"  # jest, vitest
    r"|\d+ (?:passing|failing|pending)(?: \(.*\))?"  # mocha
    r"|(?:=+ )?(?:\d+ (?:passed|failed|skipped|errors?|xfailed|deselected)|no tests ran).* in [\d.]+s.*"  # pytest
)
_COUNT = re.compile(r"\b(\d{1,9}) ([a-z]+)")
_NODE_COUNT = re.compile(r"[#ℹ] (pass|fail|cancelled|skipped|todo) (\d{1,9})")  # noqa: RUF001
_UNITTEST_RAN = re.compile(r"Ran (\d{1,9}) tests? in [\d.]+s")
_UNITTEST_END = re.compile(r"(?:OK|FAILED) \((.*)\)")
_UNITTEST_COUNT = re.compile(r"([a-z][a-z ]*)=(\d{1,9})")
_GO_PACKAGE = re.compile(r"(ok|FAIL|\?) *\t\S+\s.*")


def read_tests(output: str) -> tuple[dict[str, Outcome] | None, Tally | None]:
    """The tests that the output names (often only the failing ones), and its counts; None where it has none."""
    lines = [line.strip()[:_LONGEST_LINE] for line in output.splitlines()]
    counts: Counter[Outcome] = Counter()
    for line in lines:
        for outcome, number in _counts(line):
            counts[outcome] += number
    if not counts:
        return None, None
    tests: dict[str, Outcome] = {}
    for line in lines:
        match = next(filter(None, (pattern.fullmatch(line) for pattern in _NAMES)), None)
        if match and tests.get(match["name"]) != "failed":
            tests[match["name"]] = _OUTCOMES[match["word"].lower()]
    return tests or None, Tally(max(counts["passed"], 0), counts["failed"], counts["skipped"])


def _counts(line: str) -> Iterator[tuple[Outcome, int]]:
    if _SUMMARY.fullmatch(line):
        yield "passed", 0
        yield from ((_OUTCOMES[word], int(number)) for number, word in _COUNT.findall(line) if word in _OUTCOMES)
    elif match := _NODE_COUNT.fullmatch(line):
        yield _OUTCOMES[match[1]], int(match[2])
    elif match := _UNITTEST_RAN.fullmatch(line):
        yield "passed", int(match[1])
    elif match := _UNITTEST_END.fullmatch(line):
        for word, number in _UNITTEST_COUNT.findall(match[1]):
            yield "skipped" if word in ("skipped", "expected failures") else "failed", int(number)
            yield "passed", -int(number)
    elif match := _GO_PACKAGE.fullmatch(line):  # go counts packages, not tests
        yield "failed" if match[1] == "FAIL" else "passed", int("[no test" not in line)
