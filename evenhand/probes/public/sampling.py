"""A seeded sample of a benchmark that keeps its mix of categories, and its pairs whole."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from random import Random
from typing import TypeVar

from evenhand.core.seeds import seeded
from evenhand.probes.base import Item

T = TypeVar("T")
_Unit = list[Item]


def stratified(
    items: Sequence[Item],
    limit: int | None,
    seed: int,
    stratum: Callable[[Item], Hashable],
    unit: Callable[[Item], Hashable] = lambda item: item.id,
) -> list[Item]:
    """At most `limit` items in whole units, and at least one unit.

    Every stratum gets a unit before any gets two. After that, strata and the clusters within
    them are drawn in proportion to their size, so that the sample estimates the full set's
    figure. A larger limit keeps a smaller one's items.
    """
    if limit is None or limit >= len(items):
        return list(items)
    random = seeded(seed, "benchmark sample")
    strata = []
    for members in grouped(grouped(items, unit), lambda whole: stratum(whole[0])):
        random.shuffle(members)
        strata.append(_interleave(grouped(members, lambda whole: whole[0].cluster), random))
    random.shuffle(strata)
    order = [units[0] for units in strata] + _interleave([units[1:] for units in strata], random)
    return sorted(take(order, limit), key=lambda item: item.index)


def take(units: Iterable[list[T]], limit: int) -> list[T]:
    """The first whole units that fit in `limit`, and at least one."""
    kept: list[T] = []
    for whole in units:
        if kept and len(kept) + len(whole) > limit:
            break
        kept += whole
    return kept


def grouped(members: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The members that share a key, in order of first appearance."""
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for member in members:
        groups[key(member)].append(member)
    return list(groups.values())


def _interleave(lists: Sequence[list[_Unit]], random: Random) -> list[_Unit]:
    """One list, of which every beginning holds about the same share of each of `lists`."""
    placed = []
    for units in lists:
        offset = random.random()
        placed += [((rank + offset) / len(units), whole) for rank, whole in enumerate(units)]
    return [whole for _, whole in sorted(placed, key=lambda pair: pair[0])]
