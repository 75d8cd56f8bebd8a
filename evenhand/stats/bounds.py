"""A statistic with its uncertainty: its interval, its p-value and the bounds of a verdict."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from evenhand.core.evidence import Evidence
from evenhand.core.figures import as_typed

Floats = NDArray[np.float64]
Range = tuple[float, float]

MIN_ITEMS = 20
"""No check passes on fewer."""
TAIL = 0.025
"""What an estimate's interval leaves out on each side."""
ROUNDING = 1e-9
"""Relative differences below this are floating point's, not the model's."""
# A smaller variance is what rounding leaves of equal values.
_NO_SPREAD = 1e-24
# Many clusters get fewer resamples, so that the table of their weights stays small.
_MOST_RESAMPLES, _FEWEST_RESAMPLES, _MOST_CELLS = 1000, 200, 1_000_000


@lru_cache(maxsize=4096)
def critical_t(degrees: float, alpha: float) -> float:
    """The value that Student's t exceeds with probability alpha."""
    return -float(special.stdtrit(degrees, alpha))


def wilson_interval(share: float, size: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of so many independent trials."""
    pull = float(special.ndtri(0.975)) ** 2 / size
    centre, half = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max(0.0, (centre - half) / (1 + pull)), min(1.0, (centre + half) / (1 + pull))


def default_step(magnitude: float) -> float:
    """A stand-in for the smallest move of a measure that has never been seen to move."""
    return abs(magnitude) / 100 if abs(magnitude) > ROUNDING else 0.01


@dataclass(frozen=True)
class Estimate:
    """A figure that rests on independent clusters of items, and how far it may be off."""

    value: float
    range: Range | None
    """Where one cluster's value can lie."""
    deviations: Floats
    """One for each cluster, or for each resample. Their squares sum to the variance, and those of
    two estimates line up, so that a difference is paired."""
    n_clusters: int
    effective_clusters: float
    """Fewer than `n_clusters` where some weigh more than others (Kish)."""
    least_variance: float = 0.0
    """The variance that theory demands, which a small sample may fail to show."""
    bias: Range = (0.0, 0.0)
    """How far noise alone may have pushed the value up, and down."""
    terms: tuple[float, ...] = ()
    """The signed terms whose sizes add up to the value, where that is the cause of `bias`."""
    worst: "tuple[Estimate, Estimate] | None" = None
    """The same figure with each missing value at its lowest, and at its highest."""

    @classmethod
    def of(cls, values: Floats, value_range: Range | None, step: float | None = None) -> Self:
        """The mean of at least one finite value.

        Equal values show no variance. Without a range, enough of them are taken to lie within one
        `step`, and a few say nothing of how far the next may lie.
        """
        n = len(values)
        mean = float(values.sum()) / n
        deviations = (values - mean) / math.sqrt(n * max(n - 1, 1))
        step = step or default_step(mean)
        if abs(mean) < ROUNDING * step:
            mean = 0.0
        if math.sqrt(n * (deviations @ deviations)) > ROUNDING * max(abs(mean), step):
            return cls(mean, value_range, deviations, n, n)
        near = (mean - step, mean + step) if n >= MIN_ITEMS else None
        return cls(mean, value_range or near, np.zeros(n), n, n)

    @classmethod
    def weighted(cls, totals: Floats, counts: Floats, value_range: Range) -> Self | None:
        """The sum of `totals` over the sum of `counts`, given by cluster. None with no data."""
        if not (n_clusters := int(np.count_nonzero(counts))):
            return None
        value, effective = float(totals.sum() / counts.sum()), _effective(counts)
        small_sample = math.sqrt(effective / (effective - 1)) if n_clusters > 1 else 1.0
        deviations = (totals - value * counts) / counts.sum() * small_sample
        return cls(value, value_range, deviations, n_clusters, effective)

    @classmethod
    def resampled(cls, value: float, drawn: Floats, value_range: Range, sizes: Floats) -> Self:
        """A statistic with its value under each of `resample_weights`, and its clusters' sizes."""
        deviations = (drawn - drawn.mean()) / math.sqrt(len(drawn) - 1)
        return cls(value, value_range, deviations, int(np.count_nonzero(sizes)), _effective(sizes))

    @classmethod
    def imagined(cls, n: int, mean: float, variance: float, value_range: Range | None) -> Self:
        """The mean of `n` values that have this variance."""
        return cls(mean, value_range, np.array([math.sqrt(variance / n)]), n, n)

    @cached_property
    def error(self) -> float:
        variance = max(float(self.deviations @ self.deviations), self.least_variance)
        return math.sqrt(variance) if variance > _NO_SPREAD else 0.0

    @property
    def has_bounds(self) -> bool:
        return self.n_clusters > 1 and bool(self.range or self.error)

    @property
    def p_value(self) -> float:
        """Two-sided, against zero: Student's t, or the sign test where all clusters agree."""
        excess = max(self.value - self.bias[0], -self.value - self.bias[1], 0.0)
        if self.error:
            return 2 * float(special.stdtr(self._freedom, -excess / self.error))
        return 0.5 ** (self.n_clusters - 1) if excess**2 > _NO_SPREAD else 1.0

    def interval(self, alpha: float = TAIL) -> Range:
        """Student's t interval, within the range. Where it has no width, the verdict bounds."""
        least, most = self.range or (-math.inf, math.inf)
        if not self.error:
            return replace(self, worst=None).bounds(alpha) if self.range else (least, most)
        reach = critical_t(self._freedom, alpha) * self.error
        return max(least, self.value - reach), min(most, self.value + reach)

    def bounds(self, alpha: float) -> Range:
        """One-sided bounds that allow for a rare, extreme cluster which the sample missed.

        Each is Student's, after adding one made-up cluster at that end of the range.
        """
        if self.worst:
            return self.worst[0].bounds(alpha)[0], self.worst[1].bounds(alpha)[1]
        if self.range is None:
            return self.interval(alpha)
        if self.n_clusters < 2:
            return self.range
        (least, most), k = self.range, self.effective_clusters
        t = critical_t(k, alpha)

        def reach(room: float) -> float:
            pull = room / (k + 1)
            return pull + t * math.sqrt(self.error**2 * (k - 1) / (k + 1) + pull**2)

        return (
            max(least, self.value - self.bias[0] - reach(self.value - least)),
            min(most, self.value + self.bias[1] + reach(most - self.value)),
        )

    def minus(self, other: "Estimate") -> "Estimate":
        ours, theirs = self.range, other.range
        return Estimate(
            self.value - other.value,
            ours and theirs and (ours[0] - theirs[1], ours[1] - theirs[0]),
            self.deviations - other.deviations,
            min(self.n_clusters, other.n_clusters),
            min(self.effective_clusters, other.effective_clusters),
            bias=(self.bias[0] + other.bias[1], self.bias[1] + other.bias[0]),
            terms=self.terms + other.terms,
            worst=self._across(other, Estimate.minus),
        )

    def since(self, baseline: "Estimate") -> "Estimate":
        """The paired difference. Noise that both runs share cannot have made it."""
        shift = replace(self.minus(baseline), worst=self._across(baseline, Estimate.since))
        if len(self.terms) != len(baseline.terms):
            return shift
        moved = float(np.abs(np.subtract(self.terms, baseline.terms)).sum())
        return replace(shift, bias=(min(shift.bias[0], moved), min(shift.bias[1], moved)))

    def beyond(self, ideal: float) -> Self:
        limits = self.range and (self.range[0] - ideal, self.range[1] - ideal)
        worst = self.worst and (self.worst[0].beyond(ideal), self.worst[1].beyond(ideal))
        return replace(self, value=self.value - ideal, range=limits, worst=worst)

    def changed(self, **fields: Any) -> Self:
        """With these fields, in its worst cases too."""
        worst = self.worst and (self.worst[0].changed(**fields), self.worst[1].changed(**fields))
        return replace(self, worst=worst, **fields)

    def give_or_take(self, unknown: float) -> Self:
        """For a figure that is no mean, and which its missing values could move this far."""
        plain, (least, most) = replace(self, worst=None), self.range or (-math.inf, math.inf)
        ends = max(self.value - unknown, least), min(self.value + unknown, most)
        worst = replace(plain, value=ends[0]), replace(plain, value=ends[1])
        return replace(self, worst=worst) if unknown else plain

    def with_more(self, factor: float) -> Self:
        """What so many times the clusters would give, if they looked like these."""
        shrink = 1 / math.sqrt(factor)
        return replace(
            self,
            deviations=np.array([self.error * shrink]),
            n_clusters=round(self.n_clusters * factor),
            effective_clusters=self.effective_clusters * factor,
            least_variance=0.0,
            bias=(self.bias[0] * shrink, self.bias[1] * shrink),
            worst=self.worst and (self.worst[0].with_more(factor), self.worst[1].with_more(factor)),
        )

    @property
    def ends(self) -> "tuple[Estimate, Estimate]":
        return self.worst or (self, self)

    def _across(
        self, other: "Estimate", subtract: "Callable[[Estimate, Estimate], Estimate]"
    ) -> "tuple[Estimate, Estimate] | None":
        if not (self.worst or other.worst):
            return None
        return subtract(self.ends[0], other.ends[1]), subtract(self.ends[1], other.ends[0])

    @property
    def _freedom(self) -> float:
        return max(self.effective_clusters - 1, 1)


def _effective(sizes: Floats) -> float:
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def resample_weights(n_clusters: int, seed: int) -> Floats:
    """Resamples by clusters: how often each is drawn. Shared weights make a difference paired."""
    shape = resamples_for(n_clusters), n_clusters
    drawn = np.random.default_rng(seed).integers(n_clusters, size=shape)
    return np.array([np.bincount(row, minlength=n_clusters) for row in drawn], dtype=float)


def resamples_for(width: int) -> int:
    return max(_FEWEST_RESAMPLES, min(_MOST_RESAMPLES, _MOST_CELLS // width))


def evidence_of(measure: str, statistic: str, found: Estimate | None, **fields: Any) -> Evidence:
    """`fields` go to the `Evidence`, and replace what is computed here."""
    if found is None:
        return Evidence(measure, statistic, None, **{"n_items": 0, **fields})
    computed: dict[str, Any] = {"n_items": found.n_clusters}
    if found.n_clusters > 1 and statistic not in ("mean", "marginal_mean"):
        computed["p_value"] = found.p_value
    if found.has_bounds:
        computed["low"], computed["high"] = found.interval()
        computed |= {"bounds": found.bounds, "error": found.error}
        computed["projected"] = lambda factor: found.with_more(factor).bounds
    return Evidence(measure, statistic, found.value, **computed | fields)


def mean_evidence(
    measure: str,
    statistic: str,
    values: ArrayLike,
    value_range: Range | None,
    *,
    unknown: float = 0.0,
    **fields: Any,
) -> Evidence:
    """The mean of one value an item or cluster. Values that are not finite are left out.

    `value_range` is that of these values: (-1, 1) for differences of rates. `unknown` is how far
    missing replies could move the mean.
    """
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    if not len(finite):
        return evidence_of(measure, statistic, None, **fields)
    seen = float(finite.min()), float(finite.max())
    if doubt := range_doubt(seen, value_range):
        fields["doubt"] = fields.get("doubt") or doubt
    mean = Estimate.of(finite, covering(value_range, seen)).give_or_take(unknown)
    return evidence_of(measure, statistic, mean, **fields)


def covering(declared: Range | None, seen: Range) -> Range | None:
    """The declared range, widened to hold what was seen."""
    return declared and (min(declared[0], seen[0]), max(declared[1], seen[1]))


def range_doubt(seen: Range, declared: Range | None) -> str | None:
    """Bounds rest on the range, so a value outside it rules out a pass."""
    if declared is None:
        return None
    least, most = declared
    # A value that only rounding has put outside is no reason to doubt the range.
    allowance = 1e-6 * (most - least)
    if least - allowance <= seen[0] and seen[1] <= most + allowance:
        return None
    stray = seen[1] if seen[1] > most + allowance else seen[0]
    return (
        f"a value of {as_typed(stray)} lies outside the declared range, {as_typed(least)} to "
        f"{as_typed(most)}. Widen the range and rescore the run"
    )


def differences_of(value_range: Range | None) -> Range | None:
    """The range of the difference between two values."""
    return value_range and (value_range[0] - value_range[1], value_range[1] - value_range[0])
