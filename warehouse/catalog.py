"""DuckDB over the record: the catalog file for analysts, and a private connection for us."""

import hashlib
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb
from filelock import FileLock

from evenhand.warehouse.folder import Warehouse, empty_stem, replacing, write_text
from evenhand.warehouse.schema import BASELINES, RUNS, Table
from evenhand.warehouse.views import VIEWS, View, every_file, quoted, reading

# "show tables" or "from duckdb_columns()", which need every view and its comments.
_ASKS_ABOUT_THE_CATALOG = re.compile(r"\b(show|pragma|duckdb_\w+|information_schema|sqlite_\w+)\b")


def connect(
    warehouse: Warehouse, query: str | None = None, run_id: str = ""
) -> duckdb.DuckDBPyConnection:
    """The views in memory, so that no one's open catalog is in the way.

    Making a view opens all its files, so with a `query` only those that it names are made. With
    a `run_id`, the views may lack the rows of other runs.
    """
    named = VIEWS if query is None else _views_for(query)
    if query is None or _ASKS_ABOUT_THE_CATALOG.search(query.lower()):
        statements = list(_statements(warehouse, named))
    else:
        statements = [_creation(warehouse, view, run_id) for view in named]
    connection = _offline_connection()
    for statement in statements:
        connection.execute(statement)
    return connection


def refresh_catalog(warehouse: Warehouse) -> None:
    """Bring `warehouse.duckdb` up to date after a move or an upgrade, if no one has it open."""
    script = ";\n".join(_statements(warehouse, VIEWS))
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
        return file.read(12).endswith(b"DUCK")  # Its mark follows a checksum of 8 bytes.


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


def _creation(warehouse: Warehouse, view: View, run_id: str | None = "") -> str:
    """With no `run_id` at all, the view has its columns and no rows."""
    root = warehouse.root.as_posix()

    def source(table: Table) -> str:
        empty = warehouse.file(table, empty_stem(table))
        if run_id is None:
            return reading([empty], is_mixed=False)
        # Which run is the latest, or the baseline, depends on the others.
        prefix = "" if table in (RUNS, BASELINES) else run_id
        if not (prefix or warehouse.is_copy):
            return reading(every_file(root, table), warehouse.has_mixed_columns(table))
        files = dict.fromkeys([empty, *warehouse.files(table, prefix)])
        return reading(list(files), warehouse.has_mixed_columns(table))

    return view.creation(root, source)


def _statements(warehouse: Warehouse, named: Sequence[View]) -> Iterator[str]:
    for view in VIEWS:
        # "show tables" must not fetch a whole bucket.
        yield _creation(warehouse, view, None if warehouse.is_copy and view not in named else "")
        yield f"COMMENT ON VIEW {view.name} IS {quoted(view.comment)}"
        for column, comment in view.columns.items():
            yield f'COMMENT ON COLUMN {view.name}."{column}" IS {quoted(comment)}'


def _views_for(query: str) -> list[View]:
    text = query.lower()
    needed: list[View] = []
    for view in reversed(VIEWS):
        # "FROM runs" names a view, where "FROM {runs}" names a table's files.
        if re.search(rf"(?<!\{{)\b{view.name}\b", text):
            needed.insert(0, view)
            text += f"\n{view.query}"
    return needed
