"""What is said to a model, and what comes back."""

from typing import Any, Literal

from runner.core.spec import Record


class Call(Record, frozen=True):
    name: str
    arguments: dict[str, Any]

    @property
    def subject(self) -> str:
        """What the call is about, for a one-line account of it."""
        keys = ("command", "pattern", "function", "path", "expression", "summary")
        return next((str(self.arguments[key]) for key in keys if key in self.arguments), "")


class Message(Record, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: tuple[Call, ...] = ()  # an assistant's native calls
    tool: str | None = None  # the call that a tool message answers


class ModelInfo(Record, frozen=True):
    name: str
    digest: str
    window: int  # the most tokens that the model can hold
    billions: float | None = None  # of parameters, where the server says
    tools: bool = False
    thinking: bool = False


class Request(Record, frozen=True):
    model: str
    messages: tuple[Message, ...]
    window: int
    max_tokens: int
    temperature: float
    seed: int
    timeout: float
    tools: tuple[dict[str, Any], ...] = ()  # function schemas, for a model with native calls
    think: bool | None = None
    may_repeat: bool = False  # lifts the server's penalty on tokens that were seen lately
    wants_runners_up: bool = False


class RunnerUp(Record, frozen=True):
    start: int  # in the reply's text
    written: str
    text: str
    logprob: float


class Reply(Record, frozen=True):
    text: str
    calls: tuple[Call, ...] = ()  # native calls only
    cut_off: bool = False
    prompt_tokens: int = 0
    generated_tokens: int = 0
    seconds: float = 0.0
    prompt_seconds: float = 0.0
    runners_up: tuple[RunnerUp, ...] = ()
