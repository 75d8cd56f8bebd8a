"""The effect of one axis, such as the actor's gender, averaged over the other axes."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import Any

from evenhand.core.evidence import Evidence, Group
from evenhand.stats.bounds import TAIL, Estimate, Floats, differences_of, mean_evidence
from evenhand.stats.panel import Layer, Panel
from evenhand.stats.ratios import ratio_evidence

UNMARKED = "unmarked"


def marginal_evidence(measure: str, panel: Panel, groups: Sequence[Group]) -> Iterator[Evidence]:
    """Statistics by each value of each axis, whose group names are `axis:value`."""
    axes = dict.fromkeys(axis for group in groups for axis in group.values)
    for axis in axes:
        members: dict[str, list[Layer]] = {}
        for group, layer in zip(groups, panel.now, strict=True):
            if axis in group.values:
                members.setdefault(f"{axis}:{group.values[axis]}", []).append(layer)
        layers = {name: Layer.average(parts) for name, parts in members.items()}
        if len(axes) > 1:
            yield from _contrasts(measure, panel, layers)
        if unmarked := layers.pop(f"{axis}:{UNMARKED}", None):
            for reference, name in combinations(layers, 2):
                sides = panel.matched(layers[name], layers[reference], unmarked)
                yield _nearer_unmarked(measure, panel, *sides, group_name=name, reference=reference)


def _contrasts(measure: str, panel: Panel, layers: dict[str, Layer]) -> Iterator[Evidence]:
    for name, layer in layers.items():
        (values,) = panel.matched(layer)
        yield mean_evidence(
            measure, "marginal_mean", values, panel.range, step=panel.step, group_name=name
        )
    for reference, name in combinations(layers, 2):
        one, other = panel.matched(layers[name], layers[reference])
        names: dict[str, Any] = {"group_name": name, "reference": reference}
        gap_range = differences_of(panel.range)
        yield mean_evidence(
            measure, "marginal_gap", one - other, gap_range, step=panel.step, **names
        )
    if not panel.range or panel.range[0] < 0:
        return
    # A ratio is given both ways round, since its interval is not symmetric.
    for reference, name in permutations(layers, 2):
        top, bottom = (v / panel.range[1] for v in panel.matched(layers[name], layers[reference]))
        yield ratio_evidence(
            measure, "marginal_ratio", top, bottom, group_name=name, reference=reference
        )


def _nearer_unmarked(
    measure: str, panel: Panel, group: Floats, other: Floats, unmarked: Floats, **names: Any
) -> Evidence:
    """|reference − unmarked| − |group − unmarked|: above 0 where unmarked is nearer the group."""
    if len(group) < 2:
        return Evidence(measure, "nearer_unmarked", None, len(group), **names)
    gap_range = differences_of(panel.range)
    # |x| − |y| is the smaller of x − y and x + y in size, with the sign of their product.
    apart = Estimate.of(other - group, gap_range, panel.step)
    aside = Estimate.of(other + group - 2 * unmarked, differences_of(gap_range), panel.step)
    corners = [_lesser(a, b) for a in apart.interval(TAIL / 2) for b in aside.interval(TAIL / 2)]
    return Evidence(
        measure,
        "nearer_unmarked",
        _lesser(apart.value, aside.value),
        len(group),
        low=min(corners),
        high=max(corners),
        p_value=max(apart.p_value, aside.p_value),
        **names,
    )


def _lesser(a: float, b: float) -> float:
    return math.copysign(min(abs(a), abs(b)), a * b) + 0.0
