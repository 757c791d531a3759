"""One server of the pool: what it has, and whether it answers."""

import time
from contextlib import suppress
from threading import Lock, Thread

from runner.core.errors import RunnerError
from runner.llm.calls import down
from runner.llm.catalogue import full_name
from runner.llm.errors import BadReply
from runner.llm.server import Server

LONGEST_REST = 30.0


class Member:
    def __init__(self, server: Server, slots: int) -> None:
        self.server, self.slots = server, slots
        self.installed: list[str] | None = None  # None until it has answered
        self.error: RunnerError | None = None  # set while it is down
        self.looked_at: float | None = None
        self._has: set[str] = set()
        self._loaded: dict[str, bool] = {}  # True for a model that is wholly on a GPU
        self._failing_since: dict[str, float] = {}  # by model, from a failed call until a reply
        self._rests: dict[str, float] = {}
        self._back_at = 0.0
        self._look: Thread | None = None
        self._lock = Lock()

    @property
    def is_up(self) -> bool:
        return self.installed is not None and self.error is None

    @property
    def may_use_our_cores(self) -> bool:
        """Ollama runs whatever does not fit on a GPU on every core that it finds."""
        return self.server.is_local and not (self._loaded and all(self._loaded.values()))

    def has(self, model: str) -> bool:
        return full_name(model) in self._has

    def has_loaded(self, model: str) -> bool:
        return full_name(model) in self._loaded

    def serves(self, model: str) -> bool:
        rested = time.monotonic() >= self._back_at + self._rests.get(model, 0.0)
        return self.is_up and self.has(model) and rested

    def learn(self, model: str, *, has_it: bool) -> None:
        """A server's answer about one model is newer than its list, and some servers do not list all."""
        (self._has.add if has_it else self._has.discard)(full_name(model))

    def look(self) -> Thread:
        """In the background, since a dead machine takes seconds to fail."""
        with self._lock:
            if not (self._look and self._look.is_alive()):
                self.looked_at = time.monotonic()
                self._look = Thread(target=self._ask, daemon=True)
                self._look.start()
            return self._look

    def replied(self, model: str) -> None:
        self._failing_since.pop(model, None)
        self._rests.pop(model, None)
        if not self.has_loaded(model):
            self.look()

    def failed(self, model: str, error: RunnerError) -> None:
        """A model that brings it down again and again rests for ever longer, while other models go on."""
        with self._lock:
            if self.error is None:  # calls that fall together count once
                began = self._failing_since.setdefault(model, time.monotonic())
                self._rests[model] = min((time.monotonic() - began) / 10, LONGEST_REST)
            self.error = error

    def _ask(self) -> None:
        try:
            installed = self.server.installed()
        except BadReply as error:
            self.error = down(self.server.host, f"does not list its models ({error})")
        except RunnerError as error:
            self.error = error
        else:
            with suppress(RunnerError, BadReply):  # other servers than Ollama need not say
                self._loaded = self.server.loaded()
            unlisted = self._has - set(map(full_name, self.installed or ()))
            self._has = unlisted | set(map(full_name, installed))
            if self.error:
                self._back_at = time.monotonic()
            self.installed, self.error = installed, None
