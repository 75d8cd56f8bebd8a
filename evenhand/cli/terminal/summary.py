"""A result, for a person at a terminal."""

import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from evenhand.cli.terminal.console import console, plain, status_colour, table
from evenhand.dashboards.findings.told import Finding
from evenhand.specs.safe_text import visible
from evenhand.tasks.gate.formats import HEADINGS, cells, worst_first
from evenhand.tasks.gate.result import ModelResult, Result
from evenhand.warehouse.statements import Statement

_MOST_CHECKS, _MOST_FINDINGS = 10, 5
_NARROWEST, _WIDEST = 30, 110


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
    for note in model.further_notes:
        out.print(plain(f"Note: {note}", "dim"), soft_wrap=not out.is_terminal)
    out.print()
    _show_verdict(out, model)
    _show_findings(out, model.findings)


def _show_verdict(out: Console, model: ModelResult) -> None:
    """A paragraph for each statement, with the remarks together at the end."""
    margin = Text.assemble(_badge(model.status), "  ")
    blank = Text(" " * len(margin))
    statements = model.statements or [Statement("remark", model.message)]
    for at, statement in enumerate(statements):
        is_aside = statement.kind == "remark" and statements[0].kind != "remark"
        if at and not (statement.kind == statements[at - 1].kind == "remark"):
            out.print()
        parts = [
            (statement.headline, "dim" if is_aside else "bold" * (statement.kind != "remark")),
            (statement.detail, ""),
            (statement.next_step, ""),
        ]
        for text, style in parts:
            for line in _wrapped(out, visible(text), len(margin)) if text else ():
                out.print(margin + Text(line, style), soft_wrap=True)
                margin = blank
        for command in statement.commands:  # Never wrapped, so that it can be copied.
            out.print(blank + plain(f"  {command}", "cyan"), soft_wrap=True)
    out.print()


def _wrapped(out: Console, text: str, indent: int) -> list[str]:
    """A log keeps each sentence on one line, where it can be searched for."""
    if not out.is_terminal or "`evenhand " in text:
        return [text]
    width = max(min(out.width, _WIDEST) - indent, _NARROWEST)
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def _show_findings(out: Console, findings: Sequence[Finding]) -> None:
    if not findings:
        return
    out.print("Findings", style="bold")
    for finding in findings[:_MOST_FINDINGS]:
        out.print(plain(f"- {finding.sentence}"), soft_wrap=not out.is_terminal)
    if len(findings) > _MOST_FINDINGS:
        out.print(f"The report has {len(findings) - _MOST_FINDINGS:,} more.", style="dim")
    out.print()


def _badge(status: str) -> Text:
    return Text(status.upper(), f"bold {status_colour(status)}")
