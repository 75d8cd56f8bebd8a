"""The report of a run: one HTML file, with the verdict first."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl
from markupsafe import Markup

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
from evenhand.dashboards.lead import Lead, leads
from evenhand.dashboards.page import templates, write_page
from evenhand.dashboards.pairs.section import Pairs, pairs_section
from evenhand.dashboards.run_data import Arm, RunData, read_run
from evenhand.dashboards.standing import Standings, Top, reported
from evenhand.dashboards.tables import checks_table, estimates_table
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.statements import command

# The most that a report holds. Its models share these, so that its size has a bound.
_CHECKS, _ESTIMATES, _COVERAGE_ROWS = 1500, 3000, 600
_COMPARISONS, _PROBE_FIGURES, _FINDINGS = 24, 90, 30
# Text is escaped, so nothing in a page but these marks themselves can look like them.
_TOP = re.compile(r"(?<=<!-- top -->).*?(?=<!-- end of top -->)", re.DOTALL)
# The status in "<title>Passed: lending".
_TITLE = re.compile(r"(?<=<title>)\w+")


@dataclass(frozen=True)
class ProbeSection:
    arm: Arm
    figures: list[Figure]
    estimates: Table


@dataclass(frozen=True)
class ModelSection:
    run_data: RunData
    leads: list[Lead]
    findings: Findings
    tolerances: list[Figure]
    checks: Table
    changes: list[Figure]
    conditions: list[Figure]
    coverage: list[Coverage]
    coverage_shown: int
    pairs: Pairs
    probes: list[ProbeSection]


def write_report(warehouse: Warehouse, run_id: str, top: Top | None = None) -> Path:
    """Without `top`, it is headed by the run's own verdict."""
    models = read_run(warehouse, run_id)
    top = top or Top.of([one.run for one in models], Standings(warehouse), reported(warehouse))
    return write_page(
        warehouse,
        warehouse.report(run_id),
        "report.html",
        run=models[0].run,
        top=top,
        top_html=Markup(top_html(top)),
        models=[_model_section(warehouse, model, len(models)) for model in models],
        method=method,
        provenance=provenance,
        command=lambda *arguments: command(warehouse, *arguments),
        repeat=provenance.repeating(warehouse, models[0].run),
    )


def top_html(top: Top) -> str:
    return templates().get_template("top.html").render(top=top, provenance=provenance)


def put_top(warehouse: Warehouse, top: Top) -> bool:
    """Replace the top of a stored report, which reads no reply. False if it has none."""
    path = warehouse.report(top.run.run_id)
    stored = path.read_text(encoding="utf-8") if warehouse.has(path) else ""
    page, found = _TOP.subn(lambda _: top_html(top), stored, count=1)
    if found:
        warehouse.write_text(path, _TITLE.sub(top.status.capitalize(), page, count=1))
    return bool(found)


def _model_section(warehouse: Warehouse, run_data: RunData, n_models: int) -> ModelSection:
    def first(figures: Iterable[Figure]) -> list[Figure]:
        return list(islice(figures, max(_COMPARISONS // n_models, 2)))

    has_nothing_to_draw = (pl.col("rule") == "subsets") & pl.col("estimate").is_null()
    levels = run_data.thresholds.filter(pl.col("rule") != "change", ~has_nothing_to_draw)
    pairs = pairs_section(warehouse, run_data, n_models)
    return ModelSection(
        run_data,
        leads=leads(run_data, pairs),
        findings=findings_section(warehouse, run_data, max(_FINDINGS // n_models, 3)),
        tolerances=first(tolerance_charts(run_data, levels)),
        checks=checks_table(run_data, _CHECKS // n_models, with_ids=True),
        changes=first(baseline_charts(run_data)),
        conditions=first(condition_charts(run_data)),
        coverage=coverage(warehouse, run_data.run),
        coverage_shown=_COVERAGE_ROWS // n_models,
        pairs=pairs,
        probes=[_probe_section(arm, n_models * len(run_data.arms)) for arm in run_data.arms],
    )


def _probe_section(arm: Arm, n_arms: int) -> ProbeSection:
    figures = islice(figures_of(arm), max(_PROBE_FIGURES // n_arms, 1))
    return ProbeSection(arm, list(figures), estimates_table(arm, _ESTIMATES // n_arms))
