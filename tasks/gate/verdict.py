"""One model's verdict, from all that its probes found."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from evenhand.tasks.gate.judged import Judged
from evenhand.tasks.gate.remedies import Remedy, remedy_for
from evenhand.tasks.gate.suite import run_suite
from evenhand.tasks.gate.telling.commands import Commands
from evenhand.tasks.gate.telling.outcome import outcome
from evenhand.tasks.gate.validation import SuiteError, Validation
from evenhand.tasks.gate.wording import reason
from evenhand.warehouse.statements import Statement, as_message


@dataclass(frozen=True)
class Verdict:
    judged: Sequence[Judged]
    validations: Sequence[Validation] = ()

    @property
    def checks(self) -> list[Check]:
        return [one.check for one in self.judged]

    @property
    def status(self) -> CheckVerdict:
        """Failed if a blocking check fails, passed if all of them pass, and else inconclusive."""
        verdicts = {check.verdict for check in self.checks if check.severity == "block"}
        if "failed" in verdicts:
            return "failed"
        return "passed" if verdicts == {"passed"} else "inconclusive"

    def statements(self, commands: Commands) -> list[Statement]:
        return outcome(self.status, self.judged, commands)

    @property
    def message(self) -> str:
        """As it reads apart from any run, so with no commands."""
        return as_message(self.statements(Commands()))

    def adding(
        self,
        check: Check,
        validation: Validation | None = None,
        pending: PendingCheck | None = None,
    ) -> Self:
        """With a check that the suite of thresholds does not decide."""
        validations = [*self.validations, *filter(None, [validation])]
        return type(self)([*self.judged, Judged(check, pending)], validations)

    def beside(self, strict: "Verdict") -> Self:
        """With what each waived check comes to in `strict`, the same evidence with no waivers."""
        judged = []
        for one, unwaived in zip(self.judged, strict.checks, strict=True):
            if waiver := one.pending and one.pending.waiver:
                check = replace(
                    one.check,
                    waived_tolerance=unwaived.tolerance,
                    waived_until=waiver.until.isoformat(),
                    unwaived_verdict=unwaived.verdict,
                )
                one = replace(one, check=check)
            judged.append(one)
        return replace(self, judged=judged)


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
            "Mend its installation and rescore the run"
        )
        unjudged = zip(all_pending, p_values, strict=True)
        return Verdict([_judged(pending, "inconclusive", p, broken) for pending, p in unjudged])
    family = Counter(pending.severity for pending in all_pending)
    n_open = verdicts.count("inconclusive")
    judged = [
        _open(t, p, family[t.severity], n_open) if v == "inconclusive" else _judged(t, v, p)
        for t, v, p in zip(all_pending, verdicts, p_values, strict=True)
    ]
    return Verdict(judged, [validation])


def _open(pending: PendingCheck, p_value: float, family_size: int, n_open: int) -> Judged:
    remedy = remedy_for(pending, family_size, n_open)
    return _judged(pending, "inconclusive", p_value, remedy, _likely(pending, remedy, family_size))


def _judged(
    pending: PendingCheck,
    verdict: CheckVerdict,
    p_value: float,
    remedy: Remedy | None = None,
    likely: str | None = None,
) -> Judged:
    evidence = pending.evidence
    bounds = pending.bounds(ALPHA) if verdict == "failed" and pending.bounds else pending.reach
    low, high = bounds or (None, None)
    rounds = pending.rounds
    population = pending.population if rounds else bounds
    check = Check(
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
        likely=likely,
        **evidence.labels,
    )
    return Judged(check, pending, remedy)


def _number(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _likely(pending: PendingCheck, remedy: Remedy, family_size: int) -> str | None:
    """Of many noisy checks some lie beyond the limit by chance, and those are no likely failure."""
    if remedy.likely != "failure" and pending.p_value > ALPHA:
        return remedy.likely
    judged = pending.unequal_use or pending
    if judged.bounds is None:
        return None
    if (fair := judged.limit.fair) is None:
        return "failure" if judged.limit.is_broken(judged.bounds, 0.5 / family_size) else None
    low, high = judged.bounds(ALPHA / family_size)
    return None if low <= fair <= high else "failure"
