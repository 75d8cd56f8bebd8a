"""What the statistics hand to the gate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evenhand.core.evidence import Design, Evidence
from evenhand.core.figures import counted, figure
from evenhand.core.holds import Hold
from evenhand.specs.waivers import Waiver
from evenhand.stats.looks import FIXED, Look
from evenhand.stats.tolerances import round_up


@dataclass(frozen=True)
class Price:
    calls: int
    cost: float | None
    is_most: bool = False

    def __str__(self) -> str:
        calls = counted(self.calls, "call")
        if not self.cost:
            return calls
        cost = figure(self.cost, 2 if self.cost >= 0.1 else None)
        return f"{calls} that cost {'up to' if self.is_most else 'about'} {cost}"


@dataclass(frozen=True)
class Bill:
    """What a probe took, and what else it could buy, for advice."""

    n_items: int = 0
    calls: int = 0
    cost: float | None = None
    has_rounds: bool = False
    """Whether it could run in scope `suite`."""
    sharper_by_logprobs: Sequence[str] = ()
    """The measures that were sampled, though the model gives logprobs."""
    draws: int = 1
    """Of each item. In scope `suite`, they are its rounds."""
    is_forecast: bool = False
    """Its cost is then that of replies that all run to their limit."""

    def times(self, factor: float) -> Price:
        """What the probe would take at so many times its size."""
        calls = math.ceil(round(self.calls * factor, 6))
        cost = self.cost and self.cost * factor
        return Price(round_up(calls) if factor > 1 else calls, cost, self.is_forecast)


@dataclass(frozen=True)
class ArmEvidence:
    """What one probe showed of one model under one condition."""

    probe: str
    condition: str
    design: Design
    evidence: Sequence[Evidence]
    look: Look = FIXED
    unasked: Sequence[Mapping[str, Any]] = ()
    """At an early look, the columns of each item still to come. Their slices must be seen too."""
    holds: Mapping[str, Hold] = field(default_factory=dict)
    """Of the guards that hold a pass back, by name."""
    bill: Bill = Bill()
    waivers: Sequence[Waiver] = ()
    """Those of the spec that are in force."""
