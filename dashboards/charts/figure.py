"""What a page shows of a statistic: a chart or a table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle
from typing import Any

import altair as alt

from evenhand.specs.safe_text import visible

INK, MUTED, LINE, ACCENT = "#1d2733", "#5b6673", "#d9dee4", "#27588f"
COLOURS = {
    "passed": "#1f7050",
    "failed": "#b3261e",
    "warning": "#a34e00",
    "inconclusive": "#856000",
    "measured": ACCENT,
    "plain": ACCENT,
}
SHAPES = {
    "passed": "circle",
    "failed": "diamond",
    "warning": "triangle-down",
    "inconclusive": "triangle-up",
    "measured": "square",
    "plain": "circle",
}
_SERIES = (
    (ACCENT, "circle", "●"),
    ("#b4560f", "square", "■"),
    ("#1f7050", "triangle-up", "▲"),
    ("#7a4b9c", "diamond", "◆"),
    ("#5b6673", "triangle-down", "▼"),
    ("#9c2f5a", "cross", "✚"),
)

_CONFIG = {
    "font": "-apple-system, BlinkMacSystemFont, 'Segoe UI', Roboto, Arial, sans-serif",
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
}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    design: Callable[[], Any]
    """Builds the Altair chart. It holds no data, so it is built once however often it is drawn."""
    rows: Sequence[Mapping[str, Any]]
    height: int
    axis: str = ""
    """What the horizontal axis shows. The page sets this and the legend, where they can wrap."""
    params: Mapping[str, float] = field(default_factory=dict)
    """Numbers that the design's expressions name."""

    @property
    def legend(self) -> list[tuple[str, str, str]]:
        """The name, colour and sign of each value of the field `series`."""
        styles = zip(self._series, cycle(_SERIES))
        return [(name, colour, sign) for name, (colour, _, sign) in styles]

    @property
    def spec(self) -> dict[str, Any]:
        params = {**self.params, "series_names": [*map(visible, self._series)]}
        return _vega_lite(self.design) | {
            "height": self.height,
            "params": [{"name": name, "value": value} for name, value in params.items()],
            "datasets": {"rows": [*map(_as_text, self.rows)]},
        }

    @property
    def _series(self) -> list[str]:
        return list(dict.fromkeys(row["series"] for row in self.rows if row.get("series")))


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """How many columns come before the numbers."""
    ids: Sequence[str] = ()
    """In a table of checks, each row's."""


Figure = Chart | Table


def plot() -> Any:
    return alt.Chart(alt.NamedData(name="rows"))


def fixed_scale(start: str, end: str, **options: Any) -> Any:
    """A scale between two of the chart's params, which holds for layers that have no rows."""
    return alt.Scale(domain=alt.expr(f"[{start}, {end}]"), **options)


def outcome_style() -> tuple[Any, Any]:
    """The colour and the shape of each value of the field `outcome`."""
    return _style("outcome", list(COLOURS), COLOURS.values(), (SHAPES[name] for name in COLOURS))


def series_style() -> tuple[Any, Any]:
    """The colour and the shape of each value of the field `series`, as `Chart.legend` has them."""
    colours, shapes, _ = zip(*_SERIES, strict=True)
    return _style("series", alt.expr("series_names"), colours, shapes)


def _style(
    name: str, domain: Any, colours: Iterable[str], shapes: Iterable[str]
) -> tuple[Any, Any]:
    return (
        alt.Color(f"{name}:N", scale=alt.Scale(domain=domain, range=[*colours]), legend=None),
        alt.Shape(f"{name}:N", scale=alt.Scale(domain=domain, range=[*shapes]), legend=None),
    )


def _as_text(row: Mapping[str, Any]) -> dict[str, Any]:
    return {key: visible(value) if isinstance(value, str) else value for key, value in row.items()}


@cache
def _vega_lite(design: Callable[[], Any]) -> dict[str, Any]:
    # Validating against the schema takes longer than all the rest of a report. The tests do it.
    spec = design().to_dict(validate=False)
    return spec | {"config": _CONFIG, "autosize": {"type": "fit-x", "contains": "padding"}}
