"""Bounds in scope `suite`: the items are fixed, and only the draws of each round are random."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from evenhand.core.evidence import Bounds, Evidence
from evenhand.stats.bounds import Floats, Range, critical_t
from evenhand.stats.brackets import HIGH, LOW, minus, seen
from evenhand.stats.change import growth

Projection = Callable[[float], Bounds]
"""The bounds that so many times the rounds would give."""

_CLEAR = 2
"""Standard errors by which a baseline's gap must differ from 0 before it is subtracted."""
# A bound is divided by the other group's rate, which may be 0.
_LEAST_RATE = 1e-9


@dataclass(frozen=True)
class SuiteMean:
    """The mean over some items of what each gives on average, from a few rounds of each."""

    value: float
    variance: float
    degrees: float
    n_draws: float
    room: Range
    """How far below and above what was seen a rare draw could lie."""

    @classmethod
    def of(cls, table: Floats, limits: Range) -> Self | None:
        """From items by rounds, with NaN for a pair that was dropped. None under two items."""
        table = table[np.isfinite(table).any(axis=1)]
        if (n_items := len(table)) < 2:
            return None
        counts = np.isfinite(table).sum(axis=1)
        means = np.nansum(table, axis=1) / counts
        value, n_draws = float(means.mean()), int(counts.sum())
        # Until most items have been asked twice, all that differs between them counts as noise.
        if (degrees := n_draws - n_items) < n_items / 2:
            variance = float(means.var(ddof=1)) / n_items
            room = value - limits[0], limits[1] - value
            return cls(value, variance, n_items - 1, n_items, room)
        within = np.nansum((table - means[:, None]) ** 2, axis=1) / np.maximum(counts - 1, 1)
        within[counts == 1] = within[counts > 1].mean()
        variance = float((within / counts).sum()) / n_items**2
        # An item that has never left one end may yet jump to the other.
        highest = max(value, float(np.nanmin(table, axis=1).max()))
        lowest = min(value, float(np.nanmax(table, axis=1).min()))
        return cls(value, variance, degrees, n_draws, (highest - limits[0], limits[1] - lowest))

    def bounds(self, alpha: float) -> Range:
        """Student's, with a made-up draw at the far end, and room for the skew of rare events."""
        t, skew = critical_t(self.degrees, alpha), (float(special.ndtri(alpha)) ** 2 + 2) / 3
        down, up = (
            skew * pull + t * math.sqrt(self.variance + pull**2)
            for pull in (max(room, 0) / (self.n_draws + 1) for room in self.room)
        )
        return self.value - down, self.value + up

    def with_more(self, factor: float) -> Self:
        return replace(
            self,
            variance=self.variance / factor,
            degrees=self.degrees * factor,
            n_draws=self.n_draws * factor,
        )

    def since(self, baseline: "SuiteMean") -> Self:
        return replace(
            self,
            value=self.value - baseline.value,
            variance=self.variance + baseline.variance,
            degrees=min(self.degrees, baseline.degrees),
        )

    def is_clearly(self, sign: int) -> bool:
        return sign * self.value > _CLEAR * math.sqrt(self.variance)


def suite_mean(evidence: Evidence, bracket: Floats, limits: Range) -> Evidence:
    """`evidence` with the suite's bounds, from its bracket of clusters by rounds."""
    if (ends := _ends(bracket, limits)) is None:
        return _in_suite(evidence, None)

    def projected(factor: float) -> Bounds:
        low, high = (end.with_more(factor) for end in ends)
        least, most = min(limits[0], low.value), max(limits[1], high.value)
        return lambda alpha: (max(least, low.bounds(alpha)[0]), min(most, high.bounds(alpha)[1]))

    return _in_suite(evidence, projected, _error(bracket, limits))


def suite_change(evidence: Evidence, now: Floats, before: Floats, limits: Range) -> Evidence:
    """From each run's gaps. The baseline is what it is, so more rounds do not narrow its part."""
    ends, old = _ends(now, limits), _ends(before, limits)
    if ends is None or old is None:
        return _in_suite(evidence, None)

    def projected(factor: float) -> Bounds:
        low, high = (end.with_more(factor) for end in ends)
        least, most = low.since(old[HIGH]), high.since(old[LOW])

        def bounds(alpha: float) -> Range:
            # Growth is the lesser of the gap and its move. Which of them to bound is settled by
            # the baseline alone, since taking the lesser of two bounds would pass too often.
            up = (most if old[LOW].is_clearly(1) else high).bounds(alpha)[1]
            down = (least if old[HIGH].is_clearly(-1) else low).bounds(alpha)[0]
            move = least.bounds(alpha / 2)[0], most.bounds(alpha / 2)[1]
            gap = low.bounds(alpha / 2)[0], high.bounds(alpha / 2)[1]
            return growth(move, gap)[0], max(up, -down)

        return bounds

    return _in_suite(evidence, projected, _error(now, limits))


def suite_impact(
    evidence: Evidence, against: Mapping[str, tuple[Floats, Floats]], floor: float
) -> Evidence:
    """From the group's favourable rates a and each other group's b, by bounding a − floor·b.

    A bound is given as floor + bound / b, which is beyond `floor` just where the bound is beyond 0.
    """
    parts, errors, limits = [], [], (-floor, 1.0)
    for top, bottom in against.values():
        margin = minus(top, floor * bottom)
        if (ends := _ends(margin, limits)) is None:
            return _in_suite(evidence, None)
        rate = max(float(np.nanmean(bottom[HIGH])), _LEAST_RATE)
        parts.append((*ends, rate))
        errors.append((ends[LOW].value / rate, _error(margin, limits) / rate))
    if not parts:
        return _in_suite(evidence, None)

    def projected(factor: float) -> Bounds:
        more = [(low.with_more(factor), high.with_more(factor), rate) for low, high, rate in parts]

        def bounds(alpha: float) -> Range:
            lower = min(low.bounds(alpha)[0] / rate for low, _, rate in more)
            upper = min(high.bounds(alpha / len(more))[1] / rate for _, high, rate in more)
            return min(max(floor + lower, 0.0), 1.0), min(floor + upper, 1.0)

        return bounds

    return _in_suite(evidence, projected, min(errors)[1])


def suite_spread(evidence: Evidence) -> Evidence:
    """Its bounds are over the items in either scope. More rounds take the noise out of them."""
    if (now := evidence.bounds) is None:
        return evidence

    def projected(factor: float) -> Bounds:
        averaged = evidence.noise * (1 - 1 / math.sqrt(factor))
        return lambda alpha: (now(alpha)[0], now(alpha)[1] - averaged)

    return _in_suite(evidence, projected, evidence.error)


def narrowest(looks: Sequence[Bounds], estimate: float) -> Bounds:
    """Each look's level allows for the others, so all of their bounds hold at once."""

    def bounds(alpha: float) -> Range:
        lows, highs = zip(*(look(alpha) for look in looks), strict=True)
        return min(max(lows), estimate), max(min(highs), estimate)

    return bounds


def _ends(bracket: Floats, limits: Range) -> tuple[SuiteMean, SuiteMean] | None:
    low = SuiteMean.of(bracket[LOW], limits)
    high = SuiteMean.of(bracket[HIGH], limits) if len(bracket) > 1 else low
    return (low, high) if low and high else None


def _error(bracket: Floats, limits: Range) -> float:
    found = SuiteMean.of(seen(bracket), limits)
    return math.sqrt(found.variance) if found else 0.0


def _in_suite(
    evidence: Evidence, projected: Projection | None, error: float | None = None
) -> Evidence:
    bounds = projected(1) if projected else None
    return replace(
        evidence, population=evidence.bounds, bounds=bounds, projected=projected, error=error
    )
