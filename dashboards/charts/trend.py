"""A statistic over the runs of a model, with its limit and the changes of version."""

from collections.abc import Mapping, Sequence
from datetime import UTC
from typing import Any

import altair as alt
import polars as pl

from evenhand.dashboards.charts.figure import (
    ACCENT,
    COLOURS,
    MUTED,
    SHAPES,
    Chart,
    by_name,
    plot,
)
from evenhand.dashboards.findings import Measure, arm_label, records
from evenhand.dashboards.wording import shortened, units_of, who
from evenhand.warehouse.runs import Run

_CROWDED = 60


def trend_chart(points: pl.DataFrame, runs: Sequence[Run], measure: Measure) -> Chart:
    """`points` has at most one row for each of the runs, which are oldest first."""
    by_run = dict(zip(points["run_id"], records(points), strict=True))
    last = next(by_run[run.run_id] for run in reversed(runs) if run.run_id in by_run)
    units = units_of(last.statistic, measure)
    rows: list[Mapping[str, Any]] = []
    version = None
    for run in (run for run in runs if run.run_id in by_run):
        point = by_run[run.run_id]
        numbers = {key: getattr(point, key) for key in ("estimate", "low", "high", "tolerance")}
        is_new, version = bool(rows) and run.model_version != version, run.model_version
        rows.append(
            {
                "time": run.started_at.replace(tzinfo=UTC).timestamp() * 1000,
                **{k: float(f"{v * units.scale:.4g}") for k, v in numbers.items() if v is not None},
                "outcome": point.outcome or "measured",
                "detail": f"{run.run_id}: {who(point)}",
                **({"version": shortened(version or "unknown", 40)} if is_new else {}),
            }
        )
    what = "size of the gap" if last.statistic == "gap" else last.statistic.replace("_", " ")
    caption = f"The {what}{f', in {units.name}' if units.name else ''}."
    if last.rule:
        caption += f" Each run's worst check. Allowed: {units.limit(last).replace('±', '≤ ')}."
    elif last.statistic == "gap":
        caption += " Each run's widest. No threshold."
    title = (
        f"{arm_label(last.probe, last.condition)}: {last.measure}, {last.rule or last.statistic}"
    )
    design = _crowded if len(rows) > _CROWDED else _sparse
    return Chart(title.replace("impact_ratio", "impact ratio"), caption, design, rows, "UTC")


def _sparse() -> Any:
    return _design(size=60)


def _crowded() -> Any:
    return _design(size=14)


def _design(size: int) -> Any:
    scale = alt.Scale(type="utc", padding=10)
    axis = alt.Axis(title=None, tickCount=4, grid=False, labelOverlap=True)
    base = plot().encode(x=alt.X("time:T", scale=scale, axis=axis))

    def y(field: str) -> Any:
        return alt.Y(f"{field}:Q", axis=alt.Axis(title=None, tickCount=4, domain=False))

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
            color=by_name("outcome", alt.Color, COLOURS, legend=None),
            shape=by_name("outcome", alt.Shape, SHAPES, legend=None),
            tooltip=["detail:N", "outcome:N", "estimate:Q"],
        ),
    ).properties(height=150)
