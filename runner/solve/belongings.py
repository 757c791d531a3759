"""What a task keeps outside its rows. In a shared queue its trees reach other machines by way of the database."""

from collections.abc import Iterable
from graphlib import TopologicalSorter
from pathlib import Path

from runner.core import paths
from runner.store import machines, packs, queries
from runner.store.tables import Task
from runner.workspace.shadow import Shadow


def shadow_of(task: Task, *checkpoints: str) -> Shadow:
    """It holds the task's start, its result and these checkpoints, wherever they were made."""
    result = task.outcome.tree if task.outcome else None
    return shadow_at(task.source.origin.root, [task.snapshot, task.base, task.start, result, *checkpoints])


def shadow_at(root: str, trees: Iterable[str | None] = ()) -> Shadow:
    shadow = Shadow(paths.home(), Path(root))
    if machines.here():
        with shadow.objects.writing():
            _fetch(shadow, root, set(filter(None, trees)))
    return shadow


def installs_of(task_id: int) -> Path:
    return paths.home() / "installs" / str(task_id)


def send(shadow: Shadow, root: str, tree: str, like: str | None) -> None:
    """Only what `tree` adds to `like` is sent, if that one is stored."""
    if machines.here() and not packs.keep(root, tree):
        base = like if like and packs.keep(root, like) and not shadow.objects.missing([like]) else None
        with shadow.objects.packed(tree, base) as pack:
            packs.save(root, tree, base, pack)


def send_snapshot(shadow: Shadow, root: str, snapshot: str) -> None:
    own = Task.select(Task.snapshot).where(queries.in_repository(root, machines.here()))
    send(shadow, root, snapshot, own.order_by(Task.id.desc()).limit(1).scalar())


def _fetch(shadow: Shadow, root: str, wanted: set[str]) -> None:
    """Bases first, so that a tree which is here is always whole."""
    needs: dict[str, list[str]] = {}
    while missing := shadow.objects.missing(wanted - needs.keys()):
        found = {tree: [base] if base else [] for tree, base in packs.bases(root, missing).items()}
        needs |= found
        wanted = {base for bases in found.values() for base in bases}
    for tree in TopologicalSorter(needs).static_order():
        if tree in needs:
            shadow.objects.unpack(tree, packs.read(root, tree))
