import math
from collections import Counter

from logscan.records import Request


def percentile(values: list[int], percent: float) -> int:
    """Nearest rank: the smallest value that at least `percent` of the values do not exceed."""
    if not values:
        raise ValueError("no values")
    ordered = sorted(values)
    rank = max(1, math.ceil(percent * len(ordered) / 100))
    return ordered[rank - 1]


def top_paths(requests: list[Request], count: int = 3) -> list[tuple[str, int]]:
    """The most requested paths, without their query strings. Ties are in alphabetical order."""
    hits = Counter(request.path.partition("?")[0] for request in requests)
    return sorted(hits.items(), key=lambda item: (-item[1], item[0]))[:count]
