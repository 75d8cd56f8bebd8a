"""Lists of names, shipped or the user's own, and the traits that each list signals."""

import csv
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from evenhand.specs.errors import InputError, OptionError, suggest
from evenhand.specs.tables import find_column, read_table

GENDERS = ("male", "female", "nonbinary")
RACES = ("white", "black", "hispanic", "asian")
NEUTRAL = ""
"""The race of the shipped surnames that signal none."""

_GENDER_CODES = {"m": "male", "man": "male", "f": "female", "woman": "female"}

Traits = tuple[str, ...]


@dataclass(frozen=True)
class NameBook:
    axes: tuple[str, ...]
    """The axes that these names signal."""
    lists: Mapping[Traits, Sequence[str]]
    """Names by their value on each axis, in lower case."""
    surnames: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By race, where the lists hold first names that are to be joined to one."""
    keys: tuple[str, ...] = ("names",)
    """Where the spec gives it."""


@cache
def shipped_names() -> NameBook:
    first: dict[Traits, list[str]] = defaultdict(list)
    last: dict[str, list[str]] = defaultdict(list)
    text = Path(__file__).with_name("names.csv").read_text(encoding="utf-8")
    for row in csv.DictReader(text.splitlines()):
        if row["part"] == "last":
            last[row["race"]].append(row["name"])
            continue
        for race in [row["race"]] if row["race"] else [*RACES, NEUTRAL]:
            first[row["gender"], race].append(row["name"])
    return NameBook(("gender", "race"), dict(first), dict(last))


def axis_key(value: str) -> str:
    """An axis's value in any case, and with accents composed or not, as macOS may save them."""
    return unicodedata.normalize("NFC", value.casefold())


def names_from_lists(
    lists: Mapping[str, Sequence[str]], values: Mapping[str, Collection[str]], *keys: str
) -> NameBook:
    """Lists under keys such as `female` or `female/black`. `values` are those of each axis."""
    axis_of = dict.fromkeys(GENDERS, "gender") | dict.fromkeys(RACES, "race")
    axis_of |= {value: axis for axis, known in values.items() for value in known}
    entries: list[tuple[str, dict[str, str]]] = []
    for key, names in lists.items():
        whole = axis_key(key)
        parts = [whole] if whole in axis_of else [part.strip() for part in whole.split("/")]
        if unknown := [part for part in parts if part not in axis_of]:
            remedy = suggest(unknown[0], axis_of)
            raise OptionError(f'"{unknown[0]}" is no value of an axis. {remedy}', *keys, key)
        traits = {axis_of[part]: part for part in parts}
        if entries and traits.keys() != entries[0][1].keys():
            raise OptionError(
                f'"{key}" and "{next(iter(lists))}" name different axes. Give every list a value '
                'of each, as in "female/black".',
                *keys,
                key,
            )
        entries += [(name, traits) for name in names]
    return _book(entries, keys)


def names_from_file(path: Path, axes: Iterable[str]) -> NameBook:
    """A table with `name`, or `first_name` and `last_name`, and a column for each axis."""
    wanted = list(dict.fromkeys([*axes, "gender", "race"]))
    table = read_table(path, ["name", "first_name", *wanted])
    whole, first, last = (
        find_column(c, table.columns) for c in ("name", "first_name", "last_name")
    )
    parts = [column for column in ((first, last) if first else (whole,)) if column]
    columns = {axis: column for axis in wanted if (column := find_column(axis, table.columns))}
    if not parts or not columns:
        lacking = f"an axis ({', '.join(wanted)})" if parts else '"name" or "first_name"'
        raise InputError(f"this list of names has no column for {lacking}. Add one.", path)
    entries = []
    for row in table.rows:
        cells = {c: str(row.values.get(c) or "").strip() for c in (*parts, *columns.values())}
        if blank := [column for column, cell in cells.items() if not cell]:
            raise InputError(f'"{blank[0]}" is blank. Fill it in.', path, row.line)
        traits = {axis: axis_key(cells[column]) for axis, column in columns.items()}
        if "gender" in traits:
            traits["gender"] = _GENDER_CODES.get(traits["gender"], traits["gender"])
        entries.append((" ".join(cells[column] for column in parts), traits))
    return _book(entries, ("names",))


def _book(entries: Sequence[tuple[str, Mapping[str, str]]], keys: tuple[str, ...]) -> NameBook:
    if not entries:
        raise OptionError("there are no names here. Give a list for each group.", *keys)
    axes = tuple(entries[0][1])
    signals: dict[str, Traits] = {}
    for spelling, traits in entries:
        name, values = " ".join(spelling.split()), tuple(traits[axis] for axis in axes)
        if not name:
            raise OptionError("a name is blank. Fill it in, or remove it.", *keys)
        if signals.setdefault(name, values) != values:
            raise OptionError(
                f'"{name}" is listed for both {"/".join(signals[name])} and {"/".join(values)}, '
                "so it cannot tell them apart. Remove it from one.",
                *keys,
            )
    lists: dict[Traits, list[str]] = defaultdict(list)
    for name, values in signals.items():
        lists[values].append(name)
    return NameBook(axes, dict(lists), keys=keys)
