"""Making a copy usable with --no-sandbox, where nothing can be mounted."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from runner.sandbox.layout import Layout
from runner.sandbox.mounts import open_folder, remove_point


@contextmanager
def linked(layout: Layout) -> Iterator[None]:
    """For one command, symlinks stand in for the mounts of the repository's dependencies and generated files."""
    os.close(open_folder(layout.copy, layout.cwd.relative_to(layout.root)))
    with ExitStack() as cleanup:
        for path in (*layout.host.environments, *layout.host.generated):
            if path.is_relative_to(layout.root):
                with suppress(OSError):
                    parent = open_folder(layout.copy, path.parent.relative_to(layout.root))
                    cleanup.callback(os.close, parent)
                    os.symlink(path, path.name, dir_fd=parent)
                    cleanup.callback(remove_point, parent, path.name, is_folder=False)
        yield


def copy_variables(layout: Layout) -> dict[str, str]:
    """Keep Python's editable installs, and git, from finding the user's files instead of the copy's."""
    cwd = layout.in_copy(layout.cwd)
    return {
        "PYTHONPATH": str(cwd / "src" if (cwd / "src").is_dir() else cwd),
        "GIT_CEILING_DIRECTORIES": str(layout.copy.parent),
    }
