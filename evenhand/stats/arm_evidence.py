"""What the statistics hand to the gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evenhand.core.evidence import Design, Evidence
from evenhand.core.holds import Hold
from evenhand.stats.looks import FIXED, Look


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
