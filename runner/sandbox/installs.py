"""A task's own copies of the environments that its approved network commands have changed.

<installs>/revision               new after every network command
<installs>/folders/<key>/target   a symlink that names where the environment is mounted
<installs>/folders/<key>/files    the environment; the only part that a command can write
"""

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from runner.sandbox.folders import copy_folder, digest, entries, remove_folder, secrets_among_packages, stamp
from runner.sandbox.mounts import PRIVATE
from runner.sandbox.node import add_caches

USER_PREFIX = PRIVATE / "installs"  # for what belongs to no environment: `pip install --user`, `npm install -g`


def installed(installs: Path | None) -> dict[Path, Path]:
    """The task's environments: where each is mounted, and where it is kept."""
    slots = sorted(installs.glob("folders/*")) if installs else []
    return {(slot / "target").readlink(): slot / "files" for slot in slots}


def has_installs(installs: Path | None) -> bool:
    return bool(installed(installs))


def revision(installs: Path | None) -> str:
    return (installs / "revision").read_text() if installs and has_installs(installs) else ""


def inherit(parents: Sequence[Path], child: Path) -> None:
    """Start `child` from its parents' installs, unless it has its own. A later parent's files win."""
    sources = [parent for parent in parents if has_installs(parent)]
    if not sources or has_installs(child):
        return
    partial = child.with_name(f"{child.name}.partial")
    remove_folder(partial)
    partial.mkdir(parents=True)
    for source in sources:
        copy_folder(source / "folders", partial / "folders", Event())
    (partial / "revision").write_text(digest(*map(revision, sources)))
    remove_folder(child)
    partial.rename(child)


@contextmanager
def installing(installs: Path, environments: Mapping[Path, Path | None], stop: Event) -> Iterator[None]:
    """Give the task a copy of each environment (None: an empty one); afterwards drop the copies that did not change."""
    (installs / "folders").mkdir(parents=True, exist_ok=True)
    (installs / "revision").write_text(uuid.uuid4().hex)
    present = installed(installs)
    fresh: dict[Path, str] = {}
    try:
        for target, source in environments.items():
            if target not in present:
                slot = _add(installs, target, source, stop)
                fresh[slot] = _contents(slot / "files")
        yield
    finally:
        for slot, before in fresh.items():
            if _contents(slot / "files") == before:
                remove_folder(slot.rename(installs / "partial"))
        for target, files in installed(installs).items():
            if target.name == "node_modules":
                add_caches(files)


def _add(installs: Path, target: Path, source: Path | None, stop: Event) -> Path:
    """Built aside and then renamed, so that a kill leaves a whole copy or none."""
    partial = installs / "partial"
    remove_folder(partial)
    partial.mkdir()
    (partial / "target").symlink_to(target)
    files = partial / "files"
    try:
        if source:
            copy_folder(source, files, stop)
            for secret in secrets_among_packages(source, stamp(source)):
                (files / secret).unlink(missing_ok=True)
        else:
            files.mkdir()
        if target == USER_PREFIX:
            _chain_user_sites(files)
        return partial.rename(installs / "folders" / digest(target))
    finally:
        remove_folder(partial)


def _chain_user_sites(prefix: Path) -> None:
    """Python has one user site. The task's takes that place, so it points on to the user's own."""
    base = Path.home() / ".local"
    for site in base.glob("lib/python3*/site-packages"):
        own = prefix / site.relative_to(base)
        own.mkdir(parents=True)
        (own / "user-site.pth").write_text(f"import site; site.addsitedir({str(site)!a})\n")


def _contents(folder: Path) -> str:
    files = (entry for entry in entries(folder) if not entry.is_dir(follow_symlinks=False) and entry.name != ".lock")
    return digest(sorted((entry.path, os.lstat(entry).st_ctime_ns) for entry in files))
