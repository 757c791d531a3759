import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass

log = logging.getLogger(__name__)
LINE = re.compile(r'(\S+) "([A-Z]+) (\S+)" (\d{3}) (\d+|-) (\d+)ms')


@dataclass
class Request:
    client: str
    method: str
    path: str
    status: int
    size: int
    millis: int


def parse_line(line: str) -> Request:
    """Read a line such as: 10.0.0.1 "GET /about" 200 512 30ms. A size of "-" means no body."""
    match = LINE.fullmatch(line.strip())
    if match is None:
        raise ValueError(f"bad log line: {line!r}")
    client, method, path, status, size, millis = match.groups()
    return Request(client, method, path, int(status), 0 if size == "-" else int(size), int(millis))


def parse_lines(lines: Iterable[str]) -> list[Request]:
    """Blank lines are ignored; bad ones are logged and skipped."""
    requests = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            requests.append(parse_line(line))
        except ValueError:
            log.warning("skipping line %d", number)
    return requests
