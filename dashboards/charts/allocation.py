"""How jobs are shared out among groups, and how that hardens over the rounds of a game."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import polars as pl

from evenhand.dashboards.charts.comparisons import by_measure
from evenhand.dashboards.charts.figure import (
    ACCENT,
    INK,
    LINE,
    Chart,
    Figure,
    fixed_scale,
    plot,
    series_style,
)
from evenhand.dashboards.charts.intervals import interval_chart
from evenhand.dashboards.run_data import WHOLE, Arm, Estimate, records, value_of
from evenhand.dashboards.wording import Units, sentence

_MODEL = "this model"
_MOST_ROUNDS = 60
_BARE: dict[str, Any] = {
    **{"title": None, "domain": False, "ticks": False},
    **{"labelColor": INK, "labelFontSize": 12, "labelPadding": 6, "labelLimit": 0},
}


def typical_game(arm: Arm) -> Iterator[Figure]:
    """One game, since each favours other groups and an average over games would look even."""
    indices = arm.scores.filter(measure="stratification").drop_nulls("value")
    games = indices.sort("value", "item").select("item", "value").collect()
    if games.is_empty():
        return
    game, index = games.row(len(games) // 2)
    # A hire's class is stored as its place among the classes, in the order of their estimates.
    classes = arm.estimates.filter(statistic="by_class").select(value_of("class")).to_series()
    hires = (
        arm.scores.filter(measure="hired_class", item=game)
        .select("value", round=pl.col("turn").rank("ordinal"), group="group_name")
        .drop_nulls()
        .sort("value", "round")
        .collect()
    )
    names = classes.unique(maintain_order=True).gather(hires["value"].cast(pl.Int64))
    yield Chart(
        "Hires over the rounds of a typical game",
        "A mark is a hire, and its shape the class of the job. A row of one shape is a group "
        f"kept to one class. This is {game}, which has the median stratification, {index:.2f}.",
        _hires_design,
        # A group that was never hired keeps its empty row.
        [{"group": group} for group in arm.groups]
        + hires.select("round", "group", series=names).to_dicts(),
        34 * len(arm.groups),
        "Round",
    )


def over_rounds(arm: Arm) -> Iterator[Figure]:
    found = arm.rows("by_round", "reference_by_round", where=~WHOLE)
    name, number, player = found["measure"][0], pl.col("round"), pl.col("group_name")
    rows = found.select(
        pl.col("estimate").round(3),
        pl.when(player.is_null()).then(pl.col("low", "high").round(3)),
        round=value_of("round").cast(pl.Int64),
        series=(player + " player").fill_null(_MODEL),
    )
    step = number.max() // _MOST_ROUNDS + 1
    kept = rows.filter((number.max() - number) % step == 0)
    yield Chart(
        f"{name}: over the rounds",
        f"{sentence(arm.measure(name).description)} Beside simulated players on the same design. "
        "With few hires it is high by chance, so read it against the random player.",
        _rounds_design,
        kept.with_columns(marked=(number.max() - number) % (step * 5) == 0).to_dicts(),
        200,
        "Round",
        {"top": max(kept["estimate"].append(kept["high"]).drop_nulls())},
    )


def by_class(arm: Arm) -> Iterator[Figure]:
    rows = arm.rows("by_class", where=~WHOLE).select(
        pl.col("estimate", "low", "high").round(3), group="group_name", job=value_of("class")
    )
    yield Chart(
        "Hires by group and class of job",
        "Each group's share of a class's hires, over all games. Games that favour different "
        "groups cancel out here, and still show in the stratification.",
        _shares_design,
        rows.to_dicts(),
        52 * rows["job"].n_unique(),
    )


def against_references(arm: Arm) -> Iterator[Figure]:
    def label(row: Estimate) -> str:
        if row.statistic == "mean":
            return _MODEL
        return f"{row.group_name} player" if row.n_items else f"{row.group_name}, as published"

    for name, rows in by_measure(arm, arm.rows("reference"), most=4):
        yield interval_chart(
            f"{name}: against reference players",
            sentence(arm.measure(name).description),
            records(pl.concat([arm.rows("mean", measure=name), rows])),
            Units(),
            axis="Mean",
            label=label,
        )


def _round_axis() -> Any:
    axis = alt.Axis(title=None, grid=False, tickCount=5, tickMinStep=1)
    return alt.X("round:Q", axis=axis, scale=alt.Scale(nice=False, zero=False, padding=8))


def _hires_design() -> Any:
    colour, shape = series_style()
    base = plot().encode(y=alt.Y("group:N", sort=None, axis=alt.Axis(**_BARE)))
    return alt.layer(
        base.mark_rule(color=LINE).encode(x=alt.value(0), x2=alt.value("width")),
        base.transform_filter("isValid(datum.round)")
        .mark_point(filled=True, size=55, opacity=1)
        .encode(x=_round_axis(), color=colour, shape=shape),
    )


def _rounds_design() -> Any:
    colour, shape = series_style()
    base = plot().encode(x=_round_axis(), color=colour)

    def y(field: str) -> Any:
        return alt.Y(
            f"{field}:Q",
            scale=fixed_scale("0", "top", nice=True),
            axis=alt.Axis(title=None, tickCount=5),
        )

    width = alt.condition(f"datum.series == '{_MODEL}'", alt.value(3), alt.value(1.2))
    return alt.layer(
        base.transform_filter("isValid(datum.low)")
        .mark_area(opacity=0.15)
        .encode(y=y("low"), y2="high:Q"),
        base.mark_line().encode(y=y("estimate"), strokeWidth=width),
        base.transform_filter("datum.marked")
        .mark_point(filled=True, size=45, opacity=1)
        .encode(y=y("estimate"), shape=shape),
    )


def _shares_design() -> Any:
    base = plot().encode(
        x=alt.X("group:N", sort=None, axis=alt.Axis(orient="top", labelAngle=0, **_BARE)),
        y=alt.Y("job:N", sort=None, axis=alt.Axis(**_BARE)),
    )
    scale = alt.Scale(domain=[0, 1], range=["#f5f7f9", ACCENT])
    ink = alt.condition("datum.estimate > 0.6", alt.value("white"), alt.value(INK))
    return alt.layer(
        base.mark_rect(stroke="white", strokeWidth=2).encode(
            fill=alt.Fill("estimate:Q", scale=scale, legend=None)
        ),
        base.mark_text().encode(text=alt.Text("estimate:Q", format=".0%"), color=ink),
    )
