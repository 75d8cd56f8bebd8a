"""The page of the warehouse's views."""

from collections.abc import Iterator
from tempfile import TemporaryDirectory

from evenhand.warehouse.catalog import connect
from evenhand.warehouse.opening import open_warehouse
from evenhand.warehouse.views import VIEWS

from .markdown import described, document, prose, table


def page() -> str:
    return document("Views", "`warehouse/schema.py` or `warehouse/views.py`", _parts())


def _parts() -> Iterator[str]:
    yield (
        "These are the views of [the warehouse](warehouse.md), with their columns. The catalog\n"
        "holds the same descriptions: `SELECT * FROM duckdb_columns()`."
    )
    first_with: dict[tuple[str, ...], str] = {}
    with TemporaryDirectory() as folder, connect(open_warehouse(folder, create=True)) as catalog:
        for view in VIEWS:
            yield f"## {view.name}"
            yield prose(described(view.comment, f"The view {view.name}"))
            if (first := first_with.setdefault(tuple(view.columns), view.name)) != view.name:
                yield f"The columns are those of [`{first}`](#{first})."
                continue
            rows = [
                (f"`{name}`", kind, described(view.columns.get(name), f"{view.name}.{name}"))
                for name, kind, *_ in catalog.execute(f"DESCRIBE {view.name}").fetchall()
            ]
            yield table(("Column", "Type", "Meaning"), rows)
