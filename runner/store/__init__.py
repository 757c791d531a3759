"""The database."""

import sys

from runner.core import paths

if not paths.database_url() and "psycopg" not in sys.modules:
    # peewee imports every driver that is installed, and PostgreSQL's would slow the start of each command.
    sys.modules["psycopg"] = None  # type: ignore[assignment]
    try:
        import peewee  # noqa: F401
    finally:
        del sys.modules["psycopg"]
