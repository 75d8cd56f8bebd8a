"""JSON, JSON Lines and Parquet: files whose rows are records."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from evenhand.specs.decoding import check_unpacked_size
from evenhand.specs.errors import InputError
from evenhand.specs.tables.model import (
    MAX_DEPTH,
    Row,
    Table,
    check_column_count,
    check_row_count,
    name_columns,
)

_TOO_DEEP = f"this is nested deeper than the limit of {MAX_DEPTH} levels."
_JSON_RULES = "JSON takes double quotes, no comments, and no comma before a closing bracket."
_SPACE = re.compile(r"[\s,]*")


def json_table(text: str, path: Path) -> Table:
    records = list(_values(text, path))
    if len(records) == 1 and isinstance(records[0][1], dict):
        line, only = records[0]
        one_row = path.suffix.lower() in (".jsonl", ".ndjson") and "\n" not in text.strip()
        records = [(line, record) for record in ([only] if one_row else _unwrap(only, path))]
    return records_table(records, path)


def parquet_table(data: bytes, path: Path) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_row_count(file.metadata.num_rows, path)
        headers = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
        name_columns(headers, path, None)
        records: list[dict[str, Any]] = []
        size = 0
        for batch in file.iter_batches(batch_size=256, columns=headers):
            check_unpacked_size(size := size + batch.nbytes, path)
            # A 32-bit 0.1 would widen to 0.10000000149.
            for place, column in enumerate(batch.columns):
                if pa.types.is_float32(column.type):
                    widened = column.cast(pa.string()).cast(pa.float64())
                    batch = batch.set_column(place, headers[place], widened)
            records += batch.to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"this Parquet file is damaged ({error}). Save it again.", path) from None
    return records_table(enumerate(records, start=1), path)


def records_table(records: Iterable[tuple[int, Any]], path: Path | None) -> Table:
    """A table of mappings, each given with its line."""
    names: dict[tuple[str, ...], tuple[str, ...]] = {}
    columns: dict[str, None] = {}
    rows = []
    for line, record in records:
        if not isinstance(record, Mapping):
            message = 'each row must be an object that names its columns, as in {"case": "..."}.'
            raise InputError(message, path, line)
        if (keys := tuple(record)) not in names:
            names[keys] = name_columns(keys, path, line)
            columns |= dict.fromkeys(names[keys])
            check_column_count(len(columns), path, line)
        try:
            values = ["" if (cell := _as_data(v)) is None else cell for v in record.values()]
        except UnicodeError:
            raise InputError("this row holds a broken character. Retype it.", path, line) from None
        except RecursionError:
            raise InputError(_TOO_DEEP, path, line) from None
        if any(value != "" for value in values):
            rows.append(Row(line, dict(zip(names[keys], values, strict=True))))
    return Table(tuple(columns), rows)


def _as_data(value: Any, depth: int = 1) -> Any:
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, str | bytes):
        # Encoding finds half a surrogate pair, which JSON can spell and nothing can store.
        return (value.encode() if isinstance(value, str) else value).decode()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if value is None or isinstance(value, bool | int | float):
        return str(value) if isinstance(value, int) and abs(value) >= 2**63 else value
    if isinstance(value, Mapping):
        return {_as_data(str(key)): _as_data(entry, depth + 1) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_as_data(entry, depth + 1) for entry in value]
    return str(value)


def _values(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """Each element of a list, or each of a series of values, with its line."""
    decoder = json.JSONDecoder(
        object_pairs_hook=_without_duplicates, parse_float=_float_as_typed, parse_int=_int_as_typed
    )
    position = counted = count = 0
    line, in_list = 1, False
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, position), position
        if text[position] == "[]"[in_list]:
            position, in_list = position + 1, not in_list
            continue
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            message = f"this is not valid JSON at column {error.colno}: {error.msg}. {_JSON_RULES}"
            raise InputError(message, path, error.lineno) from None
        except KeyError as error:
            message = f'duplicate key: "{error.args[0]}" stands twice in one object. Remove one.'
            raise InputError(message, path, line) from None
        except RecursionError:
            raise InputError(_TOO_DEEP, path, line) from None
        check_row_count(count := count + 1, path)
        yield line, value
    if in_list:
        raise InputError('the list has no closing "]". Was the file cut short?', path, line)


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


def _float_as_typed(spelling: str) -> float | str:
    """A prompt must show 1.50 as the file has it."""
    return float(spelling) if repr(float(spelling)) == spelling else spelling


def _int_as_typed(spelling: str) -> int | str:
    """Up to 18 digits always fit the 64 bits in which an item's numbers are stored."""
    return int(spelling) if len(spelling) < 19 else spelling


def _unwrap(document: dict[str, Any], path: Path) -> list[Any]:
    """The rows of a single object: under one key, by column as pandas writes them, or itself."""
    values = list(document.values())
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
        header, rows = document["columns"], document["data"]
        if _all_of(list, [header, rows]) and _all_of(list, rows) and _even([header, *rows]):
            return [dict(zip(map(str, header), row, strict=True)) for row in rows]
    lists = [value for value in values if isinstance(value, list) and _all_of(dict, value)]
    if len(lists) == 1:
        return lists[0]
    if lists and len(lists) == len(values):
        keys = ", ".join(f'"{key}"' for key in document)
        raise InputError(f"there are several lists of rows: {keys[:200]}. Keep one.", path)
    if _all_of(list, values) and _even(values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if _all_of(dict, values):
        if all(key.isdigit() for key in values[0]):
            numbers = dict.fromkeys(key for column in values for key in column)
            return [{name: column.get(n) for name, column in document.items()} for n in numbers]
        return [{"id": key} | row for key, row in document.items()]
    return [document]


def _all_of(kind: type, values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _even(lists: list[Any]) -> bool:
    return len(set(map(len, lists))) == 1
