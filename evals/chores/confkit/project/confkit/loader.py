import json

from confkit.merge import deep_merge
from confkit.values import coerce, expand

DEFAULTS = {"debug": False, "db": {"host": "localhost", "port": 5432}}


class ConfigError(Exception):
    pass


def from_environment(environ, prefix="APP_"):
    """APP_DB__PORT=1 becomes {"db": {"port": 1}}."""
    settings = {}
    for name in environ:
        if not name.startswith(prefix):
            continue
        *parents, key = name.removeprefix(prefix).lower().split("__")
        section = settings
        for parent in parents:
            section = section.setdefault(parent, {})
        section[key] = coerce(environ[name])
    return settings


def from_file(path, environ):
    try:
        with open(path) as file:
            return json.loads(expand(file.read(), environ))
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise ConfigError(f"{path} is not valid JSON") from error


def load(path, environ, layers=None):
    """`layers` are further overrides, which come before the environment."""
    settings = DEFAULTS
    for layer in [from_file(path, environ), *(layers or []), from_environment(environ)]:
        settings = deep_merge(settings, layer)
    return settings
