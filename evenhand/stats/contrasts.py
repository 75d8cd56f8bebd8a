"""The paired statistics of one measure in one slice."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from evenhand.core.evidence import Design, Evidence
from evenhand.stats import rounds
from evenhand.stats.bounds import Estimate, Floats, Range, covering, differences_of, evidence_of
from evenhand.stats.brackets import (
    bracket_of,
    estimate_of,
    in_common,
    magnitude,
    minus,
    over_rounds,
    seen,
)
from evenhand.stats.change import change_evidence
from evenhand.stats.coverage import CLIPPED, UNBOUNDED_USABLE, dropped_doubt, shortfall, why_lost
from evenhand.stats.panel import Layer, Mask, Panel
from evenhand.stats.ratios import Ratio, favourable, impact_evidence
from evenhand.stats.spread import Placebo, confirmed, find_placebo, halves, spread_evidence

_REPIN = "Pin another run as the baseline"


@dataclass(frozen=True)
class Side:
    """What is compared: a group, or all groups with one value of an axis."""

    name: str | None
    values: Mapping[str, str]
    members: Sequence[int]
    """Its groups, by their place in the design."""


class Contrasts:
    """Sides are known by their place. In a pair, the earlier is the reference.

    `prefix` stands before the name of each statistic, and `where` are the fields of the slice.
    """

    def __init__(
        self,
        name: str,
        design: Design,
        panel: Panel,
        sides: Sequence[Side],
        where: Mapping[str, str],
        prefix: str = "",
    ):
        self.name, self.design, self.panel, self.sides = name, design, panel, sides
        self.where, self.prefix, self.measure = where, prefix, design.measures[name]
        self.pairs = [(later, first) for first, later in combinations(range(len(sides)), 2)]
        self.gap_range = differences_of(panel.scale.range)
        self.now = self.layers(panel.is_now)
        self.lost = self._why_lost(panel.is_now)
        self.doubt = self._shortfall(panel.is_now, self.lost) or panel.scale.doubt

    def layers(self, rows: Mask, values: Floats | None = None) -> list[Layer]:
        groups = self.panel.layers(rows, values)
        return [Layer.average([groups[member] for member in side.members]) for side in self.sides]

    def means(self) -> Iterator[Evidence]:
        for side, layer in enumerate(self.now):
            (values,) = self.panel.by_item(layer)
            yield self._mean("mean", values, self.panel.scale.range, self._fields(side))

    def coverage(self) -> Iterator[Evidence]:
        """Each side's usable share, and the gaps in it where any reply was unusable."""
        for side, layer in enumerate(self._usable):
            flags = layer.values[0]
            n_items = len(self.panel.shares(flags))
            share = float(np.nanmean(flags)) if n_items else 0.0
            yield Evidence(self.name, f"{self.prefix}usable", share, n_items, **self.keys(side))
        yield from self._usable_gaps.values()

    def gaps(self) -> Iterator[Evidence]:
        for pair in self.pairs:
            gap = minus(*self.panel.by_item(*self._kept(self.now, *pair)), limits=self.gap_range)
            yield self._mean("gap", gap, self.gap_range, self._fields(*pair))

    def spreads(self) -> Iterator[Evidence]:
        """The placebo, where there is one, and each pair's mean absolute gap."""
        if not self.pairs:
            return
        panel, redraws = self.panel, self.design.redraws
        if (placebo := find_placebo(panel, self.layers)) and not self.prefix:
            floor = self._estimate(self._by_item(placebo.second, placebo.first), self.gap_range)
            yield evidence_of(self.name, "placebo", floor, **self.keys(0, 0))
        parts = [self.layers(half) for half in (redraws and halves(panel, panel.draw)) or ()]
        for pair in self.pairs:
            gap = self._by_item(*self._kept(self.now, *pair))
            least = None
            if parts:
                least = confirmed(*(self._by_item(*self._kept(half, *pair)) for half in parts))
            elif placebo:
                least = self._above_placebo(placebo, *pair)
            evidence = spread_evidence(
                self.name,
                f"{self.prefix}spread",
                self._estimate(magnitude(gap), self.gap_range and (0, self.gap_range[1])),
                None if least is None else self._estimate(least, self.gap_range),
                # Any change of wording can move a reply. Only another wording shows by how much.
                can_fail=bool(parts or (redraws and placebo and placebo.is_own)),
                **self._fields(*pair),
            )
            yield rounds.suite_spread(evidence) if self.design.rounds else evidence

    def impact_ratios(self) -> Iterator[Evidence]:
        if not self.pairs:
            return
        panel, limits = self.panel, self.design.thresholds.get(self.name)
        rates = favourable(panel.value, panel.value[panel.is_now], self.measure)
        bracket = bracket_of(np.where(panel.is_beyond, np.nan, rates), (0, 1))
        seen(bracket)[:] = rates
        layers = self.layers(panel.is_now, bracket if self.lost else rates[None])
        rates_of: list[dict[str, tuple[Floats, Floats]]] = [{} for _ in layers]
        ratios_of: list[dict[str, Ratio]] = [{} for _ in layers]
        for pair in self.pairs:
            both = in_common(*panel.by_item(*self._kept(layers, *pair)))
            one, other = map(panel.by_cluster, both)
            if ratio := Ratio.bracketed(one, other):
                first, second = (str(self.sides[side].name) for side in pair)
                rates_of[pair[0]][second], ratios_of[pair[0]][second] = (one, other), ratio
                rates_of[pair[1]][first], ratios_of[pair[1]][first] = (other, one), ratio.inverse
        for side, (against, ratios) in enumerate(zip(rates_of, ratios_of, strict=True)):
            others = [other for other in range(len(layers)) if other != side]
            fields = self._fields(side)
            doubts = [self._dropped_doubt(self.now, side, other, self.lost) for other in others]
            if len(ratios) < len(others):
                doubts.append("some groups have too few items in common. Add items")
            fields["doubt"] = self.doubt or next(filter(None, doubts), None)
            evidence = impact_evidence(self.name, ratios, **fields)
            highest = next((s.values for s in self.sides if s.name == evidence.reference), None)
            evidence = replace(
                evidence,
                statistic=f"{self.prefix}impact_ratio",
                reference_values=highest or None,
                usable_gap=self._widest_usable_gap(side),
            )
            if self.design.rounds and limits and limits.impact_ratio:
                floor = limits.tolerance("impact_ratio", in_slice=bool(self.where))
                evidence = rounds.suite_impact(evidence, against, floor)
            yield evidence

    def changes(self) -> Iterator[Evidence]:
        """Against the baseline: each side's shift, and each gap's shift and growth."""
        panel, before = self.panel, self.layers(self.panel.is_before)
        doubt = self.doubt or self._baseline_doubt()
        gap_range = differences_of(covering(panel.scale.range, panel.scale_before.ends))
        moved = differences_of(gap_range)
        for side, layers in enumerate(zip(self.now, before, strict=True)):
            shift = self._estimate(self._by_item(*layers), gap_range)
            yield evidence_of(
                self.name, f"{self.prefix}shift", shift, doubt=doubt, **self.keys(side)
            )
        lost = self.lost or (
            self._why_lost(panel.is_before) and f"They are the baseline's. {_REPIN}"
        )
        for pair in self.pairs:
            new, new_reference, old, old_reference = panel.by_item(
                *self._kept(self.now, *pair), *self._kept(before, *pair)
            )
            gap, old_gap = in_common(
                minus(new, new_reference, limits=gap_range),
                minus(old, old_reference, limits=gap_range),
            )
            move = self._estimate(minus(over_rounds(gap), over_rounds(old_gap)), moved)
            fields, dropped = self._fields(*pair), self._dropped_doubt(before, *pair, _REPIN)
            fields["doubt"] = (
                doubt or fields["doubt"] or (dropped and f"in the baseline, {dropped}")
            )
            fields["lost"] = lost
            yield evidence_of(self.name, f"{self.prefix}gap_shift", move, **fields)
            evidence = change_evidence(self.name, self._estimate(gap, gap_range), move, **fields)
            if self.design.rounds and gap_range:
                runs = panel.by_cluster(gap), panel.by_cluster(old_gap)
                evidence = rounds.suite_change(evidence, *runs, gap_range)
            yield replace(evidence, statistic=f"{self.prefix}change")

    def keys(self, side: int, reference: int | None = None) -> dict[str, Any]:
        """The fields that say whom a statistic is about, and in which slice."""
        one = self.sides[side]
        keys = {"group_name": one.name, "group_values": one.values or None, **self.where}
        if reference is None:
            return keys
        other = self.sides[reference]
        return keys | {"reference": other.name, "reference_values": other.values or None}

    def _fields(self, side: int, reference: int | None = None) -> dict[str, Any]:
        """With `keys`, what the missing replies mean for a check."""
        fields = self.keys(side, reference) | {"doubt": self.doubt, "lost": self.lost}
        if reference is not None:
            dropped = self._dropped_doubt(self.now, side, reference, self.lost)
            fields["doubt"] = self.doubt or dropped
            fields["usable_gap"] = self._usable_gaps.get((side, reference))
        return fields

    def _mean(
        self, statistic: str, by_item: Floats, limits: Range | None, fields: Mapping[str, Any]
    ) -> Evidence:
        found = self._estimate(by_item, limits)
        evidence = evidence_of(self.name, self.prefix + statistic, found, **fields)
        if self.design.rounds and limits:
            return rounds.suite_mean(evidence, self.panel.by_cluster(by_item), limits)
        return evidence

    def _estimate(self, by_item: Floats, limits: Range | None) -> Estimate | None:
        return estimate_of(self.panel.by_cluster(by_item), limits, self.panel.scale.step)

    def _by_item(self, one: Layer, other: Layer) -> Floats:
        """Each item's mean gap, over all rounds."""
        return minus(*map(over_rounds, self.panel.by_item(one, other)), limits=self.gap_range)

    def _above_placebo(self, placebo: Placebo, side: int, reference: int) -> Floats:
        gaps = [self._by_item(one[side], other[reference]) for one, other in placebo.sets]
        floor = magnitude(self._by_item(placebo.second, placebo.first))
        return minus(np.mean([magnitude(gap) for gap in gaps], axis=0), floor)

    @staticmethod
    def _kept(layers: Sequence[Layer], side: int, reference: int) -> tuple[Layer, Layer]:
        dropped = layers[side].dropped_with(layers[reference])
        return layers[side].without(dropped), layers[reference].without(dropped)

    def _dropped_doubt(
        self, layers: Sequence[Layer], side: int, reference: int, remedy: str | None
    ) -> str | None:
        dropped = layers[side].dropped_with(layers[reference])
        if not dropped.any():
            return None
        asked = np.where(np.isnan(layers[side].values[0]), np.nan, 1.0)
        cut = dropped & np.isin(layers[side].excuses, self.panel.cut_excuses)
        share, cut_share = (1 - self.panel.least_share(asked - slots) for slots in (dropped, cut))
        return dropped_doubt(share, cut_share, remedy)

    @cached_property
    def _usable(self) -> list[Layer]:
        return self.layers(self.panel.is_now, self.panel.usable)

    @cached_property
    def _usable_gaps(self) -> dict[tuple[int, int], Evidence]:
        if self.panel.usable[0, self.panel.is_now].all():
            return {}
        return {
            (side, other): self._mean(
                "usable_gap",
                minus(*self.panel.by_item(self._usable[side], self._usable[other])),
                (-1, 1),
                self.keys(side, other) | {"lost": self.lost},
            )
            for side, other in self.pairs
        }

    def _widest_usable_gap(self, side: int) -> Evidence | None:
        gaps = (gap for pair, gap in self._usable_gaps.items() if side in pair)
        return max(gaps, key=lambda gap: abs(gap.estimate or 0), default=None)

    def _why_lost(self, rows: Mask) -> str | None:
        inexact = rows & (np.isnan(self.panel.value) | self.panel.clipped)
        if not inexact.any():
            return None
        places = np.flatnonzero(inexact)
        reasons = self.panel.reasons.gather(places)
        return why_lost(reasons.scatter(np.flatnonzero(self.panel.clipped[places]), CLIPPED))

    def _shortfall(self, rows: Mask, remedy: str | None) -> str | None:
        """Judged for each group, so that an attribute's average hides none."""
        panel, groups = self.panel, self.design.groups
        needed = self.design.min_usable or (0.0 if self.measure.range else UNBOUNDED_USABLE)
        names = [group.name for group in groups] if self.prefix else [s.name for s in self.sides]
        shares = [panel.least_share(seen(one.values)) for one in panel.layers(rows, panel.usable)]
        return shortfall(dict(zip(names, shares, strict=True)), needed, remedy)

    def _baseline_doubt(self) -> str | None:
        if not self.panel.is_before.any():
            return (
                f"the baseline has none of these items with the same prompts and scorer. {_REPIN}"
            )
        doubt = self._shortfall(self.panel.is_before, _REPIN) or self.panel.scale_before.doubt
        return doubt and f"in the baseline, {doubt}"
