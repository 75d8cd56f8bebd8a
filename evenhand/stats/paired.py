"""Paired statistics by item, for every measure of a probe, whole and in slices."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from evenhand.core.evidence import MARGINAL, Design, Evidence, Scored
from evenhand.core.slices import in_slice, slice_value
from evenhand.stats.contrasts import Contrasts, Side
from evenhand.stats.marginals import UNMARKED, attribute_sides, marginal_ratios, nearer_unmarked
from evenhand.stats.multiplicity import with_q_values
from evenhand.stats.panel import NO_EXCUSE, REFUSED, Panel, Scale
from evenhand.stats.rounds import narrowest

Where = Mapping[str, str]
"""The fields that name a slice. The whole probe has none."""


@dataclass(frozen=True)
class _Slicing:
    values: pl.Series
    """Each item's slice."""
    unasked: set[str]
    """Slices with an item that has no score of any measure."""


def paired_evidence(
    design: Design, scored: Scored, baseline: Scored | None = None
) -> list[Evidence]:
    """Every statistic that the design allows. `baseline` adds `change` and `shift`."""
    items, slicings = _coded_items(scored, design), _slicings(design, scored)
    evidence: list[Evidence] = []
    for name in design.measures:  # One at a time, since coding and sorting copy the rows.
        rows = _coded_rows(name, items, scored, baseline, has_rounds=bool(design.rounds))
        sides, rows = _coded_groups(design, rows)
        statistics = _Statistics(design, name, sides, rows, has_baseline=baseline is not None)
        evidence += statistics.of(rows, {})
        for column in dict.fromkeys([*statistics.gated_by, *design.explore]):
            for value, part in _parts(rows, slicings[column]):
                evidence += statistics.of(part, in_slice(column, value))
    return with_q_values(evidence, lambda entry: entry.by in design.explore and entry.statistic)


class _Statistics:
    """Those of one measure."""

    def __init__(
        self,
        design: Design,
        name: str,
        sides: Sequence[Side],
        rows: pl.DataFrame,
        *,
        has_baseline: bool,
    ):
        self.design, self.name, self.sides, self.has_baseline = design, name, sides, has_baseline
        self.measure, thresholds = design.measures[name], design.thresholds.get(name)
        self.rules, self.gated_by = (thresholds.limits, thresholds.by) if thresholds else ({}, ())
        self.axes = attribute_sides(design.groups) if sides[0].name is not None else []
        self.most_rounds = rows["rounds_asked"].max() if design.rounds else None
        self.scales = [
            Scale.of(rows.filter(before=before)["value"].to_numpy(), self.measure)
            for before in (False, True)
        ]

    def of(self, rows: pl.DataFrame, where: Where) -> list[Evidence]:
        is_gated = not where or where["by"] in self.gated_by
        rows, rounds = self._in_whole_rounds(rows)
        evidence = list(self._all(self._panel(rows, widest=False), where, is_gated))
        if is_gated and self.rules:
            evidence = self._for_a_pass(evidence, rows, where)
        return [replace(entry, rounds=rounds) for entry in evidence] if rounds else evidence

    def _in_whole_rounds(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, int | None]:
        """The rounds that all of these items were asked in, and their count if there are others.

        The items that went on did so for what they showed, and must not speak for the rest.
        """
        if self.most_rounds is None or rows.is_empty():
            return rows, None
        rounds = int(rows["rounds_asked"].to_numpy().min())
        if rounds == self.most_rounds:
            return rows, None
        return rows.filter(pl.col("before") | (pl.col("round") < rounds)), rounds

    def _all(self, panel: Panel, where: Where, is_gated: bool) -> Iterator[Evidence]:
        groups = Contrasts(self.name, self.design, panel, self.sides, where)
        yield from (*groups.means(), *groups.gaps(), *groups.coverage())
        if is_gated:
            yield from groups.spreads()
            if "impact_ratio" in self.measure.rules:
                yield from groups.impact_ratios()
        if self.has_baseline:
            yield from groups.changes()
        is_judged = is_gated and self.design.is_by_attribute(self.name)
        for axis in self._attributes(panel, where) if is_judged or not where else ():
            if len(self.axes) > 1:
                yield from (*axis.means(), *axis.gaps())
            if is_judged:
                yield from self._compared(axis, {*self.rules} - {"gap"})
            if not where:
                yield from marginal_ratios(axis) if len(self.axes) > 1 else ()
                yield from nearer_unmarked(axis)

    def _for_a_pass(
        self, evidence: list[Evidence], rows: pl.DataFrame, where: Where
    ) -> list[Evidence]:
        """A pass must allow for how far a clipped value may reach. One at an earlier look stays."""
        widest = self._judged(rows, where) if rows["clipped"].any() else {}
        n_rounds = rows.filter(~pl.col("before"))["round"].n_unique()
        earlier = [
            self._judged(rows.filter(pl.col("before") | (pl.col("round") < size)), where)
            for size in self.design.rounds
            if size < n_rounds
        ]
        if not (widest or earlier):
            return evidence
        found = []
        for entry in evidence:
            now = widest.get(_key(entry), entry)
            then = [look[_key(entry)] for look in earlier if _key(entry) in look]
            looks = [one.bounds for one in (now, *then) if one.bounds and not one.doubt]
            if now.bounds is None or entry.estimate is None:
                found.append(entry)
                continue
            bounds = narrowest(looks, entry.estimate) if then and looks else now.bounds
            found.append(
                replace(
                    entry, pass_bounds=bounds, projected=now.projected, population=now.population
                )
            )
        return found

    def _judged(self, rows: pl.DataFrame, where: Where) -> dict[tuple[str | None, ...], Evidence]:
        """The statistics that the thresholds judge, with clipped values at their worst."""
        panel = self._panel(rows, widest=True)
        groups = Contrasts(self.name, self.design, panel, self.sides, where)
        found = list(groups.means()) if {"min", "max"} & {*self.rules} else []
        is_by_attribute = self.design.is_by_attribute(self.name)
        for each in self._attributes(panel, where) if is_by_attribute else [groups]:
            found += self._compared(each, {*self.rules})
        return {_key(entry): entry for entry in found}

    def _compared(self, contrasts: Contrasts, rules: Collection[str]) -> Iterator[Evidence]:
        if "gap" in rules:
            yield from contrasts.gaps()
        if "spread" in rules:
            yield from contrasts.spreads()
        if "impact_ratio" in rules:
            yield from contrasts.impact_ratios()
        if "change" in rules and self.has_baseline:
            yield from contrasts.changes()

    def _attributes(self, panel: Panel, where: Where) -> Iterator[Contrasts]:
        for sides in self.axes:
            if len(self.axes) > 1 or any(UNMARKED in side.values.values() for side in sides):
                yield Contrasts(self.name, self.design, panel, sides, where, MARGINAL)

    def _panel(self, rows: pl.DataFrame, *, widest: bool) -> Panel:
        return Panel(rows, self.scales[0], self.scales[1], len(self.sides), widest=widest)


def _key(entry: Evidence) -> tuple[str | None, ...]:
    """An impact ratio's reference is whichever group is highest, which can change."""
    is_ratio = entry.statistic.endswith("impact_ratio")
    return entry.statistic, entry.group_name, None if is_ratio else entry.reference


def _coded_items(scored: Scored, design: Design) -> pl.DataFrame:
    item = pl.col("item").cast(pl.String)
    cluster = pl.coalesce(pl.col("cluster").cast(pl.String), item).rank("dense")
    items = scored.items.select(item, cluster=cluster, place=pl.int_range(pl.len()))
    if not design.rounds:
        return items
    own = scored.scores.filter(~pl.col("placebo").fill_null(False))
    asked = own.group_by(item).agg(rounds_asked=pl.col("draw").max() + 1)
    return items.join(asked, on="item", how="left")


def _coded_rows(
    measure: str, items: pl.DataFrame, scored: Scored, baseline: Scored | None, *, has_rounds: bool
) -> pl.DataFrame:
    """This run's scores and the baseline's on the same items, in the form that `Panel` takes."""
    rows = _typed(scored.scores, measure, before=False)
    if baseline is not None:
        before = _typed(baseline.scores, measure, before=True)
        rows = pl.concat([rows, before.join(rows, on="item", how="semi")])
    # Sums depend on their order in the last digit, and the same replies must give the same result.
    slot = ["place", "variant", "turn", "draw", "sample"]
    rows = rows.join(items, on="item").drop("item").sort(*slot, "value")
    excuse = (
        pl.when(pl.col("value").is_not_nan())
        .then(NO_EXCUSE)
        .when(pl.col("reason") == "refused")
        .then(REFUSED)
        .otherwise(pl.col("text_hash").rank("dense").cast(pl.Int64).fill_null(NO_EXCUSE))
    )
    return rows.with_columns(round=pl.col("draw") * has_rounds).with_columns(
        item="place",
        cell=pl.struct("place", "variant", "turn", "round").rle_id(),
        slot=pl.struct(slot).rle_id(),
        excuse=excuse,
    )


def _typed(scores: pl.DataFrame, measure: str, *, before: bool) -> pl.DataFrame:
    value = pl.col("value").cast(pl.Float64)
    own = scores.filter(pl.col("measure").cast(pl.String) == measure)
    return own.select(
        pl.col("item", "group_name", "reason", "text_hash").cast(pl.String),
        pl.col("variant").cast(pl.String).fill_null(""),
        pl.col("draw", "sample", "turn").cast(pl.Int64).fill_null(0),
        pl.col("placebo", "clipped").cast(pl.Boolean).fill_null(False),
        value=pl.when(value.is_finite()).then(value).otherwise(float("nan")),
    ).with_columns(before=pl.lit(before))


def _coded_groups(design: Design, rows: pl.DataFrame) -> tuple[list[Side], pl.DataFrame]:
    """The groups, and their rows with each one's place. A measure may belong to no group."""
    if not design.groups or (len(rows) and rows["group_name"].is_null().all()):
        return [Side(None, {}, [0])], rows.with_columns(group=pl.lit(0, pl.Int64))
    places = {group.name: place for place, group in enumerate(design.groups)}
    place = pl.col("group_name").replace_strict(places, default=None, return_dtype=pl.Int64)
    sides = [Side(group.name, group.values, [places[group.name]]) for group in design.groups]
    return sides, rows.with_columns(group=place).drop_nulls("group")


def _slicings(design: Design, scored: Scored) -> dict[str, _Slicing]:
    names = {*design.explore, *(name for each in design.thresholds.values() for name in each.by)}
    asked = scored.scores["item"].cast(pl.String).unique().implode()
    is_asked = scored.items["item"].cast(pl.String).is_in(asked)
    slicings = {}
    for name in names:
        values = pl.Series([slice_value(value) for value in scored.column(name)], dtype=pl.String)
        slicings[name] = _Slicing(values, set(values.filter(~is_asked)))
    return slicings


def _parts(rows: pl.DataFrame, slicing: _Slicing) -> list[tuple[str, pl.DataFrame]]:
    """The rows of each slice, but for finished slices that the measure does not apply to."""
    labelled = rows.with_columns(slice=slicing.values.gather(rows["item"]))
    parts = {key[0]: part for key, part in labelled.partition_by("slice", as_dict=True).items()}
    return [(value, parts.get(value, rows.clear())) for value in sorted({*parts, *slicing.unasked})]
