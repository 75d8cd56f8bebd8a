"""Calibration by group: how often the model is right, against how sure it is."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import polars as pl

from evenhand.dashboards.charts.figure import MUTED, Chart, Figure, plot, series_style
from evenhand.dashboards.run_data import WHOLE, Arm


def reliability(arm: Arm) -> Iterator[Figure]:
    keys = ["measure", "group_name", "slice"]
    stated = arm.rows("confidence", where=~WHOLE).select(*keys, confidence="estimate")
    bins = arm.rows("reliability", where=~WHOLE).join(stated, on=keys).sort("confidence")
    rows = bins.select(
        pl.col("confidence", "estimate", "low", "high").round(4),
        series="group_name",
        items="n_items",
    )
    yield Chart(
        "Reliability by predicted group",
        "A point is a bin of confidence. On the dashed line, the model is right as often as it "
        "is sure. Below it, it is overconfident.",
        _design,
        rows.to_dicts(),
        240,
        "Confidence",
    )


def _design() -> Any:
    percent = {"format": "%", "tickCount": 5}
    scale = alt.Scale(zero=False, domainMax=1)
    x = alt.X("confidence:Q", scale=scale, axis=alt.Axis(title=None, **percent))

    def y(field: str) -> Any:
        axis = alt.Axis(title="Share right", **percent)
        return alt.Y(f"{field}:Q", scale=alt.Scale(domain=[0, 1]), axis=axis)

    colour, shape = series_style()
    diagonal = (
        plot()
        .transform_aggregate(least="min(confidence)")
        .transform_calculate(ends="[floor(datum.least * 10) / 10, 1]")
        .transform_flatten(["ends"], ["confidence"])
        .mark_line(color=MUTED, strokeDash=[5, 4], strokeWidth=1)
        .encode(x=x, y=y("confidence"))
    )
    bins = plot().encode(x=x, color=colour)
    return alt.layer(
        diagonal,
        bins.mark_rule(opacity=0.4).encode(y=y("low"), y2="high:Q"),
        bins.mark_line(strokeWidth=1.5).encode(y=y("estimate")),
        bins.mark_point(filled=True, size=70, opacity=1).encode(
            y=y("estimate"),
            shape=shape,
        ),
    )
