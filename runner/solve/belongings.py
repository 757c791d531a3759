"""What a task keeps outside the database."""

from pathlib import Path

from runner.core import paths
from runner.store.tables import Task
from runner.workspace.shadow import Shadow


def shadow_of(task: Task) -> Shadow:
    return Shadow(paths.home(), Path(task.source.origin.root))


def installs_of(task_id: int) -> Path:
    return paths.home() / "installs" / str(task_id)
