"""A statistic over the runs of a model, with its limit and the changes of version."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import Any

import altair as alt
import polars as pl

from evenhand.dashboards.charts.figure import (
    ACCENT,
    COLOURS,
    MUTED,
    Chart,
    fixed_scale,
    outcome_style,
    plot,
)
from evenhand.dashboards.findings import Estimate, Measure, arm_label, records
from evenhand.dashboards.wording import Units, shortened, units_of, who
from evenhand.warehouse.runs import Run

_CROWDED = 60
_MINUTE = 60_000
_NUMBERS = ("estimate", "low", "high", "tolerance")


def trend_chart(points: pl.DataFrame, runs: Sequence[Run], measure: Measure) -> Chart:
    """`points` has at most one row for each of the runs, which are oldest first."""
    by_run = dict(zip(points["run_id"], records(points), strict=True))
    history = [(run, by_run[run.run_id]) for run in runs if run.run_id in by_run]
    last = history[-1][1]
    units = units_of(last.statistic, measure)
    rows = list(_rows(history, units))
    heights = [0.0, *(row[name] for row in rows for name in _NUMBERS if name in row)]
    extent = {"bottom": min(heights), "top": max(heights) or 1.0}
    extent |= {"first": rows[0]["time"] - _MINUTE, "last": rows[-1]["time"] + _MINUTE}
    topic = (last.rule or last.statistic).replace("_", " ")
    title = f"{arm_label(last.probe, last.condition)}: {last.measure}, {topic}"
    design = _crowded if len(rows) > _CROWDED else _sparse
    return Chart(title, _caption(last, units), design, rows, 150, "Start of the run, UTC", extent)


def _rows(history: Sequence[tuple[Run, Estimate]], units: Units) -> Iterator[dict[str, Any]]:
    version = history[0][0].model_version
    for run, point in history:
        numbers = {name: getattr(point, name) for name in _NUMBERS}
        row = {
            "time": round(run.started_at.replace(tzinfo=UTC).timestamp() * 1000),
            **{k: float(f"{v * units.scale:.4g}") for k, v in numbers.items() if v is not None},
            "outcome": point.outcome or "measured",
            "detail": f"{run.run_id}: {shortened(who(point), 80)}",
        }
        if run.model_version != version:
            version = run.model_version
            row["version"] = shortened(version or "unknown", 40)
        yield row


def _caption(last: Estimate, units: Units) -> str:
    what = "size of the gap" if last.statistic == "gap" else last.statistic.replace("_", " ")
    caption = f"The {what}{f', in {units.name}' if units.name else ''}."
    if last.rule:
        return f"{caption} Each run's worst check. Allowed: {units.limit(last).replace('±', '≤ ')}."
    return f"{caption} Each run's widest." if last.reference else caption


def _sparse() -> Any:
    return _design(size=60)


def _crowded() -> Any:
    return _design(size=14)


def _design(size: int) -> Any:
    scale = fixed_scale("first", "last", type="utc", padding=10)
    colour, shape = outcome_style()
    axis = alt.Axis(title=None, tickCount=4, grid=False, labelOverlap=True)
    base = plot().encode(x=alt.X("time:T", scale=scale, axis=axis))

    def y(field: str) -> Any:
        axis = alt.Axis(title=None, tickCount=4, domain=False)
        return alt.Y(f"{field}:Q", axis=axis, scale=fixed_scale("bottom", "top", nice=True))

    def having(field: str) -> Any:
        return base.transform_filter(f"isValid(datum.{field})")

    limit = {"color": COLOURS["failed"], "strokeDash": [5, 4], "strokeWidth": 1.2}
    return alt.layer(
        having("version").mark_rule(color=MUTED, opacity=0.6).encode(tooltip="version:N"),
        having("low").mark_rule(color=ACCENT, opacity=0.25, size=2).encode(y=y("low"), y2="high:Q"),
        having("tolerance").mark_line(interpolate="step-after", **limit).encode(y=y("tolerance")),
        # A line needs two runs.
        having("tolerance")
        .transform_joinaggregate(runs="count()")
        .transform_filter("datum.runs == 1")
        .mark_rule(**limit)
        .encode(x=alt.value(0), x2=alt.value("width"), y=y("tolerance")),
        having("estimate")
        .mark_point(filled=True, size=size, opacity=1)
        .encode(
            y=y("estimate"),
            color=colour,
            shape=shape,
            tooltip=["detail:N", "outcome:N", "estimate:Q"],
        ),
    )
