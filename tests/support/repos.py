"""Real folders and git repositories for tests."""

import os
import subprocess
from pathlib import Path


def git(path, *args) -> str:
    """Run git in `path`, free of this machine's settings, and return its output without the last newline."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *map(str, args)], cwd=path, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return os.fsdecode(done.stdout).removesuffix("\n")


def write_files(path, files: dict) -> None:
    """Values are text or bytes; a Path makes a symlink to it, and None deletes the file."""
    for name, content in files.items():
        file = Path(path, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            file.unlink()
        elif isinstance(content, Path):
            file.symlink_to(content)
        else:
            file.write_bytes(content.encode() if isinstance(content, str) else content)


def make_repo(path, files: dict, git=True) -> Path:
    """A folder holding `files`; with `git`, a repository with them committed on `main`, ignore rules respected."""
    path = Path(path).resolve()
    path.mkdir(parents=True, exist_ok=True)
    write_files(path, files)
    if git:
        _commit_all(path)
    return path


def _commit_all(path):
    git(path, "init", "-q", "-b", "main", "--template=")
    with (path / ".git/config").open("a") as config:
        config.write("[user]\n\tname = Test\n\temail = test@example.com\n")
    git(path, "add", "-A")
    git(path, "commit", "-q", "--allow-empty", "-m", "Start")
