"""A check that is beyond its limit, with the groups' own figures beside it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from evenhand.core.evidence import MARGINAL, Evidence, Measure
from evenhand.core.findings import PHRASING
from evenhand.core.phrases import how_often
from evenhand.prompts.people.sides import Side, includes, side_of
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.tasks.gate.checks import Check, PendingCheck

Pair = tuple[Side, Side]


class Figures:
    """The statistics of one measure in one slice, by the sides that they are about."""

    def __init__(self, entries: Sequence[Evidence]):
        self._found: dict[str, dict[tuple[Side, ...], Evidence]] = defaultdict(dict)
        self._groups: dict[str, dict[Side, None]] = defaultdict(dict)
        for entry in entries:
            if entry.estimate is not None and entry.group_name:
                sides = sides_in(entry)
                self._found[entry.statistic][sides] = entry
                self._groups[entry.statistic] |= dict.fromkeys(sides)

    def groups(self, statistic: str) -> list[Side]:
        return list(self._groups[statistic])

    def level(self, statistic: str, side: Side) -> float | None:
        """The side's own figure: where it is several groups, their average."""
        if entry := self._found[MARGINAL + statistic].get((side,)):
            return entry.estimate
        own = [e.estimate or 0 for (of,), e in self._found[statistic].items() if includes(side, of)]
        return fmean(own) if own else None

    def between(self, statistic: str, one: Side, other: Side) -> Evidence | None:
        found = self._found[statistic]
        return found.get((one, other)) or found.get((other, one))

    def matched(self, statistic: str, one: Side, other: Side) -> list[float]:
        """For each pair of groups that differ just as the sides do. A gap is one less the other."""
        sizes = []
        for group in filter(lambda group: includes(one, group), self.groups(statistic)):
            twin = tuple((dict(group) | dict(other)).items())
            if entry := self.between(statistic, group, twin):
                is_turned = statistic.endswith("gap") and sides_in(entry)[0] != group
                sizes.append((entry.estimate or 0) * (-1 if is_turned else 1))
        return sizes


def sides_in(evidence: Evidence) -> tuple[Side, ...]:
    names = evidence.group_name, evidence.reference
    both = zip(names, (evidence.group_values, evidence.reference_values), strict=True)
    return tuple(dict.fromkeys(side_of(name, values) for name, values in both if name))


@dataclass(frozen=True, eq=False)
class Breach:
    check: Check
    pending: PendingCheck
    """Where it is the gap in usable replies that fails the check, that one."""
    figures: Figures
    is_of_usable: bool

    @property
    def evidence(self) -> Evidence:
        return self.pending.evidence

    @property
    def rule(self) -> str:
        return self.pending.limit.rule

    @property
    def topic(self) -> tuple[str, str, str, bool]:
        return self.check.probe, self.check.condition, self.check.measure, self.is_of_usable

    @property
    def is_of_wording(self) -> bool:
        return self.check.measure == PHRASING and not self.is_of_usable

    @cached_property
    def measure(self) -> Measure:
        if self.is_of_usable:
            phrases = how_often("get a usable reply")
            return Measure("", (0, 1), is_rate=True, phrases=phrases, has_direction=True)
        return self.pending.arm_evidence.design.measures.get(self.check.measure, Measure(""))

    @property
    def gap_statistic(self) -> str:
        is_marginal = self.evidence.statistic.startswith(MARGINAL)
        return MARGINAL * is_marginal + ("usable_gap" if self.is_of_usable else "gap")

    def level(self, side: Side) -> float | None:
        return self.figures.level("usable" if self.is_of_usable else "mean", side)

    @cached_property
    def _gap(self) -> float | None:
        """The group less the reference. None where no one way is the finding."""
        evidence, sides = self.evidence, sides_in(self.evidence)
        if len(sides) < 2 or self.rule == "spread" or self.is_of_wording:
            return None
        if evidence.figures:
            return evidence.figures[0] - evidence.figures[1]
        if self.rule == "impact_ratio":
            return -1 if self.measure.higher_is_favourable else 1
        if self.rule == "gap":
            return evidence.estimate
        return next(iter(self.figures.matched(self.gap_statistic, *sides)), None)

    @property
    def sign(self) -> int | None:
        """That of the first side less the second."""
        if not self._gap:
            return None
        return (self.measure.worse or -1) if self.rule != "impact_ratio" else int(self._gap)

    @cached_property
    def sides(self) -> tuple[Side, ...]:
        """The worse off first. Where it is not known which way is worse, the lower."""
        sides = sides_in(self.evidence)
        return sides[::-1] if self.sign and self.sign * (self._gap or 0) < 0 else sides

    @property
    def gravity(self) -> float:
        """How far beyond its limit it is, in limits."""
        estimate, tolerance = self.evidence.estimate or 0.0, self.pending.limit.tolerance
        distance = (abs(estimate) if self.rule == "gap" else estimate) - tolerance
        return abs(distance / (tolerance or 1))

    def sizes(self, pair: Pair) -> list[float]:
        """How large the breach is between each two groups that differ as the pair does."""
        if self.rule in ("change", "spread"):
            return self.figures.matched(self.evidence.statistic, *pair)
        gaps = self.figures.matched(self.gap_statistic, *pair)
        return [gap * self.sign if self.sign else abs(gap) for gap in gaps]


def breaches(judged: Sequence[tuple[Check, PendingCheck]]) -> Iterator[Breach]:
    tables: dict[int, dict[tuple[str, str | None], Figures]] = {}
    for check, pending in judged:
        arm = pending.arm_evidence
        if id(arm) not in tables:
            tables[id(arm)] = _figures_of(arm)
        figures = tables[id(arm)].get((check.measure, check.slice), Figures([]))
        breach = Breach(check, pending, figures, is_of_usable=False)
        usable = pending.unequal_use
        yield replace(breach, pending=usable, is_of_usable=True) if usable else breach


def _figures_of(arm: ArmEvidence) -> dict[tuple[str, str | None], Figures]:
    entries = defaultdict(list)
    for entry in arm.evidence:
        entries[entry.measure, entry.slice].append(entry)
    return {key: Figures(own) for key, own in entries.items()}
