"""Pointing a Python file at the new homes of modules, or of their members.

rope's own move is not used: it drops imports that it takes for unused, and the comments of the others.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from click import ClickException

from runner.chores.imports import add_imports, bound_name, drop_aliases, import_statements
from runner.chores.modules import imported_module, package_of, relative_name
from runner.chores.source import Edit, Source, strings


class Retargeting:
    """`moved` maps old dotted names to new ones."""

    def __init__(self, source: Source, moved: Mapping[str, str], new_path: Path, own_module: str = "") -> None:
        self._source = source
        self._moved = moved
        self._own_module = own_module  # given if this file is where members are moving to
        self._old_package, self._package = package_of(source.path), package_of(new_path)
        self._bindings: dict[str, str] = {}
        self._plain: set[str] = set()  # modules imported with no `from` and no `as`
        self._needed: list[str] = []

    def edits(self, *, members: bool) -> list[Edit]:
        edits: list[Edit] = []
        for node in ast.walk(self._source.tree):
            if isinstance(node, ast.Import):
                edits += self._plain_import(node)
            elif isinstance(node, ast.ImportFrom):
                edits += self._from_import(node)
        for node in ast.walk(self._source.tree):
            if isinstance(node, ast.Attribute | ast.Name):
                edits += self._dotted_use(node, members=members)
        return edits + add_imports(self._source, self._needed)

    def _new(self, dotted: str) -> str:
        for old, new in self._moved.items():
            if dotted == old or dotted.startswith(f"{old}."):
                return new + dotted.removeprefix(old)
        return dotted

    def _plain_import(self, node: ast.Import) -> Iterator[Edit]:
        for alias in node.names:
            self._bindings[bound_name(alias)] = alias.name if alias.asname else bound_name(alias)
            if not alias.asname:
                self._plain.add(alias.name)
            if (new := self._new(alias.name)) != alias.name:
                yield Edit(*self._source.span(alias), ast.unparse(ast.alias(new, alias.asname)))

    def _from_import(self, node: ast.ImportFrom) -> Iterator[Edit]:
        module = imported_module(node, self._old_package)
        leaving: dict[ast.alias, tuple[str, str] | None] = {}
        for alias in node.names:
            self._bindings[bound_name(alias)] = f"{module}.{alias.name}"
            if new := self._moved.get(f"{module}.{alias.name}"):
                leaving[alias] = self._import_of(new, alias, relative=bool(node.level))
        statements = import_statements(filter(None, leaving.values()))
        indent = self._source.lines[node.lineno - 1][: node.col_offset]
        separator = "; " if indent.strip() else f"\n{indent}"
        start, end = self._source.span(node)
        if len(leaving) == len(node.names) and statements:
            yield Edit(start, end, separator.join(statements))
            return
        if statements:
            yield Edit(start, start, separator.join(statements) + separator)
        if leaving:
            yield from drop_aliases(self._source, node, list(leaving))
        if len(leaving) < len(node.names) and self._new(module) != imported_module(node, self._package):
            written = re.compile(r"from\s*([\w.]+)").match(self._source.text, start)
            if written:
                yield Edit(*written.span(1), self._spelled(self._new(module), relative=bool(node.level)))

    def _import_of(self, dotted: str, alias: ast.alias, *, relative: bool) -> tuple[str, str] | None:
        """The module and entry that bind the name that `alias` did; None if the file itself now defines it."""
        module, _, name = dotted.rpartition(".")
        bound = bound_name(alias)
        if module and module == self._own_module:
            if bound != name:
                raise ClickException(f"{self._source.path} imports {name} as {bound}; drop that alias first")
            return None
        entry = ast.unparse(ast.alias(name, bound if alias.asname or bound != name else None))
        return module and self._spelled(module, relative=relative), entry

    def _spelled(self, module: str, *, relative: bool) -> str:
        return relative_name(module, self._package) if relative else module

    def _dotted_use(self, node: ast.Attribute | ast.Name, *, members: bool) -> Iterator[Edit]:
        """Such as `package.module.name`, where only `package` was imported by name."""
        root: ast.expr = node
        path = ""
        while isinstance(root, ast.Attribute):
            path = f".{root.attr}{path}"
            root = root.value
        if not isinstance(root, ast.Name) or not (origin := self._bindings.get(root.id)):
            return
        new = self._moved.get(origin + path)
        if not new or (not path and root.id not in {name.partition(".")[0] for name in self._plain}):
            return
        module = new.rpartition(".")[0] if members else new
        if members and module == self._own_module:
            yield Edit(*self._source.span(node), new.rpartition(".")[2])
            return
        yield Edit(*self._source.span(node), new)
        if not any(f"{self._new(name)}.".startswith(f"{module}.") for name in self._plain):
            self._needed.append(f"import {module}")


def dotted_strings(source: Source, moved: Mapping[str, str]) -> Iterator[Edit]:
    """Strings that are a dotted path to something that moved, such as mock.patch's."""
    for node in strings(source.tree):
        text = str(node.value)
        for old, new in moved.items():
            # A lone word may be any string at all, and `name.ext` a file.
            is_path = re.fullmatch(rf"{re.escape(old)}([.:][\w.]+)?", text) and "." in old
            if is_path and text in source.segment(node):
                start = source.text.index(text, source.span(node)[0])
                yield Edit(start, start + len(old), new)
