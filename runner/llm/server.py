"""An Ollama server. Importing this module takes a quarter of a second, so do it where a model is needed."""

import asyncio
from collections.abc import Callable
from threading import Event

import httpx

from runner.core.chat import ModelInfo, Reply, Request
from runner.llm import catalogue
from runner.llm.calls import down, run_call
from runner.llm.catalogue import Entry
from runner.llm.chat import stream_reply
from runner.llm.errors import BadReply, ModelMissing, ServerDown
from runner.llm.host import parse_host
from runner.llm.transport import client_options, encodable, ollama

LOOKUP_SECONDS = 15


class Server:
    """Safe to share between threads: every call has its own connection."""

    def __init__(self, host: str) -> None:
        address = parse_host(host, "The model server's host")
        self.host, self.is_local = address.url, address.is_loopback
        self._infos: dict[str, ModelInfo] = {}

    @property
    def label(self) -> str:
        """Its name in logs and reports."""
        return self.host

    def alive(self) -> bool:
        try:
            self.installed()
        except ServerDown:
            return False
        return True

    def installed(self) -> list[str]:
        """The models that run on the server itself."""
        listed = run_call(self.host, self._listed())
        return [name for name, entry in listed.items() if not catalogue.is_cloud(name, entry)]

    def loaded(self) -> dict[str, bool]:
        return catalogue.loaded_models(run_call(self.host, self._look_up("GET", "/api/ps", None)))

    def info(self, name: str) -> ModelInfo:
        return self._infos.get(name) or run_call(self.host, self._info(name))

    def chat(
        self, request: Request, stop: Event, on_text: Callable[[str], bool], on_send: Callable[[], None] = lambda: None
    ) -> Reply:
        return run_call(self.host, self._chat(request, on_text, on_send), stop)

    async def _chat(self, request: Request, on_text: Callable[[str], bool], on_send: Callable[[], None]) -> Reply:
        try:
            async with asyncio.timeout(request.timeout):
                info = await self._info(request.model)  # no prompt is sent before the model is known to be local
                return await stream_reply(self.host, request, info, on_text, on_send)
        except TimeoutError:
            await self._listed()  # if this fails too the server is down, which is not the model's fault
            raise BadReply(f"the model did not finish its reply within {request.timeout:g} s (turn_time)") from None

    async def _info(self, name: str) -> ModelInfo:
        if name not in self._infos:
            catalogue.refuse_cloud(name)
            models = await self._listed()
            wanted = catalogue.full_name(name)
            listed = next((entry for key, entry in models.items() if catalogue.full_name(key) == wanted), {})
            shown = await self._look_up("POST", "/api/show", {"model": name})
            if not listed and not shown:
                raise ModelMissing(
                    f"The model {name} is not installed at {self.host} (it has: {', '.join(models) or 'none'}). "
                    f"Download it with `runner setup --model {name}` or `ollama pull {name}`, or choose another."
                )
            catalogue.refuse_cloud(name, listed, shown)
            self._infos[name] = catalogue.describe(name, listed, shown)
        return self._infos[name]

    async def _listed(self) -> dict[str, Entry]:
        tags = await self._look_up("GET", "/api/tags", None)
        if "models" not in tags:
            raise down(self.host, "does not list any models, as Ollama would")
        return catalogue.listed_models(tags)

    async def _look_up(self, method: str, path: str, body: Entry | None) -> Entry:
        """Empty where the server has no such model or endpoint."""
        async with httpx.AsyncClient(base_url=self.host, **client_options(self.host)) as client:
            response = await client.request(method, path, json=encodable(body), timeout=LOOKUP_SECONDS)
        if response.status_code in (400, 404, 405, 500, 501):
            return {}
        if not response.is_success:
            raise ollama.ResponseError(response.text, response.status_code)
        entry = response.json()
        return entry if isinstance(entry, dict) else {}
