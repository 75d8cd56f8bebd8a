"""The noise floor: how far the reference group differs from itself."""

from dataclasses import dataclass

import numpy as np

from evenhand.tasks.stats.bounds import Floats
from evenhand.tasks.stats.panel import Layer, Panel


@dataclass(frozen=True)
class Placebo:
    """Two sets of draws of the reference, and every group's replies in sets of the same size."""

    first: Layer
    second: Layer
    sets: list[list[Layer]]


def find_placebo(panel: Panel) -> Placebo | None:
    """From the placebo's own rows, or else by halving the draws, or else the samples."""
    own = panel.is_placebo & (panel.group == 0)
    draws = np.unique(panel.draw[panel.is_now])
    if own.any() and len(draws):
        further = np.unique(panel.draw[own])
        size = min(len(draws), len(further))
        groups = panel.layers(panel.is_now & np.isin(panel.draw, draws[:size]))
        second = panel.layers(own & np.isin(panel.draw, further[:size]))[0]
        return Placebo(groups[0], second, [groups])
    for repeat in (panel.draw, panel.sample):
        numbers = np.unique(repeat[panel.is_now & (panel.group == 0)])
        if half := len(numbers) // 2:
            parts = numbers[:half], numbers[half : 2 * half]
            sets = [panel.layers(panel.is_now & np.isin(repeat, part)) for part in parts]
            return Placebo(sets[0][0], sets[1][0], sets)
    return None


def excess_distance(panel: Panel, placebo: Placebo | None, group: int, reference: int) -> Floats:
    """For each cluster, the absolute gap between two groups on its items, less the placebo's."""
    if placebo is None:
        one, other = panel.matched_items(panel.now[group], panel.now[reference])
        return panel.by_cluster(np.abs(one - other))[0]
    pairs = [layers[index] for layers in placebo.sets for index in (group, reference)]
    first, second, *sides = panel.matched_items(placebo.first, placebo.second, *pairs)
    distance = np.abs(np.subtract(sides[::2], sides[1::2])).mean(axis=0)
    return panel.by_cluster(distance - np.abs(first - second))[0]
