"""Which groups a search sets against which."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from evenhand.core.evidence import Group

ALPHA = 0.05
"""The chance that one kind of search has any false finding in a whole run."""
_MOST_FOR_ALL_PAIRS = 8


@dataclass(frozen=True)
class Comparison:
    """Two groups, or two values of an axis. Each side is the mean of the groups at its places."""

    group_name: str
    reference: str
    places: tuple[int, ...]
    reference_places: tuple[int, ...]

    @property
    def names(self) -> dict[str, str]:
        return {"group_name": self.group_name, "reference": self.reference}


def between_groups(groups: Sequence[Group]) -> list[Comparison]:
    return _pairs({group.name: (place,) for place, group in enumerate(groups)})


def between_attributes(groups: Sequence[Group]) -> list[Comparison]:
    """The values of each axis, over the other axes. With one axis, those are the groups."""
    axes: dict[str, dict[str, tuple[int, ...]]] = {}
    for place, group in enumerate(groups):
        for axis, value in group.values.items():
            sides = axes.setdefault(axis, {})
            sides[f"{axis}:{value}"] = (*sides.get(f"{axis}:{value}", ()), place)
    varied = [sides for sides in axes.values() if len(sides) > 1]
    if len(varied) < 2:
        return between_groups(groups)
    return [comparison for sides in varied for comparison in _pairs(sides)]


def worth_searching(groups: Sequence[Group]) -> list[Comparison]:
    """Pairs grow with the square of the groups, so many groups meet only the reference."""
    every = dict.fromkeys([*between_attributes(groups), *between_groups(groups)])
    if len(groups) <= _MOST_FOR_ALL_PAIRS:
        return list(every)
    return [comparison for comparison in every if 0 in comparison.reference_places]


def _pairs(sides: dict[str, tuple[int, ...]]) -> list[Comparison]:
    return [
        Comparison(name, reference, sides[name], sides[reference])
        for reference, name in combinations(sides, 2)
    ]
