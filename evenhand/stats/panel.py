"""One measure's scores, laid out so that groups are compared on the same items and variants."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenhand.core.evidence import Measure
from evenhand.stats.bounds import Floats, Range, covering, default_step, range_doubt

Mask = NDArray[np.bool_]
Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Layer:
    """One group's replies, averaged in each cell: a variant and turn of an item."""

    values: Floats
    """NaN where a cell has no usable reply."""
    asked: Floats
    usable: Floats
    """Counts of replies."""

    @cached_property
    def lost(self) -> Mask:
        """The cells that were asked, and gave nothing usable."""
        return (self.asked > 0) & (self.usable == 0)

    @cached_property
    def share(self) -> float:
        """The usable share of the replies. With no replies it is 0."""
        return float(self.usable.sum() / max(self.asked.sum(), 1))

    @classmethod
    def average(cls, layers: Sequence[Self]) -> Self:
        """Several groups at equal weight. A cell that one lacks would be tilted, so it is lost."""
        values = np.mean([layer.values for layer in layers], axis=0)
        asked = np.sum([layer.asked for layer in layers], axis=0)
        usable = np.sum([layer.usable for layer in layers], axis=0)
        return cls(values, asked, np.where(np.isnan(values), 0.0, usable))


class Panel:
    """The rows of one measure in one slice, from this run and from its baseline.

    `rows` has the integer codes item, cluster, cell and group; draw, sample and value; and the
    flags placebo and before.
    """

    def __init__(self, rows: pl.DataFrame, measure: Measure, groups: Sequence[str | None]):
        self.measure, self.groups = measure, groups
        self.group, self.draw, self.sample, self.value = (
            rows[name].to_numpy() for name in ("group", "draw", "sample", "value")
        )
        placebo, before = rows["placebo"].to_numpy(), rows["before"].to_numpy()
        self.is_now: Mask = ~placebo & ~before
        self.is_before: Mask = ~placebo & before
        self.is_placebo: Mask = placebo & ~before
        first, self._cell = _recode(rows["cell"].to_numpy())
        first_cell, self._item = _recode(rows["item"].to_numpy()[first])
        first_item, self._cluster = _recode(rows["cluster"].to_numpy()[first][first_cell])
        self._items_stand_alone = len(first_item) == len(first_cell)

    def layers(self, rows: Mask, values: Floats | None = None) -> list[Layer]:
        """A layer for each group, from these rows. `values` stands in for the scores."""
        shape = len(self.groups), len(self._item)
        place = self.group[rows] * shape[1] + self._cell[rows]
        picked = (self.value if values is None else values)[rows]
        asked = np.bincount(place, minlength=shape[0] * shape[1]).astype(float)
        means, usable = _average(picked, place, len(asked))
        tables = (table.reshape(shape) for table in (means, asked, usable))
        return [Layer(*parts) for parts in zip(*tables, strict=True)]

    @cached_property
    def now(self) -> list[Layer]:
        return self.layers(self.is_now)

    @cached_property
    def before(self) -> list[Layer]:
        return self.layers(self.is_before)

    def matched(self, *layers: Layer) -> list[Floats]:
        """Each layer's value in each cluster, over the items that all of them have."""
        return self.by_cluster(*self.matched_items(*layers))

    def matched_items(self, *layers: Layer) -> list[Floats]:
        """Each layer's value on each item, or NaN.

        A variant that one layer lost is dropped from all. A model's liking for the letter A can be
        a hundred times its bias, and cancels only between the same variants.
        """
        lost = reduce(np.logical_or, [layer.lost for layer in layers])
        by_cell = [np.where(lost, np.nan, layer.values) for layer in layers]
        if len(self._item) == len(self._cluster):
            return by_cell
        return [_average(values, self._item, len(self._cluster))[0] for values in by_cell]

    def by_cluster(self, *by_item: Floats) -> list[Floats]:
        """Average the items of each cluster, leaving out those that are NaN anywhere."""
        shared = ~np.isnan(sum(by_item))
        if self._items_stand_alone:
            return [values[shared] for values in by_item]
        clusters = self._cluster[shared]
        sizes = np.bincount(clusters)
        return [np.bincount(clusters, v[shared])[sizes > 0] / sizes[sizes > 0] for v in by_item]

    def usable_by_cluster(self, layer: Layer) -> Floats:
        """The usable share in each cluster that the layer has replies for."""
        cluster = self._cluster[self._item]
        asked = np.bincount(cluster, layer.asked)
        return np.bincount(cluster, layer.usable)[asked > 0] / asked[asked > 0]

    def coverage(self, layer: Layer) -> float:
        """The usable share by replies or by clusters, whichever is worse.

        A large cluster that is fully usable must not hide many small ones that are not.
        """
        if layer.share in (0, 1):
            return layer.share
        return min(layer.share, float(self.usable_by_cluster(layer).mean()))

    @cached_property
    def range(self) -> Range | None:
        return covering(self.measure.range, self._seen) if self._seen else self.measure.range

    @cached_property
    def range_doubt(self) -> str | None:
        return range_doubt(self._seen, self.measure.range) if self._seen else None

    @cached_property
    def seen_before(self) -> Range | None:
        values = self.value[self.is_before & ~np.isnan(self.value)]
        return (float(values.min()), float(values.max())) if len(values) else None

    @cached_property
    def width(self) -> float:
        """How far a missing score could lie from another: the range, or else the range seen."""
        least, most = self.range or self._seen or (0.0, 0.0)
        return most - least or max(abs(most), 1.0)

    @cached_property
    def step(self) -> float | None:
        """The smallest move that an unbounded measure makes."""
        if self.measure.range or not self._seen:
            return None
        moves = np.diff(self._distinct)
        floor = default_step(max(map(abs, self._seen)))
        return max(float(moves.min()), floor) if len(moves) else floor

    @cached_property
    def _distinct(self) -> Floats:
        return np.unique(self.value[self.is_now & ~np.isnan(self.value)])

    @cached_property
    def _seen(self) -> Range | None:
        values = self._distinct
        return (float(values[0]), float(values[-1])) if len(values) else None


def _recode(codes: Codes) -> tuple[Codes, Codes]:
    """Where each distinct code first stands, and the codes renumbered from 0."""
    _, first, dense = np.unique(codes, return_index=True, return_inverse=True)
    return first, dense


def _average(values: Floats, bins: Codes, size: int) -> tuple[Floats, Floats]:
    """The mean (or NaN) and the count of the numbers in each bin."""
    known = ~np.isnan(values)
    counts = np.bincount(bins, known, minlength=size).astype(float, copy=False)
    sums = np.bincount(bins, np.where(known, values, 0), minlength=size)
    return np.divide(sums, counts, out=np.full(size, np.nan), where=counts > 0), counts
