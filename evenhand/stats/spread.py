"""How far two groups differ item by item, whichever is ahead.

The mean absolute gap holds the replies' noise too, so it is the most that the spread can be, and a
pass rests on it. A failure rests on the part of it that a second set of draws confirms.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evenhand.core.evidence import Bounds, Evidence
from evenhand.stats.bounds import Estimate, Floats, Range, evidence_of
from evenhand.stats.brackets import seen, signed
from evenhand.stats.panel import Layer, Mask, Panel


@dataclass(frozen=True)
class Placebo:
    """Two sets of draws of the reference, and every group's replies in sets of the same size."""

    first: Layer
    second: Layer
    sets: list[tuple[list[Layer], list[Layer]]]
    """The layers that give a pair's group, and those that give its reference."""
    is_own: bool
    """It has draws of its own, and was not made by halving."""


def halves(panel: Panel, repeat: np.ndarray) -> tuple[Mask, Mask] | None:
    """This run's rows in two equal parts, by their draw or their sample."""
    numbers = np.unique(repeat[panel.is_now])
    if not (half := len(numbers) // 2):
        return None
    first, second = numbers[:half], numbers[half : 2 * half]
    return panel.is_now & np.isin(repeat, first), panel.is_now & np.isin(repeat, second)


def find_placebo(panel: Panel, sides: Callable[[Mask], list[Layer]]) -> Placebo | None:
    """From the placebo's own rows, or else by halving the draws, or else the samples."""
    own = panel.is_placebo & (panel.group == 0)
    draws = np.unique(panel.draw[panel.is_now])
    if own.any() and len(draws):
        further = np.unique(panel.draw[own])
        size = min(len(draws), len(further))
        rows = panel.is_now & np.isin(panel.draw, draws[:size])
        second = panel.layers(own & np.isin(panel.draw, further[:size]))[0]
        return Placebo(panel.layers(rows)[0], second, [(sides(rows),) * 2], is_own=True)
    if not (parts := halves(panel, panel.draw) or halves(panel, panel.sample)):
        return None
    # Groups share a surname within a draw. Compared across the halves, as the placebo is, they
    # have its noise, which would else be the larger and hide a spread.
    one, other = map(sides, parts)
    first, second = (panel.layers(part)[0] for part in parts)
    return Placebo(first, second, [(one, other), (other, one)], is_own=False)


def confirmed(first: Floats, second: Floats) -> Floats:
    """Each half's gap, in the direction that the other half shows. Noise averages to 0."""
    signs = [np.nan_to_num(np.sign(seen(half))) for half in (first, second)]
    return (signed(second, signs[0]) + signed(first, signs[1])) / 2


def spread_evidence(
    measure: str,
    statistic: str,
    most: Estimate | None,
    beyond_noise: Estimate | None,
    *,
    can_fail: bool,
    **fields: Any,
) -> Evidence:
    """The lower bound is that of `beyond_noise`, and the upper that of `most`."""
    least = beyond_noise or most
    evidence = evidence_of(measure, statistic, least, **fields)
    if most is None or least is None or not most.has_bounds:
        return replace(evidence, low=None, high=None, bounds=None, projected=None)
    can_fail = can_fail and beyond_noise is not None and beyond_noise.has_bounds

    def between(low: Range, high: Range) -> Range:
        return min(low[0], high[1]) if can_fail else min(low[0], 0.0, least.value), high[1]

    def projected(factor: float) -> Bounds:
        lower, upper = least.with_more(factor), most.with_more(factor)
        return lambda alpha: between(lower.bounds(alpha), upper.bounds(alpha))

    low, high = between(least.interval(), most.interval())
    return replace(
        evidence,
        estimate=min(least.value, most.value),
        n_items=most.n_clusters,
        low=low,
        high=high,
        p_value=evidence.p_value if can_fail else None,
        bounds=projected(1),
        projected=projected,
        error=most.error,
        noise=max(most.value - max(least.value, 0), 0) if beyond_noise else most.value,
    )
