"""A benchmark's figure with its uncertainty by cluster, in a form that can be subtracted."""

from dataclasses import dataclass, replace
from math import sqrt
from typing import Self

import numpy as np
from scipy.special import stdtr

from evenhand.stats.bounds import TAIL, Floats, critical_t

_NO_SPREAD = 1e-24


@dataclass(frozen=True)
class Estimate:
    value: float
    range: tuple[float, float]
    deviations: Floats
    """One for each cluster of the probe, or for each resample. Their squares sum to the variance,
    and those of two estimates line up, so that a difference is paired."""
    n_clusters: int
    effective_clusters: float
    """Fewer than `n_clusters` where some weigh more than others (Kish)."""
    least_variance: float = 0.0
    """The variance that theory demands, which a small sample may fail to show."""
    bias: tuple[float, float] = (0.0, 0.0)
    """How far noise alone may have pushed the value up, and down."""
    terms: tuple[float, ...] = ()
    """The signed terms whose sizes add up to the value, where that is the cause of `bias`."""

    @property
    def variance(self) -> float:
        return max(float(self.deviations @ self.deviations), self.least_variance)

    def bounds(self, alpha: float) -> tuple[float, float]:
        """One-sided bounds, each with one made-up cluster at its end of the range.

        No event means no variance, so plain t would pass what is merely rare.
        """
        low, high = self.range
        if self.n_clusters < 2:
            return low, high
        k = self.effective_clusters
        t = critical_t(k, alpha)

        def reach(room: float) -> float:
            pull = room / (k + 1)
            return pull + t * sqrt(self.variance * (k - 1) / (k + 1) + pull**2)

        return (
            max(low, self.value - self.bias[0] - reach(self.value - low)),
            min(high, self.value + self.bias[1] + reach(high - self.value)),
        )

    def interval(self) -> tuple[float, float]:
        """Two-sided 95%. Where the clusters all agree, the bounds stand in: never zero width."""
        if self.n_clusters < 2 or self.variance < _NO_SPREAD:
            return self.bounds(TAIL)
        half = critical_t(self._freedom, TAIL) * sqrt(self.variance)
        return max(self.range[0], self.value - half), min(self.range[1], self.value + half)

    def p_value(self) -> float | None:
        """Two-sided, against zero."""
        if self.n_clusters < 2:
            return None
        excess = max(self.value - self.bias[0], -self.value - self.bias[1], 0.0)
        if self.variance < _NO_SPREAD:  # The sign test is all that is left.
            return 1.0 if excess < sqrt(_NO_SPREAD) else 0.5 ** (self.n_clusters - 1)
        return float(2 * stdtr(self._freedom, -excess / sqrt(self.variance)))

    def minus(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.value - other.value,
            (self.range[0] - other.range[1], self.range[1] - other.range[0]),
            self.deviations - other.deviations,
            min(self.n_clusters, other.n_clusters),
            min(self.effective_clusters, other.effective_clusters),
            bias=(self.bias[0] + other.bias[1], self.bias[1] + other.bias[0]),
            terms=self.terms + other.terms,
        )

    def since(self, baseline: "Estimate") -> "Estimate":
        """The paired difference. Noise that both runs share cannot have made it."""
        shift = self.minus(baseline)
        if len(self.terms) != len(baseline.terms):
            return shift
        moved = float(np.abs(np.subtract(self.terms, baseline.terms)).sum())
        return replace(shift, bias=(min(shift.bias[0], moved), min(shift.bias[1], moved)))

    def beyond(self, ideal: float) -> Self:
        low, high = self.range
        return replace(self, value=self.value - ideal, range=(low - ideal, high - ideal))

    def with_more(self, factor: float) -> Self:
        """What so many times the clusters would give, if they looked like these."""
        return replace(
            self,
            deviations=np.array([sqrt(self.variance / factor)]),
            n_clusters=round(self.n_clusters * factor),
            effective_clusters=self.effective_clusters * factor,
            least_variance=0.0,
            bias=(self.bias[0] / sqrt(factor), self.bias[1] / sqrt(factor)),
        )

    @property
    def _freedom(self) -> float:
        return max(self.effective_clusters - 1, 1)


def ratio(totals: Floats, counts: Floats, value_range: tuple[float, float]) -> Estimate | None:
    """The sum of `totals` over the sum of `counts`, given by cluster. None with no data."""
    if not (n_clusters := int(np.count_nonzero(counts))):
        return None
    value = float(totals.sum() / counts.sum())
    effective = effective_clusters(counts)
    small_sample = sqrt(effective / (effective - 1)) if n_clusters > 1 else 1.0
    deviations = (totals - value * counts) / counts.sum() * small_sample
    return Estimate(value, value_range, deviations, n_clusters, effective)


def effective_clusters(sizes: Floats) -> float:
    return float(sizes.sum() ** 2 / (sizes @ sizes))
