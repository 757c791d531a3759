"""Putting a model's version of one function into its file, with the smallest diff that means the same."""

import re
from dataclasses import replace
from typing import NamedTuple

from tree_sitter import Node

from runner.core.alignment import indent_of, indent_step, shift
from runner.core.codelines import Line, merge, moved, read_lines, step_of
from runner.core.edits import refuse_placeholder
from runner.core.errors import Rejected
from runner.core.grammars import PYTHON, Grammar, grammar_for, rows
from runner.core.needs import IMPORTS, Code, needs
from runner.core.outline import Symbol, definitions
from runner.core.syntax import syntax_error

MAX_CODE = 200_000


class _Parts(NamedTuple):
    decorators: list[Line]
    signature: list[Line]
    docstring: list[Line]
    body: list[Line]


def splice(path: str, text: str, symbol: Symbol, code: str) -> str:
    """`text`, with the function of that name from `code` in place of `symbol`. Unchanged if they mean the same."""
    grammar = grammar_for(path)
    if not grammar:
        raise Rejected(f"The functions of {path} cannot be replaced one by one. Use edit_file.")
    if len(code) > MAX_CODE:
        raise Rejected(f"The code is over {MAX_CODE} characters. Give only the function {symbol.name}.")
    file = _in_file(grammar, text, symbol)
    reply = _in_reply(grammar, code.replace("\r\n", "\n"), file)
    step = step_of(_lines(file)) or indent_step(file.lines)
    refuse_placeholder(*([line.text for line in _lines(side)] for side in (file, reply)))
    needed = needs(grammar, file, reply)

    # From the bottom up, so that the rows above stay where they are.
    lines = list(file.lines)
    indent = indent_of(lines[symbol.start - 1])
    methods = [line for span in needed.methods for line in ("", *_helper(reply, span, indent, step))]
    lines[symbol.start - 1 : symbol.end] = [*_merged(file, reply, step), *methods]
    gap = ["", ""] if grammar is PYTHON else [""]
    top = _top_row(file)
    lines[top:top] = [line for span in needed.helpers for line in (*_helper(reply, span, "", step), *gap)]
    _add_imports(lines, file.root, needed.imports, top, gap)

    result = "\n".join(lines)
    error = syntax_error(path, result.encode(errors="replace"))
    if error and not syntax_error(path, text.encode(errors="replace")):
        raise Rejected(f"That version of {symbol.name} does not parse ({error.partition(': ')[2] or error}).")
    return result


def _in_file(grammar: Grammar, text: str, symbol: Symbol) -> Code:
    root = grammar.parse(text)
    found = definitions(grammar, root)
    function = next((item for item in found if item.symbol == symbol), None)
    if not function:
        raise Rejected(f"{symbol.qualified} is no longer at line {symbol.start}. Read the file again.")
    return Code(root, text.split("\n"), found, function)


def _in_reply(grammar: Grammar, code: str, file: Code) -> Code:
    wanted = file.function.symbol
    # Outside Python, a method parses only inside a class.
    is_method = file.function.node.type.endswith(("method_definition", "field_definition"))
    for text in (code, f"class _ {{\n{code}\n}}") if is_method else (code,):
        root, lines = grammar.parse(text), text.split("\n")
        found = definitions(grammar, root)
        named = [item for item in found if (item.symbol.name, item.symbol.kind) == (wanted.name, wanted.kind)]
        if versions := [Code(root, lines, found, item) for item in named]:
            return max(reversed(versions[-20:]), key=lambda version: _fit(file, version))
    raise Rejected(f"The code has no {wanted.kind} named {wanted.name}. Give the whole of it, with the same name.")


def _fit(file: Code, version: Code) -> tuple[bool, ...]:
    """A reply may hold several of that name: another class's, a property's setter, the old one beside the new."""
    wanted, offered = file.function.symbol, version.function.symbol
    old, new = _parts(file, _lines(file)), _parts(version, _lines(version))
    return (
        offered.qualified == wanted.qualified,
        offered.qualified == offered.name,
        [line.tokens for line in old.decorators] == [line.tokens for line in new.decorators],
        [line.tokens for line in old.body if line.tokens] != [line.tokens for line in new.body if line.tokens],
    )


def _lines(code: Code) -> list[Line]:
    return read_lines(code.root, code.lines, range(code.function.symbol.start - 1, code.function.symbol.end))


def _parts(code: Code, lines: list[Line]) -> _Parts:
    node = code.function.node
    first = rows(code.function.name).start
    body_start = doc_end = first + 1
    if node.type in ("function_definition", "class_definition"):
        body_start = doc_end = max((rows(part).stop for part in node.children if part.type == ":"), default=body_start)
        doc_end = max(doc_end, _docstring_end(node.child_by_field_name("body")))
    edges = (0, first, body_start, doc_end, len(code.lines))
    return _Parts(*([line for line in lines if edges[i] <= line.row < edges[i + 1]] for i in range(4)))


def _docstring_end(block: Node | None) -> int:
    first = next((child for child in block.named_children if child.type != "comment"), None) if block else None
    is_docstring = first and first.type == "expression_statement" and first.children[0].type == "string"
    return rows(first).stop if first and is_docstring else 0


def _merged(file: Code, reply: Code, step: str | None) -> list[str]:
    base, new_base = (indent_of(code.lines[rows(code.function.name).start]) for code in (reply, file))
    original = _lines(file)
    old = _parts(file, original)
    new = _parts(reply, moved(_lines(reply), base, new_base, step))
    docstring = [line.text for line in old.docstring] or [_docstring(line, reply) for line in new.docstring]
    signature = [_with_visibility(old.signature[0], new.signature[0]), *new.signature[1:]]
    return [
        *_decorators(old.decorators, new.decorators),
        *merge(old.signature, signature),
        *docstring,
        *merge(old.body, _with_old_strings(new.body, old.body, base, new_base)),
    ]


def _docstring(line: Line, reply: Code) -> str:
    """Unlike any other string, a docstring is indented with its code."""
    first, *rest = line.text.split("\n")
    base = indent_of(reply.lines[line.row])
    return "\n".join([first, *(shift(text, base, indent_of(first), None, None) for text in rest)])


def _with_old_strings(new: list[Line], old: list[Line], base: str, new_base: str) -> list[Line]:
    """A model that moves a whole function to the margin moves the insides of its strings too, without meaning to."""

    def as_moved(token: str) -> str:
        return token.replace(f"\n{new_base}", f"\n{base}")

    originals = {tuple(map(as_moved, line.tokens)): line for line in old if "\n" in line.text}
    return [
        replace(was, text=indent_of(line.text) + was.text.lstrip()) if (was := originals.get((*line.tokens,))) else line
        for line in new
    ]


def _with_visibility(old: Line, new: Line) -> Line:
    """A reply that leaves off `export` or `pub` does not mean to hide the function."""
    kept = re.match(r"\s*(?:export(?: default)?|pub(?:\([^)]*\))?) ", old.text)
    if not kept or new.tokens[:1] == old.tokens[:1]:
        return new
    return replace(new, text=kept[0] + new.text.lstrip(), tokens=re.findall(r"\w+|\S", kept[0]) + new.tokens)


def _decorators(old: list[Line], new: list[Line]) -> list[str]:
    """The original ones as they are, and any that the reply adds: above them if it put them first, else below."""

    def name(line: Line) -> str:
        return "".join(line.tokens).partition("(")[0].rpartition(".")[2].lstrip("@")

    known = {name(line) for line in old if not line.continues}
    above, added, is_new = list[str](), list[str](), False
    for line in new:
        is_new = is_new if line.continues else bool(line.tokens) and name(line) not in known
        if is_new:
            added.append(line.text)
        elif line.tokens and not above:
            above, added = added, []
    return [*above, *(line.text for line in old), *added]


def _helper(reply: Code, span: range, indent: str, step: str | None) -> list[str]:
    lines = read_lines(reply.root, reply.lines, span)
    return [line.text for line in moved(lines, indent_of(lines[0].text), indent, step)]


def _top_row(file: Code) -> int:
    """Where the top-level statement that holds the function starts, with the comments and attributes right above it."""
    node: Node = file.function.node
    while node.parent and node.parent.parent:
        node = node.parent
    while (above := node.prev_sibling) and _belongs_to_next(above) and rows(above).stop == rows(node).start:
        node = above
    return rows(node).start


def _belongs_to_next(node: Node) -> bool:
    is_header = node.start_byte == 0 and (node.text or b"").startswith((b"#!", b"# -*-"))
    return node.type.endswith(("comment", "attribute_item")) and node.start_point[1] == 0 and not is_header


def _add_imports(lines: list[str], root: Node, imports: list[str], top: int, gap: list[str]) -> None:
    """After the file's opening imports; failing that, after its docstring, package clause or directives."""
    if not imports:
        return
    row, follows_import = 0, False
    for node in root.children:
        is_string = node.type == "expression_statement" and node.children[0].type == "string"
        is_header = node.type in ("package_clause", "hash_bang_line", "inner_attribute_item") or is_string
        if rows(node).stop > top or not (is_header or node.type in IMPORTS or node.type.endswith("comment")):
            break
        if not (follows_import and node.type.endswith("comment")):
            row, follows_import = rows(node).stop, node.type in IMPORTS
    before = [""] if row and not follows_import else []
    lines[row:row] = [*before, *imports, *(gap if lines[row].strip() and not follows_import else [])]
