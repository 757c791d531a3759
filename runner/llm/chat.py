"""One streamed /api/chat call."""

import json
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, cast

from pydantic import ValidationError

from runner.core.chat import Call, Message, ModelInfo, Reply, Request, RunnerUp
from runner.core.replies.runners_up import likeliest
from runner.llm.calls import down
from runner.llm.errors import BadReply, Overflow
from runner.llm.transport import client_options, encodable, ollama

# Longer than a check may run, so that the model and its prefix cache are still loaded afterwards.
KEEP_ALIVE = "30m"
_CHOICES = 5
_CHARACTERS_PER_TOKEN = 3.5
_TEMPLATE_TOKENS_PER_MESSAGE = 5


async def stream_reply(
    host: str, request: Request, info: ModelInfo, on_text: Callable[[str], bool], on_send: Callable[[], None]
) -> Reply:
    arguments = encodable(_arguments(request, info))
    draft = _Draft(arguments)
    async with ollama.AsyncClient(host, **client_options(host, on_send)) as client:
        stream = cast(AsyncGenerator[ollama.ChatResponse], await client.chat(**arguments, stream=True))
        async with aclosing(stream):
            try:
                async for chunk in stream:
                    draft.add(chunk)
                    whole = bool(chunk.message.content or chunk.message.thinking) and on_text(draft.pieces[-1])
                    if chunk.done or whole:
                        return draft.finish(chunk)
            except ValidationError:
                raise BadReply("the reply holds a malformed message or tool call") from None
    raise down(host, "went away in mid-reply")


def _arguments(request: Request, info: ModelInfo) -> dict[str, Any]:
    options = {
        "num_ctx": request.window,
        "num_predict": request.max_tokens,
        "temperature": request.temperature,
        "seed": request.seed,
    }
    return {
        "model": request.model,
        "messages": [_message(message) for message in request.messages],
        "tools": request.tools,
        "think": request.think if info.thinking else None,  # other models reject it
        "options": options | ({"repeat_penalty": 1.0} if request.may_repeat else {}),
        "keep_alive": KEEP_ALIVE,
    } | ({"logprobs": True, "top_logprobs": _CHOICES} if request.wants_runners_up else {})


def _message(message: Message) -> dict[str, Any]:
    calls = [{"function": {"name": call.name, "arguments": call.arguments}} for call in message.calls]
    return {"role": message.role, "content": message.content, "tool_calls": calls, "tool_name": message.tool}


class _Draft:
    """A reply as it arrives."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        self.pieces: list[str] = []
        self._calls: list[Call] = []
        self._prompt = (arguments["messages"], arguments["tools"])
        self._window = arguments["options"]["num_ctx"]
        self._tokens = self._length = 0
        self._choices: list[RunnerUp] = []
        self._started = time.monotonic()
        self._first_chunk_seconds = 0.0

    def add(self, chunk: ollama.ChatResponse) -> None:
        message, start = chunk.message, self._length
        self._length += len(message.content or "")
        for chosen in chunk.logprobs or ():
            self._choices += [
                RunnerUp(start, chosen.token, one.token, one.logprob) for one in chosen.top_logprobs or ()
            ]
            start += len(chosen.token)
        if not self.pieces:
            self._first_chunk_seconds = time.monotonic() - self._started
        self.pieces.append(message.content or "")
        self._calls += [Call(call.function.name, dict(call.function.arguments)) for call in message.tool_calls or ()]
        self._tokens += bool(message.content or message.thinking or message.tool_calls)

    def finish(self, last: ollama.ChatResponse) -> Reply:
        """Only the final chunk has the server's counts; a stream closed before it gets our own."""
        estimate = self._estimated_prompt_tokens()
        prompt_tokens = last.prompt_eval_count or estimate
        if estimate > max(self._window, 2 * prompt_tokens):  # a server that does not know `truncate`
            raise Overflow(f"the server read only {prompt_tokens} of about {estimate} prompt tokens")
        return Reply(
            text="".join(self.pieces),
            calls=tuple(self._calls),
            cut_off=last.done_reason == "length",
            prompt_tokens=prompt_tokens,
            generated_tokens=last.eval_count or self._tokens,
            seconds=time.monotonic() - self._started,
            prompt_seconds=(last.prompt_eval_duration or 0) / 1e9 or self._first_chunk_seconds,
            runners_up=likeliest("".join(self.pieces), self._choices),
        )

    def _estimated_prompt_tokens(self) -> int:
        messages, tools = self._prompt
        structures = [*tools, *(call for message in messages for call in message["tool_calls"])]
        size = sum(len(message["content"]) for message in messages) + sum(len(json.dumps(s)) for s in structures)
        return round(size / _CHARACTERS_PER_TOKEN) + _TEMPLATE_TOKENS_PER_MESSAGE * len(messages)
