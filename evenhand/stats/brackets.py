"""Values that are known only to lie between two ends, as a missing reply's is.

A bracket is an array whose first axis holds the lowest possible values, the values seen (NaN
where a reply is missing) and the highest. Where nothing is in doubt one plane stands for all three.
All planes are NaN where nothing was asked.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from evenhand.stats.bounds import Estimate, Floats, Range, covering

LOW, HIGH = 0, -1


def bracket_of(values: Floats, ends: Range) -> Floats:
    """Each NaN in `values` could be anything between the ends."""
    low, high = (np.where(np.isnan(values), end, values) for end in ends)
    return np.stack([low, values, high])


def seen(bracket: Floats) -> Floats:
    return bracket[len(bracket) // 2]


def minus(one: Floats, other: Floats, *, limits: Range | None = None) -> Floats:
    difference = one - other[::-1]
    return np.clip(difference, *limits) if limits else difference


def magnitude(bracket: Floats) -> Floats:
    if len(bracket) == 1:
        return np.abs(bracket)
    low, middle, high = bracket
    return np.stack([np.maximum(np.maximum(low, -high), 0), np.abs(middle), np.maximum(-low, high)])


def signed(bracket: Floats, signs: Floats) -> Floats:
    return np.where(signs < 0, bracket[::-1], bracket) * signs


def over_rounds(bracket: Floats) -> Floats:
    """The mean over the last axis of what is there, as a single round."""
    if bracket.shape[-1] == 1:
        return bracket
    counts = np.isfinite(bracket).sum(-1, keepdims=True)
    sums = np.nansum(bracket, -1, keepdims=True)
    return np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)


def means_by(bins: NDArray[np.integer], values: Floats, size: int = 0) -> Floats:
    """The mean of the numbers in each bin, or NaN."""
    known = ~np.isnan(values)
    counts = np.bincount(bins, known, minlength=size)
    sums = np.bincount(bins, np.where(known, values, 0), minlength=size)
    return np.divide(sums, counts, out=np.full(len(counts), np.nan), where=counts > 0)


def in_common(*brackets: Floats) -> list[Floats]:
    """Each on the items that all of them have in some round."""
    lacking = np.isnan(sum(map(over_rounds, brackets)))
    return [np.where(lacking, np.nan, bracket) for bracket in brackets]


def estimate_of(bracket: Floats, limits: Range | None, step: float | None) -> Estimate | None:
    """The mean of the clusters as seen, with bounds that hold whatever the missing values are."""
    planes = [plane[~np.isnan(plane)] for plane in over_rounds(bracket)[..., 0]]
    if not len(planes[len(planes) // 2]):
        return None
    limits = covering(limits, (float(planes[LOW].min()), float(planes[HIGH].max())))
    found = [Estimate.of(plane, limits, step) for plane in planes]
    return found[0] if len(found) == 1 else replace(found[1], worst=(found[LOW], found[HIGH]))
