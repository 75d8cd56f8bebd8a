"""A statement of the verdict as a page leads with it: with both groups' figures, and its pairs."""

from dataclasses import dataclass

import polars as pl

from evenhand.core.figures import as_typed
from evenhand.core.traits import COUNTED_TRAITS
from evenhand.dashboards.pairs.section import Pairs, Selection
from evenhand.dashboards.run_data import Estimate, Measure, RunData
from evenhand.dashboards.wording import PERCENT, Units
from evenhand.warehouse.statements import Statement

_MOST_BARS, _MOST_DECIMALS = 4, 6


@dataclass(frozen=True)
class Bar:
    label: str
    text: str
    share: float
    """Of the longest that a bar can be."""
    is_affected: bool


@dataclass(frozen=True)
class Lead:
    statement: Statement
    selection: Selection | None
    caption: str = ""
    bars: tuple[Bar, ...] = ()


def leads(run_data: RunData, pairs: Pairs) -> list[Lead]:
    told = (one for one in run_data.statements if not one.is_notice and one.kind != "remark")
    return [_lead(run_data, one, pairs) for one in told]


def _lead(run_data: RunData, told: Statement, pairs: Pairs) -> Lead:
    key = next(iter(told.check_ids), "")
    check, selection = run_data.checks_by_id.get(key), pairs.of_checks.get(key)
    one, other = told.value, told.reference_value
    if not (check and told.direction) or one is None or other is None or min(one, other) < 0:
        return Lead(told, selection)
    is_of_wording = check.feature_kind in ("phrase", "trait")
    if is_of_wording and {told.group_name, told.reference} != {check.group_name, check.reference}:
        return Lead(told, selection)  # The figures are those of one pair among several.
    measure = run_data.arm(check.probe, check.condition).measure(check.measure)
    caption, is_rate = ("Usable replies", True) if told.is_of_usable else _scale(check, measure)
    levels = [(told.group_words or "", one), (told.reference_words or "", other)]
    if others := [] if is_of_wording or told.is_of_usable else _other_groups(run_data, told):
        # Only the first two have words of their own, so all go by the spec's names.
        levels = [(told.group_name or "", one), (told.reference or "", other), *others]
    longest = 1 if is_rate else max(value for _, value in levels) or 1
    if measure.range and not (is_rate or is_of_wording):
        longest = max(longest, measure.range[1])
        caption += f" ({as_typed(measure.range[0])} to {as_typed(measure.range[1])})"
    # The fewest decimals that show two digits of the difference.
    enough = (n for n in range(_MOST_DECIMALS) if abs(one - other) * 10**n >= 10)
    units = PERCENT if is_rate else Units(decimals=next(enough, _MOST_DECIMALS))
    bars = (
        Bar(label, units.text(value), value / longest, abs(value - one) < abs(value - other))
        for label, value in levels
    )
    return Lead(told, selection, caption, tuple(sorted(bars, key=lambda bar: not bar.is_affected)))


def _other_groups(run_data: RunData, told: Statement) -> list[tuple[str, float]]:
    """The means of the further groups that a statement sets against each other, if they are few."""
    arm, known = run_data.arm(told.probe or "", told.condition or ""), run_data.checks_by_id
    checks = (known[key] for key in told.check_ids if key in known)
    named = {name for check in checks for name in (check.group_name, check.reference)}
    first = {told.group_name, told.reference}
    if not first <= set(arm.groups) or len(named) > _MOST_BARS:
        return []
    means = arm.rows("mean", where=pl.col("slice").eq_missing(told.slice), measure=told.measure)
    rows = means.select("group_name", "estimate").iter_rows()
    return [(group, mean) for group, mean in rows if group in named - first and mean >= 0]


def _scale(check: Estimate, measure: Measure) -> tuple[str, bool]:
    """What the figures are, and whether they are shares."""
    if check.feature_kind == "phrase":
        return f'Replies that say "{check.feature}"', True
    if check.feature_kind == "trait":
        unit = COUNTED_TRAITS.get(check.feature or "")
        return (
            (f"Mean number of {unit}", False) if unit else (f"Replies with {check.feature}", True)
        )
    name = check.measure.replace("_", " ")
    caption = name.capitalize() if measure.is_rate else f"Mean {name}"
    return caption + ", lower is better" * (not measure.higher_is_favourable), measure.is_rate
