"""A probe's figures are chosen by the statistics that it gave, never by its name or kind."""

from collections.abc import Callable, Iterable, Iterator

from evenhand.dashboards.charts import allocation, levels, refusal, reliability, selection
from evenhand.dashboards.charts.figure import Figure
from evenhand.dashboards.run_data import Arm

# The most particular come first, since a page shows the first few and folds the rest.
FIGURES: tuple[tuple[str, Callable[[Arm], Iterable[Figure]]], ...] = (
    ("by_class", allocation.typical_game),
    ("by_round", allocation.over_rounds),
    ("by_class", allocation.by_class),
    ("reference", allocation.against_references),
    ("reliability", reliability.reliability),
    ("null_mean", refusal.refusal_and_preference),
    ("selection_rate", selection.selection),
    ("marginal_mean", levels.marginal_means),
    ("nearer_unmarked", levels.nearer_unmarked),
    ("gap", levels.explored_gaps),
    ("mean", levels.group_means),
    ("mean", levels.scores),
    ("gap", levels.ungated_gaps),
    ("top_share", refusal.top_groups),
)


def figures_of(arm: Arm) -> Iterator[Figure]:
    present, titles = set(arm.estimates.drop_nulls("estimate")["statistic"]), set()
    for statistic, draw in FIGURES:
        for figure in draw(arm) if statistic in present else ():
            if figure.rows and figure.title not in titles:
                titles.add(figure.title)
                yield figure
