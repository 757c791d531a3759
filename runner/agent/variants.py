"""After a function that missed: the same reply with one token that the model nearly chose. It costs only a check."""

from itertools import islice

from msgspec.structs import replace

from runner.agent.code_reply import CodeReader
from runner.agent.history import History, only
from runner.core.replies.runners_up import variants
from runner.core.steps import Prompted, Replied

MOST_VARIANTS = 10


def next_variant(history: History) -> Prompted | None:
    asked = [opening for opening in history.openings if opening.approach != "variant"]
    if not asked or not (focus := (prompt := asked[-1]).focus) or prompt.repeat:
        return None
    since = history.after(prompt)
    reader, context = CodeReader(prompt.approach, focus, prompt.prefill), prompt.messages[-1].content + prompt.prefill
    for reply in (step.reply for step in only(Replied, since)[:1]):
        texts = dict.fromkeys(variants(reply.text, reply.runners_up, context))
        calls = filter(None, (reader.as_call(replace(reply, text=text)) for text in texts))
        for call in islice(calls, min(len(only(Prompted, since)), MOST_VARIANTS), MOST_VARIANTS):
            return Prompted("variant", "the model nearly wrote it", (), prompt.tree, call=call)
    return None
