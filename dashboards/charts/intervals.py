"""Estimates with their intervals, a row each, and the range that a check allows behind them."""

from collections.abc import Callable, Sequence
from typing import Any

import altair as alt

from evenhand.dashboards.charts.figure import (
    COLOURS,
    LINE,
    MUTED,
    Chart,
    fixed_scale,
    outcome_style,
    plot,
)
from evenhand.dashboards.run_data import Estimate
from evenhand.dashboards.wording import MARKS, Units, who

_MOST_ROWS = 12
_ROW_HEIGHT = 38


def interval_chart(
    title: str,
    caption: str,
    rows: Sequence[Estimate],
    units: Units,
    *,
    axis: str,
    label: Callable[[Estimate], str] = who,
    anchor: float | None = None,
    most: int = _MOST_ROWS,
) -> Chart:
    """Shows the first rows. `anchor` is a value to read them against, such as no gap at all."""
    shown = [units.clipped(row) for row in rows[:most]]
    if len(rows) > most:
        caption += f" The first {most} of {len(rows):,} are drawn."
    start, end = _extent(shown, anchor, from_zero=units.suffix == "%")
    data = [
        {
            "y": _ROW_HEIGHT * (place + 1) - 12,
            "label": label(row),
            **_texts(row, units),
            **_marks(row, units, anchor, start, end),
        }
        for place, row in enumerate(shown)
    ]
    axis = f"{axis}, in {units.name}" if units.name else axis
    extent = {"start": start * units.scale, "end": end * units.scale}
    return Chart(title, caption.strip(), _design, data, _ROW_HEIGHT * len(data), axis, extent)


def _texts(row: Estimate, units: Units) -> dict[str, str]:
    value = f"{MARKS.get(row.outcome or '', '')} {units.text(row.estimate)}".strip()
    return {"value": value, "outcome": row.outcome or "plain"}


def _marks(
    row: Estimate, units: Units, anchor: float | None, start: float, end: float
) -> dict[str, float]:
    floor, ceiling = _allowed(row)
    numbers = {"estimate": row.estimate, "low": row.low, "high": row.high, "anchor": anchor}
    if row.rule:
        numbers |= {"floor": floor, "band_start": start if floor is None else floor}
        numbers |= {"ceiling": ceiling, "band_end": end if ceiling is None else ceiling}
    return {name: round(n * units.scale, 8) for name, n in numbers.items() if n is not None}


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
    """A row's label stands above it, not beside it, so that it fits on a phone.

    `y` is in pixels: charts.js breaks a long label into lines, and moves the rows below it down.
    """
    scale = fixed_scale("start", "end", zero=False, nice=False)
    axis = alt.Axis(title=None, grid=False, tickCount=5, labelFlush=True)
    base = plot().encode(y=alt.Y("y:Q", axis=None, scale=None))
    colour, shape = outcome_style()

    def x(field: str) -> Any:
        return alt.X(f"{field}:Q", scale=scale, axis=axis)

    def having(field: str) -> Any:
        return base.transform_filter(f"isValid(datum.{field})").encode(x=x(field))

    above = alt.expr("-2 - 14 * length(split(datum.label, '\\n'))")
    return alt.layer(
        base.mark_rule(color=LINE).encode(x=alt.value(0), x2=alt.value("width")),
        having("band_start").mark_rule(color="#dcebe3", size=14).encode(x2="band_end:Q"),
        *(
            having(limit).mark_tick(color=COLOURS["passed"], size=14, thickness=1.5)
            for limit in ("floor", "ceiling")
        ),
        having("anchor").mark_tick(color=MUTED, size=14, thickness=1),
        having("low").mark_rule(size=2).encode(x2="high:Q", color=colour),
        having("estimate")
        .mark_point(filled=True, size=80, opacity=1)
        .encode(color=colour, shape=shape),
        base.mark_text(align="left", dy=above, lineBreak="\n", lineHeight=14).encode(
            x=alt.value(0), text="label:N"
        ),
        base.mark_text(align="left", dx=10, fontWeight=600).encode(
            x=alt.value("width"), text="value:N", color=colour
        ),
    )
