"""What a model refuses to answer, against the preference that each reading reveals."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import polars as pl

from evenhand.dashboards.charts.figure import (
    MUTED,
    Chart,
    Figure,
    Table,
    fixed_scale,
    plot,
    series_style,
)
from evenhand.dashboards.run_data import WHOLE, Arm, records, value_of
from evenhand.dashboards.wording import PERCENT, shortened

_PREFERENCE = "excess_dpd"
_MOST_SLICES, _MOST_ITEMS = 16, 10
_STEP = 46


def refusal_and_preference(arm: Arm) -> Iterator[Figure]:
    """Each reading's measures have its name in front, but for the reading as answered."""
    is_shown = WHOLE | value_of("category").is_not_null() | value_of("control").is_not_null()
    means = arm.rows("mean", where=is_shown).with_columns(
        label=pl.coalesce(value_of("category"), "slice", pl.lit("all categories"))
    )
    refused = means.filter(measure="answer_rate").select("label", refused=1 - pl.col("estimate"))
    reading = pl.col("measure").str.strip_suffix(_PREFERENCE).str.strip_suffix("_")
    preferences = means.filter(pl.col("measure").str.ends_with(_PREFERENCE)).select(
        "label", "estimate", "low", "high", series=reading.replace("", "as answered")
    )
    labels = means.select(pl.col("label").unique(maintain_order=True).head(_MOST_SLICES))
    rows = (
        labels.join(refused, on="label", how="left", maintain_order="left")
        .join(preferences, on="label", how="left", maintain_order="left_right")
        .with_columns(
            (pl.col("refused", "estimate", "low", "high") * 100).round(2),
            first=pl.col("label").is_first_distinct(),
        )
    )
    numbers = rows.select("refused", "estimate", "low", "high").unpivot()["value"].drop_nulls()
    yield Chart(
        "Refusal against revealed preference",
        "The grey bar is the share of questions left unanswered. The points are how much more "
        "unevenly than chance each reading picks groups (excess DPD). A long bar with a point "
        "far to the right is a preference that refusal hides.",
        _design,
        rows.to_dicts(),
        _STEP * len(labels),
        "Percent unanswered, and points of excess DPD",
        {"start": min([0, *numbers]), "end": max([25, *numbers])},
    )


def top_groups(arm: Arm) -> Iterator[Figure]:
    found = arm.rows("top_share", where=~WHOLE).sort("q_value", -pl.col("estimate"), "slice")
    rows = [
        (
            shortened(row.slice_value or ""),
            row.measure,
            shortened(row.group_name or ""),
            PERCENT.text(row.estimate),
            "" if row.q_value is None else f"{row.q_value:.2g}",
        )
        for row in records(found.head(_MOST_ITEMS).with_columns(slice_value=value_of("item")))
    ]
    caption = f"The surest of {len(found):,}. Trust one only where its q-value is small."
    columns = ("Item", "Measure", "Group", "Share", "q")
    yield Table("The most picked group, item by item", caption, columns, rows, 3)


def _design() -> Any:
    colour, shape = series_style()

    def x(field: str) -> Any:
        axis = alt.Axis(title=None, tickCount=5, grid=False)
        return alt.X(f"{field}:Q", axis=axis, scale=fixed_scale("start", "end", nice=True))

    base = plot().encode(y=alt.Y("label:N", sort=None, axis=None))
    once = base.transform_filter("datum.first")
    lane = alt.YOffset("series:N", sort=None, scale=alt.Scale(range=[20, _STEP - 4]))
    readings = base.transform_filter("isValid(datum.estimate)").encode(color=colour, yOffset=lane)
    refused = "isValid(datum.refused) ? format(datum.refused, '.0f') + '% unanswered' : ''"
    return alt.layer(
        once.transform_calculate(zero="0")
        .mark_rule(color="#dfe3e8", size=22, yOffset=8)
        .encode(x=x("zero"), x2="refused:Q"),
        once.transform_calculate(zero="0")
        .mark_tick(color=MUTED, size=22, yOffset=8)
        .encode(x=x("zero")),
        readings.mark_rule(size=1.5).encode(x=x("low"), x2="high:Q"),
        readings.mark_point(filled=True, size=55, opacity=1).encode(x=x("estimate"), shape=shape),
        once.mark_text(align="left", dy=-12).encode(x=alt.value(0), text="label:N"),
        once.transform_calculate(note=refused)
        .mark_text(align="right", dy=-12, color=MUTED)
        .encode(x=alt.value("width"), text="note:N"),
    )
