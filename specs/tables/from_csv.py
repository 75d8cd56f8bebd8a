"""CSV and TSV, with whichever separator the file uses."""

import re
from collections.abc import Iterator, Set
from itertools import islice
from pathlib import Path

from evenhand.specs.errors import InputError
from evenhand.specs.tables.grid import MAX_TITLE_ROWS, Cells, find_header, grid_table
from evenhand.specs.tables.model import MAX_ROWS, Table, check_column_count, check_row_count

_SEPARATORS = ",\t;|"
_ONE_COLUMN = "\x00"
"""A separator that decoded text never holds."""
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')
"""How exports keep a spreadsheet from reading 007 as a number."""
_SAMPLE_ROWS = MAX_TITLE_ROWS + 50


def csv_table(text: str, expected: Set[str], path: Path) -> Table:
    if declared := re.match(r'(?i)"?sep=(.)"?[,;\t ]*\n', text):
        text, separator = text[declared.end() - 1 :], declared[1]
    else:
        separator = _choose_separator(text, expected, path)
    rows = list(islice(_split(text, separator, path), MAX_ROWS + _SAMPLE_ROWS))
    table = grid_table(rows, expected, path)
    check_row_count(len(table.rows), path)
    return table


def _choose_separator(text: str, expected: Set[str], path: Path) -> str:
    """The separator that splits the header best. Those in the rows below may be prose."""
    fits = {separator: _fit(text, separator, expected, path) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    named, splits, *_ = fits[best]
    whole, *_ = _fit(text, _ONE_COLUMN, expected, path)
    return best if splits and named >= whole else _ONE_COLUMN


def _fit(text: str, separator: str, expected: Set[str], path: Path) -> tuple[float, ...]:
    rows: list[Cells] = []
    try:
        for row in islice(_split(text, separator, path), _SAMPLE_ROWS):
            rows.append(row)
    except InputError:
        pass  # The full reading reports it, should this be the separator.
    if not rows:
        return (0, False)
    start = find_header(rows, expected)
    header = rows[start]
    width = len(header.raw)
    even = sum(len(row.raw) == width for row in rows[start:]) / len(rows[start:])
    named = header.count_named(expected)
    # Of two headers the first counts, or all rows above the second would go for titles.
    return (named, width > 1, -start if named else 0, even, not header.is_prose, -start, width)


def _split(text: str, separator: str, path: Path) -> Iterator[Cells]:
    """The rows that are not empty.

    The csv module either drops the quotes of `"No," she said` or refuses the space in `"a" ,b`,
    and lets an unclosed quote swallow the rows below it.
    """
    end = re.escape(separator)
    cell = re.compile(rf'(?: *"((?:[^"]++|"")*+)" *|([^{end}\n]*))({end}|\n|\Z)')
    line = start = 1
    cells: list[str] = []
    apart = False
    for found in cell.finditer(text):
        quoted, bare, closer = found.groups()
        if quoted is not None:
            line += quoted.count("\n")
        elif kept := _KEPT_AS_TEXT.fullmatch(bare):
            bare = kept[1]
        elif separator != "\t" and _is_misquoted(bare):
            remedy = 'Close it, and write a quote inside a value as "".'
            raise InputError(f"the quote in {bare[:40]} is not closed. {remedy}", path, line)
        cells.append(bare if quoted is None else quoted.replace('""', '"'))
        check_column_count(len(cells) // 10, path, line)  # Spreadsheets add many empty cells.
        if closer != separator:
            if filled := any(map(str.strip, cells)):
                yield Cells(start, cells, apart)
            line = start = line + 1
            cells, apart = [], not filled


def _is_misquoted(cell: str) -> bool:
    return cell.lstrip().startswith('"') and (cell.count('"') % 2 == 1 or '\\"' in cell)
