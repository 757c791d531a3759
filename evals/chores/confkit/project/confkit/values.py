import re
from collections.abc import Mapping

REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def coerce(text: str) -> bool | int | str:
    """Read true/yes/on and false/no/off (in any case) and whole numbers; other text stays text."""
    if text.lower() in ("true", "yes", "on"):
        return True
    if text.lower() in ("false", "no", "off"):
        return False
    try:
        return int(text)
    except ValueError:
        return text


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Replace each ${NAME}. Raises KeyError for an unknown name."""

    def value(match: re.Match[str]) -> str:
        name, fallback = match.groups()
        if fallback is not None and not variables.get(name):
            return fallback
        return variables[name]

    return REFERENCE.sub(value, text)
