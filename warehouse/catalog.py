"""DuckDB over the record: the catalog file for analysts, and a private connection for us."""

import hashlib
import re
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb
from filelock import FileLock

from evenhand.warehouse.folder import Warehouse, replacing, write_text
from evenhand.warehouse.views import VIEWS, View, quoted

_ASKS_ABOUT_THE_CATALOG = re.compile(r"\b(show|pragma|duckdb_\w+|information_schema|sqlite_\w+)\b")


def connect(warehouse: Warehouse, query: str | None = None) -> duckdb.DuckDBPyConnection:
    """The views in memory, so that no one's open catalog is in the way.

    Making a view opens all its files, so with a `query` only those that it names are made.
    """
    if query is None or _ASKS_ABOUT_THE_CATALOG.search(query.lower()):
        statements = list(_statements(warehouse))
    else:
        statements = [_creation(warehouse, view) for view in _views_for(query)]
    connection = _offline_connection()
    for statement in statements:
        connection.execute(statement)
    return connection


def refresh_catalog(warehouse: Warehouse) -> None:
    """Bring `warehouse.duckdb` up to date after a move or an upgrade, if no one has it open."""
    script = ";\n".join(_statements(warehouse))
    stamp, digest = warehouse.root / "catalog.sha256", hashlib.sha256(script.encode()).hexdigest()

    def is_current() -> bool:
        return _is_database(warehouse.catalog) and stamp.exists() and stamp.read_text() == digest

    if is_current():
        return
    warehouse.locks.mkdir(exist_ok=True)
    with FileLock(warehouse.locks / "catalog"):
        if not is_current() and _install(warehouse.catalog, script):
            write_text(stamp, digest)


def _install(catalog: Path, script: str) -> bool:
    log = catalog.with_name(f"{catalog.name}.wal")
    try:
        if _is_database(catalog):
            _run_in(catalog, script)  # In place, which keeps the tables that analysts made there.
            return True
        # DuckDB would replay a stale log onto the new file.
        for leftover in filter(Path.exists, (catalog, log)):
            leftover.rename(f"{leftover}.{int(time.time())}.broken")
        with replacing(catalog) as draft:
            _run_in(draft, script)
    except duckdb.Error:
        return False
    return True


def _is_database(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        return file.read(12).endswith(b"DUCK")


def _run_in(catalog: Path, script: str) -> None:
    with _offline_connection() as connection:
        # Clients of DuckDB 1.x cannot open a later storage version.
        version = "" if catalog.exists() else ", STORAGE_VERSION 'v1.0.0'"
        connection.execute(f"ATTACH {quoted(str(catalog))} AS warehouse (TYPE duckdb{version})")
        connection.execute(f"USE warehouse; BEGIN; {script}; COMMIT; CHECKPOINT warehouse")


def _offline_connection() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    return connection


def _creation(warehouse: Warehouse, view: View) -> str:
    return f"CREATE OR REPLACE VIEW {view.name} AS {view.select(warehouse)}"


def _statements(warehouse: Warehouse) -> Iterator[str]:
    for view in VIEWS:
        yield _creation(warehouse, view)
        yield f"COMMENT ON VIEW {view.name} IS {quoted(view.comment)}"
        for column, comment in view.columns.items():
            yield f'COMMENT ON COLUMN {view.name}."{column}" IS {quoted(comment)}'


def _views_for(query: str) -> list[View]:
    text = query.lower()
    needed: list[View] = []
    for view in reversed(VIEWS):
        if re.search(rf"(?<!\{{)\b{view.name}\b", text):
            needed.insert(0, view)
            text += f"\n{view.query}"
    return needed
