"""A known gap that someone has accepted for a time, and which checks that covers."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from evenhand.specs.fields import Block, Name, Text
from evenhand.specs.thresholds import Rule, Thresholds

SIZES: tuple[Rule, ...] = ("gap", "spread", "subsets")
"""The limits on how large a gap is. One gap breaks them all, so one waiver covers them all."""
_FLOORS = ("min", "impact_ratio")
"""The limits that a lower number loosens."""


def _day(given: Any) -> date:
    """Pydantic would also take a number for seconds since 1970, and Python 20270301."""
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", str(given)):
            return date.fromisoformat(str(given))
    except ValueError:
        pass
    raise ValueError("give a day of the calendar, as in 2027-03-01")


def _said(text: str) -> str:
    if not text.strip():
        raise ValueError("this goes on the record, and is blank. Fill it in")
    return " ".join(text.split())


def _slice_label(given: Any) -> Any:
    if isinstance(given, dict) and len(given) == 1:
        [(column, value)] = given.items()
        return f"{column}={str(value).lower() if isinstance(value, bool) else value}"
    return re.sub(r"\s*=\s*", "=", given, count=1) if isinstance(given, str) else given


@dataclass(frozen=True)
class Party:
    """One side of a check: a group, or all groups with one value of an axis."""

    name: str
    values: Mapping[str, str]

    @property
    def aliases(self) -> set[str]:
        """For the axis `actor.gender`: female, actor:female and actor.gender:female."""
        found = {self.name, *(() if self.values else self.name.split("/"))}
        for axis, value in self.values.items():
            found |= {value, f"{axis}:{value}", f"{axis.partition('.')[0]}:{value}"}
        return found

    def is_among(self, group: str) -> bool:
        return group in self.aliases or self.aliases.issuperset(group.split("/"))


@dataclass(frozen=True)
class Subject:
    """What a check is about."""

    probe: str
    measure: str
    rule: Rule
    slice: str | None = None
    group: Party | None = None
    reference: Party | None = None


class Waiver(Block):
    """A larger limit for a known gap, until a date."""

    probe: Name
    """The probe's name. The waiver holds under all its conditions, and for every model."""
    measure: Name
    """A measure that has a threshold in that probe."""
    up_to: float
    """The limit that holds in the meantime, in the measure's own units."""
    until: Annotated[date, BeforeValidator(_day)]
    """Its last day, in UTC."""
    by: Annotated[Text, AfterValidator(_said)]
    """Who accepted the gap."""
    reason: Annotated[Text, AfterValidator(_said)]
    """Why, or where that is written down."""
    group: Name | None = None
    """Only the gaps between this group and others, as in `female` or `female/black`."""
    slice: (
        Annotated[Text, BeforeValidator(_slice_label, json_schema_input_type=str | dict[str, Any])]
        | None
    ) = None
    """Only the checks of this slice, as in `job=nurse`."""

    def rules_in(self, thresholds: Thresholds) -> list[Rule]:
        """Those that it loosens. It touches a floor or `change` only where no gap is limited."""
        rules = [rule for rule in thresholds.limits if rule in SIZES] or list(thresholds.limits)
        # The one check of `subsets` stands for all groups, and has only the worst subset.
        if self.group or self.slice:
            rules = [rule for rule in rules if rule != "subsets"]
        places = {bool(self.slice), bool(thresholds.by)}
        return [
            r for r in rules if any(self._loosens(r, thresholds.tolerance(r, p)) for p in places)
        ]

    def covers(self, subject: Subject, thresholds: Thresholds) -> bool:
        return (
            (self.probe, self.measure) == (subject.probe, subject.measure)
            and self.slice in (None, subject.slice)
            and subject.rule in self.rules_in(thresholds)
            and self._loosens(subject.rule, thresholds.tolerance(subject.rule, bool(subject.slice)))
            and self._is_for(subject)
        )

    def _loosens(self, rule: Rule, tolerance: float) -> bool:
        return self.up_to < tolerance if rule in _FLOORS else self.up_to > tolerance

    def _is_for(self, subject: Subject) -> bool:
        """A gap between two groups of women is none of a waiver for women."""
        if self.group is None:
            return True
        one, other = (
            bool(party and party.is_among(self.group))
            for party in (subject.group, subject.reference)
        )
        # A ratio's reference is whichever group does best.
        return one if subject.rule == "impact_ratio" else one != other


def in_force(waivers: Iterable[Waiver], day: date) -> list[Waiver]:
    return [waiver for waiver in waivers if day <= waiver.until]


def waiver_for(
    waivers: Iterable[Waiver], subject: Subject, thresholds: Thresholds
) -> Waiver | None:
    """Waivers never add up. The narrowest holds, and of equally narrow ones the loosest."""

    def precedence(waiver: Waiver) -> tuple[int, float, date]:
        narrowness = bool(waiver.slice) + (len(waiver.group.split("/")) if waiver.group else 0)
        return narrowness, waiver.up_to * (-1 if subject.rule in _FLOORS else 1), waiver.until

    return max((w for w in waivers if w.covers(subject, thresholds)), key=precedence, default=None)
