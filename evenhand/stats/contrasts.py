"""The paired statistics of one measure in one slice."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from evenhand.core.evidence import Evidence
from evenhand.stats.bounds import (
    Estimate,
    Floats,
    Range,
    covering,
    differences_of,
    mean_evidence,
    range_doubt,
)
from evenhand.stats.change import change_evidence
from evenhand.stats.coverage import shortfall
from evenhand.stats.panel import Panel
from evenhand.stats.placebo import excess_distance, find_placebo
from evenhand.stats.ratios import Ratio, favourable, impact_evidence


class Contrasts:
    """Groups are known by their place in the design. In a pair, the earlier is the reference."""

    def __init__(self, name: str, panel: Panel, min_usable: float, **where: str | None):
        self.name, self.panel, self.min_usable, self.where = name, panel, min_usable, where
        self.pairs = [(later, first) for first, later in combinations(range(len(panel.groups)), 2)]
        self.gap_range = differences_of(panel.range)
        self.shares = [panel.coverage(layer) for layer in panel.now]
        self.doubt = self._shortfall(self.shares) or panel.range_doubt

    def means(self) -> Iterator[Evidence]:
        panel = self.panel
        for group, layer in enumerate(panel.now):
            slack = (1 - self.shares[group]) * panel.width
            (values,) = panel.matched(layer)
            yield self._mean("mean", values, panel.range, group, slack=slack)

    def coverage(self) -> Iterator[Evidence]:
        """Each group's usable share, and the gaps in it where any reply was unusable."""
        panel = self.panel
        for group, layer in enumerate(panel.now):
            n_items = len(panel.usable_by_cluster(layer))
            yield Evidence(self.name, "usable", layer.share, n_items, **self._keys(group))
        if min(self.shares) < 1:
            layers = panel.layers(panel.is_now, np.isfinite(panel.value).astype(float))
            for pair in self.pairs:
                one, other = panel.matched(*(layers[group] for group in pair))
                keys = self._keys(*pair)
                yield mean_evidence(self.name, "usable_gap", one - other, (-1, 1), **keys)

    def gaps(self) -> Iterator[Evidence]:
        for pair in self.pairs:
            one, other = self.panel.matched(*(self.panel.now[group] for group in pair))
            slack = self._slack(self.shares, *pair)
            yield self._mean("gap", one - other, self.gap_range, *pair, slack=slack)

    def spreads(self) -> Iterator[Evidence]:
        """The placebo, where there is one, and each pair's mean absolute gap above it."""
        if not self.pairs:
            return
        panel, doubt = self.panel, self.doubt
        if placebo := find_placebo(panel):
            first, second = panel.matched(placebo.first, placebo.second)
            yield self._mean("placebo", second - first, self.gap_range, 0, 0)
            share = panel.coverage(placebo.second)
            doubt = doubt or shortfall({"the placebo": share}, self.min_usable)
        for pair in self.pairs:
            excess, slack = excess_distance(panel, placebo, *pair), self._slack(self.shares, *pair)
            yield self._mean("spread", excess, self.gap_range, *pair, slack=slack, doubt=doubt)

    def impact_ratios(self) -> Iterator[Evidence]:
        if not self.pairs:
            return
        panel = self.panel
        rates = favourable(panel.value, panel.value[panel.is_now], panel.measure)
        layers = panel.layers(panel.is_now, rates)
        against: list[dict[str, Ratio]] = [{} for _ in layers]
        for one, other in self.pairs:
            top, bottom = panel.matched(layers[one], layers[other])
            if len(top) > 1:
                against[one][str(panel.groups[other])] = Ratio.of(top, bottom)
                against[other][str(panel.groups[one])] = Ratio.of(bottom, top)
        highest = max((ratio.top for ratios in against for ratio in ratios.values()), default=0)
        for group, ratios in enumerate(against):
            hidden = max(abs(self.shares[group] - share) for share in self.shares)
            doubt = self.doubt
            if len(ratios) < len(layers) - 1:
                doubt = doubt or "some groups have too few items in common. Add items"
            slack = hidden / highest if highest else 0.0
            yield impact_evidence(self.name, ratios, slack=slack, doubt=doubt, **self._keys(group))

    def changes(self) -> Iterator[Evidence]:
        """Against the baseline: each group's shift, and each gap's shift and growth."""
        panel, doubt = self.panel, self.doubt or self._baseline_doubt()
        limits = covering(panel.range, panel.seen_before) if panel.seen_before else panel.range
        gap_range = differences_of(limits)
        for group, (now, before) in enumerate(zip(panel.now, panel.before, strict=True)):
            new, old = panel.matched(now, before)
            yield self._mean("shift", new - old, gap_range, group, doubt=doubt)
        for pair in self.pairs:
            new, new_reference, old, old_reference = panel.matched(
                *(layers[group] for layers in (panel.now, panel.before) for group in pair)
            )
            gap, old_gap = new - new_reference, old - old_reference
            moved = differences_of(gap_range)
            yield self._mean("gap_shift", gap - old_gap, moved, *pair, doubt=doubt)
            yield change_evidence(
                self.name,
                Estimate.of(gap, gap_range, panel.step) if len(gap) else None,
                Estimate.of(gap - old_gap, moved, panel.step) if len(gap) else None,
                slack=self._slack(self.shares, *pair) + self._slack(self._shares_before, *pair),
                doubt=doubt,
                **self._keys(*pair),
            )

    @cached_property
    def _shares_before(self) -> list[float]:
        return [self.panel.coverage(layer) for layer in self.panel.before]

    def _baseline_doubt(self) -> str | None:
        remedy = "Pin another run with `evenhand baseline RUN`"
        if not self.panel.is_before.any():
            return (
                f"the baseline has none of these items with the same prompts and scorer. {remedy}"
            )
        shares = dict(zip(self.panel.groups, self._shares_before, strict=True))
        doubt = shortfall(shares, self.min_usable, remedy)
        if seen := self.panel.seen_before:
            doubt = doubt or range_doubt(seen, self.panel.measure.range)
        return doubt and f"in the baseline, {doubt}"

    def _shortfall(self, shares: list[float]) -> str | None:
        return shortfall(dict(zip(self.panel.groups, shares, strict=True)), self.min_usable)

    def _slack(self, shares: list[float], group: int, reference: int) -> float:
        return abs(shares[group] - shares[reference]) * self.panel.width

    def _keys(self, group: int, reference: int | None = None) -> dict[str, Any]:
        names = self.panel.groups
        against = {} if reference is None else {"reference": names[reference]}
        return {"group_name": names[group], **against, **self.where}

    def _mean(
        self, statistic: str, values: Floats, limits: Range | None, *groups: int, **fields: Any
    ) -> Evidence:
        fields = {"doubt": self.doubt, **self._keys(*groups), **fields}
        return mean_evidence(self.name, statistic, values, limits, step=self.panel.step, **fields)
