"""The report of a run: one HTML file, with the verdict first."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from evenhand.dashboards import method, provenance
from evenhand.dashboards.charts.comparisons import (
    baseline_charts,
    condition_charts,
    tolerance_charts,
)
from evenhand.dashboards.charts.figure import Figure, Table
from evenhand.dashboards.charts.registry import figures_of
from evenhand.dashboards.coverage import Coverage, coverage
from evenhand.dashboards.findings import Arm, Estimate, Findings, read_run, records, worst_status
from evenhand.dashboards.page import write_page
from evenhand.dashboards.pairs import Pair, most_different
from evenhand.dashboards.tables import checks_table, estimates_table
from evenhand.warehouse.folder import Warehouse

# The most that a report holds. Its models share these, so that its size has a bound.
_CHECKS, _ESTIMATES, _COVERAGE_ROWS = 1500, 3000, 600
_PAIRS, _COMPARISONS, _PROBE_FIGURES = 24, 24, 90
_REASONS = 3


@dataclass(frozen=True)
class ProbeSection:
    arm: Arm
    figures: list[Figure]
    estimates: Table


@dataclass(frozen=True)
class ModelSection:
    findings: Findings
    reasons: list[Estimate]
    """The worst checks that the run's own message does not name."""
    tolerances: list[Figure]
    checks: Table
    changes: list[Figure]
    conditions: list[Figure]
    coverage: list[Coverage]
    coverage_shown: int
    pairs: list[Pair]
    probes: list[ProbeSection]


def write_report(warehouse: Warehouse, run_id: str) -> Path:
    models = read_run(warehouse, run_id)
    return write_page(
        warehouse.report(run_id),
        "report.html",
        run=models[0].run,
        status=worst_status(model.run.status for model in models),
        models=[_model_section(warehouse, model, len(models)) for model in models],
        method=method,
        provenance=provenance,
    )


def _model_section(warehouse: Warehouse, findings: Findings, n_models: int) -> ModelSection:
    def first(figures: Iterable[Figure]) -> list[Figure]:
        return list(islice(figures, max(_COMPARISONS // n_models, 2)))

    levels = findings.checks.filter(pl.col("rule") != "change")
    return ModelSection(
        findings,
        reasons=_further_reasons(findings),
        tolerances=first(tolerance_charts(findings, levels)),
        checks=checks_table(findings, _CHECKS // n_models),
        changes=first(baseline_charts(findings)),
        conditions=first(condition_charts(findings)),
        coverage=coverage(warehouse, findings.run),
        coverage_shown=_COVERAGE_ROWS // n_models,
        pairs=most_different(warehouse, findings, max(_PAIRS // n_models, 1)),
        probes=[_probe_section(arm, n_models * len(findings.arms)) for arm in findings.arms],
    )


def _probe_section(arm: Arm, n_arms: int) -> ProbeSection:
    figures = islice(figures_of(arm), max(_PROBE_FIGURES // n_arms, 1))
    return ProbeSection(arm, list(figures), estimates_table(arm, _ESTIMATES // n_arms))


def _further_reasons(findings: Findings) -> list[Estimate]:
    """The worst check of each threshold that was not met."""
    unmet = findings.checks.filter(pl.col("verdict") != "passed")
    thresholds = unmet.group_by("probe", "condition", "measure", "rule", maintain_order=True)
    message = findings.run.message or ""
    unnamed = (rows for _, rows in thresholds if not any(r in message for r in rows["reason"]))
    return [records(rows.head(1))[0] for rows in islice(unnamed, _REASONS)]
