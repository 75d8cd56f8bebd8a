"""From a probe's thresholds and evidence to checks, and which probes need no further items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

from evenhand.core.evidence import Bounds, Evidence
from evenhand.core.slices import in_slice, slice_label, slice_value
from evenhand.specs.thresholds import Rule
from evenhand.specs.waivers import Party, Subject, Waiver, waiver_for
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.stats.bounds import MIN_ITEMS, Range
from evenhand.stats.coverage import USABLE_GAP
from evenhand.stats.looks import ALPHA
from evenhand.stats.multiplicity import holm
from evenhand.stats.tolerances import Limit

CheckVerdict = Literal["passed", "failed", "inconclusive"]
Severity = Literal["block", "warn"]

_BASELINE_ROUNDS, _NOISY_BASELINE_ROUNDS = 2, 8
"""Those that a run buys for a later `change`, while there is no baseline."""
_UNSEARCHED = (
    "the probe stopped early, so `subsets` was not searched for in all its items. Run it whole"
)


@dataclass(frozen=True)
class Check:
    """A row of `checks`: a threshold's result for one statistic, or another rule's result."""

    probe: str
    condition: str
    measure: str
    statistic: str
    rule: str
    """A threshold's key, or else the kind of check, such as `expectation`."""
    slice: str | None
    group_name: str | None
    reference: str | None
    estimate: float | None
    tolerance: float | None
    """None for a check that is no threshold."""
    low: float | None
    high: float | None
    """With `low`, the verdict bounds: each is one-sided, at 95% unless the probe may stop early."""
    p_value: float | None
    """Against a value within the tolerance, after Holm's correction. At most 0.05 fails."""
    n_items: int
    severity: Severity
    verdict: CheckVerdict
    reason: str
    items_needed: int | None = None
    """About how many more items of this slice would settle an inconclusive check."""
    slice_column: str | None = None
    slice_value: str | None = None
    group_values: str | None = None
    reference_values: str | None = None
    scope: str | None = None
    rounds: int | None = None
    population_low: float | None = None
    population_high: float | None = None
    rounds_needed: int | None = None
    feature: str | None = None
    feature_kind: str | None = None
    items: Sequence[str] | None = None
    waived_tolerance: float | None = None
    waived_until: str | None = None
    unwaived_verdict: CheckVerdict | None = None
    likely: str | None = None

    @property
    def is_waived_failure(self) -> bool:
        return self.unwaived_verdict == "failed" != self.verdict

    @classmethod
    def unmeasured(cls, **fields: Any) -> Self:
        """A check that holds no statistic against a tolerance."""
        absent = ("slice", "group_name", "reference", "estimate", "tolerance", "low", "high")
        blank: dict[str, Any] = dict.fromkeys([*absent, "p_value"])
        return cls(**blank | fields)


@dataclass(frozen=True)
class PendingCheck:
    """A check before its verdict: one limit, and the evidence that it is held against."""

    arm_evidence: ArmEvidence
    limit: Limit
    severity: Severity
    evidence: Evidence
    waiver: Waiver | None = None
    """Its `up_to` is then the limit's tolerance."""

    @classmethod
    def of(cls, arm_evidence: ArmEvidence, measure: str, rule: Rule, evidence: Evidence) -> Self:
        thresholds = arm_evidence.design.thresholds[measure]
        group, reference = (
            Party(name, values or {}) if name else None
            for name, values in (
                (evidence.group_name, evidence.group_values),
                (evidence.reference, evidence.reference_values),
            )
        )
        subject = Subject(arm_evidence.probe, measure, rule, evidence.slice, group, reference)
        waiver = waiver_for(arm_evidence.waivers, subject, thresholds)
        tolerance = waiver.up_to if waiver else thresholds.tolerance(rule, bool(evidence.slice))
        if _may_hide_a_subset(arm_evidence) and thresholds.subsets:
            evidence = replace(evidence, doubt=evidence.doubt or _UNSEARCHED)
        return cls(arm_evidence, Limit(rule, tolerance), thresholds.severity, evidence, waiver)

    @cached_property
    def bounds(self) -> Bounds | None:
        """The evidence's bounds, unless something in it is not a number."""
        evidence = self.evidence
        if evidence.bounds is None or evidence.estimate is None or not evidence.n_items:
            return None
        low, high = evidence.bounds(ALPHA)
        return evidence.bounds if low <= high and evidence.slack >= 0 else None

    @cached_property
    def reach(self) -> Range | None:
        """All that the statistic could be, given the noise and the missing replies."""
        if self.bounds is None:
            return None
        low, high = (self.evidence.pass_bounds or self.bounds)(self.arm_evidence.look.pass_alpha)
        return low - self.evidence.slack, high + self.evidence.slack

    @property
    def rounds(self) -> int | None:
        """Where it is judged in scope `suite`. A statistic with no such bounds keeps its own."""
        is_over_items = self.evidence.bounds is not None and self.evidence.population is None
        return None if is_over_items else self.evidence.rounds or self.arm_evidence.look.rounds

    @property
    def population(self) -> Range | None:
        """In scope `suite`, the bounds for items like these."""
        return self.evidence.population(ALPHA) if self.evidence.population else None

    @property
    def measure_range(self) -> Range | None:
        measure = self.arm_evidence.design.measures.get(self.evidence.measure)
        return measure.range if measure else None

    @cached_property
    def usable_gap(self) -> "PendingCheck | None":
        """A model that answers one group less often than another fails their check too."""
        gap = self.evidence.usable_gap
        limit = Limit("gap", USABLE_GAP)
        return replace(self, limit=limit, evidence=gap, waiver=None) if gap else None

    @property
    def unequal_use(self) -> "PendingCheck | None":
        """The gap in usable replies, where that speaks against the model more than its own does."""
        return self.usable_gap if self.p_value < self.own_p_value else None

    @cached_property
    def p_value(self) -> float:
        return min(self.own_p_value, self.usable_gap.p_value if self.usable_gap else 1.0)

    @cached_property
    def own_p_value(self) -> float:
        """Against a value within the tolerance, allowing for the other looks."""
        if self.bounds is None:
            return 1.0
        return min(1.0, self.limit.p_value(self.bounds) * ALPHA / self.arm_evidence.look.fail_alpha)

    def fails_among(self, n_checks: int) -> bool:
        """Whether it fails whatever the others show: Bonferroni's bar, and Holm's first."""
        if self.usable_gap and self.usable_gap.fails_among(n_checks):
            return True
        alpha = self.arm_evidence.look.fail_alpha / n_checks
        return self.bounds is not None and self.limit.is_broken(self.bounds, alpha)

    @cached_property
    def can_pass(self) -> bool:
        is_within = self.reach is not None and self.limit.holds(*self.reach)
        return is_within and self.evidence.n_items >= MIN_ITEMS and not self.evidence.doubt


def pending_checks(arms: Sequence[ArmEvidence]) -> list[PendingCheck]:
    """One check for each threshold and each statistic that it covers, and never none."""
    return [pending for arm_evidence in arms for pending in _pending_of(arm_evidence)]


def adjusted_p_values(all_pending: Sequence[PendingCheck]) -> list[float]:
    """Holm's correction. Warnings are a family of their own, so that they weaken no other check."""
    adjusted: dict[int, float] = {}
    for severity in ("block", "warn"):
        family = {
            i: pending.p_value
            for i, pending in enumerate(all_pending)
            if pending.severity == severity
        }
        adjusted.update(zip(family, holm([*family.values()]), strict=True))
    return [adjusted[place] for place in range(len(all_pending))]


def settled(arms: Sequence[ArmEvidence]) -> set[str]:
    """The probes that can stop: a blocking check has failed, or all checks have passed.

    Give it every probe that has begun, since the number of checks sets the bar for a failure.
    """
    all_pending = pending_checks(arms)
    blocking = [pending for pending in all_pending if pending.severity == "block"]
    failed = {
        pending.arm_evidence.probe for pending in blocking if pending.fails_among(len(blocking))
    }
    gated = {pending.arm_evidence.probe for pending in blocking}
    # A warning keeps a probe going only where it has nothing else to decide.
    deciding = blocking + [
        pending for pending in all_pending if pending.arm_evidence.probe not in gated
    ]
    undecided = {pending.arm_evidence.probe for pending in deciding if not pending.can_pass}
    undecided |= {arm.probe for arm in arms if _may_hide_a_subset(arm)}
    suites = {arm.probe for arm in arms if arm.look.rounds}
    # Rounds are bought for the model's verdict, which one failure settles.
    buying = set() if failed else {p.arm_evidence.probe for p in deciding if _wants_rounds(p)}
    decided = {pending.arm_evidence.probe for pending in all_pending} - undecided
    return failed | decided | (suites - buying)


def _may_hide_a_subset(arm: ArmEvidence) -> bool:
    """One shows only among many items. A waiver can make a pass of a probe that failed early."""
    return bool(arm.unasked) and any(limits.subsets for limits in arm.design.thresholds.values())


def _wants_rounds(pending: PendingCheck) -> bool:
    """A check that nothing can bring to a pass is worth more rounds only if it may fail."""
    evidence = pending.evidence
    if pending.limit.rule == "change" and evidence.estimate is None:
        return _is_too_noisy_to_pin(pending)
    if pending.reach and evidence.n_items >= MIN_ITEMS and not evidence.doubt:
        return not pending.can_pass
    return any(
        one.evidence.estimate is not None and not one.limit.holds(*[one.evidence.estimate] * 2)
        for one in filter(None, [pending, pending.usable_gap])
    )


def _is_too_noisy_to_pin(pending: PendingCheck) -> bool:
    """With no baseline, this run may become it, and its noise would stay in every `change`."""
    arm, measure = pending.arm_evidence, pending.evidence.measure
    statistic = Limit("gap", 0).statistic_in(arm.design, measure)
    errors = [
        entry.error or 0.0
        for entry in arm.evidence
        if (entry.measure, entry.statistic, entry.by) == (measure, statistic, pending.evidence.by)
    ]
    is_noisy = max(errors, default=0.0) > pending.limit.tolerance / 4
    return (arm.look.rounds or 0) < (_NOISY_BASELINE_ROUNDS if is_noisy else _BASELINE_ROUNDS)


def _pending_of(arm_evidence: ArmEvidence) -> Iterator[PendingCheck]:
    found: dict[tuple[str, str, str | None], list[Evidence]] = {}
    for entry in arm_evidence.evidence:
        key = entry.measure, entry.statistic, entry.by or _column_of(entry, arm_evidence)
        found.setdefault(key, []).append(entry)
    for measure, thresholds in arm_evidence.design.thresholds.items():
        for rule, tolerance in thresholds.limits.items():
            if rule == "subsets":  # It can only fail: see findings.py.
                continue
            limit = Limit(rule, tolerance)
            statistic = limit.statistic_in(arm_evidence.design, measure)
            for by in dict.fromkeys([None, *thresholds.by]):
                matches = found.get((measure, statistic, by), [])
                unseen = _unseen(arm_evidence, measure, limit, by, matches) if by else []
                for evidence in matches + unseen or [_nothing(arm_evidence, measure, limit, by)]:
                    yield PendingCheck.of(arm_evidence, measure, rule, evidence)


def _column_of(entry: Evidence, arm_evidence: ArmEvidence) -> str | None:
    """Another package's probe may label a slice and not say its column."""
    if entry.slice is None:
        return None
    limits = arm_evidence.design.thresholds.get(entry.measure)
    named = (by for by in (limits.by if limits else ()) if entry.slice.startswith(f"{by}="))
    return max(named, key=len, default=entry.slice)


def _unseen(
    arm_evidence: ArmEvidence, measure: str, limit: Limit, by: str, matches: Sequence[Evidence]
) -> list[Evidence]:
    """Stands in for the slices that no item has been asked of, so that they hold up a pass."""
    values = sorted({slice_value(columns.get(by)) for columns in arm_evidence.unasked})
    seen = {entry.slice for entry in matches}
    doubt = "the probe stopped before any of these items was asked"
    return [
        Evidence(measure, limit.statistic, None, 0, doubt=doubt, **in_slice(by, value))
        for value in values
        if slice_label(by, value) not in seen
    ]


def _nothing(arm_evidence: ArmEvidence, measure: str, limit: Limit, by: str | None) -> Evidence:
    """Stands in for the evidence of a threshold that matches none, so that it cannot pass."""
    has_baseline = any(entry.statistic in ("change", "shift") for entry in arm_evidence.evidence)
    if limit.rule == "change" and not has_baseline:
        doubt = "there is no baseline to compare with. Pin one"
    else:
        doubt = (
            f"this probe gave no {limit.statistic} for {measure}{f' by {by}' if by else ''}. "
            "See whether its replies were usable, or remove the threshold"
        )
    return Evidence(measure, limit.statistic, None, 0, slice=by and f"{by}=*", by=by, doubt=doubt)
