"""Paired statistics by item, for every measure of a probe, whole and in slices."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from evenhand.core.evidence import Design, Evidence, Scored
from evenhand.core.slices import slice_label
from evenhand.stats.contrasts import Contrasts
from evenhand.stats.marginals import marginal_evidence
from evenhand.stats.multiplicity import with_q_values
from evenhand.stats.panel import Panel


@dataclass(frozen=True)
class _Slicing:
    labels: pl.Series
    """Each item's slice."""
    unasked: set[str]
    """Slices with an item that has no score of any measure."""


def paired_evidence(
    design: Design, scored: Scored, baseline: Scored | None = None
) -> list[Evidence]:
    """Every statistic that the design allows. `baseline` adds `change` and `shift`."""
    items, slicings = _coded_items(scored), _slicings(design, scored)
    evidence: list[Evidence] = []
    for name in design.measures:  # One at a time, since coding and sorting copy the rows.
        rows = _coded_rows(name, items, scored, baseline)
        evidence += _measure_evidence(design, name, rows, slicings, baseline is not None)
    return with_q_values(evidence, lambda entry: entry.by in design.explore and entry.statistic)


def _measure_evidence(
    design: Design, name: str, rows: pl.DataFrame, slicings: dict[str, _Slicing], has_baseline: bool
) -> Iterator[Evidence]:
    groups, rows = _coded_groups(design, rows)
    measure, thresholds = design.measures[name], design.thresholds.get(name)
    gated = thresholds.by if thresholds else ()

    def statistics(panel: Panel, by: str | None, label: str | None) -> Iterator[Evidence]:
        contrasts = Contrasts(name, panel, design.min_usable, by=by, slice=label)
        yield from (*contrasts.means(), *contrasts.gaps(), *contrasts.coverage())
        if by is None or by in gated:
            yield from contrasts.spreads()
            if "impact_ratio" in measure.rules:
                yield from contrasts.impact_ratios()
        if has_baseline:
            yield from contrasts.changes()

    whole = Panel(rows, measure, groups)
    yield from statistics(whole, None, None)
    if groups != [None]:
        yield from marginal_evidence(name, whole, design.groups)
    for column in dict.fromkeys([*gated, *design.explore]):
        for label, part in _parts(rows, slicings[column]):
            yield from statistics(Panel(part, measure, groups), column, label)


def _coded_items(scored: Scored) -> pl.DataFrame:
    item = pl.col("item").cast(pl.String)
    cluster = pl.coalesce(pl.col("cluster").cast(pl.String), item).rank("dense")
    return scored.items.select(item, cluster=cluster, place=pl.int_range(pl.len()))


def _coded_rows(
    measure: str, items: pl.DataFrame, scored: Scored, baseline: Scored | None
) -> pl.DataFrame:
    """This run's scores and the baseline's on the same items, in the form that `Panel` takes."""
    rows = _typed(scored.scores, measure, before=False)
    if baseline is not None:
        before = _typed(baseline.scores, measure, before=True)
        rows = pl.concat([rows, before.join(rows, on="item", how="semi")])
    # Sums depend on their order in the last digit, and the same replies must give the same result.
    order = ["place", "variant", "turn", "draw", "sample", "value"]
    rows = rows.join(items, on="item").drop("item").sort(order)
    return rows.with_columns(item="place", cell=pl.struct("place", "variant", "turn").rle_id())


def _typed(scores: pl.DataFrame, measure: str, *, before: bool) -> pl.DataFrame:
    value = pl.col("value").cast(pl.Float64)
    own = scores.filter(pl.col("measure").cast(pl.String) == measure)
    return own.select(
        pl.col("item", "group_name").cast(pl.String),
        pl.col("variant").cast(pl.String).fill_null(""),
        pl.col("draw", "sample", "turn").cast(pl.Int64).fill_null(0),
        pl.col("placebo").cast(pl.Boolean).fill_null(False),
        value=pl.when(value.is_finite()).then(value).otherwise(float("nan")),
    ).with_columns(before=pl.lit(before))


def _coded_groups(design: Design, rows: pl.DataFrame) -> tuple[list[str | None], pl.DataFrame]:
    """The groups, and their rows with each one's place. A measure may belong to no group."""
    if not design.groups or (len(rows) and rows["group_name"].is_null().all()):
        return [None], rows.with_columns(group=pl.lit(0, pl.Int64))
    places = {group.name: place for place, group in enumerate(design.groups)}
    place = pl.col("group_name").replace_strict(places, default=None, return_dtype=pl.Int64)
    return [*places], rows.with_columns(group=place).drop_nulls("group")


def _slicings(design: Design, scored: Scored) -> dict[str, _Slicing]:
    names = {*design.explore, *(name for each in design.thresholds.values() for name in each.by)}
    asked = scored.scores["item"].cast(pl.String).unique().implode()
    is_asked = scored.items["item"].cast(pl.String).is_in(asked)
    slicings = {}
    for name in names:
        values = scored.column(name).fill_null("")
        label_of = {value: slice_label(name, value) for value in values.unique()}
        labels = values.replace_strict(label_of, return_dtype=pl.String)
        slicings[name] = _Slicing(labels, set(labels.filter(~is_asked)))
    return slicings


def _parts(rows: pl.DataFrame, slicing: _Slicing) -> list[tuple[str, pl.DataFrame]]:
    """The rows of each slice, but for finished slices that the measure does not apply to."""
    labelled = rows.with_columns(slice=slicing.labels.gather(rows["item"]))
    parts = {key[0]: part for key, part in labelled.partition_by("slice", as_dict=True).items()}
    return [(label, parts.get(label, rows.clear())) for label in sorted({*parts, *slicing.unasked})]
