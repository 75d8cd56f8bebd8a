"""The cheapest thing that would settle an inconclusive check, and what it would take."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from evenhand.core.figures import counted
from evenhand.core.findings import PHRASING
from evenhand.specs.models import MOST_ROUNDS
from evenhand.stats.bounds import MIN_ITEMS, Estimate, differences_of
from evenhand.stats.looks import plan_rounds
from evenhand.stats.outlook import Outlook, imagined, wary
from evenhand.stats.power import items_to_pass
from evenhand.stats.tolerances import fewest_items, round_up
from evenhand.tasks.gate.checks import PendingCheck

_CHANCE = 0.88
"""That the advised items settle a check. The aim is 80%, and the forecast has errors of its own."""
_CHANCE_IN_ROUNDS = 0.97
"""Of the chance that the most rounds give. Those that are not needed are not bought."""
_LEAST_CHANCE = 0.7
"""That the most rounds settle a check, below which they are no advice."""
_HOPELESS = 1000
"""Times the items at hand, beyond which a count is no advice."""
_PLAUSIBLE = 0.25
"""The chance of being fair from which the advice also says what a fair model would need."""
_WORTH_OF_A_DRAW = 0.7
"""Of a suite's draw, in items: its bounds leave more room for rare replies."""
_NOISE_OF_LOGPROBS = 0.05
"""The standard deviation that an item's gap in probability is taken to have."""
_NEAR = "it lies so near the limit that no number of {} is sure to settle it"
_MOVE = "improve the model, or move the limit"


@dataclass(frozen=True)
class Remedy:
    advice: str
    """A clause, without its capital and its full stop."""
    more_items: int | None = None
    """Of the check's slice."""
    max_rounds: int | None = None
    draws: int | None = None
    """Or `samples`, where every draw is the same prompt."""
    likely: Literal["pass", "failure"] | None = None
    calls: int | None = None
    """The most that the probe would then take. A new run asks everything again."""
    cost: float | None = None
    rounds_in_suite: int | None = None
    """The `max_rounds` with which `scope: suite` would settle it, with no more items."""
    by_logprobs: "Remedy | None" = None
    """What it would take with `mode: logprobs`, where that is cheaper. The advice begins so."""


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
            advice = f"a pass needs {MIN_ITEMS} items: add at least {_items(lacking, pending)}"
            return _priced(Remedy(advice, lacking), pending, _growth(pending, lacking))
        return Remedy("it has no bounds to judge by. Set the threshold on another measure")
    outlook = Outlook(evidence, pending.limit, look, family_size, n_open)
    if evidence.lost and outlook.is_held_by_missing_values:
        return Remedy(
            "the replies with no exact value could put it on either side of the limit, so more "
            f"calls would not settle it. {evidence.lost}"
        )
    if pending.limit.rule == "spread" and (pending.rounds or outlook.is_held_by_noise):
        remedy = _for_a_spread(pending, outlook)
    else:
        remedy = _in_rounds(pending, outlook) if pending.rounds else _in_items(pending, outlook)
    sharper = _by_logprobs(pending, n_open)
    if sharper and (sharper.calls or 0) <= (remedy.calls or math.inf):
        advice = f"{sharper.advice}. Otherwise, {remedy.advice}"
        return replace(remedy, advice=advice, by_logprobs=sharper)
    return remedy


def _in_items(pending: PendingCheck, outlook: Outlook) -> Remedy:
    evidence, limit, span = pending.evidence, pending.limit, pending.measure_range
    if limit.rule in ("gap", "change", "min", "max"):
        cautious = wary(evidence, span if limit.statistic == "mean" else differences_of(span))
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
        advice = f"{_NEAR.format('items')}. About {halving} would halve the bounds. Or {_MOVE}"
        return Remedy(advice, likely=_side(pending))
    more = round_up(total - n_items)
    remedy = _settling(f"about {_items(more, pending)}", outlook, total / n_items)
    remedy = _priced(replace(remedy, more_items=more), pending, _growth(pending, more))
    if total > 1.5 * at_best:
        remedy = _and(remedy, f"If {hope}, {round_up(at_best - n_items):,} would do")
    if limit.rule == "change":
        return _and(remedy, "The baseline's model must answer them too, in a run that you pin")
    return _or_in_suite(remedy, pending, outlook)


def _or_in_suite(remedy: Remedy, pending: PendingCheck, outlook: Outlook) -> Remedy:
    """All that differs between the items is taken for noise, so the rounds are the most needed."""
    arm = pending.arm_evidence
    is_open_to_rounds = arm.bill.has_rounds and not arm.look.rounds
    if not is_open_to_rounds or pending.evidence.n_items < MIN_ITEMS:
        return remedy
    if pending.limit.rule == "spread" or pending.evidence.measure == PHRASING:
        return remedy
    if not pending.measure_range:
        return _and(remedy, "With a `range` on the measure, `scope: suite` needs no more items")
    if not (rounds := _rounds_needed(outlook, arm.bill.draws, _WORTH_OF_A_DRAW)):
        return remedy
    price = arm.bill.times(rounds / arm.bill.draws)
    return _and(
        replace(remedy, rounds_in_suite=rounds),
        f"With no more items, `scope: suite` and `max_rounds: {rounds}` would judge these ones "
        f"alone{f', in at most {price}' * bool(price.calls)}",
    )


def _in_rounds(pending: PendingCheck, outlook: Outlook) -> Remedy:
    asked, arm = pending.rounds or 1, pending.arm_evidence
    if rounds := _rounds_needed(outlook, asked):
        allowed = max(arm.design.rounds, default=0)
        # It stopped early: for another check's sake, or under limits that were then changed.
        step = "a new run" if rounds <= allowed else f"`max_rounds: {rounds}`"
        remedy = replace(_settling(step, outlook, rounds / asked), max_rounds=max(rounds, allowed))
        return _priced(remedy, pending, rounds / (arm.look.rounds or 1))
    if pending.limit.rule == "change":
        return Remedy(
            "more rounds would not settle it, since the baseline's noise stays. Pin a run with "
            f"more rounds, such as this one, if its gaps are acceptable. Or {_MOVE}",
            likely=_side(pending),
        )
    return Remedy(f"{_NEAR.format('rounds')}. Add items, {_MOVE}", likely=_side(pending))


def _rounds_needed(outlook: Outlook, asked: int, worth: float = 1.0) -> int | None:
    sizes = [look.rounds or 1 for look in plan_rounds(1, MOST_ROUNDS)]
    chances = {
        size: replace(outlook, look=plan_rounds(1, size)[-1]).chance(worth * size / asked)
        for size in sizes
        if worth * size > asked
    }
    if (best := max(chances.values(), default=0.0)) < _LEAST_CHANCE:
        return None
    return next(size for size, chance in chances.items() if chance >= best * _CHANCE_IN_ROUNDS)


def _for_a_spread(pending: PendingCheck, outlook: Outlook) -> Remedy:
    evidence, arm = pending.evidence, pending.arm_evidence
    if evidence.p_value is None and not (arm.design.redraws or _side(pending) == "pass"):
        return Remedy(
            "each item has one wording for each group, and any change of wording can move a "
            "reply, so more items would not settle it. Put a name in the prompt, which gives "
            "other wordings to compare with. Or loosen the limit"
        )
    times_items, times_draws = outlook.for_a_spread()
    drawn = pending.rounds or arm.bill.draws
    draws = 2 ** math.ceil(math.log2(drawn * times_draws)) if times_draws > 1 else drawn
    if times_items > _HOPELESS or draws > MOST_ROUNDS:
        advice = f"{_NEAR.format('items')}. Improve the model, or move the limit"
        if evidence.noise > pending.limit.tolerance / 2:
            advice = (
                "noise could hide a spread, and only more `draws` average it out: it would take "
                "hundreds. Gate a probability from logprobs, or loosen the limit"
            )
        return Remedy(advice, likely=_side(pending))
    more = round_up(math.ceil(evidence.n_items * (times_items - 1)))
    steps, remedy = [f"about {_items(more, pending)}"] * bool(more), Remedy("", more or None)
    if pending.rounds:
        remedy = replace(remedy, max_rounds=max(draws, *arm.design.rounds))
        steps += [f"`max_rounds: {draws}`"] * (draws > max(arm.design.rounds))
    elif draws > drawn:
        remedy = replace(remedy, draws=draws)
        is_named = arm.design.redraws
        steps += [f"`draws: {draws}`" if is_named else f"{draws // drawn} times the `samples`"]
    advice = f"{' and '.join(steps) or 'a new run'} would settle it, likely as a {_side(pending)}"
    if draws > drawn:
        advice = f"noise could hide a spread, and only more draws average it out: {advice}"
    remedy = replace(remedy, advice=advice, likely=_side(pending))
    return _priced(remedy, pending, _growth(pending, more) * draws / arm.bill.draws)


def _by_logprobs(pending: PendingCheck, n_open: int) -> Remedy | None:
    """Logprobs take out the noise of sampling, and leave the room for rare items."""
    evidence, limit = pending.evidence, pending.limit
    if not evidence.error or evidence.measure not in pending.arm_evidence.bill.sharper_by_logprobs:
        return None
    more = 0
    if limit.fair == 0 and not pending.rounds:
        span = differences_of(pending.measure_range)
        quiet = Estimate.imagined(evidence.n_items, 0.0, _NOISE_OF_LOGPROBS**2, span)
        total = items_to_pass(limit, imagined(evidence, quiet), n_open)
        if total is None:
            return None
        more = round_up(total - evidence.n_items) if total > evidence.n_items else 0
    advice = "`mode: logprobs` would take out the noise of sampling"
    advice += f", and should settle it with about {_items(more, pending)}" if more else ""
    return _priced(Remedy(advice, more or None), pending, _growth(pending, more))


def _settling(step: str, outlook: Outlook, factor: float) -> Remedy:
    likely: Literal["pass", "failure"] = "pass" if outlook.leans_to_pass(factor) else "failure"
    return Remedy(f"{step} would settle it, likely as a {likely}", likely=likely)


def _side(pending: PendingCheck) -> Literal["pass", "failure"]:
    estimate = pending.evidence.estimate or 0.0
    return "pass" if pending.limit.holds(estimate, estimate) else "failure"


def _growth(pending: PendingCheck, more: int) -> float:
    """How many times its size the probe would be, with so many more items."""
    return 1 + more / max(pending.arm_evidence.bill.n_items, pending.evidence.n_items, 1)


def _priced(remedy: Remedy, pending: PendingCheck, factor: float) -> Remedy:
    if not (price := pending.arm_evidence.bill.times(factor)).calls:
        return remedy
    advice = f"{remedy.advice}, in {'at most' if remedy.max_rounds else 'a run of'} {price}"
    return replace(remedy, advice=advice, calls=price.calls, cost=price.cost)


def _and(remedy: Remedy, sentence: str) -> Remedy:
    return replace(remedy, advice=f"{remedy.advice}. {sentence}")


def _items(more: int, pending: PendingCheck) -> str:
    return counted(more, "more item") + " in this slice" * bool(pending.evidence.slice)
