"""The tokens that a model nearly wrote. One that copies faulty code often ranks the right token second."""

import builtins
import keyword
import re
from collections.abc import Iterable, Iterator

from runner.core.chat import RunnerUp

MOST_KEPT = 60
_KINDS = tuple(map(re.compile, (r" ?[-+*/%<>=!&|^]{1,3}", r" ?\d+", r" ?[A-Za-z_]\w*")))
_ALWAYS_DEFINED = {*dir(builtins), *keyword.kwlist}


def likeliest(found: Iterable[RunnerUp]) -> tuple[RunnerUp, ...]:
    """Only an operator for an operator, a number for a number or a name for a name leaves the rest making sense."""
    alike = (
        one
        for one in found
        if one.text.strip() != one.written.strip()
        and any(kind.fullmatch(one.text) and kind.fullmatch(one.written) for kind in _KINDS)
    )
    return tuple(sorted(alike, key=lambda one: -one.logprob)[:MOST_KEPT])


def variants(text: str, runners_up: Iterable[RunnerUp], context: str) -> Iterator[str]:
    """`text` with one token changed, the likeliest first. A new name must be one that `context` or the text has."""
    known = _ALWAYS_DEFINED | set(re.findall(r"\w+", f"{context}\n{text}"))
    for one in runners_up:
        before, after = text[: one.start], text[one.start + len(one.written) :]
        word = re.split(r"\W", before + one.text)[-1] + re.split(r"\W", after)[0]
        is_invented = one.text.strip().isidentifier() and word not in known
        is_in_a_comment = re.search(r"(?:^|\s)(?:#|//) ", before.rpartition("\n")[2] + " ")
        if text.startswith(one.written, one.start) and not is_invented and not is_in_a_comment:
            yield before + one.text + after
