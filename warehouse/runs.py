"""The record of runs and baselines. A change of state is a new file, never an edit."""

import re
import secrets
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Literal

import polars as pl

from evenhand.warehouse.folder import Warehouse, WarehouseError, stem_of
from evenhand.warehouse.parquet import scan, scan_files, write
from evenhand.warehouse.schema import BASELINES, CHECKS, RUNS, Table

RunStatus = Literal["running", "passed", "measured", "failed", "inconclusive", "incomplete"]
KILLED = "The process ended without a word. `evenhand run --resume` continues the run."


@dataclass(frozen=True, kw_only=True)
class Run:
    """A row of `runs`, where each field is described."""

    run_id: str
    model: str
    spec: str
    provider: str
    source: str
    started_at: datetime
    spec_hash: str
    model_hash: str
    spec_path: str
    resolved_spec: str
    input_hashes: str
    tool_version: str
    status: RunStatus = "running"
    message: str | None = None
    model_version: str | None = None
    endpoints: str | None = None
    finished_at: datetime | None = None
    recorded_at: datetime | None = None
    revision: int = 0
    analysis_id: str | None = None
    baseline_run_id: str | None = None
    calls: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    resumable: bool = True
    flow_run_id: str | None = None
    message_parts: list[str] | None = None
    scoring_hash: str | None = None
    waivers: str | None = None

    @property
    def stem(self) -> str:
        return stem_of(self.run_id, self.model)

    @property
    def is_finished(self) -> bool:
        return self.status not in {"running", "incomplete"}

    @property
    def may_hold_a_failure(self) -> bool:
        """One that a waiver lets through comes back when the waiver ends."""
        return self.status == "failed" or bool(self.waivers and self.is_finished)


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def new_id() -> str:
    return f"{now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def record(warehouse: Warehouse, run: Run) -> Run:
    """Write the run's next state. This is also what makes an analysis count."""
    run = replace(run, revision=run.revision + 1, recorded_at=now())
    # A write to a bucket may arrive though it seemed to fail, and the next must not replace it.
    write(warehouse, RUNS, f"{run.stem}-{run.revision:04}-{secrets.token_hex(3)}", [asdict(run)])
    return run


def as_killed(run: Run) -> Run:
    return replace(run, status="incomplete", message=" ".join(filter(None, (run.message, KILLED))))


def states(warehouse: Warehouse, *, run_id: str = "", **equal: str) -> list[Run]:
    """Every state that runs have been in, oldest run first, where the columns are `equal`."""
    rows = scan(warehouse, RUNS, run_id).filter(True, **equal)
    place_in_spec = pl.col("recorded_at").min().over("run_id", "model")
    ordered = rows.sort("started_at", "run_id", place_in_spec, "model", "revision", "recorded_at")
    found = [Run(**row) for row in ordered.collect().iter_rows(named=True)]
    last = {run.stem: run for run in found if warehouse.is_abandoned(run.run_id)}
    return [as_killed(r) if r.status == "running" and last.get(r.stem) is r else r for r in found]


def latest(warehouse: Warehouse, *, run_id: str = "", **equal: str) -> list[Run]:
    """Runs as they stand now, oldest first."""
    return list({run.stem: run for run in states(warehouse, run_id=run_id, **equal)}.values())


def find(warehouse: Warehouse, reference: str) -> list[Run]:
    """The models of the run with this id, this start of an id, or the word `latest`."""
    if reference == "latest":
        everything = latest(warehouse)
        found = [run for run in everything if run.run_id == everything[-1].run_id]
    elif re.fullmatch(r"[0-9a-f-]+", reference):
        found = latest(warehouse, run_id=reference)
    else:
        found = []
    if (count := len({run.run_id for run in found})) != 1:
        raise WarehouseError(
            f'{warehouse.address}: {count or "no"} runs match "{reference}". List them with '
            "`evenhand runs`."
        )
    return found


def analysed(warehouse: Warehouse, table: Table, run: Run) -> pl.LazyFrame:
    """The rows of the analysis that this state of the run stands on."""
    stem = f"{run.stem}-{run.analysis_id}"
    # A run that an outage stopped has none, and can still be told of.
    files = warehouse.files(table, stem) if run.analysis_id else []
    if not files and table is CHECKS and run.may_hold_a_failure:  # Else that would not stand.
        raise WarehouseError(
            f"{warehouse.address}: run {run.run_id} is on record as {run.status}, and its file "
            f"tables/checks/{stem}.parquet is missing. Restore it from a backup."
        )
    return scan_files(table, files)


def pin(warehouse: Warehouse, runs: list[Run]) -> None:
    for run in runs:
        if not run.is_finished:
            raise WarehouseError(
                f'run {run.run_id} of "{run.model}" is {run.status}, and a baseline must be whole. '
                "Finish it with `evenhand run --resume`."
            )
    rows = [
        {"spec": r.spec, "run_id": r.run_id, "model": r.model, "pinned_at": now()} for r in runs
    ]
    write(warehouse, BASELINES, new_id(), rows)


def baseline(warehouse: Warehouse, spec: str, model: str) -> Run | None:
    pins = scan(warehouse, BASELINES).filter(spec=spec, model=model).sort("pinned_at").collect()
    if pins.is_empty():
        return None
    pinned = latest(warehouse, run_id=stem_of(pins["run_id"][-1], model))
    return pinned[0] if pinned else None
