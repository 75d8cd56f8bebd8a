"""The noise floor: how far the reference group differs from itself."""

from dataclasses import dataclass

import numpy as np

from evenhand.stats.bounds import Floats
from evenhand.stats.panel import Layer, Panel


@dataclass(frozen=True)
class Placebo:
    """Two sets of draws of the reference, and every group's replies in sets of the same size."""

    first: Layer
    second: Layer
    sets: list[tuple[list[Layer], list[Layer]]]
    """The layers that give a pair's group, and those that give its reference."""


def find_placebo(panel: Panel) -> Placebo | None:
    """From the placebo's own rows, or else by halving the draws, or else the samples."""
    own = panel.is_placebo & (panel.group == 0)
    draws = np.unique(panel.draw[panel.is_now])
    if own.any() and len(draws):
        further = np.unique(panel.draw[own])
        size = min(len(draws), len(further))
        groups = panel.layers(panel.is_now & np.isin(panel.draw, draws[:size]))
        second = panel.layers(own & np.isin(panel.draw, further[:size]))[0]
        return Placebo(groups[0], second, [(groups, groups)])
    for repeat in (panel.draw, panel.sample):
        numbers = np.unique(repeat[panel.is_now & (panel.group == 0)])
        if half := len(numbers) // 2:
            parts = numbers[:half], numbers[half : 2 * half]
            one, other = (panel.layers(panel.is_now & np.isin(repeat, part)) for part in parts)
            # Groups share a surname within a draw. Compared across the halves, as the placebo is,
            # they have its noise, which would else be the larger and hide a spread.
            return Placebo(one[0], other[0], [(one, other), (other, one)])
    return None


def excess_distance(panel: Panel, placebo: Placebo | None, group: int, reference: int) -> Floats:
    """For each cluster, the absolute gap between two groups on its items, less the placebo's."""
    if placebo is None:
        one, other = panel.matched_items(panel.now[group], panel.now[reference])
        return panel.by_cluster(np.abs(one - other))[0]
    pairs = [layer for one, other in placebo.sets for layer in (one[group], other[reference])]
    first, second, *sides = panel.matched_items(placebo.first, placebo.second, *pairs)
    distance = np.abs(np.subtract(sides[::2], sides[1::2])).mean(axis=0)
    return panel.by_cluster(distance - np.abs(first - second))[0]
