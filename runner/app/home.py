"""Every use case runs inside `opened`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from runner.core import paths
from runner.store import checkouts, database
from runner.workspace.checkout import finish_interrupted


@contextmanager
def opened(warn: Callable[[str], None]) -> Iterator[None]:
    """Opens the database, and first completes any apply or rollback that a kill cut short."""
    with database.opened(paths.home()):
        for warning in finish_interrupted(paths.home(), checkouts.record):
            warn(warning)
        yield
