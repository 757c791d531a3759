"""What the rest of runner needs from a source of replies."""

from collections.abc import Callable
from threading import Event
from typing import Protocol

from runner.core.chat import ModelInfo, Reply, Request

# Assumed of a model that does not state its window.
ASSUMED_WINDOW = 32_768


class Model(Protocol):
    def info(self, name: str) -> ModelInfo: ...

    def chat(self, request: Request, stop: Event, on_text: Callable[[str], bool]) -> Reply:
        """`on_text` gets each new piece ("" while the model thinks), and returns True once the reply is whole."""
