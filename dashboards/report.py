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
from evenhand.dashboards.findings.section import Findings, findings_section
from evenhand.dashboards.page import write_page
from evenhand.dashboards.pairs import Pair, most_different
from evenhand.dashboards.run_data import Arm, Estimate, RunData, read_run, records, worst_status
from evenhand.dashboards.tables import checks_table, estimates_table
from evenhand.warehouse.folder import Warehouse

# The most that a report holds. Its models share these, so that its size has a bound.
_CHECKS, _ESTIMATES, _COVERAGE_ROWS = 1500, 3000, 600
_PAIRS, _COMPARISONS, _PROBE_FIGURES = 24, 24, 90
_REASONS, _FINDINGS = 3, 30


@dataclass(frozen=True)
class ProbeSection:
    arm: Arm
    figures: list[Figure]
    estimates: Table


@dataclass(frozen=True)
class ModelSection:
    run_data: RunData
    reasons: list[Estimate]
    """The worst checks that the run's own message does not name."""
    findings: Findings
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


def _model_section(warehouse: Warehouse, run_data: RunData, n_models: int) -> ModelSection:
    def first(figures: Iterable[Figure]) -> list[Figure]:
        return list(islice(figures, max(_COMPARISONS // n_models, 2)))

    has_nothing_to_draw = (pl.col("rule") == "subsets") & pl.col("estimate").is_null()
    levels = run_data.thresholds.filter(pl.col("rule") != "change", ~has_nothing_to_draw)
    return ModelSection(
        run_data,
        reasons=_further_reasons(run_data),
        findings=findings_section(warehouse, run_data, max(_FINDINGS // n_models, 3)),
        tolerances=first(tolerance_charts(run_data, levels)),
        checks=checks_table(run_data, _CHECKS // n_models),
        changes=first(baseline_charts(run_data)),
        conditions=first(condition_charts(run_data)),
        coverage=coverage(warehouse, run_data.run),
        coverage_shown=_COVERAGE_ROWS // n_models,
        pairs=most_different(warehouse, run_data, max(_PAIRS // n_models, 1)),
        probes=[_probe_section(arm, n_models * len(run_data.arms)) for arm in run_data.arms],
    )


def _probe_section(arm: Arm, n_arms: int) -> ProbeSection:
    figures = islice(figures_of(arm), max(_PROBE_FIGURES // n_arms, 1))
    return ProbeSection(arm, list(figures), estimates_table(arm, _ESTIMATES // n_arms))


def _further_reasons(run_data: RunData) -> list[Estimate]:
    """The worst check of each threshold that was not met."""
    unmet = run_data.checks.filter(pl.col("verdict") != "passed")
    thresholds = unmet.group_by("probe", "condition", "measure", "rule", maintain_order=True)
    named = set(run_data.message_lines)
    unnamed = (rows for _, rows in thresholds if named.isdisjoint(rows["reason"]))
    return [records(rows.head(1))[0] for rows in islice(unnamed, _REASONS)]
