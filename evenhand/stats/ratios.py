"""Ratios of two groups' rates on the same items, and the impact ratio."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evenhand.core.evidence import Bounds, Evidence, Measure
from evenhand.stats.bounds import TAIL, Floats, Range, critical_t
from evenhand.stats.brackets import HIGH, LOW, over_rounds, seen


@dataclass(frozen=True, slots=True)
class Ratio:
    """The mean of one rate over the mean of another. Each item has both, between 0 and 1."""

    n: float
    top: float
    bottom: float
    top_variance: float
    bottom_variance: float
    covariance: float
    worst: "tuple[Ratio, Ratio] | None" = None
    """The same ratio with the missing values as they would make it lowest, and highest."""

    @classmethod
    def of(cls, top: Floats, bottom: Floats) -> Self:
        n = len(top)
        means = float(top.sum()) / n, float(bottom.sum()) / n
        a, b = top - means[0], bottom - means[1]
        aa, bb, ab = (float(p.sum()) / max(n - 1, 1) for p in (a * a, b * b, a * b))
        return cls(n, *means, aa, bb, ab)

    @classmethod
    def bracketed(cls, top: Floats, bottom: Floats) -> "Ratio | None":
        """From two brackets of the same clusters. None where under two were seen."""

        def of(a: Floats, b: Floats) -> "Ratio":
            return cls.of(a[~np.isnan(a)], b[~np.isnan(b)])

        top, bottom = over_rounds(top)[..., 0], over_rounds(bottom)[..., 0]
        if np.isfinite(seen(top)).sum() < 2:
            return None
        found = of(seen(top), seen(bottom))
        if len(top) == 1:
            return found
        return replace(found, worst=(of(top[LOW], bottom[HIGH]), of(top[HIGH], bottom[LOW])))

    def with_more(self, factor: float) -> "Ratio":
        worst = self.worst and (self.worst[0].with_more(factor), self.worst[1].with_more(factor))
        return replace(self, n=self.n * factor, worst=worst)

    @property
    def inverse(self) -> "Ratio":
        worst = self.worst and (self.worst[1].inverse, self.worst[0].inverse)
        variances = self.bottom_variance, self.top_variance
        return Ratio(self.n, self.bottom, self.top, *variances, self.covariance, worst)

    @property
    def value(self) -> float | None:
        return self.top / self.bottom if self.bottom > 0 else None

    @property
    def error(self) -> float:
        """The standard error, by the delta method."""
        if (ratio := self.value) is None:
            return 0.0
        variance = self.top_variance - 2 * ratio * self.covariance + ratio**2 * self.bottom_variance
        return math.sqrt(max(variance, 0) / self.n) / self.bottom

    def lower(self, alpha: float) -> float:
        """Fieller's bound, after adding one made-up item that has 0 on top and 1 below."""
        if self.worst:
            return self.worst[0].lower(alpha)
        n, off_top, off_bottom = self.n, -self.top, 1 - self.bottom
        top, bottom = self.top + off_top / (n + 1), self.bottom + off_bottom / (n + 1)
        scale = critical_t(n, alpha) ** 2 / n / (n + 1)

        def noise(covariance: float, offsets: float) -> float:
            return scale * (covariance * (n - 1) + offsets * n / (n + 1))

        # The bound is the smaller root of a·x² − 2b·x + c.
        a = bottom**2 - noise(self.bottom_variance, off_bottom**2)
        b = top * bottom - noise(self.covariance, off_top * off_bottom)
        c = top**2 - noise(self.top_variance, off_top**2)
        return c / (b + math.sqrt(max(b * b - a * c, 0))) if c > 0 else 0.0

    def upper(self, alpha: float) -> float:
        """Infinite where the lower rate cannot be told from zero."""
        inverse = self.inverse.lower(alpha)
        return 1 / inverse if inverse else math.inf


def ratio_evidence(
    measure: str, statistic: str, top: Floats, bottom: Floats, **fields: Any
) -> Evidence:
    """One rate over another. `high` is null where the data set no upper limit."""
    ratio = Ratio.of(top, bottom) if len(top) else None
    if ratio is None or ratio.value is None or len(top) < 2:
        return Evidence(measure, statistic, ratio.value if ratio else None, len(top), **fields)
    low, high = ratio.lower(TAIL), ratio.upper(TAIL)
    return Evidence(measure, statistic, ratio.value, len(top), low=low, high=high, **fields)


def impact_evidence(measure: str, against: Mapping[str, Ratio], **fields: Any) -> Evidence:
    """A group's favourable rate over the highest group's, from its ratio to each other group.

    The lower bound is the least of those ratios' bounds. The upper bound divides alpha among them,
    since the highest group is picked after the fact and may be highest by luck.
    """
    n_items = int(min((ratio.n for ratio in against.values()), default=0))
    values = {name: ratio.value for name, ratio in against.items() if ratio.value is not None}
    if not values and not any(ratio.top for ratio in against.values()):
        nothing = "no group has a favourable outcome, so there is no ratio. Set a `gap` instead"
        fields["doubt"] = fields.get("doubt") or nothing
        return Evidence(measure, "impact_ratio", None, n_items, **fields)
    highest = min(values, key=values.__getitem__, default=None)
    if highest is not None and values[highest] <= 1:
        estimate, reference = values[highest], highest
    else:
        estimate, reference = 1.0, fields["group_name"]

    def projected(factor: float) -> Bounds:
        ratios = [ratio.with_more(factor) for ratio in against.values()]
        # One item's worth of doubt is left even for a group that is clearly the highest.
        ceiling = 1 - 1 / (n_items * factor + 1)

        def bounds(alpha: float) -> Range:
            low = min(ceiling, *(ratio.lower(alpha) for ratio in ratios))
            return low, min(1.0, *(ratio.upper(alpha / len(ratios)) for ratio in ratios))

        return bounds

    bounds = projected(1)
    low, high = bounds(TAIL)
    return Evidence(
        measure,
        "impact_ratio",
        estimate,
        n_items,
        reference=reference,
        low=low,
        high=high,
        bounds=bounds,
        projected=projected,
        error=0.0 if highest is None else against[highest].error,
        **fields,
    )


def favourable(values: Floats, pooled: Floats, measure: Measure) -> Floats:
    """How favourable each score is, from 0 to 1.

    A rate is taken as it is. Any other score is favourable when it beats the median of `pooled`.
    """
    if measure.is_rate and measure.range in (None, (0, 1)):
        rates = np.clip(values, 0, 1)
        return rates if measure.higher_is_favourable else 1 - rates
    sign = 1 if measure.higher_is_favourable else -1
    known = sign * pooled[~np.isnan(pooled)]
    if not len(known):
        return np.full_like(values, np.nan)
    median = np.median(known)
    # Where most replies share the best score, none beats the median, and reaching it must do.
    beats = np.greater if known.max() > median else np.greater_equal
    return np.where(np.isnan(values), np.nan, beats(sign * values, median))
