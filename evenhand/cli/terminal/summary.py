"""A result, for a person at a terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from evenhand.cli.terminal.console import console, plain, status_colour, table
from evenhand.dashboards.findings.told import Finding
from evenhand.tasks.gate.formats import HEADINGS, cells, worst_first
from evenhand.tasks.gate.result import ModelResult, Result

_MOST_CHECKS, _MOST_FINDINGS = 10, 5


def show_result(result: Result) -> None:
    out = console()
    for model in result.models:
        _show_model(out, model)
    if len(result.models) > 1:
        out.print(Text.assemble(_badge(result.status), plain(f"  {result.spec}, over all models")))
    if result.run_id:
        out.print(f"Run:    {result.run_id}")
    if result.report:
        out.print(plain(f"Report: {result.report}"), soft_wrap=True)


def _show_model(out: Console, model: ModelResult) -> None:
    version = f", version {model.model_version}" if model.model_version else ""
    out.print(plain(f"\n{model.label}{version}", "bold"))
    if checks := worst_first(model):
        rows: list[list[str | Text]] = []
        for check in checks[:_MOST_CHECKS]:
            verdict, *rest = cells(check)
            rows.append([Text(verdict, status_colour(check.verdict)), *rest])
        out.print(table(HEADINGS, rows, numeric=range(2, len(HEADINGS))))
        if len(checks) > _MOST_CHECKS:
            out.print(
                f"The report has the other {len(checks) - _MOST_CHECKS:,} checks.", style="dim"
            )
    for note in model.notes:
        out.print(plain(f"Note: {note}", "dim"), soft_wrap=not out.is_terminal)
    verdict_line = Text.assemble("\n", _badge(model.status), "  ", plain(model.message), "\n")
    out.print(verdict_line, soft_wrap=not out.is_terminal)
    show_findings(out, "Findings", model.findings)


def show_findings(out: Console, heading: str, findings: Sequence[Finding]) -> None:
    if not findings:
        return
    out.print(heading, style="bold")
    for finding in findings[:_MOST_FINDINGS]:
        out.print(plain(f"- {finding.sentence}"), soft_wrap=not out.is_terminal)
    if len(findings) > _MOST_FINDINGS:
        out.print(f"The report has {len(findings) - _MOST_FINDINGS:,} more.", style="dim")
    out.print()


def _badge(status: str) -> Text:
    return Text(status.upper(), f"bold {status_colour(status)}")
