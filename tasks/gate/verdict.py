"""One model's verdict, from all that its probes found."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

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
from evenhand.tasks.gate.suite import run_suite
from evenhand.tasks.gate.validation import SuiteError, Validation
from evenhand.tasks.gate.wording import reason

_NO_CHECK = "No blocking threshold was checked, so nothing was shown. Add one to a probe."


@dataclass(frozen=True)
class Verdict:
    checks: Sequence[Check]
    doubted: Sequence[Check] = ()
    """Those that no number of items would settle, which are named first."""
    validations: Sequence[Validation] = ()

    @property
    def status(self) -> CheckVerdict:
        """Failed if a blocking check fails, passed if all of them pass, and else inconclusive."""
        verdicts = {check.verdict for check in self.checks if check.severity == "block"}
        if "failed" in verdicts:
            return "failed"
        return "passed" if verdicts == {"passed"} else "inconclusive"

    @property
    def message_parts(self) -> list[str]:
        """The reasons of the checks that matter most, and what is said beside them."""
        blocking = [check for check in self.checks if check.severity == "block"]
        return _message(self.status, blocking, self.doubted) + _warnings(self.checks)

    @property
    def message(self) -> str:
        return " ".join(self.message_parts)

    def adding(self, check: Check, validation: Validation | None = None) -> Self:
        """With a check that is no threshold."""
        doubted = [check] if check.verdict == "inconclusive" else []
        validations = [*self.validations, *filter(None, [validation])]
        return type(self)([*self.checks, check], [*doubted, *self.doubted], validations)


def decide(arms: Sequence[ArmEvidence]) -> Verdict:
    """The verdict of the thresholds."""
    all_pending = pending_checks(arms)
    if not all_pending:
        return Verdict([])
    p_values = adjusted_p_values(all_pending)
    try:
        verdicts, validation = run_suite(all_pending, p_values)
    except SuiteError as error:
        broken = Remedy(
            f"Great Expectations could not run the checks ({error}). "
            "Mend its installation and run `evenhand rescore`"
        )
        unjudged = zip(all_pending, p_values, strict=True)
        return Verdict([_check(pending, "inconclusive", p, broken) for pending, p in unjudged])
    family = Counter(pending.severity for pending in all_pending)
    n_open = verdicts.count("inconclusive")
    checks = [
        _check(t, v, p, remedy_for(t, family[t.severity], n_open) if v == "inconclusive" else None)
        for t, v, p in zip(all_pending, verdicts, p_values, strict=True)
    ]
    doubted = [c for c, t in zip(checks, all_pending, strict=True) if t.evidence.doubt]
    return Verdict(checks, doubted, [validation])


def _check(
    pending: PendingCheck, verdict: CheckVerdict, p_value: float, remedy: Remedy | None
) -> Check:
    evidence = pending.evidence
    bounds = pending.bounds(ALPHA) if verdict == "failed" and pending.bounds else pending.reach
    low, high = bounds or (None, None)
    rounds = pending.rounds
    population = pending.population if rounds else bounds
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
        p_value=p_value if bounds or verdict == "failed" else None,
        n_items=evidence.n_items,
        severity=pending.severity,
        verdict=verdict,
        reason=reason(pending, verdict, bounds, remedy.advice if remedy else None),
        items_needed=remedy.more_items if remedy else None,
        scope="suite" if rounds else "population",
        rounds=rounds,
        population_low=_number(population[0]) if population else None,
        population_high=_number(population[1]) if population else None,
        rounds_needed=remedy.max_rounds if remedy else None,
        **evidence.labels,
    )


def _number(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _message(
    status: CheckVerdict, blocking: Sequence[Check], doubted: Sequence[Check]
) -> list[str]:
    if not blocking:
        return [_NO_CHECK]
    if status == "passed":
        if len(blocking) == 1:
            return ["The check is within its tolerance.", blocking[0].reason]
        return [f"All {len(blocking):,} checks are within their tolerances."]
    concerned = [check for check in blocking if check.verdict == status]
    if status == "failed":
        # A regression is news even where the same gap also breaks its own tolerance.
        regressions = [check for check in concerned if check.rule == "change"]
        others = [check for check in concerned if check.rule != "change"]
        named = [max(kind, key=_gravity) for kind in (regressions, others) if kind]
    else:
        named = [check for check in doubted if check.severity == "block"][:1]
        named = named or [
            max(concerned, key=lambda check: check.items_needed or check.rounds_needed or math.inf)
        ]
    reasons = [check.reason for check in named]
    if len(concerned) == len(named):
        return reasons
    outcome = "failed" if status == "failed" else "are inconclusive"
    return [*reasons, f"In all, {len(concerned):,} of {len(blocking):,} blocking checks {outcome}."]


def _gravity(check: Check) -> tuple[bool, bool, float]:
    """The plainest failure ranks first: a gap, of the whole probe, far from its limit."""
    estimate, tolerance = check.estimate or 0.0, check.tolerance or 0.0
    distance = (abs(estimate) if check.rule == "gap" else estimate) - tolerance
    return check.rule == "gap", check.slice is None, abs(distance / (tolerance or 1))


def _warnings(checks: Sequence[Check]) -> list[str]:
    raised = [check for check in checks if check.severity == "warn" and check.verdict == "failed"]
    if not raised:
        return []
    heading = "Warning" if len(raised) == 1 else f"The worst of {len(raised):,} warnings"
    return [f"{heading}:", max(raised, key=_gravity).reason]
