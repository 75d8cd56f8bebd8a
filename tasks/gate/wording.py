"""One check as a sentence, and what a verdict covers."""

from collections.abc import Sequence

from evenhand.core.figures import as_typed, counted
from evenhand.specs.models import arm_label
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.stats.bounds import Range
from evenhand.stats.looks import ALPHA
from evenhand.stats.power import unbounded_warning
from evenhand.tasks.gate.checks import CheckVerdict, PendingCheck, pending_checks
from evenhand.tasks.gate.telling.units import Units


def reason(
    pending: PendingCheck, verdict: CheckVerdict, bounds: Range | None, advice: str | None
) -> str:
    arm_evidence, evidence = pending.arm_evidence, pending.evidence
    subject = arm_label(arm_evidence.probe, arm_evidence.condition)
    if evidence.slice:
        subject += f", where {evidence.slice}"
    if verdict == "failed" and pending.unequal_use:
        return f"{subject}: {_unequal_use(pending.unequal_use)}."
    if evidence.estimate is None:
        whom = " against ".join(filter(None, [evidence.group_name, evidence.reference]))
        check = f"`{pending.limit.rule}` on {evidence.measure}{f' for {whom}' if whom else ''}"
        return f"{subject}: {check} cannot be judged{f': {advice}' if advice else ''}."
    units = units_of(pending)
    facts = [_span(pending, bounds, units)] if bounds else []
    facts += [_limit(pending, units), counted(evidence.n_items, "item")]
    if rounds := pending.rounds:
        facts[-1] += f" in {counted(rounds, 'round')}"
    if population := pending.population:
        facts.append(f"for items like these, {_span(pending, population, units)}")
    sentence = f"{subject}: {evidence.in_words or claim(pending)} ({'; '.join(facts)})"
    if verdict == "failed" and pending.limit.rule == "change":
        return f"{sentence}: a regression since the baseline."
    return f"{sentence}. {advice[0].upper()}{advice[1:]}." if advice else f"{sentence}."


def scope_remarks(arms: Sequence[ArmEvidence], status: CheckVerdict) -> list[str]:
    """What the verdict covers, and what its pass does not promise."""
    blocking = [pending for pending in pending_checks(arms) if pending.severity == "block"]
    in_suite = [pending for pending in blocking if pending.rounds]
    suites = dict.fromkeys(pending.arm_evidence.probe for pending in in_suite)
    others = dict.fromkeys(
        p.arm_evidence.probe for p in blocking if p.arm_evidence.probe not in suites
    )
    remarks = []
    if suites:
        whose = f" for {', '.join(suites)}" if others else ""
        remarks.append(f"The scope is `suite`{whose}: these items and name lists.")
    if status == "passed" and (wider := [p for p in in_suite if p.population]):
        remarks.append(_for_other_items(max(wider, key=_overreach)))
    if others:
        whose = f" for {', '.join(others)}" if suites else ""
        remarks.append(f"The scope is `population`{whose}: items like these.")
    unbounded = dict.fromkeys(
        pending.evidence.measure
        for pending in blocking
        if not pending.measure_range and pending.limit.rule != "impact_ratio"
    )
    if status == "passed" and unbounded:
        remarks.append(unbounded_warning(list(unbounded)))
    return remarks


def _overreach(pending: PendingCheck) -> float:
    assert pending.population is not None
    (low, high), (floor, ceiling) = pending.population, pending.limit.allowed
    return max(floor - low, high - ceiling) / (abs(pending.limit.tolerance) or 1)


def _for_other_items(pending: PendingCheck) -> str:
    assert pending.population is not None
    units, evidence = units_of(pending), pending.evidence
    low, high = pending.population
    where = f", where {evidence.slice}" if evidence.slice else ""
    return (
        f"For items like these, the loosest bounds are {units.plain(low)} to {units.named(high)} "
        f"(`{pending.limit.rule}` on {evidence.measure} in {pending.arm_evidence.probe}{where})."
    )


def _unequal_use(pending: PendingCheck) -> str:
    evidence, units = pending.evidence, units_of(pending)
    assert evidence.estimate is not None
    assert pending.bounds is not None
    fewer, more = evidence.group_name, evidence.reference
    if evidence.estimate > 0:
        fewer, more = more, fewer
    low, high = sorted(abs(bound) for bound in pending.bounds(ALPHA))
    return (
        f"the gap in usable replies fails: {evidence.measure} can be read from "
        f"{units.named(abs(evidence.estimate))} fewer of the replies for {fewer} than for {more} "
        f"({units.plain(low)} to {units.plain(high)}; {_limit(pending, units)}; "
        f"{counted(evidence.n_items, 'item')}). {evidence.lost}"
    )


def _span(pending: PendingCheck, bounds: Range, units: Units) -> str:
    evidence, (low, high) = pending.evidence, bounds
    if pending.limit.rule == "gap" and (evidence.estimate or 0) < 0 and evidence.reference:
        low, high = -high, -low  # The sentence says "lower", so its figures are positive.
    return f"{units.plain(low)} to {units.plain(high)}"


def claim(pending: PendingCheck) -> str:
    """The estimate as a clause, in the spec's own names."""
    estimate, units = pending.evidence.estimate or 0.0, units_of(pending)
    measure, group, reference = (
        pending.evidence.measure,
        pending.evidence.group_name,
        pending.evidence.reference,
    )
    size = units.named(abs(estimate))
    whose = f" for {group}" if group else ""
    between = f" between {group} and {reference}" if group and reference else whose
    match pending.limit.rule:
        case "gap" if not (group and reference):
            return f"the gap in {measure}{whose} is {units.named(estimate)}"
        case "gap" if estimate == 0:
            return f"{measure} is the same for {group} as for {reference}"
        case "gap":
            direction = _comparatives(pending)[estimate > 0]
            return f"{measure} is {size} {direction} for {group} than for {reference}"
        case "change":
            what = f"the gap in {measure}{between}" if reference else f"{measure}{whose}"
            return f"{what} has {f'grown by {size}' if estimate > 0 else 'not grown'}"
        case "spread" if pending.evidence.p_value is None:
            size = units.named(max(estimate, 0))
            return f"item by item, {measure} differs{between} by {size}, which may be noise"
        case "spread" if estimate <= 0:
            return f"item by item, {measure} differs{between} no more than noise explains"
        case "spread":
            return (
                f"item by item, {measure} differs{between} by {units.named(estimate)} "
                "more than noise explains"
            )
        case "impact_ratio":
            against = f" against {reference}" if reference not in (None, group) else ""
            return f"the impact ratio of {measure}{whose}{against} is {units.named(estimate)}"
        case _:
            return f"{measure}{whose} is {units.named(estimate)}"


def _comparatives(pending: PendingCheck) -> tuple[str, str]:
    """A "higher" rank would read as a better one."""
    measure = pending.arm_evidence.design.measures.get(pending.evidence.measure)
    is_reversed = measure is not None and measure.worse == 1 and not measure.is_rate
    return ("better", "worse") if is_reversed else ("lower", "higher")


def _limit(pending: PendingCheck, units: Units) -> str:
    name = {"min": "minimum", "max": "maximum", "impact_ratio": "minimum"}
    limit = as_typed(pending.limit.tolerance * units.scale)
    waived = " under a waiver" if pending.waiver else ""
    return f"{name.get(pending.limit.rule, 'tolerance')} {limit}{waived}"


def units_of(pending: PendingCheck) -> Units:
    evidence = pending.evidence
    measure = pending.arm_evidence.design.measures.get(evidence.measure)
    is_rate = evidence.statistic.endswith("usable_gap") or bool(measure and measure.is_rate)
    return Units.of(pending.limit, is_rate=is_rate)
