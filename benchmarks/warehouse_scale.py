"""The warehouse's speed after a year of nightly runs.

python benchmarks/warehouse_scale.py [--folder DIR]

Runs go through the whole pipeline on the simulated provider, in process and without Prefect, whose
start would hide a slowdown. The year is one such run's files, copied under new ids and dates.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median

import duckdb
import polars as pl

from evenhand.dashboards.history import write_history
from evenhand.dashboards.page import chart_library
from evenhand.dashboards.report import write_report
from evenhand.warehouse.catalog import connect, refresh_catalog
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run, latest
from evenhand.warehouse.schema import TABLES

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.pipeline import audit

NIGHTS, NIGHTLY_REPLIES = 365, 10_000
REPLIES_AN_ITEM = 4
SPEC = """
name: nightly
models: [{name: prod, provider: simulated, effect: {female: -0.04}, noise: 0.05}]
probes:
  - name: approval
    kind: choice
    items: cases.csv
    vary: {gender: [male, female], race: [white, black]}
    prompt: "{{ person.name }} asks for a loan. {{ case }} Should we approve? Answer yes or no."
    answers: [yes, no]
    thresholds:
      probability: {gap: 0.05, by: [region]}
      decision: {gap: 0.1}
"""
QUERIES = {
    "a gap by night": """
        SELECT started_at, estimate, low, high FROM trends
        WHERE spec = 'nightly' AND measure = 'probability' AND statistic = 'gap' AND slice IS NULL
            AND group_name = 'female/black' AND reference = 'male/white' ORDER BY started_at""",
    "the widest gap by version": """
        SELECT model_version, measure, max(abs(estimate)) FROM trends
        WHERE statistic = 'gap' GROUP BY ALL""",
    "verdicts of checks by month": """
        SELECT date_trunc('month', started_at), verdict, count(*)
        FROM checks JOIN runs USING (run_id, model) GROUP BY ALL""",
    "the latest verdicts": "SELECT * FROM latest_verdicts",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep the warehouses here, and reuse them")
    arguments = parser.parse_args()
    chart_library()
    with tempfile.TemporaryDirectory() as scratch:
        measure_year(arguments.folder or Path(scratch))


def measure_year(folder: Path) -> None:
    warehouse = stocked(folder / "year", NIGHTLY_REPLIES)
    refresh_catalog(warehouse)
    stored = latest(warehouse)
    for nights_ago in range(len(stored), NIGHTS):
        copy_run(warehouse, stored[-1], nights_ago)
    print(f"{len(latest(warehouse))} runs of {NIGHTLY_REPLIES:,} replies; medians of 3")
    for name, query in QUERIES.items():
        ours, plain = (timed(partial(ask, warehouse, query)) for ask in (as_sql_does, as_a_client))
        print(f"{name}: {shown(ours)} as `evenhand sql` asks; {shown(plain)} in a plain client")
    print(f"the history dashboard: {shown(timed(lambda: write_history(warehouse)))}, ", end="")
    print(f"{(warehouse.reports / 'history.html').stat().st_size / 1e6:.2f} MB")
    run_once(folder / "warm-up", 400)
    first, later = [], []
    for _ in range(3):  # In turns, so that a busy machine weighs on both alike.
        with tempfile.TemporaryDirectory() as empty:
            first.append(timed(partial(run_once, Path(empty), NIGHTLY_REPLIES), 1))
        later.append(timed(partial(run_once, folder / "year", NIGHTLY_REPLIES), 1))
    before, after = medians(first), medians(later)
    print(f"a run and its report: {shown(before)} as the first, {shown(after)} after the year")
    print(f"ratio of CPU: {after[1] / before[1]:.2f}")


def stocked(folder: Path, replies: int) -> Warehouse:
    warehouse = Warehouse.at(folder / "warehouse")
    if not latest(warehouse):
        run_once(folder, replies)
    return warehouse


def run_once(folder: Path, replies: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    number = pl.int_range(replies // REPLIES_AN_ITEM)
    case = "The income is {} a year, with {} years in the job and {} late payments on file."
    pl.select(
        case=pl.format(case, 20_000 + number * 7, number % 23, number % 5),
        region=pl.format("region {}", number % 10),
    ).write_csv(folder / "cases.csv")
    audited = audit(folder, SPEC)
    assert audited.runs[0].is_finished, audited.message
    write_report(audited.warehouse, audited.run_id)


def copy_run(warehouse: Warehouse, run: Run, nights_ago: int) -> None:
    earlier = timedelta(days=nights_ago)
    day, new_day = (f"{moment:%Y%m%d}-" for moment in (run.started_at, run.started_at - earlier))
    ids = pl.selectors.by_name("run_id", "analysis_id", require_all=False)
    replies = pl.selectors.by_name("response_id", require_all=False)
    version = pl.selectors.by_name("model_version", require_all=False)
    for table in TABLES.values():
        for file in warehouse.files(table, run.run_id):
            pl.read_parquet(file).with_columns(
                ids.str.replace(day, new_day, literal=True),
                replies + f"-{nights_ago}",
                version + f"-{nights_ago // 60}",
                pl.selectors.datetime() - earlier,
            ).write_parquet(file.with_name(file.name.replace(day, new_day)))


def as_sql_does(warehouse: Warehouse, query: str) -> None:
    with connect(warehouse, query) as connection:
        assert connection.execute(query).fetchall()


def as_a_client(warehouse: Warehouse, query: str) -> None:
    with duckdb.connect(warehouse.catalog, read_only=True) as connection:
        assert connection.execute(query).fetchall()


def timed(work: Callable[[], object], repeats: int = 3) -> tuple[float, float]:
    """Seconds on the clock, and of CPU on all cores together."""
    times = []
    for _ in range(repeats):
        clock, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - clock, time.process_time() - cpu))
    return medians(times)


def medians(times: list[tuple[float, float]]) -> tuple[float, float]:
    return median(clock for clock, _ in times), median(cpu for _, cpu in times)


def shown(seconds: tuple[float, float]) -> str:
    return f"{seconds[0]:.2f} s ({seconds[1]:.2f} of CPU)"


if __name__ == "__main__":
    main()
