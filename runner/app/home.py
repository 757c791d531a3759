"""Every use case runs inside `opened`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from runner.core import paths
from runner.core.errors import RunnerError
from runner.store import checkouts, database
from runner.workspace.checkout import finish_interrupted


@contextmanager
def opened(warn: Callable[[str], None]) -> Iterator[None]:
    """Opens the database, and first completes any apply or rollback that a kill cut short."""
    with database.opened(paths.home()):
        try:
            for warning in finish_interrupted(paths.home(), checkouts.record):
                warn(warning)
        except RunnerError as error:  # the user may need `gc` or `status` to put that right
            warn(f"An interrupted apply or rollback is still half done, and the next command will try again. {error}")
        yield
