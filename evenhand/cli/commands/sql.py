"""`evenhand sql`: query the warehouse, and export from it."""

import csv
import json
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import click

from evenhand.cli.commands.options import FILE, warehouse_option
from evenhand.specs.errors import InputError
from evenhand.specs.safe_text import spreadsheet_text, visible
from evenhand.warehouse.folder import replacing

Row = Sequence[Any]

_MOST_TABLE_ROWS = 1000
"""A table is measured whole before its first line is drawn. The other formats stream."""
_EXPORTS = (".csv", ".json", ".parquet")


@click.command()
@click.argument("query")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    help="How to print the rows. Default: a table.",
)
@click.option("--output", "-o", type=FILE, help="Write a .csv, .json or .parquet file instead.")
@warehouse_option
def sql(query: str, form: str, output: Path | None, warehouse: Path | None) -> None:
    """Run a DuckDB query on the warehouse's views. Try "show tables"."""
    import duckdb

    from evenhand.warehouse.catalog import connect
    from evenhand.warehouse.opening import open_warehouse
    from evenhand.warehouse.views import VIEWS

    if output and output.suffix.lower() not in _EXPORTS:
        raise InputError(f"end the name in one of: {', '.join(_EXPORTS)}.", output)
    try:
        with connect(open_warehouse(warehouse), query) as connection:
            if not connection.extract_statements(query):
                raise InputError('the query is empty. Try: evenhand sql "show tables"')
            if output:
                _export(connection, query, output)
            else:
                _WRITERS[form](*_answer(connection, query), sys.stdout)
    except duckdb.CatalogException as error:
        views = ", ".join(view.name for view in VIEWS)
        raise InputError(f"{str(error).splitlines()[0]}\nThe views are: {views}.") from None
    except duckdb.Error as error:
        raise InputError(str(error)) from None


def _export(connection: Any, query: str, output: Path) -> None:
    form = output.suffix.lower().removeprefix(".")
    # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
    encoding = "utf-8-sig" if form == "csv" else "utf-8"
    try:
        with replacing(output) as draft:
            if form != "parquet":
                with draft.open("w", encoding=encoding, newline="") as file:
                    _WRITERS[form](*_answer(connection, query), file)
            elif (rows := connection.sql(query)) is not None:
                rows.write_parquet(str(draft))
            else:
                raise InputError("this query gives no rows to write. Use SELECT.")
    except OSError as error:
        raise InputError(f"cannot write this: {error.strerror}. Name another.", output) from None


def _answer(connection: Any, query: str) -> tuple[list[str], Iterator[Row]]:
    cursor = connection.execute(query)
    batches = iter(lambda: cursor.fetchmany(10_000), [])
    return [column[0] for column in cursor.description], chain.from_iterable(batches)


def _write_csv(names: Sequence[str], rows: Iterable[Row], out: TextIO) -> None:
    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return spreadsheet_text(visible(value.replace("\r\n", "\n")))

    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(cell, names))
    writer.writerows(map(cell, row) for row in rows)


def _write_json(names: Sequence[str], rows: Iterable[Row], out: TextIO) -> None:
    keys = _distinct(names)
    out.write("[")
    for count, row in enumerate(rows):
        entry = _as_json(dict(zip(keys, row, strict=True)))
        out.write(f"{',' if count else ''}\n  {json.dumps(entry, default=str)}")
    out.write("\n]\n")


def _distinct(names: Sequence[str]) -> list[str]:
    """A join can give two columns one name, and an object would keep only the last."""
    keys: list[str] = []
    for name in names:
        while name in keys:
            name += "_1"
        keys.append(name)
    return keys


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(entry) for entry in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value.isoformat() if hasattr(value, "isoformat") else value


def _write_table(names: Sequence[str], rows: Iterable[Row], out: TextIO) -> None:
    from evenhand.cli.terminal.console import console, table

    def cell(value: Any) -> str:
        return (
            "NULL" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
        )

    shown = list(islice(rows, _MOST_TABLE_ROWS + 1))
    numeric = {
        i for row in shown for i, v in enumerate(row) if isinstance(v, int | float | Decimal)
    }
    screen = console()
    if not screen.is_terminal:
        screen.width = 100_000  # Lines stay whole, for grep.
    screen.print(table(names, ([*map(cell, row)] for row in shown[:_MOST_TABLE_ROWS]), numeric))
    if len(shown) > _MOST_TABLE_ROWS:
        click.echo(
            f"These are the first {_MOST_TABLE_ROWS:,} rows. --format csv gives all.", err=True
        )


_WRITERS = {"table": _write_table, "csv": _write_csv, "json": _write_json}
