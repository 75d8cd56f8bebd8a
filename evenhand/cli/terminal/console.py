"""Consoles and tables that show any text as it is."""

import os
from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evenhand.specs.safe_text import visible

_WIDTH_WHEN_PIPED = 200
"""Rich would fold a log's tables at 80 columns."""
_COLOURS = {"passed": "green", "measured": "blue", "failed": "red"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit 1, which means a failed check. The verdict's own code must stand."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def console(*, stderr: bool = False) -> Console:
    made = _Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = _WIDTH_WHEN_PIPED
    return made


def plain(text: str, style: str = "") -> Text:
    return Text(visible(text), style)


def status_colour(status: str) -> str:
    return _COLOURS.get(status, "yellow")


def table(
    headings: Sequence[str], rows: Iterable[Sequence[str | Text]], numeric: Collection[int] = ()
) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, heading in enumerate(headings):
        is_number = place in numeric
        made.add_column(plain(heading), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return made
