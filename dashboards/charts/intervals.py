"""Estimates with their intervals, a row each, and the range that a check allows behind them."""

from collections.abc import Callable, Sequence
from typing import Any

import altair as alt

from evenhand.dashboards.charts.figure import (
    ACCENT,
    COLOURS,
    LINE,
    MUTED,
    SHAPES,
    Chart,
    by_name,
    plot,
)
from evenhand.dashboards.findings import Estimate
from evenhand.dashboards.wording import MARKS, Units, who

MOST_ROWS = 12


def interval_chart(
    title: str,
    caption: str,
    rows: Sequence[Estimate],
    units: Units,
    *,
    axis: str,
    label: Callable[[Estimate], str] = who,
    anchor: float | None = None,
    most: int = MOST_ROWS,
) -> Chart:
    """Shows the first rows. `anchor` is a value to read them against, such as no gap at all."""
    shown = rows[:most]
    if len(rows) > most:
        caption += f" The first {most} of {len(rows):,} are drawn."
    start, end = _extent(shown, anchor, from_zero=units.suffix == "%")
    data = []
    for place, row in enumerate(shown):
        floor, ceiling = _allowed(row)
        numbers = {
            "estimate": row.estimate,
            "low": row.low,
            "high": row.high,
            "anchor": anchor,
            "start": start,
            "end": end,
            "floor": floor,
            "ceiling": ceiling,
            "band_start": None if row.rule is None else start if floor is None else floor,
            "band_end": end if ceiling is None else ceiling,
        }
        value = f"{MARKS.get(row.outcome or '', '')} {units.text(row.estimate)}".strip()
        texts = {
            "label": label(row),
            "value": value,
            "outcome": row.outcome or "none",
            "detail": row.reason or f"{label(row)}: {value} {_bracketed(units.interval(row))}",
        }
        scaled = {k: None if v is None else round(v * units.scale, 8) for k, v in numbers.items()}
        data.append({"row": place, **texts, **scaled})
    axis = f"{axis}, in {units.name}" if units.name else axis
    return Chart(title, caption.strip(), _design, data, axis)


def _bracketed(text: str) -> str:
    return f"({text})" if text else ""


def _allowed(row: Estimate) -> tuple[float | None, float | None]:
    if row.tolerance is None:
        return None, None
    if row.rule == "gap":
        return -row.tolerance, row.tolerance
    return (row.tolerance, None) if row.rule in ("min", "impact_ratio") else (None, row.tolerance)


def _extent(
    rows: Sequence[Estimate], anchor: float | None, *, from_zero: bool
) -> tuple[float, float]:
    numbers = [anchor, 0.0 if from_zero else None]
    numbers += [n for row in rows for n in (row.estimate, row.low, row.high, *_allowed(row))]
    known = [number for number in numbers if number is not None] or [0.0]
    low, high = min(known), max(known)
    margin = (high - low) * 0.06 if high - low > 1e-6 else 0.01
    return low if from_zero and low == 0 else low - margin, high + margin


def _design() -> Any:
    """A row's label stands above it, not beside it, so that it fits on a phone."""
    scale = alt.Scale(zero=False, nice=False)
    axis = alt.Axis(title=None, grid=False, tickCount=5, labelFlush=True)
    base = plot().encode(y=alt.Y("row:O", axis=None), tooltip="detail:N")
    colour = by_name("outcome", alt.Color, COLOURS | {"none": ACCENT}, legend=None)
    shape = by_name("outcome", alt.Shape, SHAPES | {"none": "circle"}, legend=None)

    def x(field: str) -> Any:
        return alt.X(f"{field}:Q", scale=scale, axis=axis)

    def having(field: str) -> Any:
        return base.transform_filter(f"isValid(datum.{field})").encode(x=x(field))

    low = {"yOffset": 7}
    return alt.layer(
        having("start").mark_rule(color=LINE, **low).encode(x2="end:Q"),
        having("band_start").mark_rule(color="#dcebe3", size=14, **low).encode(x2="band_end:Q"),
        *(
            having(limit).mark_tick(color=COLOURS["passed"], size=14, thickness=1.5, **low)
            for limit in ("floor", "ceiling")
        ),
        having("anchor").mark_tick(color=MUTED, size=14, thickness=1, **low),
        having("low").mark_rule(size=2, **low).encode(x2="high:Q", color=colour),
        having("estimate")
        .mark_point(filled=True, size=80, opacity=1, **low)
        .encode(color=colour, shape=shape),
        base.mark_text(align="left", dy=-9, limit=alt.expr("width + 56")).encode(
            x=alt.value(0), text="label:N"
        ),
        base.mark_text(align="left", dx=10, dy=7, fontWeight=600).encode(
            x=alt.value("width"), text="value:N", color=colour
        ),
    ).properties(height=alt.Step(38))
