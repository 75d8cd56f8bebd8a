"""What a page shows of a statistic: a chart or a table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import altair as alt

from evenhand.specs.safe_text import visible

INK, MUTED, LINE, ACCENT = "#1d2733", "#5b6673", "#d9dee4", "#27588f"
COLOURS = {
    "passed": "#1f7050",
    "failed": "#b3261e",
    "warning": "#a34e00",
    "inconclusive": "#856000",
    "incomplete": MUTED,
    "measured": ACCENT,
}
SHAPES = {
    "passed": "circle",
    "failed": "diamond",
    "warning": "triangle-down",
    "inconclusive": "triangle-up",
    "incomplete": "cross",
    "measured": "square",
}
_SERIES_COLOURS = (ACCENT, "#b4560f", "#1f7050", "#7a4b9c", "#5b6673", "#9c2f5a")
_SERIES_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down")

_CONFIG = {
    "font": "system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif",
    "background": "transparent",
    "padding": 2,
    "view": {"stroke": None},
    "text": {"fontSize": 12, "color": INK},
    "axis": {
        **dict.fromkeys(("labelColor", "titleColor"), MUTED),
        **dict.fromkeys(("domainColor", "tickColor"), LINE),
        "gridColor": "#eef1f4",
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
    "legend": {"orient": "top", "title": None, "labelFontSize": 12, "labelColor": INK},
}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    design: Callable[[], Any]
    """Builds the Altair chart. It holds no data, so it is built once however often it is drawn."""
    rows: Sequence[Mapping[str, Any]]
    axis: str = ""
    """What the horizontal axis shows. The page sets it, where it can wrap."""

    @property
    def spec(self) -> dict[str, Any]:
        rows = [
            {k: visible(v) if isinstance(v, str) else v for k, v in r.items()} for r in self.rows
        ]
        return _vega_lite(self.design) | {"data": {"values": rows}}


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """How many columns come before the numbers."""


Figure = Chart | Table


def plot() -> Any:
    return alt.Chart(alt.NamedData(name="rows"))


def by_name(field: str, channel: Any, values: Mapping[str, str], **options: Any) -> Any:
    """An encoding that gives each name its own fixed colour or shape."""
    scale = alt.Scale(domain=list(values), range=list(values.values()))
    return channel(f"{field}:N", scale=scale, **options)


def series(**legend: Any) -> tuple[Any, Any]:
    """A colour and a shape for each value of the field `series`, under one legend."""
    shared = {"sort": None, "legend": alt.Legend(symbolOpacity=1, **legend)}
    return (
        alt.Color("series:N", scale=alt.Scale(range=list(_SERIES_COLOURS)), **shared),
        alt.Shape("series:N", scale=alt.Scale(range=list(_SERIES_SHAPES)), **shared),
    )


@cache
def _vega_lite(design: Callable[[], Any]) -> dict[str, Any]:
    # Validating against the schema takes longer than all the rest of a report. The tests do it.
    spec = design().to_dict(validate=False)
    return spec | {"config": _CONFIG, "autosize": {"type": "fit-x", "contains": "padding"}}
