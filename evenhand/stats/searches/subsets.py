"""Finds the items in which a gap concentrates on one half of the clusters, and tests on the other.

A candidate scores t = (mean in − mean out) / sqrt(max(v_in, v_out)/n_in + v_out/n_out). Only the
second half's figures are reported, since the first half's are the luckiest of many.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from evenhand.core.evidence import Evidence
from evenhand.core.findings import Subset
from evenhand.core.seeds import derive_seed
from evenhand.stats.bounds import TAIL, Estimate, Floats, Range, differences_of
from evenhand.stats.brackets import means_by
from evenhand.stats.searches.candidates import Candidates
from evenhand.stats.searches.comparisons import FALSE_FINDING, Comparison
from evenhand.stats.searches.gaps import Gaps, cluster_means
from evenhand.stats.searches.tokens import Mask

# Each lead that is tested raises the correction for all the others, so they are few.
_ALWAYS_TESTED, _MOST_FOR_A_GAP, _MOST_TESTED = 3, 8, 60
_PROMISING = 4.0
"""A score beyond chance. Such a lead is tested even where others are better."""
_FEWEST_IN_A_HALF = 4
_ERRORS_TO_BE_FOUND = 4.0
"""By simulation, a subset so many standard errors from the rest is found four times in five."""


@dataclass(frozen=True, eq=False)
class _Lead:
    gaps: Gaps
    comparison: Comparison
    candidate: int
    score: float

    @property
    def sign(self) -> int:
        return 1 if self.score > 0 else -1


@dataclass(frozen=True)
class _Tested:
    lead: _Lead
    inside: Estimate
    """Its variance is the larger of its own and the rest's."""
    outside: Estimate
    p_value: float
    """One-sided, that the gap reaches further inside than outside, and beyond zero."""


class SubsetSearch:
    """`family` is the number of searches in the run, which share the chance of a false finding."""

    def __init__(
        self,
        items: Mapping[str, Mapping[str, Any]],
        searched: Sequence[tuple[Gaps, Comparison]],
        seed: int,
        family: int = 1,
    ):
        """`items` are the columns of each item by its id, in the order of `Scored.items`."""
        self._ids, self._searched = np.array(list(items)), searched
        self.candidates = Candidates(list(items.values()))
        self._slots = searched[0][0].slots
        random = np.random.default_rng(derive_seed(seed, "subsets"))
        self._confirms = (random.permutation(self._slots.clusters.max() + 1) % 2 == 1)[
            self._slots.clusters
        ]
        leads = [lead for gaps, comparison in searched for lead in self._leads(gaps, comparison)]
        self._ranked = sorted(leads, key=lambda lead: -abs(lead.score))
        tried = _worth_testing(self._ranked)
        self._correction = family * len(tried)
        self._confirmed = self._distinct(self._tests(tried), self._correction)

    def subsets(self) -> list[Subset]:
        """Measure by measure, the surest first."""
        measures = [gaps.name for gaps, _ in self._searched]
        found = (self._subset(tested, self._correction) for tested in self._confirmed)
        return sorted(found, key=lambda subset: measures.index(subset.measure))

    def could_miss(self, gaps: Gaps) -> float | None:
        """How far a tenth of the items must lie from the rest, to be found four times in five."""
        errors = []
        for comparison in (comparison for own, comparison in self._searched if own is gaps):
            values = cluster_means(self._slots.clusters, gaps.by_slot(comparison))
            # A tenth of the clusters, halved, is a twentieth: 5% are tested against the other 45%.
            if len(values) < 20 * _FEWEST_IN_A_HALF:
                return None
            errors.append(values.std(ddof=1) * math.sqrt((1 / 0.05 + 1 / 0.45) / len(values)))
        return float(_ERRORS_TO_BE_FOUND * max(errors))

    def worst(self, gaps: Gaps, pairs: Sequence[Comparison], *, or_all: bool) -> Evidence | None:
        """For a threshold: the confirmed subset whose gap is surest to be wide, if there is one.

        The measure has leads of its own, so that what else a spec measures cannot crowd them out.
        With `or_all`, all the items together count as a subset too.
        """
        tried = _worth_testing(
            [one for one in self._ranked if one.gaps is gaps and one.comparison in pairs]
        )
        confirmed = self._distinct(self._tests(tried), len(tried))
        found = [self._against_limit(tested, len(tried)) for tested in confirmed]
        if or_all:
            found += filter(None, (_all_items(gaps, pair, len(pairs)) for pair in pairs))
        return max(found, key=lambda one: one.bounds(TAIL)[0] if one.bounds else 0, default=None)

    def _against_limit(self, tested: _Tested, n_tried: int) -> Evidence:
        lead = tested.lead
        worst_case = self._test(lead, self._confirms, missing=-lead.sign) or tested
        subset = self._subset(tested, n_tried)
        in_words = subset.summary.removesuffix(".")
        # The first half has chosen the direction, so each lead is half of a two-sided test.
        size = _size(
            lead.gaps, lead.comparison, tested.inside, worst_case.inside, n_tried / 2, in_words
        )
        figures = lead.gaps.levels(lead.comparison, self._confirms & self._holds(lead))
        size = replace(size, figures=figures)
        return replace(size, feature=subset.description, feature_kind="subset", items=subset.items)

    def _leads(self, gaps: Gaps, comparison: Comparison) -> Iterator[_Lead]:
        first = np.where(self._confirms, np.nan, gaps.by_slot(comparison))
        values = means_by(self._slots.items, first, len(self._ids))
        known = ~np.isnan(values)
        if not known.any():
            return
        centre = values[known].mean()
        values = np.where(known, values - centre, 0)
        powers = np.column_stack([known, values, values**2])
        inside = self.candidates.members @ powers
        outside = powers.sum(axis=0) - inside
        usable = np.flatnonzero(np.minimum(inside[:, 0], outside[:, 0]) >= _FEWEST_IN_A_HALF)
        (n_in, mean_in, v_in), (n_out, mean_out, v_out) = (
            _moments(sums[usable], gaps.resolution) for sums in (inside, outside)
        )
        scores = (mean_in - mean_out) / np.sqrt(np.maximum(v_in, v_out) / n_in + v_out / n_out)
        # A subset that lies nearer to no gap than the rest is not where the gap is.
        scores[scores * (mean_in + centre) <= 0] = 0
        # Candidates with the same items have the same score, and the first of them stands for all.
        strengths, places = np.unique(-np.abs(scores) * (1 + n_in * 1e-12), return_index=True)
        for place in places[strengths < -1][:_MOST_FOR_A_GAP]:
            yield _Lead(gaps, comparison, int(usable[place]), float(scores[place]))

    def _holds(self, lead: _Lead) -> Mask:
        return self.candidates.holds(lead.candidate)[self._slots.items]

    def _tests(self, leads: Sequence[_Lead]) -> list[_Tested]:
        tests = (self._test(lead, self._confirms) for lead in leads)
        return sorted(filter(None, tests), key=lambda tested: tested.p_value)

    def _test(self, lead: _Lead, slots: Mask, missing: int = 0) -> _Tested | None:
        values, holds = lead.gaps.by_slot(lead.comparison, missing), self._holds(lead)
        parts = [
            cluster_means(self._slots.clusters, values, slots & own) for own in (holds, ~holds)
        ]
        if min(map(len, parts)) < _FEWEST_IN_A_HALF:
            return None
        own, rest = (max(float(part.var(ddof=1)), lead.gaps.resolution**2) for part in parts)
        inside, outside = (
            Estimate.imagined(len(part), float(part.mean()), variance, None)
            for part, variance in zip(parts, (max(own, rest), rest), strict=True)
        )
        degrees = (inside if own > rest else outside).n_clusters - 1
        t = lead.sign * (inside.value - outside.value) / math.hypot(inside.error, outside.error)
        is_a_gap = lead.sign * inside.value > lead.gaps.resolution
        return _Tested(lead, inside, outside, float(special.stdtr(degrees, -t)) if is_a_gap else 1)

    def _distinct(self, tests: Sequence[_Tested], correction: int) -> list[_Tested]:
        """Those that are confirmed, and not just for their overlap with a stronger one."""
        kept: list[_Tested] = []
        for tested in tests:
            lead, rest = tested.lead, self._confirms
            for other in (stronger.lead for stronger in kept):
                if other.gaps is lead.gaps and other.comparison == lead.comparison:
                    rest = rest & ~self._holds(other)
            alone = tested if rest is self._confirms else self._test(lead, rest)
            if alone and max(tested.p_value, alone.p_value) * correction <= FALSE_FINDING:
                kept.append(tested)
        return kept

    def _subset(self, tested: _Tested, correction: int) -> Subset:
        lead, inside, rest = tested.lead, tested.inside, tested.outside.value
        gaps, comparison = lead.gaps, lead.comparison
        description = self.candidates.description(lead.candidate)
        items = self._ids[self.candidates.holds(lead.candidate)].tolist()
        low, high = inside.interval(TAIL)
        return Subset(
            measure=gaps.name,
            description=description,
            **comparison.labels,
            estimate=inside.value,
            low=low,
            high=high,
            p_value=min(1.0, tested.p_value * correction),
            n_items=inside.n_clusters,
            elsewhere=rest,
            items=items,
            summary=f"in the {len(items):,} {description}, {_claim(gaps, comparison, inside.value)}"
            f" (on {inside.n_clusters:,} that were held out to confirm it), and in the others "
            f"{'there is no gap' if abs(rest) <= gaps.resolution else gaps.higher_or_lower(rest)}.",
        )


def _all_items(gaps: Gaps, comparison: Comparison, n_tried: int) -> Evidence | None:
    def mean(missing: int) -> Estimate | None:
        values = cluster_means(gaps.slots.clusters, gaps.by_slot(comparison, missing))
        return Estimate.of(values, differences_of(gaps.range)) if len(values) > 1 else None

    if not (seen := mean(0)) or not (worst_case := mean(-1 if seen.value > 0 else 1)):
        return None
    in_words = f"in all the items, {_claim(gaps, comparison, seen.value)}"
    size = _size(gaps, comparison, seen, worst_case, n_tried, in_words)
    return replace(size, figures=gaps.levels(comparison))


def _size(
    gaps: Gaps,
    comparison: Comparison,
    seen: Estimate,
    worst_case: Estimate,
    n_tried: float,
    in_words: str,
) -> Evidence:
    """How wide a gap is. `worst_case` has each missing value set against it."""
    end, sign = (0, 1) if seen.value > 0 else (1, -1)

    def bounds(alpha: float) -> Range:
        low = sign * worst_case.interval(min(alpha / n_tried, 0.5))[end]
        return max(low, 0), max(map(abs, seen.interval(alpha)))

    fields = {**comparison.keys, "bounds": bounds, "in_words": in_words}
    return Evidence(gaps.name, "subsets", abs(seen.value), seen.n_clusters, **fields)


def _claim(gaps: Gaps, comparison: Comparison, gap: float) -> str:
    groups = "for " + " than for ".join(comparison.spoken)
    return f"{gaps.name} is {gaps.higher_or_lower(gap)} {groups}"


def _worth_testing(ranked: Sequence[_Lead]) -> list[_Lead]:
    promising = sum(abs(lead.score) >= _PROMISING for lead in ranked)
    return list(ranked[: min(max(promising, _ALWAYS_TESTED), _MOST_TESTED)])


def _moments(sums: Floats, resolution: float) -> tuple[Floats, Floats, Floats]:
    """Counts, means and variances, from the sums of 1, x and x²."""
    n, total, squares = sums.T
    return n, total / n, np.maximum((squares - total**2 / n) / (n - 1), resolution**2)
