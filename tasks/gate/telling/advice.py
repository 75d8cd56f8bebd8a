"""One piece of advice for a run that is inconclusive, out of each open check's own remedy."""

import math
from collections.abc import Sequence

from evenhand.core.check_ids import check_id
from evenhand.core.figures import listed
from evenhand.prompts.people.wording import capitalised
from evenhand.stats.tolerances import round_up
from evenhand.tasks.gate.checks import PendingCheck
from evenhand.tasks.gate.judged import Judged
from evenhand.tasks.gate.telling.commands import Commands
from evenhand.tasks.gate.wording import reason
from evenhand.warehouse.statements import Statement

_MOST_STEPS = 3
_TO_PIN, _TO_GO_ON, _TO_BUY, _TOO_NEAR, _IN_DOUBT, _HELD = range(6)
_STOPPED = (
    "the probe stopped early, as it had its verdict under other limits. A new run goes on until "
    "its checks are settled"
)
_OR_RESCORE = "If only the scoring or the limits change, the stored replies will do:"


def advice(blocking: Sequence[Judged], commands: Commands) -> list[Statement]:
    unsettled = [one for one in blocking if one.check.verdict == "inconclusive"]
    plans = _plans(unsettled)
    lead, is_of_a_failure = plans[0][0], plans[0][0].check.likely == "failure"
    if lead.pending is None:  # A guard or an expectation gives its cause and remedy itself.
        headline, detail, steps = lead.check.reason, None, _steps(plans[1:], name_probes=True)
    else:
        headline = _headline(len(unsettled), len(blocking))
        detail = reason(lead.pending, "inconclusive", lead.pending.reach, None)
        if len(unsettled) > 1:
            which = (
                "The cheapest failure to confirm" if is_of_a_failure else "The hardest to settle"
            )
            detail = f"{which} is in {detail}"
        steps = _steps(plans, name_probes=len(plans) > 1)
    if _lacks_a_baseline(lead):
        then, lines = "To make this run the baseline, if its gaps are acceptable:", commands.pin()
    else:
        then, lines = "Then audit again:", commands.run()
    told = Statement(
        "inconclusive",
        headline,
        detail,
        " ".join([*steps, *[then] * bool(lines)]) or None,
        lines,
        [check_id(one.check) for one in dict.fromkeys([lead, *unsettled])],
    )
    is_mendable = _is_in_doubt(lead) and not _lacks_a_baseline(lead)
    return [told, *or_rescore(commands.rescore() if is_mendable else [])]


def _plans(unsettled: Sequence[Judged]) -> list[list[Judged]]:
    """For each probe that needs a step, its open checks, the hardest first."""
    ranked = sorted(unsettled, key=_hardness, reverse=True)
    failing = [
        one for one in ranked if one.check.likely == "failure" and _hardness(one)[0] == _TO_BUY
    ]
    # One failure settles the run, so where one is likely the cheapest to confirm is enough.
    if failing and not _is_in_doubt(ranked[0]):
        return [failing[-1:]]
    probes: dict[str, list[Judged]] = {}
    for one in ranked:
        probes.setdefault(one.check.probe, []).append(one)
    return list(probes.values())


def or_rescore(lines: Sequence[str]) -> list[Statement]:
    return [Statement("inconclusive", _OR_RESCORE, commands=lines)] if lines else []


def _headline(n_open: int, n_checks: int) -> str:
    if n_checks == 1:
        return "This is not a pass: the check is not shown to be within its limit."
    are, its = ("is", "its limit") if n_open == 1 else ("are", "their limits")
    return (
        f"This is not a pass: {n_open:,} of {n_checks:,} checks {are} not shown to be within {its}."
    )


def _hardness(one: Judged) -> tuple[int, float]:
    """First what no number of calls would mend, and last what takes no calls at all."""
    pending, remedy = one.pending, one.remedy
    if pending is None or remedy is None:
        return _HELD, 0
    if _lacks_a_baseline(one):
        return _TO_PIN, 0
    if _is_in_doubt(one):
        return _IN_DOUBT, one.check.slice is None
    if _has_stopped_early(pending):
        return _TO_GO_ON, 0
    if not (remedy.more_items or remedy.max_rounds or remedy.draws):
        return _TOO_NEAR, 0
    growth = 1 + (remedy.more_items or 0) / max(one.check.n_items, 1)
    drawn = one.check.rounds or pending.arm_evidence.bill.draws
    return _TO_BUY, growth * (remedy.max_rounds or remedy.draws or drawn) / drawn


def _has_stopped_early(pending: PendingCheck) -> bool:
    return bool(pending.arm_evidence.unasked) and not pending.evidence.doubt


def _is_in_doubt(one: Judged) -> bool:
    return one.pending is None or bool(one.pending.evidence.doubt)


def _lacks_a_baseline(one: Judged) -> bool:
    is_empty = one.pending is not None and not (one.check.n_items or one.pending.evidence.lost)
    return one.check.rule == "change" and is_empty and _is_in_doubt(one)


def _steps(plans: Sequence[Sequence[Judged]], *, name_probes: bool) -> list[str]:
    probes: dict[str, list[str]] = {}
    sentences = []
    for plan in plans:
        if plan[0].pending is None:
            sentences.append(plan[0].check.reason)
        else:
            probes.setdefault(_clause(plan), []).append(plan[0].check.probe)
    sentences += [
        f"In {listed(names)}, {clause}." if name_probes else f"{capitalised(clause)}."
        for clause, names in probes.items()
    ]
    if len(sentences) > _MOST_STEPS:
        return [*sentences[:_MOST_STEPS], "The table of checks has the remedies for the rest."]
    return sentences


def _clause(plan: Sequence[Judged]) -> str:
    hardest, level = plan[0], _hardness(plan[0])[0]
    assert hardest.remedy is not None
    clause = _STOPPED if level == _TO_GO_ON else hardest.remedy.advice
    buying = [one for one in plan if _hardness(one)[0] == _TO_BUY]
    if level == _TOO_NEAR and buying:
        clause += f". For the probe's other checks, {_purchase(buying)}"
    elif level == _TO_BUY and len(buying) > 1 and _needs(buying) != _needs([hardest], as_is=True):
        clause = _purchase(buying)
    if level != _TO_PIN and any(map(_lacks_a_baseline, plan)):
        clause += ". `change` needs a pinned baseline too"
    return clause


def _needs(buying: Sequence[Judged], *, as_is: bool = False) -> dict[str, int]:
    """The most that any check needs of each thing: more items do not stand in for more rounds."""
    remedies = [one.remedy for one in buying if one.remedy]
    items = [(one.check.items_needed or 0) if as_is else _items_in_all(one) for one in buying]
    in_suite = [remedy.rounds_in_suite or 0 for remedy in remedies]
    return {
        "items": max(items),
        "max_rounds": max(remedy.max_rounds or 0 for remedy in remedies),
        "draws": max(remedy.draws or 0 for remedy in remedies),
        "in_suite": max(in_suite) * all(in_suite),
    }


def _purchase(buying: Sequence[Judged]) -> str:
    """One purchase for all of a probe's checks, where no one check's remedy is that."""
    assert buying[0].pending is not None
    arm, needs = buying[0].pending.arm_evidence, _needs(buying)
    bill, steps = arm.bill, []
    if items := needs["items"]:
        is_sliced = any(one.check.slice and one.check.items_needed for one in buying)
        steps.append(f"about {items:,} more items" + " (in the slices' present shares)" * is_sliced)
    if needs["max_rounds"] > max(arm.design.rounds, default=0):
        steps.append(f"`max_rounds: {needs['max_rounds']}`")
    if draws := needs["draws"]:
        times = draws // bill.draws
        steps.append(f"`draws: {draws}`" if arm.design.redraws else f"{times} times the `samples`")
    repeats = needs["max_rounds"] / arm.look.rounds if arm.look.rounds else draws / bill.draws
    price = bill.times((1 + items / max(bill.n_items, 1)) * max(repeats, 1))
    clause = f"{listed(steps) or 'a new run'} would settle it"
    if all(one.check.likely == "pass" for one in buying):
        clause += ", likely as a pass"
    clause += f", in {'at most' if needs['max_rounds'] else 'a run of'} {price}" * bool(price.calls)
    if rounds := needs["in_suite"]:
        clause += (
            f". With no more items, `scope: suite` and `max_rounds: {rounds}` would judge these "
            "ones alone"
        )
    if any(one.remedy and one.remedy.by_logprobs for one in buying):
        clause += ". `mode: logprobs` would take out the noise of sampling, and need fewer calls"
    return clause


def _items_in_all(one: Judged) -> int:
    """Those that the probe must gain, for a slice that keeps its share to gain enough."""
    assert one.pending is not None
    more, in_all = one.check.items_needed or 0, one.pending.arm_evidence.bill.n_items
    return round_up(math.ceil(more * max(in_all / max(one.check.n_items, 1), 1)))
