import os
from contextlib import suppress

with suppress(ImportError):
    import psycopg  # noqa: F401 (before runner, which would otherwise keep it from peewee)

os.environ.pop("RUNNER_DATABASE", None)  # never the developer's own queue
pytest_plugins = ["tests.support.postgres_fixtures"]
