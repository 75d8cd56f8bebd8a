"""The history dashboard: every spec and model, over runs and versions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import polars as pl

from evenhand.dashboards.charts.figure import Chart
from evenhand.dashboards.charts.trend import trend_chart
from evenhand.dashboards.page import write_page
from evenhand.dashboards.run_data import WORST_FIRST, Measure, measures_of
from evenhand.dashboards.standing import Standing, Standings, reported
from evenhand.dashboards.trends import TREND, headlines, trend_points
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run, analysed, baseline, latest, now
from evenhand.warehouse.schema import PROBES

# The most that the page holds. Its series share these, so that its size has a bound.
_SERIES, _POINTS, _CHARTS, _LISTED_RUNS = 40, 12_000, 60, 1200
_RUNS_A_SERIES, _CHARTS_A_SERIES = 400, 12


@dataclass(frozen=True)
class Version:
    """Runs in a row that found the same version."""

    name: str
    runs: list[Run]

    @property
    def tally(self) -> dict[str, int]:
        counts: Counter[str] = Counter(run.status for run in self.runs)
        return {status: counts[status] for status in WORST_FIRST if status in counts}


@dataclass(frozen=True)
class Series:
    """The runs of one spec and model, oldest first. Simulated ones never mix with real ones."""

    runs: list[Run]
    standing: Standing
    baseline_id: str | None
    charts: list[Chart]
    listed: list[Run]
    """The last ones."""
    headlines: dict[str, str]

    @property
    def versions(self) -> list[Version]:
        identified = (run for run in self.runs if run.model_version)
        spans = groupby(identified, lambda run: run.model_version or "")
        return [Version(name, list(runs)) for name, runs in spans]


def write_history(warehouse: Warehouse, standings: Standings | None = None) -> Path:
    """Without `standings`, each model is headed by its last run's own verdict."""
    everything, standings = latest(warehouse), standings or Standings(warehouse)
    grouped: dict[tuple[str, str, str], list[Run]] = {}
    for run in everything:
        grouped.setdefault((run.spec, run.model, run.source), []).append(run)
    recent = sorted(grouped, key=lambda key: grouped[key][-1].started_at)[-_SERIES:]
    return write_page(
        warehouse,
        warehouse.report("history"),
        "history.html",
        all_series=[_series(standings, grouped[key], len(recent)) for key in sorted(recent)],
        left_out=len(grouped) - len(recent),
        n_runs=len({run.run_id for run in everything}),
        reports=reported(warehouse),
        written_at=now(),
    )


def _series(standings: Standings, runs: list[Run], n_series: int) -> Series:
    warehouse = standings.warehouse
    pinned = baseline(warehouse, runs[-1].spec, runs[-1].model)
    drawn = [run for run in runs if run.is_finished][-_RUNS_A_SERIES:]
    room = _POINTS // n_series // max(len(drawn), 1)
    most = max(min(_CHARTS_A_SERIES, _CHARTS // n_series, room), 1)
    charts = list(islice(_charts(warehouse, drawn), most)) if drawn else []
    standing, listed = standings.of_model(runs[-1]), runs[-(_LISTED_RUNS // n_series) :]
    baseline_id = pinned.run_id if pinned else None
    return Series(runs, standing, baseline_id, charts, listed, headlines(warehouse, listed))


def _charts(warehouse: Warehouse, runs: Sequence[Run]) -> Iterator[Chart]:
    """The trends that the last run had, its worst first."""
    points = trend_points(warehouse, runs)
    trends = points.partition_by(TREND, as_dict=True)
    probes = analysed(warehouse, PROBES, runs[-1]).select("probe", "condition", "measures")
    measures = {(p, c): measures_of(stored) for p, c, stored in probes.collect().iter_rows()}
    for key in points.filter(pl.col("run_id") == runs[-1].run_id).select(TREND).iter_rows():
        if trends[key]["estimate"].is_not_null().any():
            yield trend_chart(trends[key], runs, measures[key[:2]].get(key[2], Measure()))
