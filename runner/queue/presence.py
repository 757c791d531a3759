"""Which workers live. A kernel file lock says so at once, where a PID or a timeout is fooled by reboots and sleep."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.core import paths


@contextmanager
def present() -> Iterator[str]:
    """Be a live worker until the block or the process ends. Gives the worker's name."""
    name = f"{os.getpid()}-{secrets.token_hex(4)}"
    _folder().mkdir(exist_ok=True)
    # Locked before it takes its name, or another process could take it for a dead worker's and remove it.
    draft = _folder() / f"{name}.new"
    with draft.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        lock = draft.rename(draft.with_suffix(".lock"))
        try:
            yield name
        finally:
            lock.unlink(missing_ok=True)


def live_workers() -> set[str]:
    return {lock.stem for lock in _folder().glob("*.lock") if _is_held(lock)}


def _is_held(lock: Path) -> bool:
    try:
        with lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            lock.unlink()
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def _folder() -> Path:
    return paths.home() / "workers"
