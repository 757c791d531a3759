"""Putting models on a server: from a registry, or from weights on disk."""

from collections.abc import Callable, Sequence
from pathlib import Path

from runner.core.errors import RunnerError
from runner.llm import catalogue
from runner.llm.calls import run_call
from runner.llm.errors import BadReply, ModelMissing
from runner.llm.host import Host
from runner.llm.transport import client_options, ollama

# A final assistant message stays open, so that a reply can be prefilled. No system prompt is added.
_CHATML = """\
{{- range $i, $_ := .Messages }}{{ $last := eq (len (slice $.Messages $i)) 1 }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if not (and $last (eq .Role "assistant")) }}<|im_end|>
{{ if $last }}<|im_start|>assistant
{{ end }}{{ end }}{{ end }}"""
_CHATML_STOPS = ["<|im_start|>", "<|im_end|>"]


class NotOffered(RunnerError):
    """Not a byte came: the registry is out of reach, or does not have the model."""


def pull(host: str, name: str, mirror: Host | None, on_progress: Callable[[int, int], None]) -> None:
    """`on_progress` gets bytes done and bytes in all. Ollama resumes a pull that was interrupted."""
    catalogue.refuse_cloud(name)
    layers: dict[str, tuple[int, int]] = {}
    source = name
    if mirror:
        source = f"{mirror.scheme}://{mirror.name}:{mirror.port}/{name if '/' in name else f'library/{name}'}"

    async def download() -> None:
        async with ollama.AsyncClient(host, **client_options(host)) as client:
            async for step in await client.pull(source, insecure=source.startswith("http:"), stream=True):
                if step.digest and step.total:
                    layers[step.digest] = (step.completed or 0, step.total)
                    on_progress(*map(sum, zip(*layers.values(), strict=True)))
            if mirror:
                await client.copy(source, name)
                await client.delete(source)

    try:
        run_call(host, download())
    except (BadReply, ModelMissing) as error:
        if any(done for done, _ in layers.values()):
            raise RunnerError(f"The download of {name} stopped: {error}. Run this again to resume it.") from None
        raise NotOffered(f"The registry did not supply {name}: {error}.") from None


def import_chatml(host: str, name: str, files: Sequence[Path]) -> None:
    """Make an 8-bit model from safetensors weights."""

    async def create() -> None:
        async with ollama.AsyncClient(host, **client_options(host)) as client:
            digests = {file.name: await client.create_blob(file) for file in files}
            await client.create(
                name, files=digests, quantize="q8_0", template=_CHATML, parameters={"stop": _CHATML_STOPS}
            )

    try:
        run_call(host, create())
    except BadReply as error:
        raise RunnerError(f"Ollama could not import {name}: {error}. Check the free disk, then try again.") from None
