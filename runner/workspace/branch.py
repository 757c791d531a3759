"""A new branch in the user's repository, with one commit for each task. Their checkout and index are not touched."""

import tempfile
from pathlib import Path

from runner.core.errors import UsageError
from runner.workspace.disk import disk_errors, is_within, parents_of
from runner.workspace.git import OWN_IDENTITY, Git, terminated
from runner.workspace.head import import_commit, submodules
from runner.workspace.objects import list_tree
from runner.workspace.shadow import Conflict, Shadow
from runner.workspace.source import is_repository

# The commits are staged in an index and a work tree of our own, to which these settings of the user's do not apply.
_STAGING = dict.fromkeys(("core.splitIndex", "core.sparseCheckout", "index.sparse", "core.safecrlf"), "false")


class Branch:
    """Built up in the shadow repository: nothing reaches the user's before `publish`."""

    def __init__(self, shadow: Shadow, name: str) -> None:
        if not is_repository(shadow.root):
            raise UsageError(f"{shadow.root} is not a git repository, so it cannot have a branch. Leave out --branch.")
        self._shadow, self._name = shadow, name
        self._git = Git.user(shadow.root)
        self._require_free_name()
        self._head = self._git.text("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))
        if not self._head:
            raise UsageError(f"{shadow.root} has no commit to branch from. Commit first, or leave out --branch.")
        committed = list_tree(self._git, self._head)
        self._submodules = submodules(committed)
        self._commits: list[tuple[str, str, str]] = []
        self.tree = import_commit(shadow, self._head, committed)
        self._unseen = committed.keys() - shadow.objects.entries(self.tree).keys()  # secret files and submodule links

    def out_of_reach(self, old: str, new: str) -> list[str]:
        """The changed paths that lie in a submodule, or in the way of a file that snapshots leave out."""
        reserved, folders = self._submodules | self._unseen, parents_of(self._unseen)
        paths = [change.path for change in self._shadow.changes(old, new)]
        return [path for path in paths if is_within(path, reserved) or path in folders]

    def add(self, base: str, result: str, message: str) -> None:
        """Commit the change from `base` to `result`. Raises Conflict."""
        merged = self._shadow.merge(base, self.tree, result)
        if blocked := self.out_of_reach(self.tree, merged):
            raise Conflict(blocked)
        self._commits.append((self.tree, merged, message))
        self.tree = merged

    @disk_errors()
    def publish(self) -> None:
        """Write the commits, then create the branch in one step. With nothing added, there is no branch."""
        if not self._commits:
            return
        git = self._git.having(GIT_DIR=self._git.text("rev-parse", "--absolute-git-dir")).configured(_STAGING)
        if not all(git.text("var", f"GIT_{role}_IDENT", ok=(0, 128)) for role in ("AUTHOR", "COMMITTER")):
            git = git.having(**OWN_IDENTITY)
        tip = self._head
        with tempfile.TemporaryDirectory(dir=self._shadow.folder) as scratch:
            git = git.having(GIT_INDEX_FILE=Path(scratch, "index"))
            git.run("read-tree", tip)
            for old, new, message in self._commits:
                tree = self._stage(git.on(Path(tempfile.mkdtemp(dir=scratch))), old, new)
                text = message.replace("\0", "").strip() + "\n"
                tip = git.text("commit-tree", "-p", tip, tree, stdin=text.encode(errors="replace"))
        self._git.run("update-ref", "-m", "runner apply", f"refs/heads/{self._name}", tip, "")

    def _stage(self, git: Git, old: str, new: str) -> str:
        """The files go in by way of a work tree, so that git converts them as it would for the user."""
        changes = self._shadow.changes(old, new)
        deleted = [change.path for change in changes if change.status == "deleted"]
        written = [change.path for change in changes if change.status != "deleted"]
        for path, content in self._shadow.objects.contents(new, written):
            (git.folder / path).parent.mkdir(parents=True, exist_ok=True)
            content.create(git.folder / path)
        git.run("update-index", "-z", "--force-remove", "--stdin", stdin=terminated(deleted, "\0"))
        git.run("update-index", "-z", "--add", "--stdin", stdin=terminated(written, "\0"))
        return git.text("write-tree")

    def _require_free_name(self) -> None:
        name = self._name
        # git also accepts shorthands such as @{-1} here, and prints what they stand for.
        if name == "@" or self._git.text("check-ref-format", "--branch", name, ok=(0, 128)) != name or not name:
            raise UsageError(f"{name!r} is not a valid branch name. Choose one such as runner/overnight.")
        existing = self._git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split("\n")
        current = self._git.text("branch", "--show-current")
        for other in (*existing, current):
            if is_within(name, [other]) or is_within(other, [name]):
                raise UsageError(f"The branch {other} already exists. Choose another name than {name}.")
