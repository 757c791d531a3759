"""The user's last commit as a shadow tree, in the form that a checkout of it would have."""

from collections.abc import Iterator, Mapping

from runner.core.secrets import is_secret_file
from runner.workspace.disk import is_within
from runner.workspace.git import Git
from runner.workspace.objects import GITLINK, SYMLINK, Content, Entry, read_blobs
from runner.workspace.shadow import Shadow


def submodules(committed: Mapping[str, Entry]) -> set[str]:
    return {path for path, entry in committed.items() if entry.mode == GITLINK}


def import_commit(shadow: Shadow, commit: str, committed: Mapping[str, Entry]) -> str:
    """Start from a snapshot and take the uncommitted work out of it.

    That way submodules keep their files, and files that git converts (line endings, LFS) keep their working form.
    """
    git = _without_filters(Git.user(shadow.root))
    snapshot = shadow.snapshot().tree
    working = shadow.objects.entries(snapshot)
    links, unedited = submodules(committed), _unedited(git, commit) & working.keys()
    uncommitted = [path for path in working if path not in committed and not is_within(path, links)]
    edited = {
        path: entry
        for path, entry in committed.items()
        if entry != working.get(path) and path not in unedited and path not in links and not is_secret_file(path)
    }
    crlf = {path for path, content in shadow.objects.contents(snapshot, edited) if b"\r\n" in content.data}

    def originals() -> Iterator[tuple[str, Content]]:
        for path, content in read_blobs(git, edited, shadow.folder):
            yield path, _with_crlf(git, path, content, edited[path].blob) if path in crlf else content

    return shadow.objects.edit(snapshot, uncommitted, originals())


def _without_filters(git: Git) -> Git:
    """A filter is a program of the repository's choosing: reading must not run one."""
    names = git.fields("config", "-z", "--name-only", "--get-regexp", r"^filter\.", ok=(0, 1))
    return git.configured(dict.fromkeys(names, ""))


def _unedited(git: Git, commit: str) -> set[str]:
    """Files that git's index vouches for. It does not look at those marked assume-unchanged or skip-worktree."""
    watched = {line[2:] for line in git.fields("ls-files", "-z", "-v") if line.startswith("H")}
    return watched.difference(git.fields("diff-index", "-z", "--name-only", "--ignore-submodules=all", commit, "--"))


def _with_crlf(git: Git, path: str, content: Content, blob: str) -> Content:
    """The content with CRLF endings, as the working file has, provided that git would store that as the same blob."""
    data = content.data.replace(b"\n", b"\r\n")
    same = content.mode != SYMLINK and git.text("hash-object", "--stdin", f"--path={path}", stdin=data) == blob
    return content._replace(data=data) if same else content
