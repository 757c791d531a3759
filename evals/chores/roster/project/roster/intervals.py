Interval = tuple[int, int]


def merge(intervals: list[Interval]) -> list[Interval]:
    """Sorted, with those that overlap or touch joined."""
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def gaps(busy: list[Interval], day: Interval) -> list[Interval]:
    """The free parts of `day`. Busy intervals may reach outside it."""
    free = []
    cursor, closing = day
    for start, end in merge(busy):
        if cursor < min(start, closing):
            free.append((cursor, min(start, closing)))
        cursor = max(cursor, end)
    if cursor < closing:
        free.append((cursor, closing))
    return free
