"""Which tools exist, and which a task is offered. One that is not offered can still be called: the gate decides."""

import re

import msgspec

from runner.agent.tools.answering import Calculator, ProposePatch, SystemInfo
from runner.agent.tools.commands import GitBranch, GitDiff, GitLog, GitStatus, RunCommand
from runner.agent.tools.reading import ListDirectory, ReadFile, Search
from runner.agent.tools.refactoring import MoveCode, RenameSymbol, ReplacePattern
from runner.agent.tools.tool import Tool
from runner.agent.tools.writing import EditFile, ReplaceFunction, WriteFile
from runner.core.chat import Call
from runner.core.spec import TaskSpec

READING: tuple[type[Tool], ...] = (ReadFile, ListDirectory, Search)
CHANGING: tuple[type[Tool], ...] = (EditFile, WriteFile, RunCommand)
# Each costs tokens in every request, so a question is offered it only if it has one of these whole words.
ON_REQUEST: dict[type[Tool], str] = {
    GitLog: r"git|commits?|history",
    GitBranch: r"git|branch|branches",
    Calculator: r"calculate|calculator|compute|sum|product|average|percent|\d+ ?[-+*/^%] ?\d+",
    SystemInfo: r"system|machine|computer|os|cpus?|cores|memory|ram|platform",
    ProposePatch: r"patch|diff|propose|suggest|fix|change|improve|rename|add",
}
# Likewise for a task that changes files, unless its job has already run the same program.
REFACTORING: dict[type[Tool], str] = {
    RenameSymbol: r"rename|renaming",
    MoveCode: r"move|moving",
    ReplacePattern: r"replace|replacing",
}
UNOFFERED: tuple[type[Tool], ...] = (GitStatus, GitDiff, ReplaceFunction)
TOOLS = {tool.name(): tool for tool in (*READING, *CHANGING, *ON_REQUEST, *REFACTORING, *UNOFFERED)}


class InvalidCall(Exception):
    pass


def offered(spec: TaskSpec) -> tuple[type[Tool], ...]:
    if spec.mode != "read-only":
        return (*READING, *CHANGING, *_asked_for(REFACTORING, "" if spec.prepare else spec.goal))
    return (*READING, *_asked_for(ON_REQUEST, spec.goal))


def _asked_for(tools: dict[type[Tool], str], goal: str) -> list[type[Tool]]:
    return [tool for tool, words in tools.items() if re.search(rf"\b(?:{words})\b", goal, re.IGNORECASE)]


def bind(call: Call, spec: TaskSpec) -> Tool:
    tool = TOOLS.get(call.name)
    if tool is None:
        allowed = ", ".join(tool.signature() for tool in offered(spec))
        raise InvalidCall(f"Unknown tool {call.name[:80]!r}. The tools are: {allowed}.")
    try:
        return msgspec.convert(call.arguments, tool, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidCall(f"Bad arguments: {error}. Call it as {tool.signature()}.") from None
