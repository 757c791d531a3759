import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.core.errors import RunnerError, UsageError
from runner.workspace import objects
from runner.workspace.copies import lease
from runner.workspace.shadow import Change, Conflict, Shadow
from tests.support.repos import git, write_files
from tests.support.trees import ODD_FILES, in_tree, on_disk

LINES = b"1\n2\n3\n4\n5\n"


def test_changes_are_counted_and_their_diff_applies(shadow_of, tmp_path):
    shadow = shadow_of({"text": LINES, "crlf": "a\r\nb", "gone": "x\n", "swap": "x\n"}, git=True)
    old = shadow.snapshot().tree
    files = {"text": LINES + b"6\n", "crlf": b"a\r\nc", "swap/x": b"y\n"} | ODD_FILES
    new = shadow.with_files(old, files | {"gone": None, "swap": None})

    assert set(shadow.changes(old, new)) >= {
        Change("text", "modified", 1, 0),
        Change("gone", "deleted", 0, 1),
        Change("binary", "added", 0, 0),
        Change("tab\there", "added", 1, 0),
    }
    (tmp_path / "patch").write_bytes(shadow.diff(old, new))
    git(shadow.root, "apply", tmp_path / "patch")
    assert on_disk(shadow.root) == files


def test_editing_trees(shadow_of):
    shadow = shadow_of({"run": "1", "dir/a": "1"})
    (shadow.root / "run").chmod(0o755)
    old = shadow.snapshot().tree
    new = shadow.with_files(old, {"run": b"2", "dir": None, "new": b"3"})

    assert in_tree(shadow, new) == {"run": b"2", "dir/a": b"1", "new": b"3"}
    assert b"old mode" not in shadow.diff(old, new)
    assert shadow.read(new, "dir") is None
    assert shadow.take_paths(new, old, ["run", "new", "absent"]) == old
    assert shadow.files(shadow.with_files(old, {"run": None, "dir/a": None})) == []


@pytest.mark.parametrize("path", ["../x", "/x", "a//b", "a/./b", ".git/config", "a/.GIT/x", "", "a\0b"])
def test_a_tree_holds_only_plain_paths(shadow_of, path):
    shadow = shadow_of({})
    with pytest.raises(UsageError, match="cannot be stored"):
        shadow.with_files(shadow.snapshot().tree, {path: b""})


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ({"a": b"one\n" + LINES[2:]}, {"a": LINES + b"6\n"}, {"a": b"one\n2\n3\n4\n5\n6\n"}),
        ({"a": None, "b": LINES}, {"a": LINES + b"6\n"}, {"b": LINES + b"6\n"}),
        ({"a": b"ours\n"}, {"a": b"theirs\n"}, ("a",)),
        ({"a": None}, {"a": b"theirs\n"}, ("a",)),
        ({"x": b"file"}, {"x/y": b"folder"}, ("x",)),
    ],
)
def test_merging(shadow_of, ours, theirs, expected):
    shadow = shadow_of({"a": LINES, ".gitattributes": "* merge=union\n"})
    base = shadow.snapshot().tree
    sides = shadow.with_files(base, ours), shadow.with_files(base, theirs)
    if isinstance(expected, dict):
        assert shadow.merge(base, *sides) == shadow.with_files(base, {"a": None} | expected)
    else:
        with pytest.raises(Conflict) as raised:
            shadow.merge(base, *sides)
        assert raised.value.paths == expected


def test_objects_are_flushed_to_disk(shadow_of, tmp_path):
    shadow = shadow_of({"a": "1"})
    tree = shadow.snapshot().tree
    shadow.objects.git = shadow.objects.git.having(GIT_TRACE2_EVENT=tmp_path / "trace")
    shadow.with_files(tree, {"a": b"2"})
    events = (tmp_path / "trace").read_text().splitlines()
    # The objects are unpacked by a child process, whose session id has its parent's in front.
    assert any("hardware-flush" in event and "/" in json.loads(event)["sid"] for event in events)


def test_collect_frees_only_what_nobody_needs(shadow_of, monkeypatch):
    shadow = shadow_of({"a": "base"})
    base = shadow.snapshot().tree
    live, leased, dead = (shadow.with_files(base, {"a": data}) for data in (b"live", b"leased", b"dead"))
    shadow.collect([])
    assert shadow.read(dead, "a") == b"dead"  # its maker may not have recorded it yet

    monkeypatch.setattr(objects, "GRACE_SECONDS", 0)
    with lease(shadow, leased) as busy:
        with lease(shadow, dead) as idle:
            pass
        shadow.collect([live, "f" * 40])
        assert busy.path.exists()
        assert not idle.path.exists()

    assert [shadow.read(tree, "a") for tree in (live, leased)] == [b"live", b"leased"]
    with pytest.raises(RunnerError, match="missing"):
        shadow.read(dead, "a")
    assert in_tree(shadow, shadow.snapshot().tree) == {"a": b"base"}


def test_threads_share_a_new_shadow_beside_collect(shadow_of):
    first = shadow_of({"a": "0"})
    (first.objects.git.folder / "HEAD").unlink()  # as a kill leaves it

    def work(number):
        shadow = Shadow(first.home, first.root)
        with lease(shadow, shadow.snapshot().tree) as copy:
            write_files(copy.path, {"b": str(number)})
            tree = copy.checkpoint("")
        shadow.collect([])
        return in_tree(shadow, tree)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(12))) == [{"a": b"0", "b": b"%d" % number} for number in range(12)]


# Kills itself just before its Nth file operation or process start.
KILLED_WORKER = """
import itertools, os, sys
from pathlib import Path
from runner.workspace.copies import lease
from runner.workspace.shadow import Shadow
home, root, fatal = sys.argv[1:]
count, events = itertools.count(), ("os.rename", "os.remove", "os.mkdir", "subprocess.Popen")
sys.addaudithook(lambda event, _: event in events and next(count) == int(fatal) and os.kill(os.getpid(), 9))
shadow = Shadow(Path(home), Path(root))
base = shadow.snapshot().tree
with lease(shadow, base) as copy:
    (copy.path / "d/a").write_text("9")
    copy.checkpoint("")
    copy.restore(base)
shadow.collect([base])
"""


def test_the_next_use_recovers_from_a_kill(shadow_of, tmp_path):
    files = {"d/a": b"1", "b": b"2"}
    root = shadow_of(files, git=True).root
    for fatal in itertools.count(3, 7):
        home = tmp_path / f"home{fatal}"
        code = subprocess.run([sys.executable, "-c", KILLED_WORKER, home, root, str(fatal)]).returncode
        shadow = Shadow(home, root)
        with lease(shadow, shadow.snapshot().tree) as copy:
            assert on_disk(copy.path) == files
        if code != -9:
            break
    assert code == 0
    assert fatal > 30
