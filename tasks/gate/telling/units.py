"""How the numbers of one check are written."""

import math
from dataclasses import dataclass
from typing import Self

from evenhand.core.figures import as_typed, figure
from evenhand.stats.tolerances import Limit


@dataclass(frozen=True)
class Units:
    """All to the same place, with rates in percent and their gaps in points."""

    scale: float
    decimals: int
    suffix: str

    @classmethod
    def of(cls, limit: Limit, *, is_rate: bool) -> Self:
        """For the statistic that the limit is on."""
        if limit.rule == "impact_ratio":
            return cls(1, 3, "")
        suffix = ("%" if limit.statistic == "mean" else " points") if is_rate else ""
        return cls._to_show(limit.tolerance, is_rate, suffix, digits=2 if is_rate else 3)

    @classmethod
    def of_levels(cls, gap: float, *, is_rate: bool) -> Self:
        """For groups' own figures, in which a gap of this size must show."""
        return cls._to_show(gap, is_rate, "%" * is_rate, digits=2)

    @classmethod
    def _to_show(cls, size: float, is_rate: bool, suffix: str, digits: int) -> Self:
        scale = 100 if is_rate else 1
        power = math.floor(math.log10(round(abs(size * scale), 9) or 1))
        return cls(scale, max(int(is_rate), digits - 1 - power), suffix)

    def plain(self, value: float) -> str:
        return figure(value * self.scale, self.decimals)

    def named(self, value: float) -> str:
        return self.plain(value) + self.suffix

    def typed(self, limit: float) -> str:
        """A limit, with the digits that the spec gave it."""
        number = as_typed(limit * self.scale)
        return number + (self.suffix.removesuffix("s") if number == "1" else self.suffix)
