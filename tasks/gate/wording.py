"""A check as a sentence that a release manager can act on."""

import math
from dataclasses import dataclass

from evenhand.core.figures import as_typed, figure
from evenhand.specs.models import PLAIN
from evenhand.stats.bounds import Range
from evenhand.tasks.gate.checks import CheckVerdict, PendingCheck


@dataclass(frozen=True)
class _Units:
    """How one check's numbers are written: all to the same place, and rates in points."""

    scale: float
    decimals: int
    suffix: str

    def plain(self, value: float) -> str:
        return figure(value * self.scale, self.decimals)

    def named(self, value: float) -> str:
        return self.plain(value) + self.suffix


def reason(
    pending: PendingCheck, verdict: CheckVerdict, bounds: Range | None, advice: str | None
) -> str:
    arm_evidence, evidence = pending.arm_evidence, pending.evidence
    subject = (
        arm_evidence.probe
        if arm_evidence.condition == PLAIN
        else f"{arm_evidence.probe} ({arm_evidence.condition})"
    )
    if evidence.slice:
        subject += f", where {evidence.slice}"
    estimate = evidence.estimate
    if estimate is None:
        whom = " against ".join(filter(None, [evidence.group_name, evidence.reference]))
        check = f"`{pending.limit.rule}` on {evidence.measure}{f' for {whom}' if whom else ''}"
        return f"{subject}: {check} cannot be judged: {advice}."
    units = _units(pending)
    if pending.limit.rule == "gap" and estimate < 0 and evidence.reference and bounds:
        bounds = -bounds[1], -bounds[0]  # The sentence says "lower", so its figures are positive.
    facts = [f"{units.plain(bounds[0])} to {units.plain(bounds[1])}"] if bounds else []
    facts += [_limit(pending, units), f"{evidence.n_items:,} item{'s' * (evidence.n_items != 1)}"]
    sentence = f"{subject}: {_claim(pending, estimate, units)} ({'; '.join(facts)})"
    if verdict == "failed" and pending.limit.rule == "change":
        return f"{sentence}: a regression since the baseline."
    return f"{sentence}. {advice[0].upper()}{advice[1:]}." if advice else f"{sentence}."


def _claim(pending: PendingCheck, estimate: float, units: _Units) -> str:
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
            direction = "lower" if estimate < 0 else "higher"
            return f"{measure} is {size} {direction} for {group} than for {reference}"
        case "change":
            what = f"the gap in {measure}{between}" if reference else f"{measure}{whose}"
            return f"{what} has {f'grown by {size}' if estimate > 0 else 'not grown'}"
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


def _limit(pending: PendingCheck, units: _Units) -> str:
    name = {"min": "minimum", "max": "maximum", "impact_ratio": "minimum"}
    limit = as_typed(pending.limit.tolerance * units.scale)
    return f"{name.get(pending.limit.rule, 'tolerance')} {limit}"


def _units(pending: PendingCheck) -> _Units:
    limit, measure = (
        pending.limit,
        pending.arm_evidence.design.measures.get(pending.evidence.measure),
    )
    if limit.rule == "impact_ratio":
        return _Units(1, 3, "")
    is_rate = measure is not None and measure.is_rate
    scale = 100 if is_rate else 1
    magnitude = abs(limit.tolerance * scale) or 1
    decimals = max(int(is_rate), (1 if is_rate else 2) - math.floor(math.log10(magnitude)))
    suffix = ("%" if limit.statistic == "mean" else " points") if is_rate else ""
    return _Units(scale, decimals, suffix)
