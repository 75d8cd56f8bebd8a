"""Checks and estimates as tables. Whatever has no chart can still be read here."""

import polars as pl

from evenhand.core.figures import counted
from evenhand.dashboards.charts.figure import Table
from evenhand.dashboards.run_data import Arm, RunData, records
from evenhand.dashboards.wording import MARKS, shortened, units_of, who


def checks_table(run_data: RunData, most: int, *, with_ids: bool = False) -> Table:
    rows: list[tuple[str, ...]] = []
    checks = records(run_data.checks.head(most))
    for check in checks:
        outcome = check.outcome or ""
        mark = f"{MARKS[outcome]}\N{NO-BREAK SPACE}{outcome}"
        if check.tolerance is None:
            rows.append((mark, shortened(check.reason or "", 1000)))
            continue
        waived = f", waived until {check.waived_until}" if check.waived_until else ""
        arm = run_data.arm(check.probe, check.condition)
        units = units_of(check.statistic, arm.measure(check.measure))
        rows.append(
            (
                mark,
                shortened(f"{arm.label}: {check.measure}, {check.rule}{waived}"),
                who(check),
                units.text(check.estimate),
                units.interval(check),
                units.limit(check),
                f"{check.n_items:,}",
            )
        )
    columns = ("Result", "Check", "Groups", "Estimate", "Bounds", "Allowed", "Items")
    title = f"{counted(len(run_data.checks), 'check')}, the worst first"
    caption, ids = _left_out(len(run_data.checks), most, "checks"), [c.id for c in checks]
    return Table(title, caption, columns, rows, 3, ids if with_ids else ())


def estimates_table(arm: Arm, most: int) -> Table:
    """Where not all fit, the statistics take turns, so that none goes missing."""
    is_slice = pl.col("slice").is_not_null()
    kept = (
        arm.estimates.with_row_index()
        .sort(is_slice, maintain_order=True)
        .sort(pl.int_range(pl.len()).over("statistic"), maintain_order=True)
        .head(most)
        .sort(is_slice, "index")
    )
    rows = []
    for row in records(kept):
        units = units_of(row.statistic, arm.measure(row.measure))
        rows.append(
            (
                shortened(row.measure),
                row.statistic,
                who(row),
                units.text(row.estimate),
                units.interval(row),
                "" if row.q_value is None else f"{row.q_value:.2g}",
                f"{row.n_items:,}",
            )
        )
    columns = ("Measure", "Statistic", "Groups", "Estimate", "95% interval", "q", "Items")
    total = len(arm.estimates)
    return Table(counted(total, "estimate"), _left_out(total, most, "estimates"), columns, rows, 3)


def _left_out(total: int, most: int, view: str) -> str:
    return f"{most:,} are shown. The warehouse's view {view} has them all." if total > most else ""
