"""Tables as people save them: CSV, TSV, xlsx, JSON, JSON Lines and Parquet."""

import re
from collections.abc import Iterable
from pathlib import Path

from evenhand.specs.decoding import decode, read_bytes
from evenhand.specs.errors import InputError
from evenhand.specs.tables.from_csv import csv_table
from evenhand.specs.tables.from_json import json_table, parquet_table
from evenhand.specs.tables.from_parts import parts_table
from evenhand.specs.tables.model import (
    Row,
    Table,
    column_key,
    column_name,
    find_column,
    spellings_of,
)

__all__ = ["Row", "Table", "column_name", "find_column", "read_table", "spellings_of"]

_FORMATS = "CSV, TSV, xlsx, JSON, JSON Lines or Parquet"
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"\x1f\x8b": "compressed with gzip",
    b"%PDF-": "a PDF",
    b"{\\rtf": "rich text",
}


def read_table(path: Path, expected: Iterable[str] = ()) -> Table:
    """The rows of a file, with at least one, under headers in lower_snake_case.

    `expected` are columns that the caller may look for. They tell the header from title rows,
    and the table's sheet from others. The format goes by content, since files get renamed.
    """
    keys = {column_key(name) for name in ("id", *expected)}
    table = parts_table(path) if path.is_dir() else _read(read_bytes(path), keys, path)
    if not table.rows:
        found = "a header and no rows" if table.columns else "no rows"
        raise InputError(f"this file has {found}. It needs a header, and rows below it.", path)
    return table


def _read(data: bytes, expected: set[str], path: Path) -> Table:
    for start, kind in _UNREADABLE.items():
        if data.startswith(start):
            raise InputError(f"this file is {kind}. Save it as {_FORMATS}.", path)
    if data.startswith(b"PK\x03\x04"):
        from evenhand.specs.tables.from_xlsx import xlsx_table

        return xlsx_table(data, expected, path)
    if data.startswith(b"PAR1") and b"\x00" in data:
        return parquet_table(data, path)
    text = decode(data, path)
    suffix = path.suffix.lower()
    # [{"case": ... or {"case": ...
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return json_table(text, path)
    if suffix in (".yaml", ".yml") or re.match(r"(?i)\s*<(\?xml|!doctype|html|table)", text):
        raise InputError(f"this file is not a table. Save it as {_FORMATS}.", path)
    return csv_table(text, expected, path)
