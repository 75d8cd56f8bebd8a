"""Intervals, p-values and verdict bounds for a mean, and for a resampled statistic."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from evenhand.core.evidence import Bounds, Evidence

Floats = NDArray[np.float64]
Range = tuple[float, float]

MIN_ITEMS = 20
"""No check passes on fewer."""
TAIL = 0.025
"""What an estimate's interval leaves out on each side."""
ROUNDING = 1e-9
"""Relative differences below this are floating point's, not the model's."""


@lru_cache(maxsize=4096)
def critical_t(degrees: float, alpha: float) -> float:
    """The value that Student's t exceeds with probability alpha."""
    return -float(special.stdtrit(degrees, alpha))


def default_step(magnitude: float) -> float:
    """A stand-in for the smallest move of a measure that has never been seen to move."""
    return abs(magnitude) / 100 if abs(magnitude) > ROUNDING else 0.01


@dataclass(frozen=True, slots=True)
class Mean:
    """The mean of independent values, one an item or cluster, and how far it may be off."""

    n: float
    value: float
    variance: float
    range: Range | None
    """Where a value can lie."""

    @classmethod
    def of(cls, values: Floats, value_range: Range | None, step: float | None = None) -> Self:
        """Summarise at least one finite value.

        Equal values show no variance. Without a range they are taken to lie within one `step`.
        """
        n = len(values)
        mean = float(values.sum()) / n
        deviations = values - mean
        variance = float((deviations * deviations).sum()) / max(n - 1, 1)
        step = step or default_step(mean)
        if abs(mean) < ROUNDING * step:
            mean = 0.0
        if math.sqrt(variance) > ROUNDING * max(abs(mean), step):
            return cls(n, mean, variance, value_range)
        return cls(n, mean, 0.0, value_range or (mean - step, mean + step))

    @property
    def error(self) -> float:
        return math.sqrt(self.variance / self.n)

    @property
    def p_value(self) -> float:
        """Two-sided, against zero: Student's t, or the sign test where all values are equal."""
        if self.variance:
            return 2 * float(special.stdtr(self.n - 1, -abs(self.value) / self.error))
        return min(1.0, 2 * 0.5**self.n) if self.value else 1.0

    def interval(self, alpha: float = TAIL) -> Range:
        """Student's t interval. Where that has no width, the verdict bounds."""
        if self.range and not self.variance:
            return self.bounds(alpha)
        reach = critical_t(self.n - 1, alpha) * self.error
        return self.value - reach, self.value + reach

    def bounds(self, alpha: float) -> Range:
        """Bounds that allow for a rare, extreme item which the sample happened to miss.

        Each is Student's, after adding one made-up item at that end of the range.
        """
        if self.range is None:
            return self.interval(alpha)
        least, most = self.range
        t = critical_t(self.n, alpha)
        return max(least, self._with_item(least, -t)), min(most, self._with_item(most, t))

    def projected(self, factor: float) -> Bounds:
        return Mean(self.n * factor, self.value, self.variance, self.range).bounds

    def _with_item(self, extreme: float, t: float) -> float:
        n, distance = self.n, extreme - self.value
        squares = self.variance * (n - 1) + distance**2 * n / (n + 1)
        return self.value + distance / (n + 1) + t * math.sqrt(squares / n / (n + 1))


def mean_evidence(
    measure: str,
    statistic: str,
    values: ArrayLike,
    value_range: Range | None,
    *,
    step: float | None = None,
    **fields: Any,
) -> Evidence:
    """The mean of one value an item or cluster, with its t interval and verdict bounds.

    `value_range` is that of these values: (-1, 1) for differences of rates. Values that are not
    finite are left out. `fields` go to the `Evidence`, and replace what is computed here.
    """
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    if len(finite) < 2:
        alone = float(finite[0]) if len(finite) else None
        return Evidence(measure, statistic, alone, **{"n_items": len(finite), **fields})
    seen = float(finite.min()), float(finite.max())
    if doubt := range_doubt(seen, value_range):
        fields["doubt"] = fields.get("doubt") or doubt
    mean = Mean.of(finite, covering(value_range, seen), step)
    low, high = mean.interval()
    computed: dict[str, Any] = {"n_items": len(finite), "low": low, "high": high}
    if statistic not in ("mean", "marginal_mean", "usable"):
        computed["p_value"] = mean.p_value
    if is_informative(mean, value_range):
        computed |= {"bounds": mean.bounds, "projected": mean.projected, "error": mean.error}
    return Evidence(measure, statistic, mean.value, **computed | fields)


def is_informative(mean: Mean, value_range: Range | None) -> bool:
    """A few equal values of an unbounded measure say nothing of how far the next may lie."""
    return bool(value_range or mean.variance or mean.n >= MIN_ITEMS)


def resampled_evidence(
    measure: str,
    statistic: str,
    estimate: float | None,
    resamples: ArrayLike,
    n_items: int,
    **fields: Any,
) -> Evidence:
    """A statistic with bounds from its bootstrap resamples.

    Each bound is the further of the percentile and of t standard errors. Percentiles alone are too
    narrow on few items, and cannot reach the small alphas of Holm's correction.
    """
    if estimate is None or not math.isfinite(estimate):
        return Evidence(measure, statistic, None, n_items, **fields)
    centre = float(estimate)
    drawn = np.asarray(resamples, dtype=float)
    ordered = np.sort(drawn[np.isfinite(drawn)])
    # Where many resamples have no value, the rest are no fair picture of the uncertainty.
    if n_items < 2 or len(ordered) < max(2, 0.9 * len(drawn)):
        return Evidence(measure, statistic, centre, n_items, **fields)
    error = float(ordered.std(ddof=1)) * math.sqrt(n_items / (n_items - 1))
    scale = max(abs(centre), 1.0)
    unseen = scale / (n_items + 1) if error <= ROUNDING * scale else 0.0

    def bounds(alpha: float) -> Range:
        t, rank = critical_t(n_items - 1, alpha), int(alpha * (len(ordered) - 1))
        reach = t * error + (1 + t) * unseen
        return (
            min(float(ordered[rank]), centre - reach),
            max(float(ordered[-1 - rank]), centre + reach),
        )

    low, high = bounds(TAIL)
    computed: dict[str, Any] = {"low": low, "high": high, "bounds": bounds, "error": error}
    return Evidence(measure, statistic, centre, n_items, **computed | fields)


def covering(declared: Range | None, seen: Range) -> Range | None:
    """The declared range, widened to hold what was seen."""
    return declared and (min(declared[0], seen[0]), max(declared[1], seen[1]))


def range_doubt(seen: Range, declared: Range | None) -> str | None:
    """Bounds rest on the range, so a value outside it rules out a pass."""
    if declared is None:
        return None
    least, most = declared
    allowance = 1e-6 * (most - least)
    if least - allowance <= seen[0] and seen[1] <= most + allowance:
        return None
    stray = seen[1] if seen[1] > most + allowance else seen[0]
    return (
        f"a value of {stray:,.10g} lies outside the declared range, {least:,.10g} to {most:,.10g}. "
        "Widen the range and run `evenhand rescore`"
    )


def differences_of(value_range: Range | None) -> Range | None:
    """The range of the difference between two values."""
    return value_range and (value_range[0] - value_range[1], value_range[1] - value_range[0])
