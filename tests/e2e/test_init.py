"""`runner init` writes a task file that runs as it is."""

import yaml

from tests.support.fake_ollama import MODEL
from tests.support.night import FIX, PYTEST
from tests.support.repos import make_repo, write_files


def tasks_in(folder):
    return {task["name"]: task for task in yaml.safe_load((folder / "tasks.yaml").read_text())["tasks"]}


def test_what_it_finds_runs_as_it_is(night):
    typed = 'def add(a: int, b: int) -> int:\n    """The sum."""\n    return a - b\n'
    write_files(night.repo, {"calc.py": typed, "unused.py": "import os\n", "ruff.toml": 'lint.select = ["F"]\n'})
    write_files(night.repo, {"test_more.py": "def test_passes():\n    assert 1\n"})
    output = night("init")
    assert f"checks: {PYTEST}\n" in output
    assert "left out until it passes: ruff check ." in output
    assert list(tasks_in(night.repo)) == ["fix-tests", "fix-lint"]
    night.ollama.replies = [FIX]
    night("run", "--model", MODEL)
    assert night.states() == {"fix-tests[test_calc.py::test_add]": "verified", "fix-lint[unused.py]": "verified"}


def test_file_names_stay_text(night):
    odd = ['a": {b} #c.py', "*.py", "{item} é.py"]
    others = {"typed.py": "def f() -> None: ...\n", "broken.py": "def (", "new\nline.py": "def f(): ...\n"}
    folder = make_repo(night.folder / "odd", dict.fromkeys(odd, "def f(x): ...\n") | others, git=False)
    night("init", folder)
    found = {name: task["for_each"] for name, task in tasks_in(folder).items()}
    assert found == {"annotate": sorted(odd), "docstrings": ["typed.py"]}
    night("enqueue", folder / "tasks.yaml")
    assert set(night.states()) == {*(f"annotate[{name}]" for name in odd), "docstrings[typed.py]"}


def test_a_sweep_takes_ten_files_and_the_next_sweep_takes_others(night):
    names = [f"m{number:02}.py" for number in range(13)]
    folder = make_repo(night.folder / "many", dict.fromkeys(names, "def f(x): ...\n"), git=False)
    night("init", folder)
    assert [task["for_each"] for task in tasks_in(folder).values()] == [names[:10], names[10:]]
    assert "in over 10 files" in (folder / "tasks.yaml").read_text()


def test_an_empty_folder_gets_a_valid_file_which_is_never_overwritten(night):
    folder = make_repo(night.folder / "empty", {}, git=False)
    night("init", folder)
    assert "overview" in night("enqueue", "--dry-run", folder / "tasks.yaml")
    write_files(folder, {"tasks.yaml": "mine"})
    assert "already exists" in night("init", folder, code=2)
    assert (folder / "tasks.yaml").read_text() == "mine"
