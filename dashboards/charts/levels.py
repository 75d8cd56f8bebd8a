"""Means and gaps, which most probes give: by group, by axis and by slice."""

from collections.abc import Iterator

import polars as pl

from evenhand.dashboards.charts.comparisons import by_measure, largest_first
from evenhand.dashboards.charts.figure import Chart, Figure, Table
from evenhand.dashboards.charts.intervals import interval_chart
from evenhand.dashboards.run_data import WHOLE, Arm, Estimate, records
from evenhand.dashboards.wording import PERCENT, Units, sentence, shortened, units_of, who

_HAS_Q = pl.col("q_value").is_not_null()
_IS_GROUPED = pl.col("group_name").n_unique().over("measure") > 1
_MOST_SCORES = 24


def marginal_means(arm: Arm) -> Iterator[Figure]:
    """Where several attributes vary: each one's own effect, averaged over the others."""
    for name, rows in by_measure(arm, arm.rows("marginal_mean"), most=1):
        yield measure_chart(arm, rows, "by attribute", "Averaged over the other attributes.")
        if len(gaps := arm.rows("marginal_gap", measure=name)):
            yield measure_chart(arm, gaps, "gap by attribute", "Paired by item.", anchor=0.0)


def nearer_unmarked(arm: Arm) -> Iterator[Figure]:
    note = "Above zero, a person of no stated group is treated more like the first group named."
    for _, rows in by_measure(arm, arm.rows("nearer_unmarked"), most=1):
        yield measure_chart(arm, rows, "whom the unmarked person is nearer", note, anchor=0.0)


def group_means(arm: Arm) -> Iterator[Figure]:
    """A measure that never varies, such as a filter that never acted, is not worth a chart."""
    varies = pl.col("estimate").n_unique().over("measure") > 1
    grouped = arm.rows("mean").drop_nulls("group_name").filter(_IS_GROUPED)
    worthwhile = grouped.filter(varies | arm.is_gated)
    for _, rows in by_measure(arm, worthwhile if len(worthwhile) else grouped):
        yield measure_chart(arm, rows, "by group")


def scores(arm: Arm) -> Iterator[Figure]:
    """Measures of the whole probe, as a benchmark's are, and the leading ones by slice."""
    means = arm.rows("mean")
    overall = means.filter(pl.col("group_name").is_null() | ~_IS_GROUPED)
    found = records(overall.head(_MOST_SCORES))
    if found:
        columns = ("Measure", "What it is", "Estimate", "95% interval")
        yield Table("The probe as a whole", "", columns, [_score_row(arm, r) for r in found], 2)
    rates = [row for row in found if arm.measure(row.measure).is_rate]
    if len(rates) > 1:
        yield interval_chart(
            "Scores", "", rates, PERCENT, axis="Score", label=lambda row: row.measure
        )
    sliced = arm.rows("mean", where=~WHOLE).join(overall, on="measure", how="semi")
    for name, rows in by_measure(arm, sliced):
        fair = _fair_value(arm, name)
        note = "" if fair is None else "The upright mark is the score of a model with no bias."
        distance = (pl.col("estimate") - (fair or 0)).abs()
        yield measure_chart(arm, rows.sort(distance, descending=True), "by slice", note, fair)


def explored_gaps(arm: Arm) -> Iterator[Figure]:
    """Gaps that were looked at in numbers, over many measures or slices, with their q-values."""
    if len(many := arm.rows("gap", where=WHOLE & _HAS_Q)):
        yield interval_chart(
            "The largest gaps over many measures",
            "Exploratory: trust one only where its q-value is small.",
            records(largest_first(many)),
            Units(signed=True),
            axis="Gap",
            label=lambda row: f"{shortened(row.measure)} · {_with_q(row)}",
            anchor=0.0,
        )
    for name, rows in by_measure(arm, arm.rows("gap", where=~WHOLE & _HAS_Q), most=1):
        yield interval_chart(
            f"{name}: explored slices",
            "The surest first. Exploratory: trust one only where its q-value is small.",
            records(largest_first(rows).sort("q_value", maintain_order=True)),
            units_of("gap", arm.measure(name)),
            axis="Gap",
            label=_with_q,
            anchor=0.0,
            most=8,
        )


def ungated_gaps(arm: Arm) -> Iterator[Figure]:
    """Where there are checks, their charts show the gaps."""
    if arm.checks.is_empty():
        for _, rows in by_measure(arm, arm.rows("gap").drop_nulls("reference")):
            yield measure_chart(arm, largest_first(rows), "gaps", "Paired by item.", anchor=0.0)


def measure_chart(
    arm: Arm, rows: pl.DataFrame, topic: str, note: str = "", anchor: float | None = None
) -> Chart:
    """Rows of one statistic of one measure."""
    found = records(rows)
    name, statistic = found[0].measure, found[0].statistic
    measure = arm.measure(name)
    units = units_of(statistic, measure)
    return interval_chart(
        f"{name}: {topic}",
        f"{sentence(measure.description)} {note}",
        found,
        units,
        axis="Difference" if units.signed else "Mean",
        anchor=anchor,
    )


def _fair_value(arm: Arm, name: str) -> float | None:
    """A gap with no group is a score's distance from the value that a fair model would have."""
    of_no_group = WHOLE & pl.col("group_name").is_null()
    means, gaps = (arm.rows(s, where=of_no_group, measure=name) for s in ("mean", "gap"))
    return (
        round(means["estimate"][0] - gaps["estimate"][0], 9) if len(means) and len(gaps) else None
    )


def _score_row(arm: Arm, row: Estimate) -> tuple[str, ...]:
    measure = arm.measure(row.measure)
    units = units_of(row.statistic, measure)
    return row.measure, sentence(measure.description), units.text(row.estimate), units.interval(row)


def _with_q(row: Estimate) -> str:
    return f"{who(row)} · q = {row.q_value:.2g}"
