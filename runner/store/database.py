"""Opening the database, and bringing its schema up to date."""

import fcntl
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import peewee

from runner.core.errors import RunnerError, UsageError
from runner.store.tables import TABLES, Schema, database
from runner.store.wakeups import make_huey

# The function at index N takes a database from version N + 1 to N + 2. A new database starts at the latest.
MIGRATIONS: list[Callable[[], None]] = []
LOCK_WAIT = 30
LEAST_FREE_BYTES = 20_000_000
# peewee wraps the driver's errors only while a statement starts, not while its rows are read or written.
DATABASE_ERRORS = (peewee.DatabaseError, sqlite3.DatabaseError)


class StorageError(RunnerError):
    """Nothing can be recorded, so work must stop. What was recorded is safe."""


@contextmanager
def opened(home: Path) -> Iterator[None]:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        home.chmod(0o700)
    except OSError as error:
        raise UsageError(
            f"Cannot keep state in {home}: {error.strerror}. Set RUNNER_HOME to a folder of yours."
        ) from None
    # FULL, because with less a power cut can take back a step that has already had its effect.
    database.init(str(home / "runner.db"), timeout=LOCK_WAIT, pragmas={"synchronous": "full", "foreign_keys": 1})
    try:
        if _version() != len(MIGRATIONS) + 1:
            _migrate(home)
        yield
    except DATABASE_ERRORS as error:
        raise storage_error(error) from error
    finally:
        database.close()


def storage_error(error: Exception) -> StorageError:
    remedy = "Close the program that holds it" if "locked" in str(error) else "Check the disk and its free space"
    return StorageError(
        f"Cannot use {database.database}: {error}. Nothing recorded is lost. {remedy}, then run `runner resume`."
    )


def require_free_space() -> None:
    """On a full disk checks fail for no fault of the task's; such a result must not be recorded."""
    if shutil.disk_usage(Path(database.database).parent).free < LEAST_FREE_BYTES:
        raise storage_error(OSError("the disk is full"))


def shrink() -> None:
    """Give back the pages of deleted rows. VACUUM would need room for a second copy, and lock out every worker."""
    database.connection().executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")


def _version() -> int:
    return int(Schema.get().version) if database.table_exists(Schema) else 0


def _migrate(home: Path) -> None:
    latest = len(MIGRATIONS) + 1
    # SQLite does not wait its turn for a change of journal mode, so processes that start together wait here.
    with (home / "schema.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        database.pragma("auto_vacuum", "incremental")
        database.pragma("journal_mode", "wal")
        with database.atomic():
            version = _version()
            if version > latest:
                raise UsageError(
                    f"{database.database} was written by a newer runner (format {version}). Upgrade runner."
                )
            if version == 0:
                storage = make_huey().storage
                database.create_tables([*TABLES, storage.KV, storage.Schedule, storage.Task, storage.Counter])
                Schema.create(version=latest)
                return
            for migration in MIGRATIONS[version - 1 :]:
                migration()
            Schema.update(version=latest).execute()
