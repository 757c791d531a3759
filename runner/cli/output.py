"""Printing. Text from tasks, repositories and models passes through here, and cannot drive the terminal."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Sequence

import click

from runner.core.text import visible

COLOURS = {
    "verified": "green",
    "answered": "green",
    "applied": "green",
    "committed": "green",
    "unverified": "yellow",
    "parked": "yellow",
    "running": "cyan",
    "failed": "red",
    "left out": "red",
}
DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def say(text: str = "", *, colour: str | None = None, bold: bool = False, indent: int = 0) -> None:
    _echo(_styled(textwrap.indent(visible(text), " " * indent), colour, bold))


def warn(text: str) -> None:
    click.echo(visible(text), err=True)


def say_json(data: object) -> None:
    click.echo(json.dumps(data))


def say_diff(patch: str, indent: int = 0) -> None:
    lines = visible(patch).removesuffix("\n").split("\n")
    _echo("\n".join(" " * indent + _styled(line, DIFF_COLOURS.get(line[:1]), False) for line in lines))


def say_table(rows: Sequence[Sequence[str]]) -> None:
    """On a terminal the last column is cut to fit."""
    cells = [[" ".join(visible(cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)][:-1]
    room = max(shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths), 20) if sys.stdout.isatty() else None
    lines = []
    for *first, last in cells:
        padded = [
            _styled(cell.ljust(width), COLOURS.get(cell), False) for cell, width in zip(first, widths, strict=True)
        ]
        lines.append("  ".join([*padded, f"{last[: room - 1]}…" if room and len(last) > room else last]).rstrip())
    if lines:
        _echo("\n".join(lines))


def _styled(text: str, colour: str | None, bold: bool) -> str:
    return click.style(text, fg=colour, bold=bold or None) if colour or bold else text


def _echo(text: str) -> None:
    click.echo(text, color=False if os.environ.get("NO_COLOR") else None)
