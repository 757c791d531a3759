"""Numbers as people like to read them."""


def human_time(millis: int) -> str:
    return f"{millis} ms" if millis < 1000 else f"{millis / 1000:.1f} s"


def human_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size < 1024:
            return f"{size:.0f} {unit}"
        size /= 1024
    return f"{size:.0f} GiB"
