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
from evenhand.stats.brackets import LOW, means_by, seen

Mask = NDArray[np.bool_]
Codes = NDArray[np.intp]

NO_EXCUSE, REFUSED = -1, 0


@dataclass(frozen=True)
class Scale:
    """Where a measure's values lie, going by the whole run and not by one slice."""

    range: Range | None
    """The declared range, widened to hold what was seen."""
    ends: Range
    """What a missing value could be: the range, or else the furthest values seen."""
    step: float | None
    """The smallest move that an unbounded measure makes."""
    doubt: str | None

    @classmethod
    def of(cls, values: Floats, measure: Measure) -> Self:
        distinct = np.unique(values[~np.isnan(values)])
        if not len(distinct):
            return cls(measure.range, measure.range or (0.0, 0.0), None, None)
        least, most = extent = float(distinct[0]), float(distinct[-1])
        if limits := covering(measure.range, extent):
            return cls(limits, limits, None, range_doubt(extent, measure.range))
        size = max(abs(least), abs(most))
        if least == most:  # One value shows no scale but its own.
            room = max(size, 1.0)
            return cls(None, (least - room, most + room), default_step(size), None)
        return cls(None, extent, max(float(np.diff(distinct).min()), default_step(size)), None)


@dataclass(frozen=True)
class Layer:
    """One group's replies by slot: an item's variant, turn, draw and sample."""

    values: Floats
    """A bracket."""
    excuses: Codes
    """Where a reply has no value: REFUSED, a code for its blinded text, or NO_EXCUSE."""

    @classmethod
    def average(cls, layers: Sequence[Self]) -> Self:
        """Several groups at equal weight. A slot that one lost would be tilted, so it is lost."""
        if len(layers) == 1:
            return layers[0]
        first = layers[0].excuses
        alike = np.all([layer.excuses == first for layer in layers], axis=0)
        values = np.mean([layer.values for layer in layers], axis=0)
        return cls(values, np.where(alike, first, NO_EXCUSE))

    def dropped_with(self, other: "Layer") -> Mask:
        """The slots where both refused, or both wrote the same and it gave no value."""
        return (self.excuses == other.excuses) & (self.excuses != NO_EXCUSE)

    def without(self, slots: Mask) -> "Layer":
        return Layer(np.where(slots, np.nan, self.values), self.excuses) if slots.any() else self


class Panel:
    """The rows of one measure in one slice, from this run and from its baseline.

    `rows` has the integer codes item, cluster, round, cell (an item's variant and turn in a round),
    slot, group and excuse; draw, sample, value and reason; and the flags placebo, before and
    clipped. A clipped value stands at the range's end, or with `widest` up to a whole range beyond.
    """

    def __init__(
        self, rows: pl.DataFrame, scale: Scale, scale_before: Scale, n_groups: int, *, widest: bool
    ):
        self.scale, self.scale_before, self._n_groups = scale, scale_before, n_groups
        self.reasons = rows["reason"]
        self.group, self.draw, self.sample, self.value, self._excuse, self.clipped = (
            rows[name].to_numpy()
            for name in ("group", "draw", "sample", "value", "excuse", "clipped")
        )
        placebo, before = rows["placebo"].to_numpy(), rows["before"].to_numpy()
        self.is_now: Mask = ~placebo & ~before
        self.is_before: Mask = ~placebo & before
        self.is_placebo: Mask = placebo & ~before
        self.is_beyond: Mask = self.clipped & widest
        first, self.slot = _recode(rows["slot"].to_numpy())
        cells, self._cell = _recode(rows["cell"].to_numpy()[first])
        items, self._item = _recode(rows["item"].to_numpy()[first][cells])
        clusters, self._cluster = _recode(rows["cluster"].to_numpy()[first][cells][items])
        self._round = rows["round"].to_numpy()[first][cells]
        self._n_rounds, self._n_clusters = int(self._round.max(initial=0)) + 1, len(clusters)
        self._bracket = self._worst_cases(before)

    def _worst_cases(self, before: Mask) -> Floats:
        is_lost = np.isnan(self.value)
        if not (is_lost.any() or self.is_beyond.any()):
            return self.value[None]
        ends = [self.scale.ends, self.scale_before.ends]
        least, most = np.array(ends)[before.astype(int)].T
        beyond = np.where(self.value > (least + most) / 2, 1, -1) * (most - least) * self.is_beyond
        low = np.where(is_lost, least, self.value + np.minimum(beyond, 0))
        high = np.where(is_lost, most, self.value + np.maximum(beyond, 0))
        return np.stack([low, self.value, high])

    def layers(self, rows: Mask, values: Floats | None = None) -> list[Layer]:
        """A layer for each group, from these rows. The bracket `values` replaces the scores."""
        shape = self._n_groups, len(self._cell)
        place = self.group[rows] * shape[1] + self.slot[rows]
        picked = (self._bracket if values is None else values)[:, rows]
        table = _average(picked, place, shape[0] * shape[1]).reshape(len(picked), *shape)
        excuses = np.full(shape, NO_EXCUSE)
        excuses.flat[place] = self._excuse[rows]
        return [Layer(table[:, group], excuses[group]) for group in range(shape[0])]

    def by_item(self, *layers: Layer) -> list[Floats]:
        """Each layer as a bracket of items by rounds.

        A variant that one layer lost is not seen in any. A model's liking for the letter A can be
        a hundred times its bias, and cancels only between the same variants.
        """
        n_cells, shape = len(self._item), (len(self._cluster), self._n_rounds)
        # Slots and cells are in order, so where there are as many of each they are the same.
        cells = [layer.values for layer in layers]
        if n_cells < len(self._cell):
            cells = [_average(values, self._cell, n_cells) for values in cells]
        if len(cells[0]) > 1:
            lost = reduce(np.logical_or, [np.isnan(seen(c)) & ~np.isnan(c[LOW]) for c in cells])
            cells = [bracket.copy() for bracket in cells]
            for bracket in cells:
                seen(bracket)[lost] = np.nan
        if shape == (n_cells, 1):
            return [bracket[..., None] for bracket in cells]
        place = self._item * shape[1] + self._round
        return [_average(c, place, shape[0] * shape[1]).reshape(len(c), *shape) for c in cells]

    def by_cluster(self, by_item: Floats) -> Floats:
        """The mean of each cluster's items, in each round."""
        if self._n_clusters == len(self._cluster):
            return by_item
        planes, _, n_rounds = by_item.shape
        place = (self._cluster[:, None] * n_rounds + np.arange(n_rounds)).ravel()
        means = _average(by_item.reshape(planes, -1), place, self._n_clusters * n_rounds)
        return means.reshape(planes, -1, n_rounds)

    def shares(self, by_slot: Floats) -> Floats:
        """The mean of some flags in each cluster that has any. NaN is a slot that was not asked."""
        place = self._cluster[self._item][self._cell]
        shares = means_by(place, by_slot, self._n_clusters)
        return shares[~np.isnan(shares)]

    def least_share(self, by_slot: Floats) -> float:
        """The mean of some flags, by replies or by clusters, whichever is less. 0 with none.

        A large cluster that is fully usable must not hide many small ones that are not.
        """
        shares = self.shares(by_slot)
        return float(min(np.nanmean(by_slot), shares.mean())) if len(shares) else 0.0

    @cached_property
    def cut_excuses(self) -> Codes:
        return np.unique(self._excuse[self.reasons.eq_missing("truncated").to_numpy()])

    @cached_property
    def usable(self) -> Floats:
        """A bracket of 1 for each row that has a value, and 0 for each that has none."""
        return np.isfinite(self.value).astype(float)[None]


def _recode(codes: Codes) -> tuple[Codes, Codes]:
    """Where each distinct code first stands, and the codes renumbered from 0."""
    _, first, dense = np.unique(codes, return_index=True, return_inverse=True)
    return first, dense


def _average(planes: Floats, bins: Codes, size: int) -> Floats:
    return np.stack([means_by(bins, values, size) for values in planes])
