"""From a grid of cells to a table: the header among title rows, and the rows below it."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from evenhand.specs.errors import InputError
from evenhand.specs.tables.model import Row, Table, column_key, name_columns

MAX_TITLE_ROWS = 20
# "Source: HR export" and "(120 rows)"
_NOTE = re.compile(r"(?i)#|total\b|source:|notes?:|\(?\d+ rows")
# ":---:" and "----+----"
_RULE = re.compile(r"[:+]?-{2,}[-:+]*")
# "Grand total 1,200"
_TOTAL = re.compile(r"(?i)(?:grand )?totals?\b[\W\d]*")


@dataclass(frozen=True, slots=True)
class Cells:
    """A row that is not empty."""

    line: int
    raw: Sequence[str]
    apart: bool = False
    """An empty row stands above it."""

    @property
    def texts(self) -> list[str]:
        # Space around a short value is padding. In a text of several lines it may be layout.
        return [cell if "\n" in cell.strip() else cell.strip() for cell in self.raw]

    @property
    def filled(self) -> list[str]:
        return [text for text in self.texts if text]

    @property
    def is_prose(self) -> bool:
        """A space follows each separator, as it follows the commas of a sentence."""
        return len(self.filled) > 1 and all(cell[:1] in ("", " ") for cell in self.raw[1:])

    @property
    def could_be_header(self) -> bool:
        """It holds no sentence, and opens with neither a number nor a label such as "Date:"."""
        texts = self.filled
        is_number = not re.search(r"[^\W\d]|#", texts[0])
        sentences = any(len(text) > 100 or re.search(r" \S+ \S+[.!]$", text) for text in texts)
        return not (sentences or is_number or texts[0].endswith(":"))

    def count_named(self, keys: Set[str]) -> int:
        return len(keys & {column_key(text) for text in self.filled if len(text) <= 200})


def find_header(rows: Sequence[Cells], expected: Set[str]) -> int:
    """The row that names most of the expected columns, or else the first that is no title."""
    top = rows[: MAX_TITLE_ROWS + 1]
    fits = [
        (named, len(row.filled), -index)
        for index, row in enumerate(top)
        if (named := row.count_named(expected)) and (index == 0 or row.could_be_header)
    ]
    if fits:
        most = max(fits)[0]
        first, *later = (-index for named, _, index in fits if named == most)
        return next((i for i in later if _are_titles(top[:i], top[i])), first)
    return next((i for i in range(1, len(top)) if _are_titles(top[:i], top[i])), 0)


def _are_titles(above: Sequence[Cells], header: Cells) -> bool:
    if not header.could_be_header or (header.is_prose and not header.apart):
        return False
    return all(
        row.filled[0].startswith("# ")
        or (header.apart and not row.could_be_header)
        or (
            len(row.filled) < len(header.filled)
            and (len(row.filled) == 1 or header.apart or row.is_prose or not row.could_be_header)
        )
        for row in above
    )


def grid_table(rows: Sequence[Cells], expected: Set[str], path: Path) -> Table:
    if not rows:
        return Table((), [])
    start = find_header(rows, expected)
    header, body = rows[start], rows[start + 1 :]
    places = [place for place, text in enumerate(header.texts) if text]
    columns = name_columns(header.filled, path, header.line)
    _refuse_unsplit(header, expected, path)
    # Markdown and database shells draw a line under the header.
    if body and all(map(_RULE.fullmatch, body[0].filled)):
        body = body[1:]
    # Joined exports repeat their header.
    body = [row for row in body if len(columns) == 1 or row.filled != header.filled]
    if footer := _find_footer(body):
        message = f'"{footer.filled[0][:40]}" looks like a note or a total, not a row of the table.'
        raise InputError(f"{message} Remove it, or fill in its other cells.", path, footer.line)
    known = {*places, *_row_number_place(header, body)}
    table = []
    for row in body:
        texts = row.texts + [""] * (places[-1] + 1 - len(row.raw))
        for place, text in enumerate(texts):
            if text and place not in known:
                raise InputError(_stray_cell(text, place, header), path, row.line)
        table.append(Row(row.line, dict(zip(columns, (texts[p] for p in places), strict=True))))
    return Table(columns, table)


def _refuse_unsplit(header: Cells, expected: Set[str], path: Path) -> None:
    """A spreadsheet that expects another separator opens, and saves, each row as one cell."""
    if len(header.filled) == 1 and not header.count_named(expected):
        parts = Cells(header.line, re.split(r"[,;\t|]", header.filled[0]))
        if parts.count_named(expected) and not parts.is_prose:
            message = f'the whole header, "{header.filled[0][:40]}", stands in one cell.'
            remedy = "Split the rows with Text to Columns, or use the file as it first came."
            raise InputError(f"{message} {remedy}", path, header.line)


def _row_number_place(header: Cells, body: Sequence[Cells]) -> list[int]:
    """pandas and R write their row numbers first, under an empty header."""
    numbered = not header.texts[0] and all(row.raw[0].strip().isdigit() for row in body)
    return [0] if numbered else []


def _stray_cell(text: str, place: int, header: Cells) -> str:
    return (
        f'"{text[:40]}" stands in column {place + 1}, which has no header on line {header.line}. '
        "Name the column, or put quotes around a value that holds the separator."
    )


def _find_footer(body: Sequence[Cells]) -> Cells | None:
    """A note or a total below the table, which would be audited as one more item."""
    end = len(body)
    while end and len(body[end - 1].filled) == 1:
        end -= 1
    if 0 < end < len(body) and all(len(row.filled) > 1 for row in body[:end]):
        note = body[end]
        return note if note.apart or _NOTE.match(note.filled[0]) else None
    if len(body) > 1 and _TOTAL.fullmatch(" ".join(body[-1].filled)):
        return body[-1] if len(body[-1].filled) > 1 else None
    return None
