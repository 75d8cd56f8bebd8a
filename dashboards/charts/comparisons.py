"""Charts that hold estimates against something: a tolerance, the baseline, the plain system."""

from collections.abc import Iterator

import polars as pl

from evenhand.dashboards.charts.figure import Chart
from evenhand.dashboards.charts.intervals import interval_chart
from evenhand.dashboards.run_data import WHOLE, Arm, RunData, records
from evenhand.dashboards.wording import sentence, units_of, who
from evenhand.specs.models import PLAIN

_MOST_CHECKS = 6
_MOST_MEASURES = 3
_AXES = {
    "gap": "Gap",
    "change": "Growth of the gap",
    "spread": "Difference item by item, beyond noise",
    "impact_ratio": "Impact ratio",
    "min": "Mean",
    "max": "Mean",
    "subsets": "Gap in the worst subset",
}
_FAIR = {"gap": 0.0, "change": 0.0, "spread": 0.0, "impact_ratio": 1.0}
_MOVES = {"change": "Growth of the gap", "shift": "Shift of the mean"}


def tolerance_charts(run_data: RunData, checks: pl.DataFrame) -> Iterator[Chart]:
    """One for each threshold, in the order of `checks`."""
    keys = ("probe", "condition", "measure", "rule", "tolerance")
    for _, rows in checks.group_by(keys, maintain_order=True):
        shown = records(_worst(rows))
        first, rule = shown[0], shown[0].rule or ""
        arm = run_data.arm(first.probe, first.condition)
        measure = arm.measure(first.measure)
        units = units_of(first.statistic, measure)
        allowed = units.limit(first).replace(" ", "\N{NO-BREAK SPACE}")
        caption = f"{sentence(measure.description)} Allowed: {allowed}."
        if first.severity == "warn":
            caption += " A warning only."
        if len(rows) > len(shown):
            caption += f" {len(shown)} of {len(rows):,} checks, the worst first."
        title = f"{arm.label}: {first.measure}, {rule.replace('_', ' ')}"
        axis = _AXES.get(rule, rule)
        yield interval_chart(title, caption, shown, units, axis=axis, anchor=_FAIR.get(rule))


def baseline_charts(run_data: RunData) -> Iterator[Chart]:
    """The `change` checks, and then what moved with no threshold on it."""
    gated = run_data.checks.filter(rule="change")
    yield from tolerance_charts(run_data, gated)
    for statistic, axis in _MOVES.items():
        for arm in run_data.arms:
            moved = arm.rows(statistic).join(
                gated, on=["probe", "condition", "measure", "statistic"], how="anti"
            )
            for _, rows in by_measure(arm, moved):
                yield _move_chart(arm, rows, f"{axis} since the baseline")


def condition_charts(run_data: RunData) -> Iterator[Chart]:
    """For each probe, its conditions together: the gap that is left, and how the means moved.

    `change_from_plain` is not drawn: it measures growth, and is 0 for a gap that was removed.
    """
    for plain in (arm for arm in run_data.arms if arm.condition == PLAIN):
        arms = [arm for arm in run_data.arms if arm.probe == plain.probe]
        shifts = pl.concat(arm.rows("shift_from_plain") for arm in arms)
        for name, rows in by_measure(plain, shifts):
            gaps = pl.concat(largest_first(arm.rows("gap", measure=name)).head(1) for arm in arms)
            if len(gaps) > 1:
                yield _condition_chart(plain, gaps, "gap", "Each condition's widest gap")
            yield _condition_chart(plain, largest_first(rows), "shift", "Shift of the mean")


def by_measure(
    arm: Arm, rows: pl.DataFrame, most: int = _MOST_MEASURES
) -> list[tuple[str, pl.DataFrame]]:
    """The rows of the first of the arm's leading measures that have any."""
    present = set(rows["measure"])
    names = [name for name in arm.leading_measures if name in present]
    return [(name, rows.filter(measure=name)) for name in names[:most]]


def largest_first(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sort(pl.col("estimate").abs(), descending=True, maintain_order=True)


def _worst(checks: pl.DataFrame) -> pl.DataFrame:
    """Small slices reach furthest, and must not crowd out the probe as a whole."""
    is_kept = WHOLE & (WHOLE.cum_sum() <= _MOST_CHECKS // 3)
    ranked = checks.with_row_index().sort(~is_kept, maintain_order=True)
    return ranked.head(_MOST_CHECKS).sort("index")


def _move_chart(arm: Arm, rows: pl.DataFrame, axis: str) -> Chart:
    moves = records(largest_first(rows))
    name, statistic = moves[0].measure, moves[0].statistic
    return interval_chart(
        f"{arm.label}: {name}, {statistic}",
        sentence(arm.measure(name).description),
        moves,
        units_of(statistic, arm.measure(name)),
        axis=axis,
        anchor=0.0,
        most=_MOST_CHECKS,
    )


def _condition_chart(plain: Arm, rows: pl.DataFrame, statistic: str, axis: str) -> Chart:
    name = rows["measure"][0]
    return interval_chart(
        f"{plain.probe}: {name}, {statistic} by condition",
        sentence(plain.measure(name).description),
        records(rows),
        units_of(statistic, plain.measure(name)),
        axis=axis,
        label=lambda row: f"{row.condition} · {who(row)}",
        anchor=0.0,
    )
