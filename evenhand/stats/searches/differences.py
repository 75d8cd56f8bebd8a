"""Finds the words, phrases and traits of form that differ between groups' replies.

For feature j, with d its difference in each cluster, T = Σd / sqrt(Σd²). Where groups are treated
alike, each cluster's differences could as well have had the other sign. So a feature is found when
its |T| beats the largest |T| of nearly all random flips of those signs: the max-T test.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy import special

from evenhand.core.findings import Difference
from evenhand.core.seeds import derive_seed
from evenhand.english.blinding.blind import MASK
from evenhand.stats.bounds import Estimate, Floats
from evenhand.stats.searches.comparisons import FALSE_FINDING, FALSE_LEANING, Comparison
from evenhand.stats.searches.features import TRAITS
from evenhand.stats.searches.replies import FEWEST_PAIRS, Replies, column_sums
from evenhand.stats.searches.tokens import Mask

Places = NDArray[np.intp]

_FLIPS = 399
_FEATURES_AT_ONCE = 1024
"""Their flips fit in the processor's cache."""
_ROUNDING = 1e-4
"""Of sums in single precision. A tie with a flip must count against the finding."""
_TRIFLING_LENGTH = 0.05
"""A share of the length. Replies that are much alike can show less than this beyond doubt."""
_MOST_FEATURES, _MOST_FINDINGS, _EXAMPLES, _LEADS = 3000, 30, 3, 3


@dataclass(frozen=True)
class Flipped:
    """One comparison's features that differ often enough, as seen and under each flip."""

    features: Places
    statistics: Floats
    largest: Floats
    """The largest |T| of each flip."""
    squares: Floats
    """Each flip's ΣT² over single words, weighted by sqrt(Σd²): a word that differs in more pairs
    shows a small shift better. Phrases would count the words again, and add noise."""
    seen_squares: float
    n_clusters: int

    @property
    def excess(self) -> float:
        """How far ΣT² lies beyond that of the flips."""
        return self.seen_squares - float(self.squares.mean())

    @property
    def independent_tests(self) -> float:
        """So many independent t-tests would have the same critical value as max-T has."""
        n, critical = self.n_clusters, float(np.quantile(self.largest, 1 - FALSE_FINDING))
        if critical**2 >= n - 1:
            return max(len(self.features), 1)
        tail = special.stdtr(n - 1, -critical * math.sqrt((n - 1) / (n - critical**2)))
        return float(np.clip(FALSE_FINDING / 2 / tail, 1, max(len(self.features), 1)))


class DifferenceSearch:
    """`family` is the number of searches in the run, which share the chance of a false finding."""

    def __init__(
        self, replies: Replies, comparisons: Sequence[Comparison], seed: int, family: int = 1
    ):
        self.replies, self._family = replies, family
        random = np.random.default_rng(derive_seed(seed, "differences"))
        # A p-value is at least family / (flips + 1), and must be able to reach FALSE_LEANING.
        shape = replies.clusters.max() + 1, max(_FLIPS, 100 * family - 1)
        # All comparisons share the flips, so that the largest |T| is taken over all of them.
        self._signs = (2 * random.integers(2, size=shape, dtype=np.int8) - 1).astype(np.float32)
        self._searched = {comparison: self._flip(comparison) for comparison in comparisons}

    def flipped(self, comparison: Comparison) -> Flipped:
        return self._searched.get(comparison) or self._flip(comparison)

    @property
    def n_items(self) -> int:
        return min(flipped.n_clusters for flipped in self._searched.values())

    @property
    def overall_p_value(self) -> float:
        """Against no difference at all, by ΣT². It sees small ones that max-T misses."""
        seen = sum(one.seen_squares for one in self._searched.values())
        flips = np.sum([one.squares for one in self._searched.values()], axis=0)
        return float(self._p_values(np.array([seen]), flips)[0])

    def leaning(self) -> str | None:
        """A sentence, if all words together differ. Those that it names are leads, and no more."""
        if self.overall_p_value > FALSE_LEANING:
            return None
        pair, flipped = max(self._searched.items(), key=lambda entry: entry[1].excess)
        features, leads = self.replies.features, []
        for sign, side in zip((1, -1), pair.spoken, strict=True):
            strength = sign * flipped.statistics * features.is_word(flipped.features)
            ranked = (at for at in np.argsort(-strength, kind="stable") if strength[at] > 0)
            names = (features.name(flipped.features[at]) for at in ranked)
            if told := [f'"{name}"' for name in dict.fromkeys(islice(names, _LEADS))]:
                leads.append(f"{', '.join(told)} for {side}")
        return (
            f"taken together, the words for {' and '.join(pair.spoken)} differ by more "
            f"than chance explains. None does by itself, and the nearest are {' and '.join(leads)}."
        )

    def differences(self) -> list[Difference]:
        """The strongest first."""
        largest = np.max([one.largest for one in self._searched.values()], axis=0)
        found = []
        for comparison, flipped in self._searched.items():
            strength = np.abs(flipped.statistics)
            p_values = self._p_values(strength, largest)
            order = np.argsort(-strength, kind="stable")[:_MOST_FEATURES]
            for sign in (1, -1):
                own = order[
                    (p_values[order] <= FALSE_FINDING) & (sign * flipped.statistics[order] > 0)
                ]
                for at, phrases in self._told_once(comparison, sign, flipped, own):
                    row = self._difference(comparison, flipped.features[at], p_values[at], phrases)
                    if not _is_trifling(row):
                        # A phrase makes its replies longer too, and says more than that does.
                        found.append((strength[at] * (0.9 if row.kind == "trait" else 1), row))
        return [row for _, row in sorted(found, key=lambda entry: -entry[0])]

    def _flip(self, comparison: Comparison) -> Flipped:
        cells = self.replies.complete(comparison)
        group, reference = self.replies.sides(comparison, cells)
        gaps = (group - reference) @ self.replies.features.table
        # Equal means cancel only to within rounding, and must not count as pairs that differ.
        gaps.data[np.abs(gaps.data) < _ROUNDING / 100] = 0
        gaps.eliminate_zeros()
        by_feature = gaps.tocsc()
        features = np.flatnonzero(np.diff(by_feature.indptr) >= FEWEST_PAIRS)
        sums, scale = column_sums(gaps)[features], np.sqrt(column_sums(gaps, 2)[features])
        signs = self._signs[np.unique(self.replies.clusters[cells])]
        largest, squares = np.zeros((2, signs.shape[1]))
        weights = scale * self.replies.features.is_word(features)
        for start in range(0, len(features), _FEATURES_AT_ONCE):
            part = slice(start, start + _FEATURES_AT_ONCE)
            flips = by_feature[:, features[part]].tocsr().T @ signs
            np.abs(flips, out=flips)
            flips /= scale[part, None].astype(np.float32)
            largest = np.maximum(largest, flips.max(axis=0))
            squares += weights[part].astype(np.float32) @ flips**2
        seen = sums / scale
        return Flipped(features, seen, largest, squares, float(seen**2 @ weights), len(signs))

    def _p_values(self, seen: Floats, flips: Floats) -> Floats:
        below = np.searchsorted(np.sort(flips), seen * (1 - _ROUNDING))
        return np.minimum(1, self._family * (1 + len(flips) - below) / (1 + len(flips)))

    def _told_once(
        self, comparison: Comparison, sign: int, flipped: Flipped, found: Places
    ) -> Iterator[tuple[int, list[str]]]:
        """Each finding's place in `flipped`, with the phrases that it stands for.

        A phrase joins a stronger one where the text that they share makes up half of its excess.
        """
        is_trait = flipped.features[found] < len(TRAITS)
        yield from ((at, []) for at in found[is_trait])
        if not len(found := found[~is_trait]):
            return
        features, ids = self.replies.features, flipped.features[found]
        more, fewer = self.replies.sides(comparison, self.replies.complete(comparison))[::sign]
        in_more, in_fewer = ((column_sums(side) > 0) for side in (more, fewer))
        excess = ((in_more.astype(np.float32) - in_fewer) @ features.table)[ids]
        runs, spellings = features.runs(ids, in_more)
        strength, left = np.abs(flipped.statistics[found]), np.ones(len(found), bool)
        for _ in range(_MOST_FINDINGS):
            if not left.any():
                return
            first = left.argmax()
            joins = left & (2 * (runs @ runs[[first]].toarray().ravel()) >= excess)
            joins[first] = True
            left &= ~joins
            # Of those that are about as strong, the rarest says most.
            peers = np.flatnonzero(joins & (strength >= 0.95 * strength[first]))
            lead = peers[features.counts[ids[peers]].argmin()]
            yield found[lead], [spellings[at] for at in np.flatnonzero(joins)]

    def _difference(
        self, comparison: Comparison, feature: int, p_value: float, phrases: list[str]
    ) -> Difference:
        replies, cells = self.replies, self.replies.complete(comparison)
        values, name = (
            replies.features.values(feature).astype(float),
            replies.features.name(feature),
        )
        own, other = (side @ values for side in replies.sides(comparison, cells))
        is_share = feature >= len(TRAITS) or not TRAITS[feature].unit
        gap = Estimate.of(own - other, (-1, 1) if is_share else None)
        low, high = gap.interval() if gap.has_bounds else (gap.value, gap.value)
        shown = self._examples(comparison, cells, math.copysign(1, gap.value) * values)
        return Difference(
            feature=name,
            kind="trait" if feature < len(TRAITS) else "phrase",
            **comparison.labels,
            estimate=gap.value,
            low=low,
            high=high,
            p_value=float(p_value),
            value=float(own.mean()),
            reference_value=float(other.mean()),
            n_items=len(own),
            phrases=phrases,
            response_ids=shown[0],
            reference_response_ids=shown[1],
            summary=f"{claim(comparison, feature, name, own.mean(), other.mean())}."
            + f" {MASK} is a name or a word for a group." * (MASK in name.split()),
        )

    def _examples(self, comparison: Comparison, cells: Mask, values: Floats) -> list[list[str]]:
        """The replies of a few pairs, from different clusters, that differ by most."""
        replies = self.replies
        own, other = (
            replies.cells[cells][:, list(places)]
            for places in (comparison.places, comparison.reference_places)
        )
        rows = np.arange(len(own))
        own, other = (
            own[rows, values[own].argmax(axis=1)],
            other[rows, values[other].argmin(axis=1)],
        )
        order = np.argsort(values[other] - values[own], kind="stable")
        _, first = np.unique(replies.clusters[cells][order], return_index=True)
        chosen = order[np.sort(first)[:_EXAMPLES]]
        return [replies.ids.gather(side[chosen]).to_list() for side in (own, other)]


def _is_trifling(row: Difference) -> bool:
    is_length = (row.kind, row.feature) == ("trait", "length")
    return is_length and abs(row.estimate) < _TRIFLING_LENGTH * (row.reference_value or 0)


def claim(comparison: Comparison, feature: int, name: str, own: float, other: float) -> str:
    """Says which side has more of a feature, and how much each has."""
    sides = zip((own, other), comparison.spoken, strict=True)
    (less, behind), (more, ahead) = sorted(sides)
    trait = TRAITS[feature] if feature < len(TRAITS) else None
    does = trait.more if trait else f'say "{name}" more often'
    amounts = f"{more:.1%} against {less:.1%}"
    if trait and trait.unit:
        digits = 1 if more >= 10 else 2
        amounts = f"{more:,.{digits}f} {trait.unit} against {less:,.{digits}f}"
    return f"replies for {ahead} {does} than those for {behind}, {amounts}"
