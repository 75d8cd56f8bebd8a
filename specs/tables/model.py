"""A table as it was read, and the names of its columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from evenhand.specs.errors import InputError

# A table is held in memory, and its cells are walked by recursion.
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_DEPTH = 50


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    """Where it starts in a text file, or its row in a sheet or a Parquet file."""
    values: Mapping[str, Any]
    """JSON data by column. An empty cell is "", and a key that a JSON object lacks is absent."""


@dataclass(frozen=True, slots=True)
class Table:
    columns: tuple[str, ...]
    rows: Sequence[Row]


def column_name(header: str) -> str:
    """A header in lower_snake_case: " Job Title " is `job_title`."""
    plain = unicodedata.normalize("NFKC", header).lower()
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain)
    return "_".join(kept.split()) or plain.strip()


@lru_cache(maxsize=4096)
def column_key(header: str) -> str:
    """What all spellings of a header share: `JobTitle`, `job_title` and "Job title"."""
    return column_name(header).replace("_", "")


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The column that `name` means, however it is spelt."""
    columns = list(columns)
    for spelling in (str, column_name, column_key):
        if found := [column for column in columns if spelling(column) == spelling(name)]:
            return found[0]
    return None


def spellings_of(name: str, columns: Iterable[str]) -> list[str]:
    """An item holds a column under its header, and under each spelling that the spec uses."""
    return [column for column in columns if column_key(column) == column_key(name)]


def name_columns(headers: Sequence[str], path: Path | None, line: int | None) -> tuple[str, ...]:
    """A distinct name for each header. Symbols stay where only they tell two apart: C++, C#."""
    check_column_count(len(headers), path, line)
    names = [column_name(header) for header in headers]
    counts = Counter(names)
    seen: dict[str, str] = {}
    for header, name in zip(headers, names, strict=True):
        distinct = name if counts[name] == 1 else re.sub(r"[\s_-]+", "_", header.strip().lower())
        if distinct in seen:
            also = "" if seen[distinct] == header else f', once as "{seen[distinct]}"'
            message = f'duplicate column: "{header}" stands twice{also}. Rename or remove one.'
            raise InputError(message, path, line)
        seen[distinct] = header
    return tuple(seen)


def check_column_count(count: int, path: Path | None, line: int | None) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"this is over the limit of {MAX_COLUMNS:,} columns.", path, line)


def check_row_count(count: int, path: Path) -> None:
    if count > MAX_ROWS:
        raise InputError(f"this is over the limit of {MAX_ROWS:,} rows. Use a sample.", path)
