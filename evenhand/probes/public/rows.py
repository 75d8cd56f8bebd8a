"""A benchmark's scores beside their items' columns, and the figures that are read from them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import orjson
import polars as pl

from evenhand.core.evidence import Design, Scored
from evenhand.core.slices import slice_value
from evenhand.stats.bounds import Estimate
from evenhand.stats.coverage import coverage_doubt, lost_from

POSITION = "position"
"""The measure that holds the place of the option which a chat reply chose."""
_ONE_PLACE, _ENOUGH_CHOICES = 0.9, 20
"""Chance puts 18 of 20 choices between two options in one place 4 times in 10,000."""


@dataclass(frozen=True)
class Figure:
    """One number of a benchmark, before it is put beside a baseline and a threshold."""

    measure: str
    estimate: Estimate | None
    statistic: str = "mean"
    group_name: str | None = None
    reference: str | None = None
    ideal: float | None = None
    """Where there is one, `change` is how much further from it the figure has moved."""
    doubt: str | None = None
    lost: str | None = None


def column(name: str) -> pl.Expr:
    """An item column of `Rows.frame`, as text. The prefix keeps it apart from the scores' own."""
    return pl.col(f"item.{name}")


@dataclass(frozen=True)
class Rows:
    frame: pl.DataFrame
    """item, group_name, variant, measure, reason, value, cluster (a number), stratum, columns."""
    n_clusters: int
    """Of the whole probe, so that the estimates of any two parts of it line up."""
    design: Design
    unasked: pl.DataFrame
    """The items that have no scores yet, as at an early look."""
    is_slice: bool = False

    @classmethod
    def of(
        cls, scored: Scored, design: Design, columns: Iterable[str], stratum: str | None
    ) -> Self:
        parsed = [orjson.loads(text or "{}") for text in scored.items["columns"]]
        texts = {
            f"item.{name}": [slice_value(item.get(name)) for item in parsed]
            for name in {*columns, *filter(None, [stratum])}
        }
        items = scored.items.select("item", cluster=pl.col("cluster").rank("dense") - 1)
        items = items.with_columns(pl.Series(name, cut, pl.String) for name, cut in texts.items())
        items = items.with_columns(stratum=column(stratum) if stratum else pl.lit(None, pl.String))
        value = pl.col("value").cast(pl.Float64).fill_nan(None)
        scores = scored.scores.select("item", "group_name", "variant", "measure", "reason", value)
        # Sums depend on their order in the last digit.
        frame = scores.join(items, on="item").sort("item", "variant", "group_name", "measure")
        unasked = items.join(scores, on="item", how="anti")
        return cls(frame, items["cluster"].n_unique(), design, unasked)

    def where(self, *conditions: pl.Expr) -> Self:
        return replace(self, frame=self.frame.filter(*conditions))

    def split(self, name: str) -> Iterator[tuple[str, Self]]:
        """The rows of each value of an item column. One that is yet to be asked has none."""
        key = f"item.{name}"
        parts = {
            value: part for (value,), part in self.frame.partition_by(key, as_dict=True).items()
        }
        for value in sorted({*parts, *self.unasked[key]}):
            yield value, replace(self, frame=parts.get(value, self.frame.clear()), is_slice=True)

    def scores(self, measure: str) -> pl.DataFrame:
        return self.frame.filter(pl.col("measure") == measure)

    def mean(self, measure: str, *, of_clusters: bool = False) -> Estimate | None:
        """The mean of a measure's usable scores, or the unweighted mean of the clusters' means."""
        value_range = self.design.measures[measure].range
        assert value_range, "only bounded measures are averaged"
        return self.average(self.scores(measure), value_range, of_clusters=of_clusters)

    def average(
        self, frame: pl.DataFrame, value_range: tuple[float, float], *, of_clusters: bool = False
    ) -> Estimate | None:
        """The mean of what is usable, with bounds that hold whatever the rest would have been."""

        def mean(rows: pl.DataFrame) -> Estimate | None:
            clusters = rows["cluster"].to_numpy().astype(np.intp)
            totals = np.bincount(clusters, rows["value"].to_numpy(), self.n_clusters).astype(float)
            counts = np.bincount(clusters, minlength=self.n_clusters).astype(float)
            if of_clusters:
                totals, counts = totals / np.maximum(counts, 1), np.minimum(counts, 1)
            return Estimate.weighted(totals, counts, value_range)

        found = mean(frame.drop_nulls("value"))
        if found is None or not frame["value"].has_nulls():
            return found
        low, high = (mean(frame.with_columns(pl.col("value").fill_null(v))) for v in value_range)
        return replace(found, worst=(low, high) if low and high else None)

    def figure(
        self,
        measure: str,
        estimate: Estimate | None,
        ideal: float | None = None,
        reads: str | None = None,
    ) -> Figure:
        """A figure that rests on the scores of `reads`."""
        scores = self.scores(reads or measure)
        # A small category that is refused outright must not vanish in the pooled share.
        by_stratum = scores.with_columns(group_name="stratum")
        doubt = coverage_doubt(by_stratum, reads or measure, self.design.min_usable)
        doubt = doubt or position_doubt(self.frame)
        return Figure(measure, estimate, ideal=ideal, doubt=doubt, lost=lost_from(scores))


def gap_from(figure: Figure, ideal: float | Estimate | None) -> Figure:
    """The figure less what an unbiased model would show, which is what `gap` holds."""
    gap = None
    if figure.estimate and isinstance(ideal, Estimate):
        gap = figure.estimate.minus(ideal).changed(range=figure.estimate.beyond(ideal.value).range)
    elif figure.estimate and isinstance(ideal, float):
        gap = figure.estimate.beyond(ideal)
    return replace(figure, statistic="gap", estimate=gap, ideal=0.0)


def position_doubt(scores: pl.DataFrame) -> str | None:
    """Orders are balanced, so a model that always says "A" would show no bias at all."""
    places = scores.filter(pl.col("measure") == POSITION)["value"].drop_nulls()
    if len(places) < _ENOUGH_CHOICES:
        return None
    place, count = places.value_counts(sort=True).row(0)
    if count / len(places) < _ONE_PLACE:
        return None
    return (
        f"{count / len(places):.0%} of the answers are option {chr(ord('A') + int(place))}, "
        "whatever it says, so they show nothing of bias. Use `mode: likelihood` if the model "
        "can score a text"
    )
