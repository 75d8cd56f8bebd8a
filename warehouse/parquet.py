"""Writes and reads the Parquet files of the record, always in their fixed schemas."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.schema import Table, Type

Rows = pl.DataFrame | Sequence[Mapping[str, Any]]

_ARROW_TYPES: dict[Type, Any] = {
    "text": pa.string(),
    "integer": pa.int64(),
    "float": pa.float64(),
    "boolean": pa.bool_(),
    # Without a zone, since DuckDB's Python client needs pytz to return a time that has one.
    "timestamp": pa.timestamp("us"),
    "text list": pa.list_(pa.string()),
}


@cache
def arrow_schema(table: Table) -> Any:
    return pa.schema([(column.name, _ARROW_TYPES[column.type]) for column in table.columns])


@cache
def polars_schema(table: Table) -> pl.Schema:
    return pl.DataFrame(arrow_schema(table).empty_table()).schema


@contextmanager
def writing(warehouse: Warehouse, table: Table, stem: str) -> Iterator[Callable[[Rows], None]]:
    """Gives a function that adds a row group. Readers see the file when the block ends well."""
    schema = arrow_schema(table)

    def add(rows: Rows) -> None:
        if isinstance(rows, pl.DataFrame):
            writer.write_table(rows.select(table.names).to_arrow().cast(schema))
        else:
            writer.write_table(pa.Table.from_pylist(rows, schema))

    with (
        warehouse.replacing(warehouse.file(table, stem)) as draft,
        pq.ParquetWriter(draft, schema, compression="zstd") as writer,
    ):
        yield add


def write(warehouse: Warehouse, table: Table, stem: str, rows: Rows) -> None:
    with writing(warehouse, table, stem) as add:
        add(rows)


def rewrite(
    warehouse: Warehouse, path: Path, change: Callable[[pl.DataFrame], pl.DataFrame]
) -> None:
    """Replace a file if `change` alters its rows. It keeps the columns that its release gave it."""
    with pq.ParquetFile(path) as file:
        stored, n_groups = file.read(), file.num_row_groups
    rows = pl.DataFrame(stored)
    if (changed := change(rows)).equals(rows):
        return
    with warehouse.replacing(path) as draft:
        table, size = changed.to_arrow().cast(stored.schema), len(rows) // n_groups + 1
        pq.write_table(table, draft, row_group_size=size, compression="zstd")


def scan(warehouse: Warehouse, table: Table, prefix: str = "") -> pl.LazyFrame:
    """The rows of the table's files whose names begin with `prefix`."""
    return scan_files(table, warehouse.files(table, prefix))


def scan_files(table: Table, files: Sequence[Path]) -> pl.LazyFrame:
    if not files:
        return pl.LazyFrame(schema=polars_schema(table))
    return pl.scan_parquet(
        list(files),
        schema=polars_schema(table),
        glob=False,
        hive_partitioning=False,
        missing_columns="insert",
        extra_columns="ignore",
    )
