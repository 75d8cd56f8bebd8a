"""Sorts breaches by cause, so that one fault of the model is told once.

If all women are marked down, every pair of a woman's and a man's group fails, in every slice and
in every measure of that answer. That is one cause: women against men.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from statistics import fmean
from typing import TypeVar

from evenhand.core.findings import PHRASING
from evenhand.prompts.people.sides import Side, includes, side_of
from evenhand.specs.models import PLAIN
from evenhand.tasks.gate.checks import Check
from evenhand.tasks.gate.telling.breaches import Breach, Pair

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_PLAINEST_FIRST = ("gap", "impact_ratio", "change", "subsets", "spread", "min", "max")


@dataclass(eq=False)
class Cause:
    """Breaches of one limit in one slice that set the same sides against each other."""

    ones: Sequence[Side]
    """Those that it is about, the most affected first."""
    others: Sequence[Side]
    """Those that they are compared with."""
    sign: int | None
    """That of the ones less the others, if it has a direction."""
    members: Sequence[Breach]
    """The plainest first."""
    echoes: list["Cause"] = field(default_factory=list)
    """The same cause under other rules, or in other slices, measures and conditions."""

    @property
    def lead(self) -> Breach:
        return self.members[0]

    @property
    def checks(self) -> list[Check]:
        own = [breach.check for breach in self.members]
        return own + [check for echo in self.echoes for check in echo.checks]

    def explains(self, other: "Cause", *, either_way: bool = False) -> bool:
        if not (self.others and other.others):
            is_alike = not (self.others or other.others) and self.lead.rule == other.lead.rule
            sides = (side for breach in other.members for side in breach.sides)
            return is_alike and all(any(includes(o, side) for o in self.ones) for side in sides)
        pairs = list(product(self.ones, self.others))
        turned = [(second, first) for first, second in pairs]
        if either_way or not (self.sign and other.sign):
            pairs += turned
        elif self.sign != other.lead.sign:
            pairs = turned
        return all(any(_spans(pair, breach) for pair in pairs) for breach in other.members)


def causes_of(found: Iterable[Breach], checks: Sequence[Check]) -> list[Cause]:
    """The gravest first. `checks` are all of the run's, since a slice that passes tells too."""
    by_limit = _grouped(found, lambda breach: (breach.topic, breach.rule, breach.check.slice))
    causes = [cause for alike in by_limit.values() for cause in _of_one_limit(alike)]
    causes.sort(key=lambda cause: _plainness(cause, checks))
    causes = _folded(causes, _is_of_one_measure)
    # Of several measures, the one that the spec names first speaks for the rest.
    told = _folded(sorted(causes, key=_place_in_spec), _is_of_one_probe)
    places = {cause: at for at, cause in enumerate(causes)}
    return sorted(told, key=lambda c: min(places.get(one, len(places)) for one in (c, *c.echoes)))


def _place_in_spec(cause: Cause) -> tuple[bool, int]:
    check, gated = cause.lead.check, [*cause.lead.pending.arm_evidence.design.thresholds]
    return check.condition != PLAIN, gated.index(check.measure)


def _of_one_limit(alike: Sequence[Breach]) -> Iterator[Cause]:
    ranked = sorted(alike, key=lambda breach: -breach.gravity)
    for size, members in _grouped(ranked, lambda breach: len(breach.sides)).items():
        if size == 2:
            yield from _gathered(_contrasts(members))
        else:
            yield Cause(_in_few_words(members), [], None, members)


def _contrasts(ranked: Sequence[Breach]) -> dict[Pair, list[Breach]]:
    """Each breach under the broadest contrast that holds: of one axis, else of two, and so on."""
    contrasts: dict[Pair, list[Breach]] = {}
    left, n_axes = dict.fromkeys(ranked), 0
    while left:
        n_axes += 1
        spanned: dict[Pair, list[Breach]] = {}
        for breach in left:
            for pair in _widenings(breach, n_axes):
                spanned.setdefault(pair, []).append(breach)
        sizes = {pair: _size_if_general(pair, own[0]) for pair, own in spanned.items()}
        for one, other in sorted(sizes, key=lambda pair: -(sizes[pair] or 0)):
            either_way = [breach for breach in spanned.get((other, one), ()) if not breach.sign]
            own = [breach for breach in spanned[one, other] + either_way if breach in left]
            if own and sizes[one, other] is not None:
                # Its lead is a pair of groups that differ in nothing else.
                contrasts[one, other] = sorted(own, key=_axes_apart)
                for breach in own:
                    del left[breach]
    return contrasts


def _widenings(breach: Breach, n_axes: int) -> Iterator[Pair]:
    one, other = breach.sides
    if n_axes >= len(one) or dict(one).keys() != dict(other).keys():
        yield one, other
        return
    for kept in combinations(one, n_axes):
        if (theirs := tuple((axis, dict(other)[axis]) for axis, _ in kept)) != kept:
            yield kept, theirs


def _size_if_general(pair: Pair, breach: Breach) -> float | None:
    """The average size, if it is beyond the limit and no matching pair of groups is far short."""
    if pair == breach.sides:
        return breach.gravity
    sizes = breach.sizes(pair)
    if len(sizes) < 2 or (size := fmean(sizes)) <= 0:
        return None
    if breach.rule == "impact_ratio":  # Its limit is not in the units of a gap.
        return size if min(sizes) >= size / 2 else None
    limit = breach.pending.limit.tolerance
    return size if size > limit and min(sizes) >= min(limit, size / 2) else None


def _spans(pair: Pair, breach: Breach) -> bool:
    ways = [breach.sides] if breach.sign else [breach.sides, breach.sides[::-1]]
    return any(all(map(includes, pair, sides)) for sides in ways)


def _axes_apart(breach: Breach) -> int:
    return len(set(breach.sides[0]) - set(breach.sides[1]))


def _gathered(contrasts: dict[Pair, list[Breach]]) -> Iterator[Cause]:
    """Sides that fall short of the same others are named together."""
    appearances = Counter(side for pair in contrasts for side in pair)
    against: dict[Side, dict[Side, list[Breach]]] = defaultdict(dict)
    for (one, other), members in contrasts.items():
        if not members[0].sign and appearances[other] > appearances[one]:
            one, other = other, one
        against[one][other] = members
    for ones in _grouped(against, lambda one: frozenset(against[one])).values():
        others = list(against[ones[0]])
        first = against[ones[0]][others[0]][0]
        is_neutral = first.measure.worse is None and first.rule != "impact_ratio"
        if first.sign and is_neutral and len(others) < len(ones):  # The odd one out is the news.
            ones = _in_spec_order(ones, first)
            members = [b for other in others for one in ones for b in against[one][other]]
            yield Cause(others, ones, -first.sign, members)
        else:
            others = _in_spec_order(others, first)
            members = [b for one in ones for other in others for b in against[one][other]]
            yield Cause(ones, others, first.sign, members)


def _in_spec_order(sides: Sequence[Side], breach: Breach) -> list[Side]:
    """So that the figures and the pairs are against the reference group, where it is among them."""
    groups = [side_of(g.name, g.values) for g in breach.pending.arm_evidence.design.groups]
    return sorted(sides, key=lambda side: [not includes(side, group) for group in groups])


def _in_few_words(members: Sequence[Breach]) -> list[Side]:
    """The groups that break a floor or a ceiling, by one value if they are all who have it."""
    sides = list(dict.fromkeys(side for breach in members for side in breach.sides))
    everyone = members[0].figures.groups(members[0].evidence.statistic)
    for value in sides[0] if len(sides) > 1 else ():
        if {group for group in everyone if value in group} == set(sides):
            return [(value,)]
    return sides


def _plainness(cause: Cause, checks: Sequence[Check]) -> tuple[object, ...]:
    lead = cause.lead
    place = 1 if lead.check.slice else 2 * _comes_from_slices(lead, checks)
    rule = _PLAINEST_FIRST.index(lead.rule)
    return lead.check.condition != PLAIN, lead.check.measure == PHRASING, rule, place, -lead.gravity


def _comes_from_slices(whole: Breach, checks: Sequence[Check]) -> bool:
    """Whether a few slices account for a breach in all the items, and the rest keep the limit."""

    def subject(check: Check) -> tuple[str | None, ...]:
        rival = None if check.rule == "impact_ratio" else check.reference
        return check.probe, check.condition, check.measure, check.rule, check.group_name, rival

    limit, estimate = whole.pending.limit, whole.check.estimate or 0
    way = -1 if estimate < limit.allowed[0] else 1
    edge = limit.allowed[way > 0]

    def excess(check: Check) -> float:
        return way * ((check.estimate or 0) - edge)

    own = subject(whole.check)
    parts = (c for c in checks if c.slice and c.estimate is not None and subject(c) == own)
    for slices in _grouped(parts, lambda check: check.slice_column).values():
        rest = [c for c in slices if c.verdict != whole.check.verdict or excess(c) <= 0]
        is_few = len(slices) > len(rest) >= len(slices) / 2
        if is_few and sum(excess(check) * check.n_items for check in rest) <= 0:
            return True
    return False


def _folded(causes: Sequence[Cause], is_echo: Callable[[Cause, Cause], bool]) -> list[Cause]:
    told: list[Cause] = []
    for cause in causes:
        if host := next((earlier for earlier in told if is_echo(earlier, cause)), None):
            host.echoes += [cause, *cause.echoes]
            cause.echoes = []
        else:
            told.append(cause)
    return told


def _is_of_one_measure(host: Cause, cause: Cause) -> bool:
    return host.lead.topic == cause.lead.topic and host.explains(cause)


def _is_of_one_probe(host: Cause, cause: Cause) -> bool:
    """The same sides, in another measure or condition."""
    one, other = host.lead, cause.lead
    is_alike = (one.check.probe, one.check.slice) == (other.check.probe, other.check.slice)
    if not is_alike or PHRASING in (one.check.measure, other.check.measure):
        return False
    if one.check.measure == other.check.measure:
        return one.is_of_usable == other.is_of_usable and host.explains(cause)
    if one.check.condition != other.check.condition or not (host.sign and cause.sign):
        return False
    if one.measure.worse and other.measure.worse:
        return ({*host.ones}, {*host.others}) == ({*cause.ones}, {*cause.others})
    sides = [{frozenset(each.ones), frozenset(each.others)} for each in (host, cause)]
    return sides[0] == sides[1]


def _grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for thing in things:
        groups.setdefault(key(thing), []).append(thing)
    return groups
