"""peewee and huey import every database driver that is installed, and PostgreSQL's slows each command's start."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from runner.core import paths


@contextmanager
def only_the_one_in_use() -> Iterator[None]:
    if paths.database_url() or "psycopg" in sys.modules:
        yield
        return
    sys.modules["psycopg"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        sys.modules.pop("psycopg", None)
