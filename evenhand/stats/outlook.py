"""The chance that more items or rounds would settle a check, given what has been seen so far."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from scipy.special import ndtr

from evenhand.core.evidence import Evidence
from evenhand.stats.bounds import MIN_ITEMS, Estimate, Range
from evenhand.stats.looks import Look
from evenhand.stats.tolerances import Limit, expected_bounds

# Before any reply, two models in three are taken to be fair, and the others to lie anywhere
# within three tolerances of that.
_FAIR_ODDS, _UNFAIR_WIDTH = 2, 6
# Times the items. It stands in for infinity, which the bounds cannot take.
_ENDLESS = 1e8
_SPARE = 2
"""Times what a spread is reckoned to need, since its parts are known only roughly."""


@dataclass(frozen=True)
class Outlook:
    """A `factor` is how many times the items or rounds there would be, these among them."""

    evidence: Evidence
    limit: Limit
    look: Look
    family_size: int
    n_open: int
    """The checks that must all come to pass."""

    def chance(self, factor: float) -> float:
        unfair = sum(self._chances(factor, 0.0, math.sqrt(1 - 1 / factor)))
        return self.fairness * self.chance_if_fair(factor) + (1 - self.fairness) * unfair

    def chance_if_fair(self, factor: float) -> float:
        if self.limit.fair is None:
            return 0.0
        new = 1 - 1 / factor
        move = (self.limit.fair - self._estimate) * new
        return self._chances(factor, move, math.sqrt(new / factor))[0] ** self.n_open

    def chance_if_it_holds(self, factor: float) -> float:
        """Were the estimate the true value."""
        return sum(self._chances(factor, 0.0, math.sqrt((1 - 1 / factor) / factor)))

    def leans_to_pass(self, factor: float) -> bool:
        passes, fails = self._chances(factor, 0.0, math.sqrt(1 - 1 / factor))
        return self.fairness + (1 - self.fairness) * (passes - fails) > 0

    @property
    def holds_now(self) -> bool:
        return self.limit.holds(*self._pass_bounds(1))

    @property
    def is_held_by_missing_values(self) -> bool:
        """Whether they alone stand in the way, or take up half of the room that there is."""
        low, high = self._closest
        if self.limit.rule == "spread":
            low, high = self._estimate, high - self.evidence.noise
        down, up = max(self._estimate - low, 0), max(high - self._estimate, 0)
        now = self._pass_bounds(1)
        if self.limit.holds(now[0] + down, now[1] - up) and self.evidence.n_items >= MIN_ITEMS:
            return True
        best = self._estimate
        if self.limit.fair is not None and self.fairness > 0.5:
            best = self.limit.fair
        floor, ceiling = self.limit.allowed
        reach = best - 2 * down, best + 2 * up
        return reach[0] < floor < reach[1] or reach[0] < ceiling < reach[1]

    @property
    def is_held_by_noise(self) -> bool:
        """Whether endless items would leave a spread's bounds on both sides of its limit."""
        low, high = self._closest
        return low <= self.limit.tolerance < high + self.evidence.noise / 4

    def for_a_spread(self) -> tuple[float, float]:
        """How many times the items, and the draws, would settle it on the side of its estimate.

        Its upper bound is the spread, the noise, and the room for other items. The noise falls
        with the root of the draws, and the room at least with the root of the items.
        """
        spread, noise = max(self._estimate, 0), self.evidence.noise
        distance = max(abs(self.limit.tolerance - spread), 1 / _ENDLESS)
        if spread > self.limit.tolerance:
            tail = self.limit.tail(self.look.fail_alpha / self.family_size)
            room = spread - expected_bounds(self.evidence, 1)(tail)[0]
            return max(_SPARE * (room / distance) ** 2, 1), 1 + (noise > distance)
        room = self._pass_bounds(1)[1] - spread - noise
        items = max((_SPARE * room / distance) ** 2, 1)
        left = distance - room / math.sqrt(items)
        return items, max(_SPARE * (noise / left) ** 2, 1)

    @cached_property
    def _closest(self) -> Range:
        """What the bounds close in on with endless items. In scope `suite`, with endless rounds."""
        low, high = self._pass_bounds(_ENDLESS)
        is_averaged = self.look.rounds is not None
        return low, high + self.evidence.noise * is_averaged

    def _pass_bounds(self, factor: float) -> Range:
        low, high = expected_bounds(self.evidence, factor)(self.look.pass_alpha)
        return low - self.evidence.slack, high + self.evidence.slack

    def _chances(self, factor: float, move: float, spread: float) -> Range:
        """Of a pass and of a failure, if the estimate moves so, give or take `spread` errors."""
        floor, ceiling = self.limit.allowed
        # The noise is itself an estimate, which few items often put too low.
        low, high = self._pass_bounds(factor / self._wariness)
        tail = self.limit.tail(self.look.fail_alpha / self.family_size)
        least, most = expected_bounds(self.evidence, factor / self._wariness)(tail)
        error = max(self._error * spread, 1e-12)

        def below(end: float) -> float:
            return float(ndtr((end - move) / error))

        passes = max(below(ceiling - high) - below(floor - low), 0.0)
        return passes, min(1 - below(ceiling - least) + below(floor - most), 1 - passes)

    @cached_property
    def fairness(self) -> float:
        """The chance that the model is fair, by Bayes' rule."""
        if self.limit.fair is None:
            return 0.0
        error, room = max(self._error, 1e-12), abs(self.limit.tolerance - self.limit.fair)
        distance = (self._estimate - self.limit.fair) / error
        # The cap keeps `exp` from underflowing.
        density = math.exp(-min(distance**2 / 2, 700)) / error / math.sqrt(2 * math.pi)
        odds = _FAIR_ODDS * density * max(_UNFAIR_WIDTH * room, math.sqrt(2 * math.pi) * error)
        return odds / (1 + odds)

    @property
    def _wariness(self) -> float:
        # A variance from n normal values is off by about sqrt(2/n) of itself.
        return 1 + math.sqrt(2 / max(self.evidence.n_items, MIN_ITEMS))

    @property
    def _error(self) -> float:
        return (self.evidence.error or 0.0) * math.sqrt(self._wariness)

    @property
    def _estimate(self) -> float:
        return self.evidence.estimate or 0.0


def wary(evidence: Evidence, value_range: Range | None) -> Evidence:
    """A run in which no item differed may have missed rare ones: plan as if it had met one."""
    if evidence.error != 0 or value_range is None or evidence.estimate is None:
        return evidence
    value = evidence.estimate
    variance = max(value - value_range[0], value_range[1] - value) ** 2 / max(
        evidence.n_items, MIN_ITEMS
    )
    return imagined(evidence, Estimate.imagined(evidence.n_items, value, variance, value_range))


def imagined(evidence: Evidence, mean: Estimate) -> Evidence:
    return replace(
        evidence,
        estimate=mean.value,
        bounds=mean.bounds,
        projected=lambda factor: mean.with_more(factor).bounds,
        error=mean.error,
    )
