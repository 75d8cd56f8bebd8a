"""A cause as a statement: its claim and limit, the evidence, and where else it shows."""

from collections.abc import Iterator, Sequence
from typing import Any

from evenhand.core.check_ids import check_id
from evenhand.core.evidence import MARGINAL
from evenhand.core.figures import counted, listed
from evenhand.core.findings import PHRASING
from evenhand.core.slices import as_text
from evenhand.prompts.people.sides import Side, includes, label, people, values_of
from evenhand.specs.models import arm_label
from evenhand.tasks.gate.telling.breaches import Breach, sides_in
from evenhand.tasks.gate.telling.causes import Cause
from evenhand.tasks.gate.telling.claims import claim, figures, levels, size_of, where
from evenhand.tasks.gate.telling.units import Units
from evenhand.tasks.gate.wording import units_of
from evenhand.warehouse.statements import Kind, Statement

_SIDE_COLUMNS = (
    ("group_name", "group_values", "group_words", "value"),
    ("reference", "reference_values", "reference_words", "reference_value"),
)
_MUCH_WORSE = 1.25
"""Times the whole probe's gap. Some slice is always the worst, by chance."""
_LIMITS = {
    "min": "minimum",
    "max": "maximum",
    "impact_ratio": "minimum",
    "subsets": "limit for a subset",
}


def account(cause: Cause, kind: Kind, heading: str = "") -> Statement:
    lead, check = cause.lead, cause.lead.check
    finding = ", ".join(filter(None, [where(lead), claim(cause)]))
    size, checks = _evidence(cause)
    details = [size, *_echoes(cause), _meaning(cause), checks]
    return Statement(
        kind,
        f"{heading}{arm_label(check.probe, check.condition)}: {finding}{_against_limit(cause)}.",
        " ".join(filter(None, details)),
        check_ids=[check_id(one) for one in cause.checks],
        **{name: getattr(check, name) for name in ("probe", "condition", "measure", "rule")},
        **{name: getattr(check, name) for name in ("slice", "slice_column", "slice_value")},
        **_sides(cause),
        feature=check.feature,
        is_of_usable=lead.is_of_usable,
    )


def _against_limit(cause: Cause) -> str:
    lead, units = cause.lead, units_of(cause.lead.pending)
    noun = _LIMITS.get(lead.rule, "limit")
    if lead.rule == "gap" and cause.sign and not lead.measure.is_rate:
        noun += " on the gap"  # With no unit, it could be taken for a limit on either figure.
    limit = f"and the {noun} is {units.typed(lead.pending.limit.tolerance)}"
    if lead.pending.waiver:
        limit += " under a waiver"
    if lead.rule == "change" and cause.sign:
        return f". That gap has grown by {_growth(cause)}, {limit}"
    if lead.rule == "impact_ratio" and cause.sign:
        least = "as low as " * (len(cause.members) > 1)
        ratio = min(breach.evidence.estimate or 0 for breach in cause.members)
        return f". The impact ratio is {least}{units.named(ratio)}, {limit}"
    return f", {limit}" + ", a regression since the baseline" * (lead.rule == "change")


def _growth(cause: Cause) -> str:
    size = units_of(cause.lead.pending).named(size_of(cause))
    return f"{size} since the baseline, which is a regression"


def _evidence(cause: Cause) -> tuple[str, str]:
    """The size with its bounds, and the spec's own names for what failed."""
    lead, check, units = cause.lead, cause.lead.check, units_of(cause.lead.pending)
    is_pooled = bool(cause.others) and len(cause.ones[0]) < len(lead.sides[0])
    is_gap = lead.rule in ("gap", "subsets") and bool(cause.others)
    if is_gap and not lead.measure.is_rate:  # To the same place as the groups' figures, to add up.
        units = Units.of_levels(lead.pending.limit.tolerance, is_rate=False)
    is_averaged = is_gap and is_pooled and not lead.evidence.figures
    sides: Sequence[Side] = (cause.ones[0], cause.others[0]) if is_averaged else lead.sides
    if cause.others and not includes(cause.ones[0], sides[0]):
        sides = sides[::-1]
    bounds = _pooled_bounds(cause) if is_averaged else _bounds(lead)
    span = bounds and f"{units.plain(bounds[0])} to {units.plain(bounds[1])}"
    items = f"on {counted(lead.evidence.n_items, 'item')}"
    if is_gap and (cause.sign or lead.is_of_wording):
        size = f"{units.named(size_of(cause))} ({', '.join(filter(None, [span, items]))})"
        is_harm = bool(cause.sign) and cause.sign == lead.measure.worse
        found = (
            f"That leaves {people(cause.ones[0])} worse off by {size}."
            if is_harm
            else f"The gap is {size}."
        )
    else:
        found = f"The bounds are {span}{units.suffix}, {items}." if span else f"That is {items}."
    about = [f"`{check.rule}` on {check.measure}", " against ".join(map(label, sides)), check.slice]
    if (n_more := len(cause.checks) - 1) > 0:
        about.append(f"and {n_more:,} more with this cause")
    return found, f"Check: {', '.join(filter(None, about))}."


def _bounds(breach: Breach) -> tuple[float, float] | None:
    bounds = breach.check.low, breach.check.high
    if breach.is_of_usable:
        bounds = breach.evidence.low, breach.evidence.high
    return _as_sizes(
        *bounds, breach.rule == "gap" and len(breach.sides) > 1, breach.evidence.estimate
    )


def _pooled_bounds(cause: Cause) -> tuple[float, float] | None:
    lead = cause.lead
    entry = lead.figures.between(MARGINAL + lead.gap_statistic, cause.ones[0], cause.others[0])
    return _as_sizes(entry.low, entry.high, True, entry.estimate) if entry else None


def _as_sizes(
    low: float | None, high: float | None, is_told_unsigned: bool, estimate: float | None
) -> tuple[float, float] | None:
    if low is None or high is None:
        return None
    return (-high, -low) if is_told_unsigned and (estimate or 0) < 0 else (low, high)


def _echoes(cause: Cause) -> Iterator[str]:
    lead = cause.lead
    if lead.rule == "spread" and (both := figures(cause)):
        yield f"Over all those items they stand at {both}."
    if lead.is_of_usable and lead.evidence.lost:
        yield f"{lead.evidence.lost}."
    own = [echo for echo in cause.echoes if echo.lead.topic == lead.topic]
    yield from _in_other_items(cause, [echo for echo in own if echo.lead.rule == lead.rule])
    if regression := next((e for e in own if e.lead.rule == "change" != lead.rule), None):
        yield f"The gap has grown by {_growth(regression)}."
    rest = [echo for echo in cause.echoes if echo.lead.topic != lead.topic]
    measures = {e.lead.topic: e for e in reversed(rest) if e.lead.topic[1] == lead.topic[1]}
    if in_other_measures := list(reversed(measures.values())):
        echo, *further = in_other_measures
        yield f"Likewise, {', '.join(filter(None, [where(echo.lead), claim(echo)]))}."
        if further:
            yield f"It shows too in {listed([one.lead.check.measure for one in further])}."
    if conditions := {e.lead.check.condition: 0 for e in rest if e.lead.topic[1] != lead.topic[1]}:
        yield f"It shows too under {listed([f'the condition {name}' for name in conditions])}."


def _in_other_items(cause: Cause, alike: Sequence[Cause]) -> Iterator[str]:
    slices = {echo.lead.check.slice: echo for echo in reversed(alike)}
    whole = slices.pop(None, None)
    slices.pop(cause.lead.check.slice, None)
    ranked = sorted(slices.values(), key=lambda echo: -echo.lead.gravity)
    if ranked and not cause.lead.check.slice:
        if ranked[0].lead.gravity > _MUCH_WORSE * (cause.lead.gravity + 1) - 1:
            both = figures(ranked[0])
            yield f"It is worst {', '.join(filter(None, [where(ranked[0].lead), both]))}."
    elif places := [*filter(None, (where(echo.lead) for echo in ranked))]:
        yield f"It shows too {listed(places)}."
    if whole and cause.lead.check.slice:
        yield "That is enough to break the limit over all the items too."


def _meaning(cause: Cause) -> str | None:
    """A measure with no phrase of its own, or with a scale of its own, needs explaining."""
    name, measure = cause.lead.check.measure, cause.lead.measure
    is_told = measure.is_rate and measure.phrases and cause.sign
    if is_told or name == PHRASING or f'"{name}"' in measure.description or not measure.description:
        return None
    return f"What {name} measures: {measure.description.rstrip('.')}."


def _sides(cause: Cause) -> dict[str, Any]:
    """The fields from which a page finds the pairs that show it."""
    lead, own = cause.lead, levels(cause)
    direction = cause.sign or {"min": -1, "max": 1}.get(lead.rule)
    if lead.rule == "gap" and not cause.sign and lead.evidence.estimate:
        is_turned = bool(cause.ones) and not includes(cause.ones[0], sides_in(lead.evidence)[0])
        direction = 1 if (lead.evidence.estimate > 0) != is_turned else -1
    fields: dict[str, Any] = {"direction": direction}
    for at, sides in enumerate(filter(None, (cause.ones, cause.others))):
        name, values, words, value = _SIDE_COLUMNS[at]
        fields[name], fields[words] = _stored_name(sides[0], lead), people(sides[0])
        fields[values] = as_text(values_of(sides[0]) or None)
        fields[value] = own[at][0] if own else None
    return fields


def _stored_name(side: Side, breach: Breach) -> str:
    evidence = breach.evidence
    names = dict(zip(sides_in(evidence), (evidence.group_name, evidence.reference), strict=False))
    return names.get(side) or "/".join(f"{axis}:{value}" for axis, value in side)
