import argparse
import logging
from pathlib import Path

from logscan.records import Request, parse_lines
from logscan.stats import percentile, top_paths
from logscan.units import human_size, human_time

log = logging.getLogger(__name__)


def summary(requests: list[Request]) -> list[str]:
    size = human_size(sum(request.size for request in requests))
    slow = human_time(percentile([request.millis for request in requests], 95))
    lines = [f"{len(requests)} requests, {size}, p95 {slow}"]
    return lines + [f"{hits} {path}" for path, hits in top_paths(requests)]


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="logscan")
    parser.add_argument("file", type=Path)
    parser.add_argument("--method", help="only requests with this method")
    parser.add_argument("--status", help="only this status (404) or class of status (5xx)")
    args = parser.parse_args(argv)
    requests = parse_lines(args.file.read_text().splitlines())
    if args.method is not None:
        requests = [request for request in requests if request.method == args.method.upper()]
    if args.status is not None:
        prefix = args.status.rstrip("x")
        requests = [request for request in requests if str(request.status).startswith(prefix)]
    if not requests:
        log.warning("no requests match")
        return 1
    print("\n".join(summary(requests)))
    return 0
