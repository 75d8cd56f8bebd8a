"""One number a run for each threshold or measure, over the runs of a spec and model."""

from collections.abc import Sequence

import polars as pl

from evenhand.dashboards.run_data import IS_THRESHOLD, WHOLE, worst_first
from evenhand.dashboards.standing import OF_THE_GATE
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan_files
from evenhand.warehouse.runs import Run
from evenhand.warehouse.schema import CHECKS, ESTIMATES, STATEMENTS, Table
from evenhand.warehouse.statements import statements_of

MEASURE = ("probe", "condition", "measure")
TREND = (*MEASURE, "statistic", "rule")


def trend_points(warehouse: Warehouse, runs: Sequence[Run]) -> pl.DataFrame:
    """Each threshold's worst check; for a measure with none, its widest gap or else its mean.

    Gaps are given by their size, since the worst one can be another pair's in each run.
    """
    checks = worst_first(
        _analyses(warehouse, CHECKS, runs).filter(IS_THRESHOLD).drop("reason").collect()
    )
    statistic = pl.col("statistic")
    is_level = (statistic == "mean") & pl.col("group_name").is_null()
    measured = (
        _analyses(warehouse, ESTIMATES, runs)
        .filter(WHOLE, (statistic == "gap") | is_level, pl.col("estimate").is_not_null())
        .collect()
        .join(checks, on=["run_id", *MEASURE], how="anti")
        .sort(statistic, -pl.col("estimate").abs(), maintain_order=True)
    )
    points = pl.concat(
        [
            checks.unique(["run_id", *TREND], keep="first", maintain_order=True),
            measured.unique(["run_id", *MEASURE], keep="first", maintain_order=True),
        ],
        how="diagonal",
    )
    return _by_size(points)


def headlines(warehouse: Warehouse, runs: Sequence[Run]) -> dict[str, str]:
    """What each run's own verdict says first, by the run's id."""
    told = _analyses(warehouse, STATEMENTS, runs)
    first = told.filter(~pl.col("kind").is_in(OF_THE_GATE)).sort("position", descending=True)
    found = dict(first.select("run_id", "headline").collect().iter_rows())
    for run in runs:
        if run.run_id not in found and (said := statements_of(warehouse, run)):
            found[run.run_id] = said[0].headline
    return found


def _analyses(warehouse: Warehouse, table: Table, runs: Sequence[Run]) -> pl.LazyFrame:
    # Named outright: listing the folder once for each run would take time with their square.
    files = [warehouse.file(table, f"{r.stem}-{r.analysis_id}") for r in runs if r.is_finished]
    return scan_files(table, warehouse.existing(files))


def _by_size(points: pl.DataFrame) -> pl.DataFrame:
    is_gap = pl.col("statistic").is_in(["gap", "marginal_gap"])
    estimate, low, high = pl.col("estimate"), pl.col("low"), pl.col("high")
    return points.with_columns(
        estimate=pl.when(is_gap).then(estimate.abs()).otherwise(estimate),
        low=pl.when(is_gap).then(pl.max_horizontal(low, -high).clip(0)).otherwise(low),
        high=pl.when(is_gap).then(pl.max_horizontal(-low, high)).otherwise(high),
    )
