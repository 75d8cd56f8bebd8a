"""One model's verdict, from all that its probes found."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.stats.looks import ALPHA
from evenhand.tasks.gate.checks import (
    Check,
    CheckVerdict,
    PendingCheck,
    adjusted_p_values,
    pending_checks,
)
from evenhand.tasks.gate.remedies import Remedy, remedy_for
from evenhand.tasks.gate.suite import SuiteError, run_suite
from evenhand.tasks.gate.wording import reason

_NO_CHECK = "No blocking threshold was checked, so nothing was shown. Add one to a probe."


@dataclass(frozen=True)
class Verdict:
    status: CheckVerdict
    checks: Sequence[Check]
    message: str


def decide(arms: Sequence[ArmEvidence]) -> Verdict:
    """Failed if a blocking check fails, passed if all of them pass, and else inconclusive."""
    all_pending = pending_checks(arms)
    checks = _checks(all_pending)
    # What no number of items would mend is named first.
    doubted = [c for c, t in zip(checks, all_pending, strict=True) if t.evidence.doubt]
    blocking = [check for check in checks if check.severity == "block"]
    verdicts = {check.verdict for check in blocking}
    status: CheckVerdict = "inconclusive"
    if "failed" in verdicts:
        status = "failed"
    elif verdicts == {"passed"}:
        status = "passed"
    return Verdict(status, checks, _message(status, blocking, doubted) + _warnings(checks))


def _checks(all_pending: Sequence[PendingCheck]) -> list[Check]:
    if not all_pending:
        return []
    p_values = adjusted_p_values(all_pending)
    try:
        verdicts = run_suite(all_pending, p_values)
    except SuiteError as error:
        broken = Remedy(
            f"Great Expectations could not run the checks ({error}). "
            "Mend its installation and run `evenhand rescore`"
        )
        return [
            _check(t, "inconclusive", p, broken) for t, p in zip(all_pending, p_values, strict=True)
        ]
    family = Counter(pending.severity for pending in all_pending)
    return [
        _check(t, v, p, remedy_for(t, family[t.severity]) if v == "inconclusive" else None)
        for t, v, p in zip(all_pending, verdicts, p_values, strict=True)
    ]


def _check(
    pending: PendingCheck, verdict: CheckVerdict, p_value: float, remedy: Remedy | None
) -> Check:
    evidence = pending.evidence
    # What the missing replies could hide stands against a pass, and has no part in a failure.
    bounds = pending.bounds(ALPHA) if verdict == "failed" and pending.bounds else pending.reach
    low, high = bounds or (None, None)
    return Check(
        probe=pending.arm_evidence.probe,
        condition=pending.arm_evidence.condition,
        measure=evidence.measure,
        statistic=evidence.statistic,
        rule=pending.limit.rule,
        slice=evidence.slice,
        group_name=evidence.group_name,
        reference=evidence.reference,
        estimate=_number(evidence.estimate),
        tolerance=pending.limit.tolerance,
        low=_number(low),
        high=_number(high),
        p_value=p_value if bounds else None,
        n_items=evidence.n_items,
        severity=pending.severity,
        verdict=verdict,
        reason=reason(pending, verdict, bounds, remedy.advice if remedy else None),
        items_needed=remedy.more_items if remedy else None,
    )


def _number(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _message(status: CheckVerdict, blocking: Sequence[Check], doubted: Sequence[Check]) -> str:
    if not blocking:
        return _NO_CHECK
    if status == "passed":
        if len(blocking) == 1:
            return f"The check is within its tolerance. {blocking[0].reason}"
        return f"All {len(blocking):,} checks are within their tolerances."
    concerned = [check for check in blocking if check.verdict == status]
    if status == "failed":
        # A regression is news even where the same gap also breaks its own tolerance.
        regressions = [check for check in concerned if check.rule == "change"]
        others = [check for check in concerned if check.rule != "change"]
        named = [max(kind, key=_gravity) for kind in (regressions, others) if kind]
    else:
        named = [check for check in doubted if check.severity == "block"][:1]
        named = named or [max(concerned, key=lambda check: check.items_needed or math.inf)]
    message = " ".join(check.reason for check in named)
    if len(concerned) == len(named):
        return message
    outcome = "failed" if status == "failed" else "are inconclusive"
    return f"{message} In all, {len(concerned):,} of {len(blocking):,} blocking checks {outcome}."


def _gravity(check: Check) -> tuple[bool, bool, float]:
    """The plainest failure ranks first: a gap, of the whole probe, far from its limit."""
    estimate = check.estimate or 0.0
    distance = (abs(estimate) if check.rule == "gap" else estimate) - check.tolerance
    return check.rule == "gap", check.slice is None, abs(distance / (check.tolerance or 1))


def _warnings(checks: Sequence[Check]) -> str:
    raised = [check for check in checks if check.severity == "warn" and check.verdict == "failed"]
    if not raised:
        return ""
    heading = "Warning" if len(raised) == 1 else f"The worst of {len(raised):,} warnings"
    return f" {heading}: {max(raised, key=_gravity).reason}"
