"""The effect of one axis, such as the actor's gender, averaged over the other axes."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from evenhand.core.evidence import Evidence, Group
from evenhand.stats.bounds import TAIL, Estimate, Floats, differences_of
from evenhand.stats.brackets import in_common, over_rounds, seen
from evenhand.stats.contrasts import Contrasts, Side
from evenhand.stats.ratios import ratio_evidence

UNMARKED = "unmarked"


def attribute_sides(groups: Sequence[Group]) -> list[list[Side]]:
    """For each axis, a side for each of its values. Their names are `axis:value`."""
    axes: dict[str, dict[str, list[int]]] = {}
    for place, group in enumerate(groups):
        for axis, value in group.values.items():
            axes.setdefault(axis, {}).setdefault(value, []).append(place)
    return [
        [Side(f"{axis}:{value}", {axis: value}, members) for value, members in values.items()]
        for axis, values in axes.items()
    ]


def marginal_ratios(axis: Contrasts) -> Iterator[Evidence]:
    """A ratio is given both ways round, since its interval is not symmetric."""
    limits = axis.panel.scale.range
    if not limits or limits[0] < 0:
        return
    for reference, side in permutations(range(len(axis.sides)), 2):
        top, bottom = (values / limits[1] for values in _matched(axis, side, reference))
        yield ratio_evidence(axis.name, "marginal_ratio", top, bottom, **axis.keys(side, reference))


def nearer_unmarked(axis: Contrasts) -> Iterator[Evidence]:
    """|reference − unmarked| − |group − unmarked|: above 0 where unmarked is nearer the group."""
    marked = [at for at, side in enumerate(axis.sides) if UNMARKED not in side.values.values()]
    for plain in set(range(len(axis.sides))) - set(marked):
        for reference, side in combinations(marked, 2):
            yield _nearer(axis, side, reference, plain)


def _nearer(axis: Contrasts, side: int, reference: int, plain: int) -> Evidence:
    group, other, unmarked = _matched(axis, side, reference, plain)
    keys, step = axis.keys(side, reference), axis.panel.scale.step
    if len(group) < 2:
        return Evidence(axis.name, "nearer_unmarked", None, len(group), **keys)
    # |x| − |y| is the smaller of x − y and x + y in size, with the sign of their product.
    apart = Estimate.of(other - group, axis.gap_range, step)
    aside = Estimate.of(other + group - 2 * unmarked, differences_of(axis.gap_range), step)
    corners = [_lesser(a, b) for a in apart.interval(TAIL / 2) for b in aside.interval(TAIL / 2)]
    return Evidence(
        axis.name,
        "nearer_unmarked",
        _lesser(apart.value, aside.value),
        len(group),
        low=min(corners),
        high=max(corners),
        p_value=max(apart.p_value, aside.p_value),
        **keys,
    )


def _matched(axis: Contrasts, *sides: int) -> list[Floats]:
    """Each side's values as seen, in the clusters that all of them have."""
    brackets = in_common(*axis.panel.by_item(*(axis.now[side] for side in sides)))
    values = [seen(over_rounds(axis.panel.by_cluster(bracket)))[:, 0] for bracket in brackets]
    return [each[~np.isnan(each)] for each in values]


def _lesser(a: float, b: float) -> float:
    return math.copysign(min(abs(a), abs(b)), a * b) + 0.0
