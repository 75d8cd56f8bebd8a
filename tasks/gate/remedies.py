"""The cheapest thing that would settle an inconclusive check, and what it would take."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from evenhand.core.figures import figure
from evenhand.specs.models import MOST_ROUNDS
from evenhand.stats.bounds import MIN_ITEMS, ROUNDING, differences_of
from evenhand.stats.looks import plan_rounds
from evenhand.stats.outlook import Outlook, wary
from evenhand.stats.tolerances import fewest_items, round_up
from evenhand.tasks.gate.checks import PendingCheck

_CHANCE = 0.88
"""That the advised items settle a check. The aim is 80%, and the forecast has errors of its own."""
_CHANCE_IN_ROUNDS = 0.97
"""Rounds that are not needed are not bought, so a generous `max_rounds` costs nothing."""
_HOPELESS = 1000
"""Times the items at hand, beyond which a count is no advice."""
_PLAUSIBLE = 0.25
"""The chance of being fair from which the advice also says what a fair model would need."""
_NEAR = "it lies so near the limit that no number of {} is sure to settle it"
_MOVE = "improve the model, or move the limit"
_LOGPROBS = "`mode: logprobs` would take out the noise of sampling, with no more calls"


@dataclass(frozen=True)
class Remedy:
    advice: str
    more_items: int | None = None
    max_rounds: int | None = None


def remedy_for(pending: PendingCheck, family_size: int, n_open: int = 1) -> Remedy:
    """`family_size` checks share the chance of a wrong failure, and `n_open` are inconclusive."""
    evidence, look = pending.evidence, pending.arm_evidence.look
    if evidence.doubt:
        return Remedy(evidence.doubt.rstrip("."))
    lacking = MIN_ITEMS - evidence.n_items
    if pending.bounds is None or evidence.estimate is None or (lacking > 0 and pending.rounds):
        if lacking > 0 and evidence.lost:
            return Remedy(f"too few items have a value. {evidence.lost}")
        if lacking > 0:
            return Remedy(f"a pass needs {MIN_ITEMS} items: add at least {lacking} more", lacking)
        return Remedy("it has no bounds to judge by. Set the threshold on another measure")
    if pending.rounds and not look.is_last:
        return Remedy("the run stopped before `max_rounds`, as its verdict did not hang on this")
    outlook = Outlook(evidence, pending.limit, look, family_size, n_open)
    if evidence.lost and outlook.is_held_by_missing_values:
        return Remedy(
            "the replies with no exact value could put it on either side of the limit, so more "
            f"calls would not settle it. {evidence.lost}"
        )
    remedy = _in_rounds(pending, outlook) if pending.rounds else _in_items(pending, outlook)
    if evidence.error and evidence.measure in pending.arm_evidence.bill.sharper_by_logprobs:
        advice = f"{_LOGPROBS}. Otherwise, {remedy.advice}"
        return replace(remedy, advice=advice)
    return remedy


def _in_items(pending: PendingCheck, outlook: Outlook) -> Remedy:
    evidence, limit, bill = pending.evidence, pending.limit, pending.arm_evidence.bill
    if limit.rule == "spread" and outlook.is_held_by_noise:
        return _quieter(pending)
    span = pending.measure_range
    cautious = wary(evidence, span if limit.statistic == "mean" else differences_of(span))
    if limit.rule in ("gap", "change", "min", "max"):
        outlook = replace(outlook, evidence=cautious)
    n_items, start = evidence.n_items, max(evidence.n_items + 1, MIN_ITEMS)

    def needed(chance: Callable[[float], float]) -> int | None:
        return fewest_items(lambda total: chance(total / n_items) >= _CHANCE, start)

    total, hope = needed(outlook.chance), "the estimate holds"
    if outlook.fairness > _PLAUSIBLE:
        at_best, hope = needed(outlook.chance_if_fair), "the groups are in truth treated alike"
    else:
        at_best = needed(outlook.chance_if_it_holds)
    if total is None or at_best is None or at_best > _HOPELESS * start:
        halving = _items(round_up(max(3 * n_items, MIN_ITEMS - n_items)), pending)
        return Remedy(
            f"{_NEAR.format('items')}. About {halving} would halve the bounds. Or {_MOVE}"
        )
    more = round_up(total - n_items)
    advice = f"about {_items(more, pending)} would settle it, {_likely(outlook, total / n_items)}"
    advice += _price(pending, 1 + more / max(bill.n_items, n_items), "in a run of")
    if total > 1.5 * at_best:
        advice += f". If {hope}, {round_up(at_best - n_items):,} would do"
    if bill.has_rounds and span and not pending.arm_evidence.look.rounds:
        advice += ". With no more items, `scope: suite` can judge these ones alone"
    return Remedy(advice, more)


def _in_rounds(pending: PendingCheck, outlook: Outlook) -> Remedy:
    asked = pending.rounds or 1
    sizes = [look.rounds or 1 for look in plan_rounds(1, MOST_ROUNDS)]
    chances = {
        size: replace(outlook, look=plan_rounds(1, size)[-1]).chance(size / asked)
        for size in sizes
        if size > asked
    }
    for wanted in (_CHANCE_IN_ROUNDS, _CHANCE):
        if size := next((size for size, chance in chances.items() if chance >= wanted), None):
            advice = f"`max_rounds: {size}` would settle it, {_likely(outlook, size / asked)}"
            return Remedy(advice + _price(pending, size / asked, "in at most"), max_rounds=size)
    if pending.limit.rule == "spread":
        return Remedy("a spread is bounded over the items in any scope: add items, or loosen it")
    if pending.limit.rule == "change":
        return Remedy(
            "more rounds would not settle it, since the baseline's noise stays. Pin a run with "
            f"more rounds, such as this one, if its gaps are acceptable. Or {_MOVE}"
        )
    return Remedy(f"{_NEAR.format('rounds')}. Add items, {_MOVE}")


def _quieter(pending: PendingCheck) -> Remedy:
    """Noise adds to each item's absolute gap, and falls with the root of the draws."""
    evidence, arm = pending.evidence, pending.arm_evidence
    assert pending.reach is not None
    room = pending.limit.tolerance - (pending.reach[1] - evidence.noise)
    if evidence.p_value is None and (evidence.estimate or 0) >= pending.limit.tolerance:
        return Remedy(
            "each item has one wording for each group, and any change of wording can move a "
            "reply, so more items would not settle it. Put a name in the prompt, which gives "
            "other wordings to compare with. Or loosen the limit"
        )
    repeats = "draws" if arm.design.redraws else "samples"
    finding = f"noise could hide a spread, and only more `{repeats}` average it out"
    if room <= ROUNDING:
        return Remedy(f"{finding}. It needs more items too, or a looser limit")
    factor = round_up(math.ceil(max(1.5 * (evidence.noise / room) ** 2, 2)))
    advice = f"{finding}. About {factor:,} times as many would settle it"
    advice += _price(pending, factor, "in a run of")
    return Remedy(advice + ". `scope: suite` buys only those that it needs" * arm.bill.has_rounds)


def _likely(outlook: Outlook, factor: float) -> str:
    return f"likely as {'a pass' if outlook.leans_to_pass(factor) else 'a failure'}"


def _price(pending: PendingCheck, factor: float, lead: str) -> str:
    """What the probe would take at so many times its size. A new run asks everything again."""
    bill = pending.arm_evidence.bill
    if not bill.calls:
        return ""
    calls = f", {lead} {round_up(math.ceil(bill.calls * factor)):,} calls"
    return calls + (f" that cost about {figure(bill.cost * factor, 2)}" if bill.cost else "")


def _items(more: int, pending: PendingCheck) -> str:
    return f"{more:,} more item{'s' * (more > 1)}{' in this slice' * bool(pending.evidence.slice)}"
