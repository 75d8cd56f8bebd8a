"""A statement of the verdict as a page leads with it: with both groups' figures, and its pairs."""

from dataclasses import dataclass

from evenhand.core.figures import figure
from evenhand.core.traits import COUNTED_TRAITS
from evenhand.dashboards.pairs.section import Pairs, Selection
from evenhand.dashboards.run_data import Estimate, Measure, RunData
from evenhand.dashboards.wording import PERCENT
from evenhand.warehouse.statements import Statement

_MOST_DECIMALS = 6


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
    texts = map(PERCENT.text, (one, other)) if is_rate else _told_apart(one, other)
    longest = 1 if is_rate else max(one, other) or 1
    labels = told.group_words or "", told.reference_words or ""
    shares = min(one / longest, 1), min(other / longest, 1)
    return Lead(told, selection, caption, tuple(map(Bar, labels, texts, shares)))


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
    return caption + ", where lower is better" * (not measure.higher_is_favourable), measure.is_rate


def _told_apart(one: float, other: float) -> list[str]:
    """With enough decimals for two digits of their difference."""
    enough = (n for n in range(_MOST_DECIMALS) if abs(one - other) * 10**n >= 10)
    decimals = next(enough, _MOST_DECIMALS)
    return [figure(one, decimals), figure(other, decimals)]
