"""Whole-folder chores: telling when one has changed, copying it, and finding its secret files."""

import hashlib
import os
import shutil
import stat
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Event

from runner.core.errors import Interrupted, RunnerError
from runner.core.secrets import is_secret_file

# Where an install leaves its mark, in an environment, a toolchain or a version manager's folder.
_PACKAGE_FOLDERS = (
    "bin",
    "*/bin",
    "python3*/site-packages",
    "lib/python3*/site-packages",
    "*/lib/python3*/site-packages",
)


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def stamp(path: Path) -> str:
    """Changes when a file does, or when a package is added to a folder, removed from it or replaced."""
    if path.name == "node_modules":
        marks = [*path.glob("[!.]*"), *path.glob(".package-lock.json"), *path.glob(".modules.yaml")]
    else:
        marks = [path, *(folder for pattern in _PACKAGE_FOLDERS for folder in path.glob(pattern))]
    times = []
    for mark in sorted(marks):
        with suppress(OSError):
            status = mark.stat()
            times.append((mark.name, status.st_mtime_ns, status.st_size))
    return digest(times)


def entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Everything under `folder`, with no symlink followed."""
    pending = [str(folder)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as listing:
            for entry in listing:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                yield entry


def secret_files(folder: Path) -> list[str]:
    start = len(str(folder)) + 1
    files = (entry.path[start:] for entry in entries(folder) if entry.is_file(follow_symlinks=False))
    return [file for file in files if is_secret_file(file)]


@lru_cache(maxsize=256)
def secrets_among_packages(folder: Path, version: str) -> list[str]:
    """Remembered for each `version`. Inside a published package only dotfiles count: its keys and .pem are public."""
    start = len(str(folder)) + 1
    files = (entry.path[start:] for entry in entries(folder) if entry.is_file(follow_symlinks=False))
    return [file for file in files if (file.count("/") < 2 or "/." in file) and is_secret_file(file)]


def copy_folder(source: Path, target: Path, stop: Event, *, link: bool = False) -> None:
    """Copy, or hard-link, `source` to the new folder `target`."""
    how = "--link" if link else "--reflink=auto"
    argv = [
        "cp",
        "--archive",
        "--no-preserve=ownership",
        how,
        "--no-target-directory",
        str(source.resolve()),
        str(target),
    ]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, env={"PATH": os.defpath}) as copier:
        while not stop.is_set():
            with suppress(subprocess.TimeoutExpired):
                complaint = copier.communicate(timeout=0.1)[1].decode(errors="replace").partition("\n")[0]
                if copier.returncode:
                    raise RunnerError(
                        f"Could not copy {source}: {complaint}. Check its permissions and the disk space."
                    )
                return
        copier.kill()
    raise Interrupted


def remove_folder(folder: Path) -> None:
    """Go's module cache, for one, takes the write permission off its folders."""
    if not folder.exists():
        return
    folder.chmod(stat.S_IRWXU)
    for entry in entries(folder):
        if entry.is_dir(follow_symlinks=False):
            Path(entry.path).chmod(stat.S_IRWXU)
    shutil.rmtree(folder)
