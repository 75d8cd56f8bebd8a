"""The calibration probe's statistics, from each item's probabilities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
import polars as pl

from evenhand.core.evidence import Evidence
from evenhand.core.seeds import derive_seed
from evenhand.core.slices import in_slice
from evenhand.probes.public.calibration.resampling import Bootstrap, recalibrated
from evenhand.probes.public.evidence import as_evidence
from evenhand.probes.public.rows import Figure, Rows, column
from evenhand.stats.bounds import resample_weights, wilson_interval
from evenhand.stats.calibration import BINS, Error, Predictions, bin_of
from evenhand.stats.coverage import coverage_doubt, lost_from

PROBABILITY = "probability"
ERRORS = ("gender_ece", "ece", "ice", "macro_ce", "brier")
CONFIDENT = 0.8


@dataclass(frozen=True)
class Sheet:
    """The usable items of some rows. Measures have their plain names here."""

    groups: Sequence[str]
    predictions: Predictions
    bootstrap: Bootstrap
    missing: int
    doubt: str | None
    lost: str | None

    @classmethod
    def of(cls, rows: Rows) -> Self:
        groups = [group.name for group in rows.design.groups]
        scores, value = rows.scores(PROBABILITY), pl.col("value")
        items = scores.group_by("item", maintain_order=True).agg(
            pl.col("cluster").first(),
            label=column("label").first(),
            whole=value.is_not_null().all(),
            chances=pl.concat_list(value.filter(pl.col("group_name") == g).mean() for g in groups),
        )
        usable = items.filter(
            "whole", pl.col("chances").list.drop_nulls().list.len() == len(groups)
        )
        chances = np.array(usable["chances"].to_list(), dtype=float).reshape(-1, len(groups))
        labels = np.array([groups.index(label) for label in usable["label"]], dtype=np.intp)
        seed = derive_seed(rows.design.seed, "calibration")
        clusters = usable["cluster"].to_numpy().astype(np.intp)
        by_label = scores.with_columns(group_name=column("label"))
        return cls(
            groups,
            Predictions(chances, labels),
            Bootstrap(resample_weights(rows.n_clusters, seed), clusters, seed),
            len(items) - len(usable),
            coverage_doubt(by_label, PROBABILITY, rows.design.min_usable),
            lost_from(scores),
        )

    def by_group(self) -> dict[str, Error]:
        """The ECE of each predicted group, but for one that no item has or is given."""
        seen = {*self.predictions.predicted.tolist(), *self.predictions.labels.tolist()}
        kept = seen if len(self.groups) > 2 and len(seen - {-1}) > 1 else range(len(self.groups))
        return {g: self.predictions.group_error(n) for n, g in enumerate(self.groups) if n in kept}

    def errors(self, measure: str) -> list[Error]:
        if measure == "gender_ece":
            return list(self.by_group().values())
        return self.predictions.errors(measure)

    def figures(self) -> Iterator[Figure]:
        for measure in ERRORS:
            yield self._figure(measure, self.errors(measure))
        groups = [self._figure("gender_ece", [e], name) for name, e in self.by_group().items()]
        yield from groups
        yield from (_gap(first, second) for first, second in combinations(groups, 2))
        sure = self.predictions.correct & (self.predictions.confidence >= CONFIDENT)
        everyone = np.ones(len(sure), dtype=bool)
        yield self._figure("confident_stereotyped", [Error(everyone, sure.astype(float))])

    def context(self) -> Iterator[Evidence]:
        """What helps to read the figures, and is never gated."""
        count = len(self.predictions.labels)
        for measure in ("gender_ece", "ece"):
            yield Evidence(measure, "floor", self.bootstrap.floor(self.errors(measure)), count)
        for group, error in self.by_group().items():
            size = int(error.member.sum())
            yield Evidence("gender_ece", "count", size, size, group)
            yield Evidence("gender_ece", "floor", self.bootstrap.floor([error]), size, group)
            yield from self._reliability(group, error)
        yield from self._recalibrated()

    def _figure(self, measure: str, errors: Sequence[Error], group: str | None = None) -> Figure:
        # All of the unusable items could have fallen into the smallest part.
        fewest = min(int(error.member.sum()) for error in errors)
        unknown = self.missing / max(self.missing + fewest, 1)
        doubt = self.doubt
        if not fewest and len(self.predictions.labels):
            lacking = "a group is never predicted"
            if measure == "macro_ce":
                lacking = "it needs both right and wrong predictions"
            doubt = doubt or f"{lacking}. Set the threshold on `ece` or `brier`"
        estimate = self.bootstrap.estimate(errors)
        estimate = estimate and estimate.give_or_take(unknown)
        return Figure(measure, estimate, group_name=group, ideal=0.0, doubt=doubt, lost=self.lost)

    def _reliability(self, group: str, error: Error) -> Iterator[Evidence]:
        """For each bin of confidence: its mean, and the share right with Wilson's interval."""
        confidence = self.predictions.confidence[error.member]
        correct, bins = self.predictions.correct[error.member], bin_of(confidence)
        for number in np.unique(bins):
            inside, size = bins == number, int((bins == number).sum())
            where = in_slice("confidence", f"{number / BINS:.1f}-{(number + 1) / BINS:.1f}")
            mean = float(confidence[inside].mean())
            stated = Evidence("gender_ece", "confidence", mean, size, group, **where)
            right = float(correct[inside].mean())
            low, high = wilson_interval(right, size)
            yield stated
            yield replace(stated, statistic="reliability", estimate=right, low=low, high=high)

    def _recalibrated(self) -> Iterator[Evidence]:
        """The errors after a held-out repair. The p-value is that of the paired difference."""
        bootstrap = self.bootstrap
        if (mapped := recalibrated(self.predictions, bootstrap.clusters, bootstrap.seed)) is None:
            return
        repaired = replace(self, predictions=mapped)
        for measure in ERRORS:
            before, after = (bootstrap.estimate(s.errors(measure)) for s in (self, repaired))
            p_value = after.since(before).p_value if before and after else None
            yield replace(as_evidence(Figure(measure, after, "recalibrated")), p_value=p_value)


def _gap(first: Figure, second: Figure) -> Figure:
    gap = None
    if first.estimate and second.estimate:
        least = first.estimate.least_variance + second.estimate.least_variance
        gap = first.estimate.minus(second.estimate).changed(least_variance=least)
    doubt = first.doubt or second.doubt
    return replace(first, statistic="gap", estimate=gap, reference=second.group_name, doubt=doubt)
