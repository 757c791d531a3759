"""A reply in plain code, which a weak model gets right far more often than a call in JSON."""

import re

from runner.agent.tools.writing import ReplaceFunction, WriteFile
from runner.core.chat import Call, Reply
from runner.core.replies import code_blocks
from runner.core.steps import Focus

FENCE = "```"


def is_whole(text: str, focus: Focus) -> bool:
    """Whatever follows the code is explanation that nobody reads."""
    return _code(text, focus) is not None and "<<<<<<<" not in text and '"arguments"' not in text


def as_call(prefill: str, reply: Reply, focus: Focus) -> Call | None:
    # Not every server carries on from a prefill: some start the reply again.
    text = reply.text if reply.text.lstrip().startswith(FENCE) else prefill + reply.text
    code = _code(text, focus)
    if code is None and not reply.cut_off and (prefill or _starts_with_definition(text, focus)):
        code = _code(f"{text if prefill else FENCE + chr(10) + text}\n{FENCE}", focus)
    if code is None:
        return None
    if focus.function:
        arguments = {"path": focus.path, "function": focus.function, "line": focus.line, "code": code}
        return Call(ReplaceFunction.name(), arguments)
    return Call(WriteFile.name(), {"path": focus.path, "content": code})


def _code(text: str, focus: Focus) -> str | None:
    return next((block for block in code_blocks(text) if _definition(focus).search(block)), None)


def _starts_with_definition(text: str, focus: Focus) -> bool:
    return bool(focus.function and re.match(r"\s*(async |pub |export )*(def|function|fn|func) ", text))


def _definition(focus: Focus) -> re.Pattern[str]:
    return re.compile(rf"\b{re.escape(focus.function.rpartition('.')[2])}\b" if focus.function else r"\S")
