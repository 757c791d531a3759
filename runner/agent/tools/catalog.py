"""Which tools exist, and which a task is offered. One that is not offered can still be called: the gate decides."""

import re

import msgspec

from runner.agent.tools.answering import Calculator, ProposePatch, SystemInfo
from runner.agent.tools.commands import GitBranch, GitDiff, GitLog, GitStatus, RunCommand
from runner.agent.tools.reading import ListDirectory, ReadFile, Search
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
UNOFFERED: tuple[type[Tool], ...] = (GitStatus, GitDiff, ReplaceFunction)
TOOLS = {tool.name(): tool for tool in READING + CHANGING + tuple(ON_REQUEST) + UNOFFERED}


class InvalidCall(Exception):
    pass


def offered(spec: TaskSpec) -> tuple[type[Tool], ...]:
    if spec.mode != "read-only":
        return READING + CHANGING
    wanted = (tool for tool, words in ON_REQUEST.items() if re.search(rf"\b(?:{words})\b", spec.goal, re.IGNORECASE))
    return (*READING, *wanted)


def bind(call: Call, spec: TaskSpec) -> Tool:
    tool = TOOLS.get(call.name)
    if tool is None:
        allowed = ", ".join(tool.signature() for tool in offered(spec))
        raise InvalidCall(f"Unknown tool {call.name[:80]!r}. The tools are: {allowed}.")
    try:
        return msgspec.convert(call.arguments, tool, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidCall(f"Bad arguments: {error}. Call it as {tool.signature()}.") from None
