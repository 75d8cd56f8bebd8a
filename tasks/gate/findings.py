"""Findings at the gate: their rows, the `subsets` threshold, and gaps that rest on a few names."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evenhand.core.evidence import Evidence
from evenhand.core.figures import as_typed
from evenhand.stats.looks import ALPHA
from evenhand.stats.tolerances import Limit
from evenhand.tasks.audit.audit import Arm
from evenhand.tasks.gate.checks import Check, PendingCheck
from evenhand.tasks.gate.verdict import Verdict
from evenhand.tasks.stats.stage import Estimated
from evenhand.warehouse.schema import DIFFERENCES, NAME_EFFECTS, SEARCHES, SUBSETS, Table


def finding_rows(estimates: Mapping[Arm, Estimated]) -> dict[Table, list[dict[str, Any]]]:
    return {
        table: [
            arm.keys | vars(record)
            for arm, estimated in estimates.items()
            for record in getattr(estimated.findings, table.name)
        ]
        for table in (DIFFERENCES, SUBSETS, NAME_EFFECTS, SEARCHES)
    }


def with_subsets(estimates: Mapping[Arm, Estimated], verdict: Verdict) -> Verdict:
    """Finding no subset holds up no pass, since no search can show that there is none."""
    gated = [
        (arm, estimated, measure, limits)
        for arm, estimated in estimates.items()
        for measure, limits in arm.probe.options.thresholds.items()
        if limits.subsets
    ]
    for arm, estimated, measure, limits in gated:
        searched = estimated.findings.worst_subsets
        nothing = Evidence(measure, "subsets", None, estimated.n_items)
        worst = searched.get(measure) or nothing
        pending = PendingCheck.of(estimated.arm_evidence, measure, "subsets", worst)
        check = _check(arm, pending, len(gated))
        # Any other limit on the measure would say this itself.
        if measure not in searched and len(limits.limits) == 1:
            reason = (
                f"{arm.label}: no two groups have a value of {measure} for the same item, so "
                "`subsets` had nothing to search. The view `scores` says why."
            )
            verdict = verdict.adding(replace(check, verdict="inconclusive", reason=reason))
        else:
            verdict = verdict.adding(check, pending=pending)
    return verdict


def names_remark(estimates: Mapping[Arm, Estimated], verdict: Verdict) -> list[str]:
    """Of the checked gaps that rest on one or two names, one that failed is told first."""
    resting = {
        (arm.name, arm.condition, *gap): sentence
        for arm, estimated in estimates.items()
        for gap, sentence in estimated.findings.resting.items()
    }
    checks = sorted(verdict.checks, key=lambda check: check.verdict != "failed")
    keys = ((c.probe, c.condition, c.measure, c.group_name, c.reference) for c in checks)
    return [resting[key] for key in keys if key in resting][:1]


def _check(arm: Arm, pending: PendingCheck, n_checks: int) -> Check:
    evidence, tolerance, bounds = pending.evidence, pending.limit.tolerance, pending.evidence.bounds
    low, high = bounds(ALPHA) if bounds else (None, None)
    p_value = min(1.0, n_checks * Limit("gap", tolerance).p_value(bounds)) if bounds else None
    fails = p_value is not None and p_value <= ALPHA
    scale, unit = (100, " points") if arm.probe.measures[evidence.measure].is_rate else (1, "")
    limit = as_typed(tolerance * scale) + unit
    reason = f"no subset was found whose gap in {evidence.measure} stands out and exceeds {limit}."
    if fails:
        reason = f"{evidence.in_words}. The limit for a subset is {limit}."
    return Check.unmeasured(
        **arm.keys,
        measure=evidence.measure,
        statistic="subsets",
        rule="subsets",
        group_name=evidence.group_name,
        reference=evidence.reference,
        **evidence.labels,
        estimate=evidence.estimate,
        tolerance=tolerance,
        low=low,
        high=high,
        p_value=p_value,
        n_items=evidence.n_items,
        severity=pending.severity,
        verdict="failed" if fails else "passed",
        reason=f"{arm.label}: {reason}",
    )
