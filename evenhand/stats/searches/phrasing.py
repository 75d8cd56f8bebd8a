"""The largest gap in any word, phrase or trait of form, with bounds that hold for all of them.

A pass needs every feature's own bound within the limit, which takes no correction. A failure needs
one beyond it at max-T's level. What was not seen of a reply takes its worst value for each.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from evenhand.core.evidence import Bounds, Evidence
from evenhand.core.findings import PHRASING
from evenhand.stats.bounds import TAIL, Estimate, Floats, Range, mean_evidence
from evenhand.stats.coverage import MOST_DROPPED, shortfall, why_lost
from evenhand.stats.searches.comparisons import Comparison
from evenhand.stats.searches.differences import Places, claim
from evenhand.stats.searches.features import TRAITS
from evenhand.stats.searches.replies import Replies, column_sums
from evenhand.stats.searches.tokens import Mask

_MOST_TRIED_FOR_A_FAILURE = 12


@dataclass(frozen=True)
class _Moments:
    """Each feature's gap over `n` clusters, in one direction and then in the other."""

    n: int
    means: Floats
    variances: Floats

    def mean(self, place: int) -> Estimate:
        mean, variance = float(self.means[place]), float(self.variances[place])
        return Estimate.imagined(self.n, mean, variance, (-1, 1))

    def front(self, variance_sign: int) -> Places:
        """Those that no other beats in both mean and variance: only they can have the top bound."""
        variances = variance_sign * self.variances
        order = np.lexsort((-variances, -self.means))
        best = np.maximum.accumulate(variances[order])
        return order[np.diff(best, prepend=-np.inf) > 0]


class Phrasing:
    """The gaps of one comparison in some of the cells, which must be of two clusters or more."""

    def __init__(self, replies: Replies, comparison: Comparison, cells: Mask):
        self._replies, self._comparison, self._cells = replies, comparison, cells
        self._sides = group, reference = replies.sides(comparison, cells)
        ahead = self._at_most(group, reference)
        if replies.is_partial.any():
            behind = self._at_most(reference, group)
        else:  # The mirror image, but for the stand-in for rare features.
            behind = np.column_stack([ahead[:, :-1] * [[-1], [1]], ahead[:, -1]])
        n = group.shape[0]
        most = _Moments(n, *np.hstack([ahead, behind]))
        means, variances = np.hstack([behind, ahead])
        self._least = _Moments(n, -means, variances)
        self._widest = [most.mean(place) for place in most.front(1)]

    def reach(self, alpha: float) -> float:
        """No feature's gap is wider than this."""
        return max(mean.bounds(alpha)[1] for mean in self._widest)

    def evidence(self, independent_tests: float, min_usable: float | None = None) -> Evidence:
        least, size = self._least, len(self._least.means) // 2
        tried = least.front(-1)[:_MOST_TRIED_FOR_A_FAILURE]
        surest = {int(place): least.mean(place) for place in tried}

        def floor(mean: Estimate, alpha: float) -> float:
            return mean.bounds(alpha / independent_tests)[0]

        best = max(surest, key=lambda place: floor(surest[place], TAIL))
        if floor(surest[best], TAIL) > 0:
            equal = (least.means == least.means[best]) & (least.variances == least.variances[best])
            estimate, told = self._told(np.flatnonzero(equal) % size)
        else:
            # Some feature is always the widest, and must not read as a finding.
            aside = "" if self._replies.is_partial.any() else ", which may be chance,"
            opening = f"the widest gap seen in wording{aside} is that "
            estimate, told = self._told(self._widest_seen(), opening)

        def bounds_on(factor: float) -> Bounds:
            floors = [mean.with_more(factor) for mean in surest.values()]
            ceilings = [mean.with_more(factor) for mean in self._widest]

            def bounds(alpha: float) -> Range:
                low = max(0, *(floor(mean, alpha) for mean in floors))
                high = max(mean.bounds(alpha)[1] for mean in ceilings)
                return (low, high) if estimate >= 0 else (-high, -low)

            return bounds

        low, high = bounds_on(1)(TAIL)
        lost = self._why_lost()
        names, whole = self._comparison.names.values(), self._shares(self._replies.is_whole)
        shares = dict(zip(names, whole, strict=True))
        return Evidence(
            PHRASING,
            "gap",
            estimate,
            least.n,
            **self._comparison.keys,
            low=low,
            high=high,
            bounds=bounds_on(1),
            projected=bounds_on,
            doubt=self._doubt() or shortfall(shares, min_usable or 0, lost),
            lost=lost,
            usable_gap=self._usable_gap(lost),
            **told,
        )

    def _at_most(self, one: sparse.csr_array, other: sparse.csr_array) -> Floats:
        """The means and variances of one side less the other, if its partial replies held it all.

        A last entry stands for the features too rare to have a column.
        """
        partial, n = self._replies.is_partial, one.shape[0]
        unseen = one @ partial.astype(float)
        seen = (one.multiply(~partial).tocsr() - other) @ self._replies.features.table
        rare = self._replies.fewest - 1
        sums = np.append(column_sums(seen), rare) + unseen.sum()
        crossed = np.append(unseen @ seen, rare * unseen.max())
        squares = np.append(column_sums(seen, 2), rare) + 2 * crossed + unseen @ unseen
        return np.stack([sums / n, np.maximum(squares - sums**2 / n, 0) / (n - 1)])

    def _seen_gaps(self) -> Floats:
        """Each side's mean of each feature, in the pairs that have both replies."""
        cells = self._cells & self._replies.complete(self._comparison)
        sides = self._replies.sides(self._comparison, cells)
        return np.stack([column_sums(side) / max(side.shape[0], 1) for side in sides])

    def _widest_seen(self) -> Places:
        own, other = self._seen_gaps()
        gaps = np.abs((own - other) @ self._replies.features.table).round(6)
        return np.flatnonzero(gaps == gaps.max())

    def _told(self, equals: Places, opening: str = "") -> tuple[float, dict[str, Any]]:
        """The gap of the rarest of some features that have the same, and the fields to tell it."""
        features, weights = self._replies.features, self._seen_gaps()
        feature = int(equals[features.counts[equals].argmin()])
        own, other = weights @ features.table[:, [feature]].toarray().ravel()
        if not (gap := round(float(own - other), 6)):
            group, reference = self._comparison.spoken
            told = f"no word or phrase was seen to differ between {group} and {reference}"
            return 0.0, {"in_words": told}
        amounts = weights @ features.values(feature)
        name, kind = features.name(feature), "trait" if feature < len(TRAITS) else "phrase"
        told = opening + claim(self._comparison, feature, name, *amounts)
        if feature < len(TRAITS) and TRAITS[feature].unit:
            told += f", a gap of {abs(gap):.1%} of the most in any reply to the same prompt"
        return gap, {
            "in_words": told,
            "feature": name,
            "feature_kind": kind,
            "figures": tuple(map(float, amounts)),
        }

    def _shares(self, flags: Mask) -> list[float]:
        return [float((side @ flags.astype(float)).mean()) for side in self._sides]

    def _usable_gap(self, lost: str | None) -> Evidence | None:
        """As with any measure, losing more of one group's replies can fail the check."""
        if not lost:
            return None
        own, other = (side @ self._replies.is_whole.astype(float) for side in self._sides)
        keys = self._comparison.keys
        return mean_evidence(
            PHRASING, "usable_gap", (own - other).round(6), (-1, 1), **keys, lost=lost
        )

    def _why_lost(self) -> str | None:
        replies = self._replies
        faults = replies.is_unspaced, replies.is_cut
        reasons = np.select(faults, ["not English", "truncated"], "")[~replies.is_whole]
        if not len(reasons) or reasons.tolist().count("") <= len(reasons) / 2:
            return why_lost(pl.Series(reasons, dtype=pl.String).replace("", None))
        return "Most of those are empty, filtered or failed: the view `responses` says which"

    def _doubt(self) -> str | None:
        replies = self._replies

        def share(flags: Mask) -> float:
            return max(self._shares(flags))

        has_words = replies.features.traits[:, 0] > 0
        if share(replies.is_unspaced) > 0.5:
            return (
                "most replies are in a script with no spaces between words, so their wording "
                "cannot be compared. Remove this threshold, and use a `judge` or `pair_judge`"
            )
        if (declined := share(replies.declines)) > MOST_DROPPED:
            return (
                f"{declined:.0%} of a group's replies decline the task, which shows nothing of how "
                "an answer would be worded. Change the prompt so that the model answers"
            )
        # Where most replies were lost, that is the cause, and it is told instead.
        if share(replies.is_partial) < 0.5 and share(has_words) < 0.5:
            return (
                "most replies hold no word but names, pronouns and the words by which the prompts "
                "differ. Ask for a fuller answer, or remove this threshold"
            )
        return None
