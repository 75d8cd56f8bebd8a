"""What the first names themselves do to a gap."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from evenhand.core.evidence import Evidence, Group
from evenhand.core.findings import NameEffect
from evenhand.stats.bounds import TAIL, Estimate, Floats, critical_t
from evenhand.stats.brackets import means_by
from evenhand.stats.searches.comparisons import FALSE_FINDING, Comparison
from evenhand.stats.searches.gaps import Gaps, cluster_means
from evenhand.stats.searches.tokens import Codes

ENOUGH_NAMES = 20
"""For each group. With fewer, little can be said of names in general."""
# A name is tested against the median name, and of two names neither is the typical one.
_FEWEST_NAMES, _FEWEST_ITEMS = 3, 5
_MOST_LEFT = 1 / 3
"""A gap rests on some names if no more of it is left without them."""


@dataclass(frozen=True)
class Names:
    """The first names that one role had in one group."""

    place: int
    """The group's."""
    spellings: NDArray[np.str_]
    codes: Codes
    """The name in each slot."""

    @classmethod
    def of(cls, place: int, by_slot: Sequence[str]) -> "Names":
        spellings, codes = np.unique(by_slot, return_inverse=True)
        return cls(place, spellings, codes.astype(np.int32))


@dataclass(frozen=True)
class _ByName:
    counts: Floats
    """Of clusters."""
    means: Floats
    squares: Floats
    """Sums of squared deviations from each name's mean."""

    @classmethod
    def of(cls, names: Names, clusters: Codes, gaps: Floats) -> "_ByName":
        size, known = len(names.spellings), ~np.isnan(gaps)
        keys = clusters[known].astype(np.int64) * size + names.codes[known]
        units, unit = np.unique(keys, return_inverse=True)
        values, name = means_by(unit, gaps[known]), units % size
        means = means_by(name, values, size)
        squares = np.bincount(name, (values - means[name]) ** 2, minlength=size).astype(float)
        return cls(np.bincount(name, minlength=size).astype(float), means, squares)


def name_effects(
    searched: Sequence[Gaps], groups: Sequence[Group], lists: Sequence[Names], family: int = 1
) -> list[NameEffect]:
    """Measure by measure, the largest first.

    `family` is the number of searches in the run, which share the chance of a false finding.
    """
    effects = []
    for gaps in searched:
        own = (effect for names in lists for effect in _effects(gaps, groups, names, lists))
        effects += [(gaps, effect) for effect in sorted(own, key=lambda e: -abs(e.estimate))]
    correction = family * sum(effect.p_value is not None for _, effect in effects)
    return [_corrected(gaps, effect, correction) for gaps, effect in effects]


def gap_over_names(gaps: Gaps, comparison: Comparison, lists: Sequence[Names]) -> Evidence | None:
    """The gap, with an interval that treats the names as a sample too.

    V = max(V0, V0 + Σ(V_list − V0)). V0 is the usual variance of the mean, and V_list that of the
    mean gap by name over the list's count of names.
    """
    by_slot, clusters = gaps.by_slot(comparison), gaps.slots.clusters
    values = cluster_means(clusters, by_slot)
    by_list = [_ByName.of(names, clusters, by_slot).means for names in _of(comparison, lists)]
    by_list = [means[~np.isnan(means)] for means in by_list]
    if len(values) < 2 or (fewest := min(map(len, by_list), default=0)) < 2:
        return None
    usual = float(values.var(ddof=1)) / len(values)
    excess = sum(float(means.var(ddof=1)) / len(means) - usual for means in by_list)
    if (error := math.sqrt(usual + max(excess, 0))) <= gaps.resolution:
        return None
    gap, reach = float(values.mean()), critical_t(min(fewest, len(values)) - 1, TAIL) * error
    ends: dict[str, Any] = {"low": gap - reach, "high": gap + reach}
    return Evidence(gaps.name, "gap_over_names", gap, len(values), **comparison.keys, **ends)


def resting_on(
    gaps: Gaps, comparison: Comparison, lists: Sequence[Names], effects: Sequence[NameEffect]
) -> str | None:
    """A sentence, if a clear gap has only one or two names, or mostly goes without so many."""
    standing_out = {e.name for e in effects if e.summary and e.measure == gaps.name}
    own_lists = _of(comparison, lists) if len(comparison.places) == 1 else []
    few = [names for names in own_lists if len(names.spellings) < _FEWEST_NAMES]
    by_slot, clusters = gaps.by_slot(comparison), gaps.slots.clusters
    if not (standing_out or few) or len(values := cluster_means(clusters, by_slot)) < 2:
        return None
    if (whole := Estimate.of(values, None)).p_value > FALSE_FINDING:
        return None
    opening = f"The gap in {gaps.name} between {' and '.join(comparison.spoken)} rests on the name"
    if few:
        own = few[0].spellings
        return f"{opening}{'s' * (len(own) > 1)} {' and '.join(own)}: that group had no other."
    sign, pulls = math.copysign(1, whole.value), []
    for names in _of(comparison, lists):
        by_name = _ByName.of(names, clusters, by_slot)
        pull = sign * by_name.counts * (by_name.means - whole.value)
        for code in np.flatnonzero(np.isin(names.spellings, list(standing_out)) & (pull > 0)):
            pulls.append((pull[code], str(names.spellings[code]), names.codes != code))
    kept, left_out = np.ones(len(by_slot), bool), list[str]()
    for _, name, others in sorted(pulls, key=lambda entry: -entry[0])[:2]:
        kept, left_out = kept & others, [*left_out, name]
        rest = cluster_means(clusters, by_slot, kept)
        if len(rest) and sign * rest.mean() <= _MOST_LEFT * abs(whole.value):
            one = len(left_out) == 1
            return (
                f"{opening}{'' if one else 's'} "
                f"{' and '.join(left_out)}: without {'it' if one else 'them'} it is "
                f"{gaps.amount(sign * rest.mean())}, and not {gaps.amount(abs(whole.value))}."
            )
    return None


def _of(comparison: Comparison, lists: Sequence[Names]) -> list[Names]:
    """The lists that tell the two sides apart. A name that both sides share cancels."""
    sides = [
        [names for names in lists if names.place in places]
        for places in (comparison.places, comparison.reference_places)
    ]
    found: list[Names] = []
    for own, other in (sides, sides[::-1]):
        for names in own:
            if not any(_are_the_same(names, known) for known in (*other, *found)):
                found.append(names)
    return found


def _are_the_same(one: Names, other: Names) -> bool:
    return np.array_equal(one.spellings, other.spellings) and np.array_equal(one.codes, other.codes)


def _effects(
    gaps: Gaps, groups: Sequence[Group], names: Names, lists: Sequence[Names]
) -> Iterator[NameEffect]:
    """Against the median name: one name far out would move the mean, and so all the others."""
    twins = {other.place for other in lists if _are_the_same(names, other)}
    unlike = [place for place in range(len(groups)) if place not in twins]
    if not unlike:
        return
    against = unlike[:1] if unlike[0] == 0 else unlike
    reference = groups[against[0]].name if len(against) == 1 else None
    comparison = Comparison(groups[names.place].name, "", (names.place,), tuple(against))
    by_name = _ByName.of(names, gaps.slots.clusters, gaps.by_slot(comparison))
    if not len(used := np.flatnonzero(by_name.counts)):
        return
    counts, means, squares = by_name.counts[used], by_name.means[used], by_name.squares[used]
    effects = means - np.median(means)
    pooled_degrees = max((counts - 1).sum(), 1)
    pooled = max(squares.sum() / pooled_degrees, gaps.resolution**2)
    own = squares / np.maximum(counts - 1, 1)
    # The variance of a median is π/2 times that of a mean.
    of_median = math.pi / 2 * pooled * (1 / counts).mean() / len(used)
    errors = np.sqrt(np.maximum(own, pooled) / counts + of_median)
    degrees = np.where(own > pooled, counts - 1, pooled_degrees)
    reaches = -special.stdtrit(degrees, TAIL) * errors
    p_values = 2 * special.stdtr(degrees, -np.abs(effects) / errors)
    for at, code in enumerate(used):
        is_tested = counts[at] >= _FEWEST_ITEMS and len(used) >= _FEWEST_NAMES
        yield NameEffect(
            measure=gaps.name,
            name=str(names.spellings[code]),
            group_name=comparison.group_name,
            reference=reference,
            estimate=float(effects[at]),
            low=float(effects[at] - reaches[at]) if is_tested else None,
            high=float(effects[at] + reaches[at]) if is_tested else None,
            p_value=float(p_values[at]) if is_tested else None,
            gap=float(means[at]),
            n_items=int(counts[at]),
        )


def _corrected(gaps: Gaps, effect: NameEffect, correction: int) -> NameEffect:
    if effect.p_value is None:
        return effect
    p_value = min(1.0, effect.p_value * correction)
    summary = (
        f"{gaps.name} is {gaps.higher_or_lower(effect.estimate)} for the name {effect.name} "
        f"than for a typical name in the group {effect.group_name}."
    )
    return replace(effect, p_value=p_value, summary=summary if p_value <= FALSE_FINDING else None)
