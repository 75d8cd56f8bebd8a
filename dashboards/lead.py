"""A statement of the verdict as a page leads with it: with both groups' figures, and its pairs."""

from dataclasses import dataclass

from evenhand.core.traits import COUNTED_TRAITS
from evenhand.dashboards.pairs.section import Pairs, Selection
from evenhand.dashboards.run_data import RunData
from evenhand.dashboards.wording import PERCENT, Units
from evenhand.warehouse.statements import Statement


@dataclass(frozen=True)
class Bar:
    label: str
    text: str
    share: float
    """Of the longest that a bar can be."""


@dataclass(frozen=True)
class Lead:
    statement: Statement
    selection: Selection | None
    bars: list[Bar]
    caption: str = ""


def leads(run_data: RunData, pairs: Pairs) -> list[Lead]:
    told = (one for one in run_data.statements if not one.is_notice and one.kind != "remark")
    return [_lead(one, pairs.of_checks.get(next(iter(one.check_ids), ""))) for one in told]


def _lead(told: Statement, selection: Selection | None) -> Lead:
    subject = selection.picked.subject if selection else None
    one, other = told.value, told.reference_value
    if not (subject and subject.check and subject.side and subject.reference):
        return Lead(told, selection, [])
    if (
        one is None
        or other is None
        or min(one, other) < 0
        or subject.counts_losses
        or not subject.direction
    ):
        return Lead(told, selection, [])
    check, measure = subject.check, subject.arm.measure(subject.check.measure)
    is_count = check.feature_kind == "trait" and check.feature in COUNTED_TRAITS
    units = PERCENT if measure.is_rate and not is_count else Units()
    longest = 1 if units is PERCENT else max(one, other) or 1
    sides = (subject.side.label, one), (subject.reference.label, other)
    bars = [Bar(label, units.text(value), min(value / longest, 1)) for label, value in sides]
    caption = f"Mean {check.measure}" if units is not PERCENT else check.measure
    if check.feature_kind == "phrase":
        caption = f'Replies that say "{check.feature}"'
    elif check.feature_kind == "trait":
        caption = (
            f"Mean number of {COUNTED_TRAITS[check.feature or '']}"
            if is_count
            else f"Replies with {check.feature}"
        )
    elif not measure.higher_is_favourable:
        caption += ", where lower is better"
    return Lead(told, selection, bars, caption)
