"""A function as lines of tokens, so that a rewrite of it can keep every line whose meaning it leaves alone."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from runner.core.alignment import blocks, indent_of, indent_step, shift
from runner.core.grammars import rows, source, walk

_STRINGS = {"string", "template_string", "string_literal", "raw_string_literal", "interpreted_string_literal"}
_QUOTED = re.compile(r"""([A-Za-z]*)("{3}|'{3}|"|')(.*)\2""", re.DOTALL)


@dataclass
class Line:
    """A line of source; a string or comment that runs over several stays in the line where it starts."""

    row: int
    text: str
    tokens: list[str] = field(default_factory=list)  # none on a blank or comment line
    comment: str = ""  # after the code, with the gap before it
    continues: bool = False  # it is inside Python's brackets, where indentation means nothing

    @property
    def key(self) -> Hashable:
        return None if self.continues else indent_of(self.text), *self.tokens

    @property
    def code(self) -> str:
        return self.text.removesuffix(self.comment)


def read_lines(root: Node, text: list[str], span: range) -> list[Line]:
    lines = {row: Line(row, text[row]) for row in span}
    owner = {row: row for row in span}
    depth = 0
    for node in walk(root, lambda node: not _is_atom(node) and _overlaps(node, span)):
        taken = rows(node)
        if not _is_atom(node) or taken.start not in span or node.start_byte == node.end_byte:
            continue
        line = lines[owner[taken.start]]
        for row in taken[1:]:
            if row in lines:
                owner[row] = line.row
                line.text += "\n" + lines.pop(row).text
        if not node.type.endswith("comment"):
            line.continues = line.continues if line.tokens else depth > 0 and root.type == "module"
            depth += (node.type in ("(", "[", "{")) - (node.type in (")", "]", "}"))
            line.tokens.append(_token(node))
        elif line.tokens and line.text.rstrip().endswith(comment := source(node).rstrip()):
            line.comment = line.text[len(line.text.rstrip().removesuffix(comment).rstrip()) :]
    return list(lines.values())


def step_of(lines: list[Line]) -> str | None:
    return indent_step(line.text for line in lines if line.tokens and not line.continues)


def moved(lines: list[Line], base: str, new_base: str, new_step: str | None) -> list[Line]:
    """Indented anew; the inside of a multi-line string is never touched."""
    step = step_of(lines)
    return [replace(line, text=shift(line.text, base, new_base, step, new_step)) for line in lines]


def merge(old: list[Line], new: list[Line]) -> list[str]:
    """The new code, in the old text wherever it means the same, under the old comments and blank lines."""
    old_code, old_notes = _split_notes(old)
    new_code, new_notes = _split_notes(_rewrapped(old, new))
    old_comments = {note.strip() for notes in old_notes for note in notes}
    merged: list[str] = []
    for same, olds, news in blocks([line.key for line in old_code], [line.key for line in new_code]):
        if same:
            merged += [text for i in olds for text in (*old_notes[i], old_code[i].text)]
            continue
        for i, j in zip(olds, news, strict=False):
            merged += [*old_notes[i], _under_old_comment(old_code[i], new_code[j])]
        merged += [note for i in olds[len(news) :] for note in old_notes[i] if note.strip()]
        for j in news[len(olds) :]:
            merged += [*(note for note in new_notes[j] if note.strip() not in old_comments | {""}), new_code[j].text]
    return merged + old_notes[-1]


def _is_atom(node: Node) -> bool:
    return not node.child_count or node.type in _STRINGS or node.type.endswith("comment")


def _overlaps(node: Node, span: range) -> bool:
    taken = rows(node)
    return taken.start < span.stop and span.start < taken.stop


def _token(node: Node) -> str:
    """A token's text; for a string, in one style of quotes."""
    text = source(node)
    if node.type == "string" and (quoted := _QUOTED.fullmatch(text)):
        prefix, body = quoted[1].lower(), quoted[3]
        return f"{prefix}'" + (body if "r" in prefix else re.sub(r"""\\(["'])|(\\.)""", r"\1\2", body))
    return text


def _split_notes(lines: list[Line]) -> tuple[list[Line], list[list[str]]]:
    """The lines of code, and the blank and comment lines above each; the last of those come after all the code."""
    code, notes = list[Line](), [list[str]()]
    for line in lines:
        if line.tokens:
            code.append(line)
            notes.append([])
        else:
            notes[-1].append(line.text)
    return code, notes


def _statements(lines: list[Line]) -> Iterator[tuple[Hashable, list[Line]]]:
    code = [index for index, line in enumerate(lines) if line.tokens]
    starts = [index for index in code if not lines[index].continues]
    for start, stop in zip([0, *starts], [*starts, len(lines)], strict=True):
        group = lines[start:stop]
        tokens = " ".join(token for line in group for token in line.tokens)
        if group:
            yield (indent_of(group[0].text), tokens), group


def _rewrapped(old: list[Line], new: list[Line]) -> list[Line]:
    """A statement that was only broken into lines differently goes back to how it was."""
    originals = {key: [line for line in group if line.tokens] for key, group in _statements(old)}
    lines = []
    for key, group in _statements(new):
        code = [line for line in group if line.tokens]
        original = originals.get(key, code)
        lines += group if [line.key for line in original] == [line.key for line in code] else original
    return lines


def _under_old_comment(old: Line, new: Line) -> str:
    return new.code + old.comment if old.comment and not new.code.endswith("\\") else new.text
