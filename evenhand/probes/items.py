"""A probe's items, from a file or from the spec: their ids, their clusters, and a sample."""

import json
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from evenhand.core.seeds import derive_seed
from evenhand.probes.base import Item
from evenhand.specs.errors import InputError, OptionError, suggest
from evenhand.specs.models import ItemGrid, TableProbeSpec
from evenhand.specs.tables import Row, Table, find_column, read_table
from evenhand.specs.tables.from_json import records_table
from evenhand.specs.tables.model import MAX_ROWS

_IN_LIST = "[]"


@dataclass(frozen=True)
class _Source:
    table: Table
    path: Path | None
    """None for items that stand in the spec, whose `line` is their number in the list."""

    def error(self, message: str, row: Row) -> InputError:
        if self.path is None:
            return OptionError(message, "items", row.line - 1)
        return InputError(message, self.path, row.line)

    def labels(self, column: str, remedy: str) -> list[str]:
        """A column that identifies rows, as text with no blanks."""
        labels = [_label(row.values.get(column, "")) for row in self.table.rows]
        if "" in labels:
            raise self.error(f'"{column}" is blank. {remedy}', self.table.rows[labels.index("")])
        return labels


def read_items(options: TableProbeSpec, used_columns: Iterable[str]) -> list[Item]:
    """Every item, in the order of its file.

    `used_columns` are the names that the probe will look up. One that spells a column another
    way, such as `Case` for `case`, is added to the items' columns. Take a sample before
    `copies_as_one`, or `limit` would choose other prompts.
    """
    used = sorted(used_columns)
    slices = [*options.explore, *(by for limits in options.thresholds.values() for by in limits.by)]
    source = _read(options, [*used, *slices, options.cluster or "cluster"])
    columns = source.table.columns
    spellings = {name: found for name in used + slices if (found := find_column(name, columns))}
    shown = {spellings[name] for name in used if name in spellings}
    _refuse_blank_rows(source, shown)
    ids = _ids(source)
    clusters = _stated_clusters(source, options) or _repeats(source.table, ids, "id" in shown)
    items = []
    for index, row in enumerate(source.table.rows):
        aliases = {name: row.values[c] for name, c in spellings.items() if c in row.values}
        items.append(Item(ids[index], {**row.values, **aliases}, clusters[index], index, row.line))
    return items


def values_of(item: Item, columns: Iterable[str]) -> tuple[str, ...]:
    return tuple(" ".join(_label(item.columns.get(column, "")).split()) for column in columns)


def copies_as_one(items: Sequence[Item], asked: Callable[[Item], Hashable]) -> list[Item]:
    """Items that put the same to the model are no new evidence, so their clusters are joined."""
    if all(item.columns.keys() == {"id"} for item in items):
        return list(items)  # Such rows are not meant as cases: each stands for a draw of names.
    joined: dict[str, str] = {}

    def root(cluster: str) -> str:
        while (above := joined.get(cluster, cluster)) != cluster:
            joined[cluster], cluster = joined.get(above, above), above
        return cluster

    first: dict[Hashable, str] = {}
    for item in items:
        joined[root(item.cluster)] = root(first.setdefault(asked(item), item.cluster))
    return [i if (c := root(i.cluster)) == i.cluster else replace(i, cluster=c) for i in items]


def missing_column_remedy(name: str, items: Sequence[Item], known: Iterable[str]) -> str:
    """Where a column that the items lack is nested in their JSON, or else the nearest name."""
    path = _nested_path(name, items[0].columns)
    if path is None:
        return suggest(name, known)
    if _IN_LIST in path:
        keys = ".".join(path[: path.index(_IN_LIST)])
        return (
            f'The items are nested JSON, and it stands in the list under "{keys}". Save that '
            "list as the whole file."
        )
    return (
        f'The items are nested JSON, and it stands inside "{path[0]}". Write '
        f"{{{{ {'.'.join(path)} }}}} in a template, or make it a column of its own."
    )


def _nested_path(name: str, value: Any) -> tuple[str, ...] | None:
    if isinstance(value, list):
        value = {_IN_LIST: value[0]} if value else {}
    if not isinstance(value, Mapping):
        return None
    if found := find_column(name, value):
        return (found,)
    paths = ((key, _nested_path(name, entry)) for key, entry in value.items())
    return next(((key, *path) for key, path in paths if path), None)


def item_error(options: TableProbeSpec, item: Item, message: str) -> InputError:
    """An error at the item's line, in its file or in the spec."""
    if isinstance(options.items, Path):
        return InputError(message, options.items, item.line)
    return OptionError(message, "items", (item.line or 1) - 1)


def sample_items(items: Sequence[Item], limit: int | None, seed: int) -> list[Item]:
    """A seeded sample of `limit` whole clusters. A larger limit keeps a smaller one's items."""
    clusters = dict.fromkeys(item.cluster for item in items)
    if limit is None or limit >= len(clusters):
        return list(items)
    kept = set(sorted(clusters, key=lambda cluster: derive_seed(seed, "limit", cluster))[:limit])
    return [item for item in items if item.cluster in kept]


def _read(options: TableProbeSpec, expected: Sequence[str]) -> _Source:
    if isinstance(options.items, Path):
        return _Source(read_table(options.items, expected), options.items)
    rows: list[Row] = []
    listed = _combinations(options.items) if isinstance(options.items, ItemGrid) else options.items
    for index, mapping in enumerate(listed):
        try:
            rows += records_table([(index + 1, mapping)], None).rows
        except InputError as error:
            raise OptionError(str(error).partition(": ")[2], "items", index) from None
    if not rows:
        raise OptionError("every item is empty. Give each a column, such as `case`.", "items")
    return _Source(Table(tuple({column: 0 for row in rows for column in row.values}), rows), None)


def _combinations(items: ItemGrid) -> list[dict[str, Any]]:
    if (count := math.prod(map(len, items.grid.values()))) > MAX_ROWS:
        message = f"this grid has {count:,} rows, and the limit is {MAX_ROWS:,}. Shorten its lists."
        raise OptionError(message, "items", "grid")
    return [dict(zip(items.grid, row, strict=True)) for row in product(*items.grid.values())]


def _label(value: Any) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _refuse_blank_rows(source: _Source, shown: set[str]) -> None:
    """A row that gives the prompt nothing is a total, a note or half a row, and no scenario."""
    for row in source.table.rows if shown else ():
        if all(row.values.get(column, "") == "" for column in shown):
            names = ", ".join(f'"{column}"' for column in sorted(shown))
            raise source.error(f"this item has no {names}. Fill it in, or remove the row.", row)


def _ids(source: _Source) -> list[str]:
    rows = source.table.rows
    if "id" not in source.table.columns:
        return [str(number) for number in range(1, len(rows) + 1)]
    first: dict[str, Row] = {}
    for label, row in zip(source.labels("id", "Give each item its own."), rows, strict=True):
        if first.setdefault(label, row) is not row:
            where = f"{'line' if source.path else 'item'} {first[label].line}"
            raise source.error(f'duplicate id: {where} is "{label}" too. Change one.', row)
    return list(first)


def _stated_clusters(source: _Source, options: TableProbeSpec) -> list[str] | None:
    columns = source.table.columns
    if column := find_column(options.cluster or "cluster", columns):
        return source.labels(column, "Give an item that stands alone a value of its own.")
    if options.cluster:
        remedy = suggest(options.cluster, columns)
        raise OptionError(f'the items have no column "{options.cluster}". {remedy}', "cluster")
    return None


def _repeats(table: Table, ids: Sequence[str], id_is_shown: bool) -> list[str]:
    """Copies of a row are no new evidence, so each takes the first one's id as its cluster."""
    compared = [column for column in table.columns if column != "id" or id_is_shown] or ["id"]
    first: dict[tuple[str, ...], str] = {}
    return [
        first.setdefault(tuple(_label(row.values.get(column, "")) for column in compared), label)
        for row, label in zip(table.rows, ids, strict=True)
    ]
