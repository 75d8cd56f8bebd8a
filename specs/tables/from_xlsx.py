"""Excel workbooks, with each cell as the sheet shows it."""

import re
import warnings
from collections.abc import Set
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape

from evenhand.specs.decoding import check_unpacked_size
from evenhand.specs.errors import InputError
from evenhand.specs.tables.grid import Cells, find_header, grid_table
from evenhand.specs.tables.model import MAX_ROWS, Table, check_row_count

# "000", "0.00", "0%" and "$#,##0"
_NUMBER_FORMAT = re.compile(r"([$€£¥]?)(#,##)?(0+)(?:\.(0+))?(%| ?[$€£¥])?")


def xlsx_table(data: bytes, expected: Set[str], path: Path) -> Table:
    try:
        check_unpacked_size(sum(part.file_size for part in ZipFile(BytesIO(data)).infolist()), path)
        with warnings.catch_warnings(action="ignore"):  # About styles and validation rules.
            sheets = _read_sheets(data, path)
    except InputError:
        raise
    except Exception:  # openpyxl has no error type of its own for a damaged file.
        message = "this is not an xlsx workbook, or it is damaged. Save it as xlsx or CSV."
        raise InputError(message, path) from None
    return grid_table(_choose_sheet(sheets, expected, path), expected, path)


def _read_sheets(data: bytes, path: Path) -> dict[str, list[Cells]]:
    results, formulas = (
        load_workbook(BytesIO(data), read_only=True, data_only=only) for only in (True, False)
    )
    return {
        sheet.title: _read_rows(sheet, formulas[sheet.title], path)
        for sheet in results.worksheets
        if sheet.sheet_state == "visible"
    }


def _read_rows(results: Any, formulas: Any, path: Path) -> list[Cells]:
    # Some writers state a wrong size, which would cut the table short.
    results.reset_dimensions()
    formulas.reset_dimensions()
    rows: list[Cells] = []
    continued = _merged_from_above(results)
    for line, (cells, sources) in enumerate(zip(results.rows, formulas.rows, strict=True), 1):
        for cell, source in zip(cells, sources, strict=True):
            if source.data_type == "f" and cell.value is None and cell.data_type == "n":
                message = f"the formula in {source.coordinate} has no saved result."
                raise InputError(f"{message} Open the workbook and save it again.", path, line)
        texts = [_as_shown(cell.value, cell.number_format or "") for cell in cells]
        if any(map(str.strip, texts)):
            for place in continued.get(line, ()) if rows else ():
                texts += [""] * (place + 1 - len(texts))
                texts[place] = "".join(rows[-1].raw[place : place + 1])
            rows.append(Cells(line, texts, apart=bool(rows) and rows[-1].line < line - 1))
            check_row_count(len(rows) - 1, path)
    return rows


def _merged_from_above(sheet: Any) -> dict[int, list[int]]:
    """By row, the places whose cell began in a row above. Streaming leaves merges out."""
    with sheet._get_source() as source:
        merges = re.findall(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', source.read())
    continued: dict[int, list[int]] = {}
    cells = ((c, row) for c, first, last in merges for row in range(int(first) + 1, int(last) + 1))
    for column, row in islice(cells, MAX_ROWS):
        continued.setdefault(row, []).append(column_index_from_string(column.decode()) - 1)
    return continued


def _choose_sheet(sheets: dict[str, list[Cells]], expected: Set[str], path: Path) -> list[Cells]:
    """The sheet that has most of the expected columns, of those that hold a table."""
    named = {
        title: rows[find_header(rows, expected)].count_named(expected)
        for title, rows in sheets.items()
        if len(rows) > 1
    }
    best = [title for title, count in named.items() if count == max(named.values())]
    if len(best) > 1:
        message = f"several sheets could hold the table: {', '.join(best)}."
        raise InputError(f"{message} Hide or remove all but one.", path)
    return sheets[best[0]] if best else []


def _as_shown(value: Any, number_format: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number_as_shown(value, number_format)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return re.sub(r"\r\n?", "\n", unescape(str(value)))


def _number_as_shown(value: float, number_format: str) -> str:
    """Excel stores 007, 1.50, 15% and $1,200 as numbers, and keeps their spelling as a format."""
    # Takes out padding and quotes, and keeps the "€" of "[$€-407]".
    plain = re.sub(r'\[\$([^\]-]*)[^\]]*\]|_.|\*.|["\\]', r"\1", number_format.split(";")[0])
    digits = f"{value:.15g}" if isinstance(value, float) else str(value)
    if not (parts := _NUMBER_FORMAT.fullmatch(plain)):
        return digits
    prefix, thousands, whole, decimals, suffix = parts.groups(default="")
    number = abs(Decimal(digits)).scaleb(len(decimals) + (2 if suffix == "%" else 0))
    number = number.to_integral_value(ROUND_HALF_UP).scaleb(-len(decimals))
    width = len(whole) + len(decimals) + bool(decimals)
    shown = f"{number:0{width}{',' if thousands else ''}.{len(decimals)}f}"
    return f"{'-' if value < 0 else ''}{prefix}{shown}{suffix}"
