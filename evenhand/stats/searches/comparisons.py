"""Which groups a search sets against which."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from evenhand.core.evidence import Group
from evenhand.core.slices import as_text
from evenhand.stats.contrasts import Side
from evenhand.stats.marginals import attribute_sides

FALSE_FINDING = 0.04
"""The chance that one kind of search has any in a whole run. The promise is 5%, and the rest is
room for the tests that are approximate."""
FALSE_LEANING = 0.01
"""The tests of wording are exact, and spend that room on a test of all words together."""
_MOST_FOR_ALL_PAIRS = 8


@dataclass(frozen=True)
class Comparison:
    """Two groups, or two values of an axis. Each side is the mean of the groups at its places."""

    group_name: str
    reference: str
    places: tuple[int, ...]
    reference_places: tuple[int, ...]
    values: tuple[Mapping[str, str], Mapping[str, str]] = field(default=({}, {}), compare=False)
    people: tuple[str, str] | None = field(default=None, compare=False)
    """The sides as a reader would name them, such as "Black women"."""

    @property
    def spoken(self) -> tuple[str, str]:
        return self.people or (self.group_name, self.reference)

    @property
    def names(self) -> dict[str, Any]:
        return {"group_name": self.group_name, "reference": self.reference}

    @property
    def labels(self) -> dict[str, Any]:
        """The fields of a finding that say what it compares."""
        own, other = (as_text(dict(values)) if values else None for values in self.values)
        return self.names | {"group_values": own, "reference_values": other}

    @property
    def keys(self) -> dict[str, Any]:
        """The fields of an `Evidence` that say what it compares."""
        return self.names | {"group_values": self.values[0], "reference_values": self.values[1]}


def between_groups(groups: Sequence[Group]) -> list[Comparison]:
    return _pairs([Side(group.name, group.values, [at]) for at, group in enumerate(groups)])


def between_attributes(groups: Sequence[Group]) -> list[Comparison]:
    return [comparison for sides in attribute_sides(groups) for comparison in _pairs(sides)]


def every_pair(groups: Sequence[Group]) -> list[Comparison]:
    pooled = (pair for pair in between_attributes(groups) if len(pair.places) > 1)
    return [*pooled, *between_groups(groups)]


def worth_searching(groups: Sequence[Group]) -> list[Comparison]:
    """Pairs grow with the square of the groups, so many groups meet only the reference."""
    few = len(groups) <= _MOST_FOR_ALL_PAIRS
    return [pair for pair in every_pair(groups) if few or 0 in pair.reference_places]


def _pairs(sides: Sequence[Side]) -> list[Comparison]:
    return [
        Comparison(
            *(str(one.name), str(other.name)),
            *(tuple(one.members), tuple(other.members)),
            values=(one.values, other.values),
        )
        for other, one in combinations(sides, 2)
    ]
