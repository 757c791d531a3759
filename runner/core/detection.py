"""The checks that a project has set up for itself."""

import json
import re
from collections.abc import Callable, Collection, Mapping

from runner.core.testfiles import is_test_module

CONFIGURATION = ("pyproject.toml", "setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini", "package.json", "Makefile")

_NPM_SCRIPTS = ("test", "typecheck", "lint")
_MAKE_TARGET = re.compile(r"(?m)^(test|check) ?:(?!=)")


def detect_checks(files: Collection[str], texts: Mapping[str, str], installed: Callable[[str], bool]) -> list[str]:
    """`files` are relative to the task's folder; `texts` holds those of CONFIGURATION that it has. Tests come first."""
    python = "\n".join(texts.get(name, "") for name in ("pyproject.toml", "setup.cfg", "tox.ini"))

    def configures(tool: str, *own_files: str) -> bool:
        return any(name in files for name in own_files) or bool(re.search(rf"(?m)^\[(?:tool[.:])?{tool}[].]", python))

    modules = [path for path in files if path.endswith(".py") and is_test_module(path)]
    tests = []
    if any(not path.endswith(("/tests.py", "/test.py")) and path not in ("tests.py", "test.py") for path in modules):
        tests.append("python -m pytest -q" if installed("python") else "python3 -m pytest -q")
    scripts = _npm_scripts(texts.get("package.json", "{}"))
    tests += ["npm test"] * ("test" in scripts)
    tests += ["cargo test --offline"] * ("Cargo.toml" in files) + ["go test ./..."] * ("go.mod" in files)
    tests = [test for test in tests if installed("pytest" if "pytest" in test else test.split()[0])]
    if not tests and (target := _MAKE_TARGET.search(texts.get("Makefile", ""))):
        tests = [f"make {target[1]}"]

    linters = [f"npm run {name}" for name in scripts if name != "test"]
    if configures("ruff", "ruff.toml", ".ruff.toml"):
        linters.append("ruff check .")
    if configures("mypy", "mypy.ini", ".mypy.ini"):
        names_its_files = re.search(r"(?m)^(?:files|modules|packages) ?=", _mypy_section(python, texts))
        linters.append("mypy" if names_its_files else "mypy .")
    return [command for command in tests + linters if installed(command.split()[0])]


def _mypy_section(python: str, texts: Mapping[str, str]) -> str:
    settings = "\n".join([texts.get("mypy.ini", ""), texts.get(".mypy.ini", ""), python])
    return re.split(r"(?m)^\[(?:tool\.)?mypy\]", settings, maxsplit=1)[-1].partition("\n[")[0]


def _npm_scripts(manifest: str) -> list[str]:
    try:
        scripts = json.loads(manifest)["scripts"]
        return [name for name in _NPM_SCRIPTS if name in scripts and "no test specified" not in scripts[name]]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
