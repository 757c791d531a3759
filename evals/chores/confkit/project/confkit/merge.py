from copy import deepcopy


def deep_merge(base, override):
    """A new dict in which `override` wins and nested dicts merge. It shares nothing with either."""
    merged = deepcopy(base)
    for key, value in override.items():
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = deep_merge(merged[key], value)
        else:
            merged[key] = deepcopy(value)
    return merged


def lookup(settings, path, default=None):
    """Follow a dotted path such as "db.port"; give `default` only where it leads nowhere."""
    for key in path.split("."):
        if not isinstance(settings, dict) or key not in settings:
            return default
        settings = settings[key]
    return settings
