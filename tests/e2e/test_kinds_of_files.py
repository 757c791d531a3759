"""Submodules, symlinks, binary files and renames go through run, diff and apply, with git and without."""

import shutil
from pathlib import Path

import pytest

from tests.support.night import DONE, command
from tests.support.repos import git, make_repo, write_files

CHANGES = (
    "mv notes.txt renamed.txt && ln -sfn renamed.txt link && printf '\\0\\1new' > logo.bin && echo two >> lib/part.txt"
)


@pytest.mark.parametrize("has_git", [True, False])
def test_every_kind_of_change_arrives(night, has_git):
    write_files(night.repo, {"link": Path("notes.txt"), "logo.bin": b"\0\xffold"})
    if has_git:
        library = make_repo(night.folder / "library", {"part.txt": "one\n"})
        git(night.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
        git(night.repo, "add", "-A")
        git(night.repo, "commit", "-m", "Add every kind")
    else:
        shutil.rmtree(night.repo / ".git")
        write_files(night.repo, {"lib/part.txt": "one\n"})
    check = "grep -q three link && grep -q one lib/part.txt && test -f renamed.txt"
    night.plan(replies=[command(CHANGES), DONE], check=check, mode="full-access", allow=["unknown"]).run()
    assert night.read("notes.txt")

    (night.folder / "patch").write_text(night("diff", "fix"))
    patched = shutil.copytree(night.repo, night.folder / "patched", symlinks=True)
    git(patched, "apply", night.folder / "patch")
    night("apply", "fix")
    for folder in (patched, night.repo):
        assert not (folder / "notes.txt").exists()
        assert (folder / "link").readlink() == Path("renamed.txt")
        assert (folder / "link").read_text() == "one\ntwo\nthree\n"
        assert (folder / "logo.bin").read_bytes() == b"\0\1new"
        assert (folder / "lib/part.txt").read_text() == "one\ntwo\n"
