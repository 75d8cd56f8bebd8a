"""Opens a warehouse: makes it, checks its format, and puts right what a move or a kill left."""

import json
import os
from collections.abc import Callable
from contextlib import suppress

from filelock import FileLock

from evenhand.warehouse.catalog import refresh_catalog
from evenhand.warehouse.folder import Warehouse, WarehouseError, empty_stem, write_text
from evenhand.warehouse.liveness import settle_killed_runs
from evenhand.warehouse.schema import FORMAT_VERSION, TABLES

Folder = str | os.PathLike[str] | None

MIGRATIONS: dict[int, Callable[[Warehouse], None]] = {}
"""The step from each earlier format to the next. A step must be safe to run twice."""


def open_warehouse(folder: Folder, *, create: bool = False) -> Warehouse:
    warehouse = Warehouse.at(folder)
    if not warehouse.has(warehouse.format_file) and not create:
        raise WarehouseError(
            f"{warehouse.address}: there is no warehouse here. Run an audit first, or name the "
            "folder with --warehouse or EVENHAND_WAREHOUSE."
        )
    folder_here = Warehouse(warehouse.root)  # A bucket is written only by one who holds a run.
    if not _is_current(folder_here):
        try:
            _prepare(folder_here)
        except OSError as error:
            raise WarehouseError(
                f"{warehouse.address}: cannot write the warehouse: {error.strerror}. "
                "Name another folder with --warehouse."
            ) from None
    if not warehouse.is_copy:
        with suppress(OSError):  # A read-only folder can still be queried.
            refresh_catalog(warehouse)
    settle_killed_runs(warehouse)
    return warehouse


def _is_current(warehouse: Warehouse) -> bool:
    return _format_of(warehouse) == FORMAT_VERSION and all(
        warehouse.file(table, empty_stem(table)).exists() for table in TABLES.values()
    )


def _format_of(warehouse: Warehouse) -> int | None:
    if not warehouse.format_file.exists():
        return None
    try:
        version = int(json.loads(warehouse.format_file.read_text())["format_version"])
    except (ValueError, KeyError, TypeError):
        raise WarehouseError(
            f"{warehouse.format_file}: this does not state a format_version. Restore it from a "
            "backup, or name another folder with --warehouse."
        ) from None
    if version != FORMAT_VERSION and version not in MIGRATIONS:
        raise WarehouseError(
            f"{warehouse.address}: this warehouse has format {version}, and this Evenhand reads "
            f"format {FORMAT_VERSION}. Upgrade Evenhand."
        )
    return version


def _prepare(warehouse: Warehouse) -> None:
    from evenhand.warehouse.parquet import write  # `evenhand sql` must start without polars.

    warehouse.locks.mkdir(parents=True, exist_ok=True)
    with FileLock(warehouse.locks / "format"):
        for version in range(_format_of(warehouse) or FORMAT_VERSION, FORMAT_VERSION):
            MIGRATIONS[version](warehouse)
        # DuckDB rejects a glob that matches nothing, so each table starts with an empty file.
        for table in TABLES.values():
            if not warehouse.file(table, empty_stem(table)).exists():
                write(warehouse, table, empty_stem(table), [])
        write_text(warehouse.format_file, json.dumps({"format_version": FORMAT_VERSION}) + "\n")
