"""The manual's page on the views, made from the code that makes them. `make docs` writes it."""

from evenhand.warehouse.catalog import connect
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.views import VIEWS

_HEAD = """# Views

<!-- Made by `make docs`. Edit warehouse/schema.py or warehouse/views.py instead. -->

Every view of [the warehouse](warehouse.md), and its columns. The catalog has the same comments:
`SELECT * FROM duckdb_columns()`.
"""


def reference(warehouse: Warehouse) -> str:
    lines = [_HEAD]
    described: dict[tuple[str, ...], str] = {}
    with connect(warehouse) as connection:
        for view in VIEWS:
            lines += [f"## {view.name}", "", view.comment, ""]
            columns = tuple(view.columns)
            if columns in described:
                lines += [f"The columns are those of `{described[columns]}`.", ""]
                continue
            described[columns] = view.name
            lines += ["| Column | Type | Meaning |", "|---|---|---|"]
            for name, kind, *_ in connection.execute(f"DESCRIBE {view.name}").fetchall():
                lines.append(f"| `{name}` | {kind} | {view.columns[name]} |")
            lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    from tempfile import TemporaryDirectory

    from evenhand.warehouse.opening import open_warehouse

    with TemporaryDirectory() as folder:
        print(reference(open_warehouse(folder, create=True)), end="")
