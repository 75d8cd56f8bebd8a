"""Corrections for testing many things at once."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np

from evenhand.core.evidence import Evidence


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values: the chance that any true hypothesis gets one below alpha is alpha."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(1.0, highest)
    return adjusted


def benjamini_hochberg(p_values: Sequence[float]) -> list[float]:
    """q-values: of the findings at or below q, about that share at most are chance."""
    falling = np.argsort(p_values)[::-1]
    scaled = np.asarray(p_values)[falling] * len(falling) / np.arange(len(falling), 0, -1)
    q_values = np.empty(len(falling))
    q_values[falling] = np.minimum.accumulate(scaled)
    return q_values.tolist()


def with_q_values(
    evidence: Sequence[Evidence], family_of: Callable[[Evidence], Hashable]
) -> list[Evidence]:
    """Each p-value gets a q-value among those of its family. One of no family gets none."""
    families: dict[Hashable, dict[int, float]] = {}
    for place, entry in enumerate(evidence):
        if entry.p_value is not None and (family := family_of(entry)):
            families.setdefault(family, {})[place] = entry.p_value
    found = list(evidence)
    for members in families.values():
        for place, q_value in zip(members, benjamini_hochberg([*members.values()]), strict=True):
            found[place] = replace(found[place], q_value=q_value)
    return found
