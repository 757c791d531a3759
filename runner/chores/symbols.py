"""Finding what a name refers to, with rope."""

import codecs
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from rope.base import pynames, pyobjects
from rope.base.fscommands import FileSystemCommands
from rope.base.project import Project

from runner.chores import project
from runner.chores.modules import import_root


class _WithoutBom(FileSystemCommands):  # type: ignore[misc]
    """So that rope's offsets are those of `Source.text`."""

    def read(self, path: str) -> bytes:
        return Path(path).read_bytes().removeprefix(codecs.BOM_UTF8)


class Symbols(Project):  # type: ignore[misc]
    """Only read through: rope's own writing evens out line endings."""

    def __init__(self) -> None:
        super().__init__(".", _WithoutBom(), ropefolder=None, ignore_syntax_errors=True, automatic_soa=False)

    def get_source_folders(self) -> list[Any]:
        """rope's own search walks the disk for every import, and misses `src` when `tests` is a package."""
        return self._roots

    @cached_property
    def _roots(self) -> list[Any]:
        roots = {Path(), *map(import_root, {path.parent / "module.py" for path in project.python_files()})}
        return [self.get_folder("/".join(root.parts)) for root in sorted(roots, key=lambda root: len(root.parts))]

    def module(self, path: Path) -> Any:
        return self.get_pymodule(self.get_file(str(path)))

    def definitions(self, path: Path, name: str) -> dict[str, tuple[Any, Any]]:
        """Scope and rope name, by qualified name: of the exact match, or else of all that end in `name`."""
        found = {qualified: (scope, pyname) for qualified, scope, pyname in _walk(self.module(path).get_scope(), "")}
        if name in found:
            return {name: found[name]}
        return {qualified: value for qualified, value in found.items() if qualified.endswith(f".{name}")}

    def is_ours(self, pyobject: Any) -> bool:
        """A module of this project."""
        resource = pyobject.get_resource() if isinstance(pyobject, pyobjects.AbstractModule) else None
        return resource is not None and resource.project is self


def own_names(scope: Any) -> dict[str, Any]:
    return dict(scope.get_names() if scope.get_kind() == "Function" else scope.get_defined_names())


def _walk(scope: Any, prefix: str) -> Iterator[tuple[str, Any, Any]]:
    for name, pyname in own_names(scope).items():
        if not isinstance(pyname, pynames.ImportedName | pynames.ImportedModule):
            yield prefix + name, scope, pyname
    for inner in scope.get_scopes():
        if isinstance(inner.pyobject, pyobjects.PyFunction | pyobjects.PyClass):
            yield from _walk(inner, f"{prefix}{inner.pyobject.get_name()}.")
