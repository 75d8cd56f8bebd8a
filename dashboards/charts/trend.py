"""A statistic over the runs of a model, with its limit and the changes of version."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from itertools import groupby, pairwise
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
from evenhand.dashboards.run_data import Estimate, Measure, records
from evenhand.dashboards.wording import Units, shortened, units_of, who
from evenhand.specs.models import arm_label
from evenhand.warehouse.runs import Run

_CROWDED = 60
_TIME_FORMATS = {
    **dict.fromkeys(("milliseconds", "seconds"), "%H:%M:%S"),
    **dict.fromkeys(("minutes", "hours"), "%H:%M"),
    **dict.fromkeys(("day", "date", "week"), "%-d %b"),
    **dict.fromkeys(("month", "quarter", "year"), "%b %Y"),
}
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
    margin = (rows[-1]["time"] - rows[0]["time"]) // min(2 * len(rows), 40) or 60_000
    extent |= {"first": rows[0]["time"] - margin, "last": rows[-1]["time"] + margin}
    _add_spans(rows, extent["first"], extent["last"])
    topic = (last.rule or last.statistic).replace("_", " ")
    title = f"{arm_label(last.probe, last.condition)}: {last.measure}, {topic}"
    design = _crowded if len(rows) > _CROWDED else _sparse
    return Chart(title, _caption(last, units), design, rows, 150, "Start of the run, UTC", extent)


def _rows(history: Sequence[tuple[Run, Estimate]], units: Units) -> Iterator[dict[str, Any]]:
    version = history[0][0].model_version
    for run, point in history:
        numbers = {name: getattr(units.clipped(point), name) for name in _NUMBERS}
        row = {
            "time": round(run.started_at.replace(tzinfo=UTC).timestamp() * 1000),
            **{k: float(f"{v * units.scale:.4g}") for k, v in numbers.items() if v is not None},
            "outcome": point.outcome or "measured",
        }
        if run.model_version != version:
            version = run.model_version
            row["version"] = shortened(version or "unknown")
        yield row


def _add_spans(rows: list[dict[str, Any]], first: float, last: float) -> None:
    """A limit or a version begins halfway between two runs, where its line hides neither."""
    edges = [first, *((a["time"] + b["time"]) // 2 for a, b in pairwise(rows)), last]
    for limit, run in groupby(range(len(rows)), lambda place: rows[place].get("tolerance")):
        if limit is not None:
            places = list(run)
            rows[places[0]] |= {"since": edges[places[0]], "until": edges[places[-1] + 1]}
    changes = [(row, edge) for row, edge in zip(rows, edges, strict=False) if "version" in row]
    for row, edge in changes:
        row["changed"] = edge
    for (row, edge), (_, end) in pairwise([*changes, ({}, last)]):
        row["room"] = round((end - edge) / (last - first), 3)


def _caption(last: Estimate, units: Units) -> str:
    what = "size of the gap" if last.statistic == "gap" else last.statistic.replace("_", " ")
    caption = f"The {what}{f', in {units.name}' if units.name else ''}."
    if last.rule:
        allowed = units.limit(last).replace("±", "≤ ").replace(" ", "\N{NO-BREAK SPACE}")
        caption += f" Each run's worst check. Allowed: {allowed}."
    elif last.reference:
        caption += " Each run's widest."
    return f"{caption} Last: {units.text(last.estimate).lstrip('+')}, {who(last)}."


def _sparse() -> Any:
    return _design(size=60)


def _crowded() -> Any:
    return _design(size=14)


def _design(size: int) -> Any:
    colour, shape = outcome_style()

    def x(field: str) -> Any:
        axis = alt.Axis(
            title=None,
            tickCount=4,
            grid=False,
            labelOverlap=True,
            labelSeparation=8,
            format=_TIME_FORMATS,
        )
        return alt.X(f"{field}:T", axis=axis, scale=fixed_scale("first", "last", type="utc"))

    def y(field: str) -> Any:
        axis = alt.Axis(title=None, tickCount=4, domain=False)
        return alt.Y(f"{field}:Q", axis=axis, scale=fixed_scale("bottom", "top", nice=True))

    def having(field: str, at: str = "time") -> Any:
        return plot().transform_filter(f"isValid(datum.{field})").encode(x=x(at))

    versions = having("version", "changed")
    # A name is left to the table of versions where it would run into the next.
    return alt.layer(
        versions.mark_rule(color=MUTED, strokeDash=[1, 3]),
        versions.transform_filter("datum.room * width > 7 * length(datum.version)")
        .mark_text(align="left", dy=-7, color=MUTED, fontSize=11)
        .encode(y=alt.value(0), text="version:N"),
        having("low").mark_rule(color=ACCENT, opacity=0.25, size=2).encode(y=y("low"), y2="high:Q"),
        having("since", "since")
        .mark_rule(color=COLOURS["failed"], strokeDash=[5, 4], strokeWidth=1.2)
        .encode(x2="until:T", y=y("tolerance")),
        having("estimate")
        .mark_point(filled=True, size=size, opacity=1)
        .encode(
            y=y("estimate"),
            color=colour,
            shape=shape,
        ),
    )
