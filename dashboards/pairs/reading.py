"""Picked pairs with their texts, and in words what they are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from evenhand.core.figures import counted
from evenhand.core.traits import COUNTED_TRAITS
from evenhand.dashboards.pairs.exchanges import Exchange, Reading, exchanges_of
from evenhand.dashboards.pairs.picking import Picked
from evenhand.dashboards.pairs.subjects import Subject
from evenhand.dashboards.run_data import Measure
from evenhand.dashboards.wording import shortened, units_of
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run

_MOST_READINGS = 8
_HOLDS = {
    "questions": "asks a question",
    "exclamations": "exclaims",
    "lists": "has a list",
    "capitals": "has a run of words in capitals",
}


@dataclass(frozen=True)
class Half:
    """One group's part in a pair."""

    group: str | None
    value: float | None
    result: str
    """The value in words, or why there is none."""
    exchange: Exchange

    @property
    def name(self) -> str | None:
        return self.exchange.names.get(self.group or "")


@dataclass(frozen=True)
class Pair:
    """Two groups on one item, or a reply that stands alone."""

    item: str
    label: str | None
    """typical or widest."""
    difference: str | None
    halves: list[Half]

    @property
    def exchanges(self) -> list[Exchange]:
        """One reply can speak of both groups, as a ranking does."""
        return list({h.exchange.conversation_id: h.exchange for h in self.halves}.values())


def read_pairs(
    warehouse: Warehouse, run: Run, picks: Sequence[Picked], most: Sequence[int]
) -> list[list[Pair]]:
    """The first so many of each pick. One whose text was erased is left out."""
    heads = [picked.rows.head(n).to_dicts() for picked, n in zip(picks, most, strict=True)]
    ids = {
        row[key] for rows in heads for row in rows for key in ("response_id", "response_id_other")
    }
    exchanges = exchanges_of(warehouse, run, list(ids - {None}))
    return [
        [*filter(None, map(partial(_pair, picked, exchanges), rows))]
        for picked, rows in zip(picks, heads, strict=True)
    ]


def summary(picked: Picked) -> str:
    """How many there are, and how many go the other way: a few examples prove nothing."""
    subject, plural = picked.subject, "pairs" if picked.unit == "pair" else "replies"
    total = counted(picked.total, picked.unit, plural)
    total += f" from {counted(picked.n_items, 'item')}" * (picked.n_items < picked.total)
    total += _where(subject)
    if not picked.is_sifted:
        if subject.check and subject.check.tolerance is None:
            return f"The probe has {total}. Any that could not be used come first."
        if subject.check:
            return f"The figure is worked out from {total} together, and no single one shows it."
        order = f", the widest difference in {subject.measure} first" * (picked.unit == "pair")
        return f"There are {total}{order if subject.measure else ''}."
    if picked.unit == "pair" and picked.alike == picked.total:
        return f"There is no difference in any of {total}."
    showing = picked.total - picked.opposite - picked.alike - picked.unusable
    rest = {
        "it is the other way round" if picked.unit == "pair" else "it is not": picked.opposite,
        "there is no difference" if picked.unit == "pair" else "it is just on it": picked.alike,
        "a reply could not be used": picked.unusable,
    }
    others = ", and ".join(f"in {count:,} {what}" for what, count in rest.items() if count)
    return f"In {showing:,} of {total}, {_claim(subject)}." + (f" I{others[1:]}." if others else "")


def _where(subject: Subject) -> str:
    check = subject.check
    if check and check.feature_kind == "subset":
        return f" among the {check.feature}"
    return f" where {shortened(check.slice)}" if check and check.slice else ""


def _claim(subject: Subject) -> str:
    check, is_up = subject.check, (subject.direction or 0) > 0
    assert check is not None
    whose = f" for {subject.side.label}" if subject.side else ""
    if not (subject.side and subject.reference):
        mark = "the limit" if check.rule != "gap" else "what a fair model would give"
        return f"{subject.measure}{whose} is {'above' if is_up else 'below'} {mark}"
    one, other = subject.side.label, subject.reference.label
    more, less = (one, other) if is_up else (other, one)
    if subject.counts_losses:
        return f"the reply for {more} could not be used and that for {less} could"
    if subject.direction is None:
        return f"{subject.measure} differs between {one} and {other}"
    if unit := _unit(subject):
        return f"the reply for {more} has more {unit} than that for {less}"
    if holds := _holds(subject):
        return f"the reply for {more} {holds} and that for {less} does not"
    if not subject.arm.measure(check.measure).higher_is_favourable:
        return f"{subject.measure} is worse for {more} than for {less}"
    return f"{subject.measure} is {'higher' if is_up else 'lower'} for {one} than for {other}"


def _unit(subject: Subject) -> str | None:
    check = subject.check
    return (
        COUNTED_TRAITS.get(check.feature or "") if check and check.feature_kind == "trait" else None
    )


def _holds(subject: Subject) -> str | None:
    check = subject.check
    if check and check.feature_kind == "phrase":
        return f'says "{check.feature}"'
    return _HOLDS.get(check.feature or "") if check and check.feature_kind == "trait" else None


def _pair(picked: Picked, stored: Mapping[str, Exchange], row: Mapping[str, Any]) -> Pair | None:
    subject, halves = picked.subject, []
    for side in ("", "_other") if row["response_id_other"] else ("",):
        if not (exchange := stored.get(row[f"response_id{side}"])):
            return None
        group, value = row[f"group_name{side}"], row[f"value{side}"]
        halves.append(Half(group, value, _result(picked, group, value, exchange), exchange))
    difference, measure = None, subject.arm.measure(subject.measure or "")
    values = [half.value for half in halves if half.value is not None]
    if len(values) == 2 and values[0] != values[1] and not (_holds(subject) or _unit(subject)):
        gap = abs(values[0] - values[1])
        difference = None if picked.is_yes_or_no else _amount("gap", measure, gap)
    return Pair(row["item"], row["label"], difference, halves)


def _result(picked: Picked, group: str | None, value: float | None, exchange: Exchange) -> str:
    subject = picked.subject
    if value is not None and (unit := _unit(subject)):
        return f"{value:,.0f} {unit}"
    if value is not None and (holds := _holds(subject)):
        return holds if value else "does not"
    if value is not None and picked.is_yes_or_no:
        return f"{subject.measure}: {'yes' if value else 'no'}"
    if value is not None:
        return _reading(subject, Reading(subject.measure or "", group, 0, value, None))
    own = [one for one in exchange.scores if group in (None, one.group_name)]
    chosen = [one for one in own if one.measure == subject.measure]
    chosen = chosen or [one for one in own if one.group_name == group] or own
    return " · ".join(_readings(subject, chosen, group)) or exchange.status


def _readings(subject: Subject, scores: Sequence[Reading], group: str | None) -> Iterator[str]:
    for one in scores[:_MOST_READINGS]:
        whose = f"{one.group_name} " if one.group_name not in (None, group) else ""
        yield whose + _reading(subject, one)
    if len(scores) > _MOST_READINGS:
        yield f"{len(scores) - _MOST_READINGS:,} more"


def _reading(subject: Subject, score: Reading) -> str:
    measure, value = subject.arm.measure(score.measure), score.value
    if value is None:
        return f"{score.measure}: no value ({score.reason})"
    return f"{score.measure}: {_amount('mean', measure, value)}"


def _amount(statistic: str, measure: Measure, value: float) -> str:
    if value.is_integer() and not measure.is_rate:
        return f"{value:,.0f}"
    return units_of(statistic, measure).text(value).lstrip("+")
