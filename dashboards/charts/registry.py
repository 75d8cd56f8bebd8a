"""A probe's figures are chosen by the statistics that it gave, never by its name or kind."""

from collections.abc import Callable, Iterable, Iterator

from evenhand.dashboards.charts.figure import Figure
from evenhand.dashboards.findings import Arm

FIGURES: dict[str, Callable[[Arm], Iterable[Figure]]] = {}


def figures_of(arm: Arm) -> Iterator[Figure]:
    present = set(arm.estimates.drop_nulls("estimate")["statistic"])
    for statistic, draw in FIGURES.items():
        if statistic in present:
            yield from draw(arm)
