def parse_time(text: str) -> int:
    """Read "HH:MM", from 00:00 to 23:59. Raises ValueError for anything else."""
    hours, minutes = map(int, text.split(":"))
    if not 0 <= hours < 24 or not 0 <= minutes < 60:
        raise ValueError(f"no such time: {text}")
    return hours * 60 + minutes


def format_time(minutes: int) -> str:
    return f"{minutes // 60:02d}:{minutes % 60:02d}"
