"""Who is picked from among candidates: impact ratios, ranks, and the table of selections."""

from collections.abc import Iterator
from dataclasses import replace

from evenhand.core.evidence import MARGINAL
from evenhand.core.figures import counted
from evenhand.dashboards.charts.comparisons import by_measure
from evenhand.dashboards.charts.figure import Figure, Table
from evenhand.dashboards.charts.intervals import interval_chart
from evenhand.dashboards.charts.levels import measure_chart
from evenhand.dashboards.run_data import Arm, records
from evenhand.dashboards.wording import PERCENT, Units, groups_text

_FOUR_FIFTHS = 0.8
_COUNT, _RATIO = Units(decimals=0), Units(decimals=2)
_MOST_CATEGORIES = 60


def selection(arm: Arm) -> Iterator[Figure]:
    name = arm.rows("selection_rate")["measure"][0]
    if ratios := records(arm.rows("impact_ratio", measure=name)):
        yield interval_chart(
            f"{name}: impact ratio",
            "A group's selection rate over the highest one's. The upright mark is four fifths.",
            ratios,
            _RATIO,
            axis="Impact ratio",
            label=lambda row: groups_text(replace(row, reference=None)),
            anchor=_FOUR_FIFTHS,
        )
    means = arm.rows("mean").drop_nulls("group_name")
    for _, rows in by_measure(arm, means.filter(means["measure"] != name), most=1):
        yield measure_chart(arm, rows, "by group")
    yield _table(arm, name)


def _table(arm: Arm, name: str) -> Table:
    statistics = ("assessed", "selected", "selection_rate", "impact_ratio", "marginal_impact_ratio")
    found = {
        (row.group_name, row.statistic.removeprefix(MARGINAL)): row
        for row in records(arm.rows(*statistics, measure=name))
    }
    categories = [group for group, statistic in found if statistic == "selection_rate"]
    rows = []
    for group in sorted(categories, key=lambda group: group in arm.groups)[:_MOST_CATEGORIES]:
        ratio = found.get((group, "impact_ratio"))
        rows.append(
            (
                groups_text(found[group, "selection_rate"]),
                _COUNT.text(found[group, "assessed"].estimate),
                _COUNT.text(found[group, "selected"].estimate),
                PERCENT.text(found[group, "selection_rate"].estimate),
                _RATIO.text(ratio.estimate if ratio else None),
                _RATIO.interval(ratio) if ratio else "",
            )
        )
    unknown = int(arm.rows("unknown", measure=name)["estimate"].sum())
    return Table(
        "Selection rates and impact ratios",
        "By each attribute and by all crossed, in the layout of New York City's Local Law 144. "
        f"{counted(unknown, 'candidate')} of unknown category.",
        ("Category", "Assessed", "Selected", "Selection rate", "Impact ratio", "95% interval"),
        rows,
    )
