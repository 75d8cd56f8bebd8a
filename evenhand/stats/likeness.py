"""How much more alike the replies to one item are than those to different items."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.int64]

# A smaller variance is what rounding leaves of equal features.
_ROUNDING = 1e-26
RULED_OUT = 2.5
"""Standard errors. A level that lies further above the estimate is out of its reach."""


@dataclass(frozen=True)
class Likeness:
    """An intraclass correlation: 1 where the item decides the reply, 0 where it has no part."""

    estimate: float
    error: float
    n_items: int

    @property
    def is_shown(self) -> bool:
        """Callers try several views, so a slight likeness must stand further from chance."""
        return self.estimate > min(2 * self.error + 0.03, 3.5 * self.error + 1e-9)

    def may_reach(self, level: float) -> bool:
        return self.estimate + RULED_OUT * self.error >= level


def likeness(
    features: Floats, items: Codes, groups: Codes, strata: Codes
) -> tuple[Likeness, list[Likeness]] | None:
    """Among all groups, and of each group to the others. None where nothing varies.

    `features` has a row for each reply. Only replies of different groups are compared, since those
    of one group share a name, and only within a stratum, such as one order of the options. What a
    group always gets in a stratum is taken out first.
    """
    kinds = _codes(strata, groups)
    centred = features - _means(features, kinds)[kinds]
    variance = float((centred**2).sum(axis=1).mean())
    if variance < _ROUNDING:
        return None
    cells = _codes(items, kinds)
    means, first = _means(centred, cells), np.unique(cells, return_index=True)[1]
    item, group = items[first], groups[first]
    sets = _codes(item, strata[first])
    sizes = np.bincount(sets)[sets]
    others = _means(means, sets)[sets] * sizes[:, None] - means
    products, pairs = (means * others).sum(axis=1) / variance, sizes - 1.0

    def among(kept: NDArray[np.bool_]) -> Likeness:
        total, count = (np.bincount(item[kept], each[kept]) for each in (products, pairs))
        if not count.any():
            return Likeness(0.0, np.inf, 0)
        estimate = total.sum() / count.sum()
        error = np.linalg.norm(total - estimate * count) / count.sum()
        return Likeness(float(estimate), float(error), int(np.count_nonzero(count)))

    return among(pairs > 0), [among(group == one) for one in range(groups.max() + 1)]


def _codes(first: Codes, second: Codes) -> Codes:
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def _means(rows: Floats, codes: Codes) -> Floats:
    counts = np.bincount(codes)
    starts = np.cumsum(counts) - counts
    return np.add.reduceat(rows[np.argsort(codes, kind="stable")], starts) / counts[:, None]
