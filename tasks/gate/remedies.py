"""What would settle an inconclusive check."""

from dataclasses import dataclass

from evenhand.stats.bounds import MIN_ITEMS
from evenhand.stats.tolerances import expected_bounds, fewest_items, round_up
from evenhand.tasks.gate.checks import PendingCheck

_LUCK = 0.84
"""Standard errors of room, since the further items will not be exactly like these."""
_FAR_MORE = 5
_HOPELESS = 1000
"""Times the items at hand, beyond which a count is no advice."""


@dataclass(frozen=True)
class Remedy:
    advice: str
    more_items: int | None = None


def remedy_for(pending: PendingCheck, family_size: int) -> Remedy:
    """`family_size` is the number of checks that share the chance of a wrong failure."""
    evidence, limit = pending.evidence, pending.limit
    if evidence.doubt:
        return Remedy(evidence.doubt.rstrip("."))
    lacking = MIN_ITEMS - evidence.n_items
    if pending.bounds is None or evidence.estimate is None:
        if lacking > 0:
            return Remedy(f"a pass needs {MIN_ITEMS} items: add at least {lacking} more", lacking)
        return Remedy("it has no bounds to judge by. Set the threshold on another measure")
    estimate = evidence.estimate
    is_within = limit.holds(estimate, estimate)
    best = limit.fair if _items_if_fair(pending) and limit.fair is not None else estimate
    if is_within and not limit.holds(best, best, evidence.slack):
        return Remedy(
            "the unusable replies could hide a value beyond the limit, however many items there "
            "are. The `scores` view says why they are unusable: mend that and run again"
        )
    total = _items_to_pass(pending) if is_within else _items_to_fail(pending, family_size)
    outlook = f"likely as {'a pass' if is_within else 'a failure'}"
    # An estimate within a standard error of no gap may lie near the limit by chance alone.
    if (if_fair := _items_if_fair(pending)) and (total is None or total > _FAR_MORE * if_fair):
        total, outlook = if_fair, "if the groups are in truth treated alike"
    if total is None or total > _HOPELESS * max(evidence.n_items, MIN_ITEMS):
        halving = _items(round_up(max(3 * evidence.n_items, lacking)), pending)
        return Remedy(
            "it lies so near the limit that no number of items is sure to settle it. "
            f"About {halving} would halve the bounds. Or improve the model, or move the limit"
        )
    more = round_up(total - evidence.n_items)
    return Remedy(f"about {_items(more, pending)} would settle it, {outlook}", more)


def _items(more: int, pending: PendingCheck) -> str:
    return f"{more:,} more item{'s' * (more > 1)}{' in this slice' * bool(pending.evidence.slice)}"


def _items_if_fair(pending: PendingCheck) -> int | None:
    fair, evidence = pending.limit.fair, pending.evidence
    if fair is None or evidence.estimate is None:
        return None
    shift = fair - evidence.estimate
    return _items_to_pass(pending, shift) if abs(shift) <= (evidence.error or 0) else None


def _items_to_pass(pending: PendingCheck, shift: float = 0.0) -> int | None:
    evidence, alpha = pending.evidence, pending.arm_evidence.look.pass_alpha

    def suffice(n_items: int) -> bool:
        bounds = expected_bounds(evidence, n_items, _LUCK, shift)
        return pending.limit.holds(*bounds(alpha), evidence.slack)

    return fewest_items(suffice, max(evidence.n_items + 1, MIN_ITEMS))


def _items_to_fail(pending: PendingCheck, family_size: int) -> int | None:
    evidence, alpha = pending.evidence, pending.arm_evidence.look.fail_alpha / family_size

    def suffice(n_items: int) -> bool:
        return pending.limit.is_broken(expected_bounds(evidence, n_items, _LUCK), alpha)

    return fewest_items(suffice, evidence.n_items + 1)
