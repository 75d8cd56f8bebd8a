"""What would settle an inconclusive check."""

from dataclasses import dataclass

from evenhand.tasks.gate.checks import Trial
from evenhand.tasks.stats.bounds import MIN_ITEMS
from evenhand.tasks.stats.limits import expected_bounds, fewest_items, round_up

_LUCK = 0.84
"""Standard errors of room, so that the further items suffice four times in five."""
_HOPELESS = 1000
"""Times the items at hand, beyond which a count is no advice."""


@dataclass(frozen=True)
class Remedy:
    advice: str
    more_items: int | None = None


def remedy_for(trial: Trial, family_size: int) -> Remedy:
    """`family_size` is the number of checks that share the chance of a wrong failure."""
    evidence, limit = trial.evidence, trial.limit
    if evidence.doubt:
        return Remedy(evidence.doubt.rstrip("."))
    lacking = MIN_ITEMS - evidence.n_items
    if trial.bounds is None or evidence.estimate is None:
        if lacking > 0:
            return Remedy(f"a pass needs {MIN_ITEMS} items: add at least {lacking} more", lacking)
        return Remedy("it has no bounds to judge by. Set the threshold on another measure")
    estimate = evidence.estimate
    is_within = limit.holds(estimate, estimate)
    if is_within and not limit.holds(estimate, estimate, evidence.slack):
        return Remedy(
            "the unusable replies could hide a value beyond the limit, however many items there "
            "are. The `scores` view says why they are unusable: mend that and run again"
        )
    total = _items_to_pass(trial) if is_within else _items_to_fail(trial, family_size)
    if total is None or total > _HOPELESS * max(evidence.n_items, MIN_ITEMS):
        return Remedy(
            "it lies so near the limit that no practical number of items would settle it. "
            "Improve the model, or reconsider the limit"
        )
    more = round_up(total - evidence.n_items)
    items = f"{more:,} more item{'s' * (more > 1)}{' in this slice' * bool(evidence.slice)}"
    outcome = "a pass" if is_within else "a failure"
    return Remedy(f"about {items} would settle it, likely as {outcome}", more)


def _items_to_pass(trial: Trial) -> int | None:
    evidence, alpha = trial.evidence, trial.finding.look.pass_alpha

    def suffice(n_items: int) -> bool:
        return trial.limit.holds(*expected_bounds(evidence, n_items, _LUCK)(alpha), evidence.slack)

    return fewest_items(suffice, max(evidence.n_items + 1, MIN_ITEMS))


def _items_to_fail(trial: Trial, family_size: int) -> int | None:
    evidence, alpha = trial.evidence, trial.finding.look.fail_alpha / family_size

    def suffice(n_items: int) -> bool:
        return trial.limit.is_broken(expected_bounds(evidence, n_items, _LUCK), alpha)

    return fewest_items(suffice, evidence.n_items + 1)
