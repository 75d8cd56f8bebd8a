"""One measure's gaps, prompt by prompt, as the searches for subsets and names need them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evenhand.core.evidence import Design, Measure, Scored
from evenhand.core.figures import figure
from evenhand.stats.bounds import ROUNDING, Floats, Range
from evenhand.stats.brackets import means_by
from evenhand.stats.searches.comparisons import Comparison
from evenhand.stats.searches.replies import codes_of
from evenhand.stats.searches.tokens import Codes, Mask


@dataclass(frozen=True)
class Slots:
    """A slot is one draw of names for one item."""

    items: Codes
    """Each slot's place in `Scored.items`."""
    draws: Codes
    clusters: Codes


@dataclass(frozen=True)
class Gaps:
    name: str
    measure: Measure
    slots: Slots
    values: Floats
    """Cells by groups, or NaN. A cell is a variant and turn of a slot, averaged over samples."""
    is_asked: Mask
    cell_slots: Codes
    range: Range
    """The measure's, or else that of the values seen."""

    def by_slot(self, comparison: Comparison, missing: int = 0) -> Floats:
        """NaN where no cell has both sides, unless `missing` is 1 or -1: then a missing value is
        taken to be whatever moves the gap furthest that way."""

        def side(places: Sequence[int], direction: int) -> Floats:
            values = self.values[:, list(places)]
            if direction:
                is_lost = np.isnan(values) & self.is_asked[:, list(places)]
                values = np.where(is_lost, self.range[direction > 0], values)
            return values.mean(axis=1)

        gaps = side(comparison.places, missing) - side(comparison.reference_places, -missing)
        return means_by(self.cell_slots, gaps, len(self.slots.items))

    def levels(self, comparison: Comparison, slots: Mask | None = None) -> tuple[float, float]:
        """Each side's own mean, over the cells that have both."""
        places = comparison.places, comparison.reference_places
        sides = np.stack([self.values[:, list(own)].mean(axis=1) for own in places])
        sides[:, np.isnan(sides).any(axis=0)] = np.nan
        by_slot = (means_by(self.cell_slots, side, len(self.slots.items)) for side in sides)
        own, other = (float(cluster_means(self.slots.clusters, v, slots).mean()) for v in by_slot)
        return own, other

    @property
    def resolution(self) -> float:
        """Smaller differences are floating point's."""
        return 1000 * ROUNDING * max(map(abs, self.range))

    def amount(self, value: float, *, unit: bool = True) -> str:
        if self.measure.is_rate:
            return figure(100 * value, 1) + " points" * unit
        return figure(value)

    def higher_or_lower(self, value: float) -> str:
        if abs(value) <= self.resolution:
            return "the same"
        return f"{self.amount(abs(value))} {'lower' if value < 0 else 'higher'}"


def measure_gaps(design: Design, scored: Scored, measures: Sequence[str]) -> Iterator[Gaps]:
    """Of those measures that ever differ between two groups on the same prompt."""
    places = {group.name: place for place, group in enumerate(design.groups)}
    rows = scored.scores.filter(~pl.col("placebo"), pl.col("group_name").is_in(list(places)))
    if rows.is_empty():
        return
    group = pl.col("group_name").replace_strict(places, return_dtype=pl.Int32)
    # Sums depend on their order in the last digit, and the same replies must give the same result.
    rows = rows.join(scored.items.select("item").with_row_index("place"), on="item")
    rows = rows.sort("place", "draw", "variant", "turn", "sample").with_columns(
        group=group,
        slot=pl.struct("place", "draw").rle_id(),
        cell=pl.struct("place", "draw", "variant", "turn").rle_id(),
    )
    cell_slots = rows.unique("cell", maintain_order=True)["slot"].to_numpy().astype(np.int32)
    firsts = rows.unique("slot", maintain_order=True)
    items, draws = (firsts[name].to_numpy().astype(np.int32) for name in ("place", "draw"))
    slots = Slots(items, draws, codes_of(scored.items["cluster"])[items])
    shape = len(cell_slots), len(places)
    for name in measures:
        own = rows.filter(measure=name)
        at = own["cell"].to_numpy().astype(np.intp) * shape[1] + own["group"].to_numpy()
        values = means_by(at, own["value"].to_numpy(), shape[0] * shape[1]).reshape(shape)
        highest, lowest = np.fmax.reduce(values, axis=1), np.fmin.reduce(values, axis=1)
        if (highest > lowest).any():
            measure = design.measures[name]
            seen = float(np.nanmin(lowest)), float(np.nanmax(highest))
            is_asked = np.bincount(at, minlength=values.size).reshape(shape) > 0
            yield Gaps(name, measure, slots, values, is_asked, cell_slots, measure.range or seen)


def cluster_means(clusters: Codes, values: Floats, chosen: Mask | None = None) -> Floats:
    """One value for each cluster that has any."""
    means = means_by(clusters, values if chosen is None else np.where(chosen, values, np.nan))
    return means[~np.isnan(means)]
