"""What a check is about: its groups, its items, and the direction in which it went wrong."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import orjson
import polars as pl

from evenhand.core.evidence import MARGINAL
from evenhand.dashboards.run_data import Arm, Estimate, RunData, records
from evenhand.warehouse.statements import Statement

_LEVELS = {"min": -1, "max": 1}


@dataclass(frozen=True)
class Side:
    """A group, or all the groups that share some values."""

    label: str
    members: Mapping[str, str]
    """Each group with its values on the other axes, in which a pair must agree."""


@dataclass(frozen=True)
class Subject:
    """With no check, it is a whole probe."""

    arm: Arm
    measure: str | None
    check: Estimate | None = None
    side: Side | None = None
    reference: Side | None = None
    direction: int | None = None
    """The sign of the side less its reference in a pair that shows the gap. None for either."""
    counts_losses: bool = False
    """Whether it is about the replies that could not be used, and not about their values."""


def of_probe(arm: Arm) -> Subject:
    return Subject(arm, next(iter(arm.leading_measures), None))


def of_check(run_data: RunData, check: Estimate) -> Subject | None:
    """A check that leads a statement stands for all of it: for women, and not one group of them.

    None for an expectation, which is about a table and has no replies of its own.
    """
    if not run_data.has_arm(check.probe, check.condition):
        return None
    arm = run_data.arm(check.probe, check.condition)
    if check.tolerance is None:
        return replace(of_probe(arm), check=check)
    subject = _sided(arm, check, _direction(arm, check))
    subject = replace(subject, counts_losses=_failed_by_losses(arm, check))
    for told in run_data.statements:
        if told.check_ids and told.check_ids[0] == check.id and told.group_name and told.reference:
            return _as_told(subject, check, told)
    return subject


def _as_told(subject: Subject, check: Estimate, told: Statement) -> Subject:
    names = ("group_name", "reference", "group_values", "reference_values")
    wider = replace(check, **{name: getattr(told, name) for name in names})
    widened = _sided(subject.arm, wider, told.direction)
    side, reference, known = widened.side, widened.reference, set(subject.arm.groups)
    if not (side and reference and side.members.keys() | reference.members.keys() <= known):
        return subject
    return replace(
        widened,
        check=check,
        side=replace(side, label=told.group_words or side.label),
        reference=replace(reference, label=told.reference_words or reference.label),
        counts_losses=bool(told.is_of_usable),
    )


def _sided(arm: Arm, check: Estimate, direction: int | None) -> Subject:
    side = _side(arm, check.group_name, check.group_values)
    reference = _side(arm, check.reference, check.reference_values)
    if side is None or side == reference:
        reference = None
    return Subject(arm, check.measure, check, side, reference, direction)


def _side(arm: Arm, name: str | None, values: str | None) -> Side | None:
    if name is None:
        return None
    shared = {} if name in arm.groups else orjson.loads(values or "{}")
    members = {
        group: repr([value for axis, value in sorted(own.items()) if axis not in shared])
        for group, own in arm.group_values.items()
        if shared and shared.items() <= own.items()
    }
    return Side("/".join(shared.values()), members) if members else Side(name, {name: ""})


def _direction(arm: Arm, check: Estimate) -> int | None:
    match check.rule:
        case "impact_ratio":
            return -1 if arm.measure(check.measure).higher_is_favourable else 1
        case "gap":
            return _sign(check.estimate)
        case "change":  # It measures growth, so the gap itself says which way.
            gap = _beside(arm, check, "gap")
            return _sign(gap.estimate) if gap else None
        case _:
            return _LEVELS.get(check.rule or "")


def _sign(number: float | None) -> int | None:
    return int(math.copysign(1, number)) if number else None


def _beside(arm: Arm, check: Estimate, statistic: str) -> Estimate | None:
    """Another statistic of the same measure, groups and slice."""
    prefix = MARGINAL * check.statistic.startswith(MARGINAL)
    same = pl.all_horizontal(
        pl.col(name).eq_missing(getattr(check, name))
        for name in ("slice", "group_name", "reference")
    )
    return next(
        iter(records(arm.rows(prefix + statistic, where=same, measure=check.measure))), None
    )


def _failed_by_losses(arm: Arm, check: Estimate) -> bool:
    """A check also fails where one group is answered less often, though its values are alike."""
    if check.verdict != "failed" or arm.rows("usable_gap", where=pl.lit(True)).is_empty():
        return False
    low, high, limit = check.low, check.high, check.tolerance or 0
    if low is None or high is None:
        return True
    if check.rule in ("min", "impact_ratio"):
        return high >= limit
    return low <= limit and (check.rule != "gap" or high >= -limit)
