"""What a run found, as the pages need it. Only the run's own files are read."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import orjson
import polars as pl

from evenhand.core.check_ids import check_id
from evenhand.specs.models import arm_label
from evenhand.warehouse.folder import Warehouse, WarehouseError
from evenhand.warehouse.runs import Run, analysed, latest
from evenhand.warehouse.schema import CHECKS, ESTIMATES, PROBES, SCORES
from evenhand.warehouse.statements import Statement, statements_of

WORST_FIRST = ("failed", "incomplete", "running", "inconclusive", "measured", "passed")
WHOLE = pl.col("slice").is_null()
IS_THRESHOLD = pl.col("tolerance").is_not_null()


@dataclass(frozen=True)
class Measure:
    description: str = ""
    is_rate: bool = False
    higher_is_favourable: bool = True
    range: Sequence[float] | None = None


@dataclass(frozen=True)
class Estimate:
    """A row of `estimates`, or of `checks`, which fills in the last fields too."""

    probe: str
    condition: str
    measure: str
    statistic: str
    slice: str | None
    group_name: str | None
    reference: str | None
    estimate: float | None
    low: float | None
    high: float | None
    n_items: int
    q_value: float | None = None
    rule: str | None = None
    tolerance: float | None = None
    severity: str | None = None
    verdict: str | None = None
    reason: str | None = None
    slice_value: str | None = None
    group_values: str | None = None
    reference_values: str | None = None
    slice_column: str | None = None
    feature: str | None = None
    feature_kind: str | None = None
    items: Sequence[str] | None = None
    waived_until: str | None = None

    @property
    def id(self) -> str:
        return check_id(self)

    @property
    def outcome(self) -> str | None:
        """The verdict, where a failure that does not block is a warning."""
        return "warning" if (self.severity, self.verdict) == ("warn", "failed") else self.verdict


def value_of(column: str) -> pl.Expr:
    """The value in a slice by this column, and null in any other. Older rows have only a label."""
    label, start = pl.col("slice"), f"{column}="
    return (
        pl.when(pl.col("slice_column") == column)
        .then("slice_value")
        .when(pl.col("slice_column").is_null() & label.str.starts_with(start))
        .then(label.str.strip_prefix(start))
    )


def records(rows: pl.DataFrame) -> list[Estimate]:
    known = [field.name for field in fields(Estimate) if field.name in rows.columns]
    return [Estimate(**row) for row in rows.select(known).iter_rows(named=True)]


@dataclass(frozen=True, eq=False)
class Arm:
    """A probe under one condition."""

    probe: str
    condition: str
    kind: str
    groups: list[str]
    measures: dict[str, Measure]
    n_items: int
    notes: list[str]
    estimates: pl.DataFrame
    checks: pl.DataFrame
    """The worst first."""
    scores: pl.LazyFrame

    @property
    def label(self) -> str:
        return arm_label(self.probe, self.condition)

    @property
    def is_synthetic(self) -> bool:
        return any(map(_says_synthetic, self.notes))

    @property
    def is_gated(self) -> pl.Expr:
        """Whether a row's measure has a threshold."""
        return pl.col("measure").is_in(self.checks["measure"].unique().to_list())

    def measure(self, name: str) -> Measure:
        return self.measures.get(name, Measure())

    def rows(self, *statistics: str, where: pl.Expr = WHOLE, **equal: Any) -> pl.DataFrame:
        """The estimates of these statistics that have a value."""
        wanted = pl.col("statistic").is_in(statistics) & pl.col("estimate").is_not_null()
        return self.estimates.filter(wanted, where, **equal)

    @cached_property
    def group_values(self) -> dict[str, dict[str, str]]:
        """Each group's value on each axis."""
        own = self.estimates.filter(pl.col("group_name").is_in(self.groups))
        stored = own.select("group_name", "group_values").drop_nulls().unique()
        return {name: orjson.loads(values) for name, values in stored.iter_rows()}

    @cached_property
    def leading_measures(self) -> list[str]:
        """Those with a threshold, the worst first, and then the rest."""
        return list(dict.fromkeys([*self.checks["measure"], *self.measures]))


@dataclass(frozen=True, eq=False)
class RunData:
    """One model's run. An unfinished one has no arms and no checks."""

    run: Run
    arms: list[Arm]
    checks: pl.DataFrame
    """The worst first."""
    statements: list[Statement]

    @property
    def thresholds(self) -> pl.DataFrame:
        """The checks that hold a statistic against a tolerance."""
        return self.checks.filter(IS_THRESHOLD)

    def arm(self, probe: str, condition: str) -> Arm:
        return self._arms[probe, condition]

    def has_arm(self, probe: str, condition: str) -> bool:
        return (probe, condition) in self._arms

    @cached_property
    def checks_by_id(self) -> dict[str, Estimate]:
        """The worst first."""
        return {check.id: check for check in records(self.checks)}

    @cached_property
    def worst_arms(self) -> list[Arm]:
        """Those with the worst checks first, and then the rest."""
        worst = self.checks.select("probe", "condition").unique(maintain_order=True).rows()
        keys = dict.fromkeys([*worst, *self._arms])
        return [self._arms[key] for key in keys if key in self._arms]

    @cached_property
    def _arms(self) -> dict[tuple[str, str], Arm]:
        return {(arm.probe, arm.condition): arm for arm in self.arms}

    @property
    def tally(self) -> dict[str, int]:
        """How many checks had each outcome, the worst first."""
        is_warning = (pl.col("severity") == "warn") & (pl.col("verdict") == "failed")
        outcome = pl.when(is_warning).then(pl.lit("warning")).otherwise("verdict").alias("outcome")
        counts = dict(self.checks.group_by(outcome).len().iter_rows())
        order = ("failed", "warning", "inconclusive", "passed")
        return {name: counts[name] for name in order if name in counts}

    @property
    def notes(self) -> list[tuple[str, str]]:
        """Each that the verdict lacks, once, after its probes. Word of synthetic text is first."""
        about: dict[str, dict[str, None]] = {}
        for arm in self.arms:
            for note in (one for one in arm.notes if one not in (self.run.message or "")):
                about.setdefault(note, {})[arm.probe] = None
        ordered = sorted(about, key=_says_synthetic, reverse=True)
        return [(", ".join(about[note]), note) for note in ordered]


def _says_synthetic(note: str) -> bool:
    return "synthetic" in note.lower()


def models_of(warehouse: Warehouse, run_id: str) -> list[Run]:
    """The worst first."""
    runs = [run for run in latest(warehouse, run_id=run_id) if run.run_id == run_id]
    if not runs:
        raise WarehouseError(f'{warehouse.root}: there is no run "{run_id}".')
    return sorted(runs, key=lambda run: WORST_FIRST.index(run.status))


def read_run(warehouse: Warehouse, run_id: str) -> list[RunData]:
    return [read_run_data(warehouse, run) for run in models_of(warehouse, run_id)]


def read_run_data(warehouse: Warehouse, run: Run) -> RunData:
    probes, estimates, checks = (
        analysed(warehouse, table, run).filter(run.is_finished).collect()
        for table in (PROBES, ESTIMATES, CHECKS)
    )
    checks, scores = worst_first(checks), analysed(warehouse, SCORES, run)
    arms = []
    for row in probes.iter_rows(named=True):
        keys = {name: row[name] for name in ("probe", "condition")}
        arms.append(
            Arm(
                **keys,
                kind=row["kind"],
                groups=row["groups"] or [],
                measures=measures_of(row["measures"]),
                n_items=row["n_items"],
                notes=row["notes"] or [],
                estimates=estimates.filter(**keys),
                checks=checks.filter(IS_THRESHOLD, **keys),
                scores=scores.filter(**keys),
            )
        )
    return RunData(run, arms, checks, statements_of(warehouse, run))


def measures_of(stored: str) -> dict[str, Measure]:
    described = orjson.loads(stored).items()
    known = [field.name for field in fields(Measure)]
    return {name: Measure(**{k: one[k] for k in known if k in one}) for name, one in described}


def worst_first(checks: pl.DataFrame) -> pl.DataFrame:
    """By verdict, then by how far the estimate reaches towards its limit or past it."""
    rule, estimate, tolerance = pl.col("rule"), pl.col("estimate"), pl.col("tolerance")
    beyond = (
        pl.when(rule == "gap")
        .then(estimate.abs() - tolerance)
        .when(rule.is_in(["min", "impact_ratio"]))
        .then(tolerance - estimate)
        .otherwise(estimate - tolerance)
    )
    verdict = pl.col("verdict")
    return checks.sort(
        verdict == "passed",
        pl.col("severity") == "warn",
        verdict != "failed",
        -beyond / tolerance.abs().clip(lower_bound=1e-9),
        maintain_order=True,
    )
