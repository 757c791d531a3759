"""Reading /api/tags, /api/show and /api/ps. They are read raw, as the client's typed replies drop `remote_host`."""

import re
from typing import Any

from runner.core.chat import ModelInfo
from runner.core.errors import UsageError
from runner.llm.model import ASSUMED_WINDOW

Entry = dict[str, Any]

_PARAMETER_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([KMBT])")
_BILLIONS = {"K": 1e-6, "M": 1e-3, "B": 1, "T": 1e3}


def full_name(name: str) -> str:
    """As Ollama compares names: in any case, and with `latest` as the default tag."""
    return (name if ":" in name.rpartition("/")[2] else f"{name}:latest").lower()


def listed_models(tags: Entry) -> dict[str, Entry]:
    return {entry.get("name") or entry.get("model", ""): entry for entry in tags.get("models") or ()}


def loaded_models(running: Entry) -> dict[str, bool]:
    """From /api/ps, by full name: True for a model that is wholly in a GPU's memory."""
    return {
        full_name(name): 0 < (entry.get("size") or 0) <= (entry.get("size_vram") or 0)
        for name, entry in listed_models(running).items()
    }


def is_cloud(name: str, *entries: Entry) -> bool:
    """Whether a server, even one on loopback, would forward this model's prompts."""
    named_so = full_name(name.strip()).removesuffix(":latest").endswith((":cloud", "-cloud"))
    return named_so or any(entry.get("remote_host") or entry.get("remote_model") for entry in entries)


def refuse_cloud(name: str, *entries: Entry) -> None:
    if is_cloud(name, *entries):
        raise UsageError(f"{name} is a cloud model: your code would leave this machine. Choose a local model.")


def describe(name: str, listed: Entry, shown: Entry) -> ModelInfo:
    facts = shown.get("model_info") or {}
    window = facts.get(f"{facts.get('general.architecture')}.context_length") or next(
        (value for key, value in facts.items() if key.endswith(".context_length")), None
    )
    details = shown.get("details") or listed.get("details") or {}
    size = _PARAMETER_SIZE.fullmatch(str(details.get("parameter_size")).upper())
    capabilities = shown.get("capabilities") or ()
    return ModelInfo(
        name=name,
        digest=listed.get("digest") or "",
        window=int(window or ASSUMED_WINDOW),
        billions=float(size[1]) * _BILLIONS[size[2]] if size else None,
        tools="tools" in capabilities,
        thinking="thinking" in capabilities,
    )
