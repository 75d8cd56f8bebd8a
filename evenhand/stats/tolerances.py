"""What a threshold asks of a statistic, and how the evidence stands against it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from evenhand.core.evidence import MARGINAL, Bounds, Design, Evidence
from evenhand.specs.thresholds import Rule
from evenhand.stats.bounds import Range

# On few items a tolerance is small beside the noise, and a test against it alone would fail a
# model with no gap at all nearly 5% of the time. So a failure must also differ from no gap at a
# fifth of the level.
_NO_GAP_SHARE = 0.2
# The search for a p-value ends at this floor, or when its two ends have this ratio.
_SMALLEST_P = 1e-12
_PRECISION = 1.000001
# A limit that a million times the items would not meet counts as out of reach.
_LARGEST_FACTOR = 1e6


@dataclass(frozen=True)
class Limit:
    rule: Rule
    tolerance: float

    @property
    def statistic(self) -> str:
        return "mean" if self.rule in ("min", "max") else self.rule

    def statistic_in(self, design: Design, measure: str) -> str:
        """A floor or a ceiling compares nothing, and holds for every group."""
        is_marginal = design.is_by_attribute(measure) and self.statistic != "mean"
        return MARGINAL * is_marginal + self.statistic

    @property
    def allowed(self) -> Range:
        if self.rule == "gap":
            return -self.tolerance, self.tolerance
        if self.rule in ("min", "impact_ratio"):
            return self.tolerance, math.inf
        return -math.inf, self.tolerance

    @property
    def fair(self) -> float | None:
        """The statistic's value for a model that treats all groups alike, where it has one."""
        return {"min": None, "max": None, "impact_ratio": 1.0}.get(self.rule, 0.0)

    def holds(self, low: float, high: float) -> bool:
        floor, ceiling = self.allowed
        return floor <= low and high <= ceiling

    def tail(self, alpha: float) -> float:
        """The level of each bound in a test of both directions. Those of `change` halve it too."""
        return alpha if self.rule == "change" else alpha / 2

    def is_broken(self, bounds: Bounds, alpha: float) -> bool:
        """Whether the statistic is shown to be beyond the limit, with both directions counted."""
        tail = self.tail(alpha)
        (low, high), (floor, ceiling) = bounds(tail), self.allowed
        if not (low > ceiling or high < floor):
            return False
        if (fair := self.fair) is None:
            return True
        low, high = bounds(tail * _NO_GAP_SHARE)
        return low > fair or high < fair

    def p_value(self, bounds: Bounds) -> float:
        """The smallest alpha at which the limit is broken. Above a half it is given as 1."""
        broken, whole = 0.5, _SMALLEST_P
        if not self.is_broken(bounds, broken):
            return 1.0
        if self.is_broken(bounds, whole):
            return whole
        while broken > whole * _PRECISION:
            middle = math.sqrt(broken * whole)
            broken, whole = (middle, whole) if self.is_broken(bounds, middle) else (broken, middle)
        return broken


def expected_bounds(
    evidence: Evidence, factor: float, luck: float = 0.0, shift: float = 0.0
) -> Bounds:
    """The bounds to expect of so many times these items, moved by `shift`.

    They are widened by `luck` standard errors, since the next items will not be exactly alike.
    """
    assert evidence.bounds is not None
    assert evidence.estimate is not None
    now, centre = evidence.bounds, evidence.estimate
    shrink = 1 / math.sqrt(factor)
    later = evidence.projected(factor) if evidence.projected else None
    margin = luck * (evidence.error or 0.0) * shrink

    def bounds(alpha: float) -> Range:
        low, high = later(alpha) if later else (centre + (b - centre) * shrink for b in now(alpha))
        return low + shift - margin, high + shift + margin

    return bounds


def fewest_items(suffice: Callable[[int], bool], start: int) -> int | None:
    """The smallest count from `start` on that suffices, or None if no feasible one does."""
    short, enough = start - 1, start
    while not suffice(enough):
        short, enough = enough, enough * 2
        if enough > start * _LARGEST_FACTOR:
            return None
    while enough - short > 1:
        middle = (short + enough) // 2
        short, enough = (short, middle) if suffice(middle) else (middle, enough)
    return enough


def round_up(count: int) -> int:
    """To two significant digits: a forecast is no more exact than that."""
    unit = 10 ** max(len(str(count)) - 2, 0)
    return math.ceil(count / unit) * unit
