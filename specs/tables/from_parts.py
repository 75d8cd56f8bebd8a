"""A table that Spark, Dask or DuckDB wrote as a folder of Parquet parts."""

from pathlib import Path
from urllib.parse import unquote

from evenhand.specs.decoding import check_unpacked_size, read_bytes
from evenhand.specs.errors import InputError
from evenhand.specs.fields import parts_of
from evenhand.specs.tables.from_json import parquet_table
from evenhand.specs.tables.model import Row, Table, check_row_count, column_name

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def parts_table(folder: Path) -> Table:
    """The parts in the order of their paths. A folder such as `region=west` gives a column."""
    if (folder / "_delta_log").is_dir() or any(folder.glob("metadata/*.metadata.json")):
        raise InputError(
            "this is a Delta or Iceberg table, whose parts may hold deleted rows. Export it as "
            "plain Parquet.",
            folder,
        )
    parts = [part for part in parts_of(folder) if part.suffix == ".parquet"]
    check_unpacked_size(sum(part.stat().st_size for part in parts), folder)
    columns: dict[str, None] = {}
    rows: list[Row] = []
    for part in parts:
        table, partition = parquet_table(read_bytes(part), part), _partition(part, folder)
        columns |= dict.fromkeys([*table.columns, *partition])
        numbered = enumerate(table.rows, start=len(rows) + 1)
        rows += [Row(number, {**partition, **row.values}) for number, row in numbered]
        check_row_count(len(rows), folder)
    return Table(tuple(columns), rows)


def _partition(part: Path, folder: Path) -> dict[str, str]:
    pairs = (name.split("=", 1) for name in part.parent.relative_to(folder).parts if "=" in name)
    return {column_name(key): "" if value == _NO_VALUE else unquote(value) for key, value in pairs}
