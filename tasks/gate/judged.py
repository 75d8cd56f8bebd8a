"""A check together with what it was judged from, which its row does not hold."""

from dataclasses import dataclass

from evenhand.tasks.gate.checks import Check, PendingCheck
from evenhand.tasks.gate.remedies import Remedy


@dataclass(frozen=True, eq=False)
class Judged:
    check: Check
    pending: PendingCheck | None = None
    """None for a check that is no threshold."""
    remedy: Remedy | None = None
