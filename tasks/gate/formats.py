"""A result as JSON, JUnit XML and Markdown."""

import json
import re
from dataclasses import asdict
from xml.etree import ElementTree

from evenhand.core.figures import as_typed, figure
from evenhand.specs.models import arm_label
from evenhand.specs.safe_text import markdown_text, visible
from evenhand.tasks.gate.checks import Check
from evenhand.tasks.gate.result import ModelResult, Result
from evenhand.warehouse.statements import Statement

_VERDICT_ORDER = ("failed", "inconclusive", "passed")
_MOST_MARKDOWN_ROWS, _MOST_MARKDOWN_FINDINGS = 100, 10


def as_json(result: Result) -> str:
    report = str(result.report) if result.report else None
    summary = {"status": result.status, "exit_code": result.exit_code, "message": result.message}
    return json.dumps(summary | asdict(result) | {"report": report}, indent=2)


def as_junit(result: Result) -> str:
    """A case for each check and one for each verdict, so no run is green for want of checks."""
    root = ElementTree.Element("testsuites", name=visible(result.spec))
    for model in result.models:
        suite = ElementTree.SubElement(root, "testsuite", name=visible(model.label))
        outcomes = [("verdict", _junit_tag(model.status), model.message)]
        for check in model.checks:
            tag = _junit_tag(check.verdict)
            is_advice = tag and (check.severity == "warn" or model.status == "measured")
            outcomes.append((describe(check), "skipped" if is_advice else tag, check.reason))
        for name, tag, message in outcomes:
            owner = visible(f"{result.spec}.{model.model}")
            case = ElementTree.SubElement(suite, "testcase", classname=owner, name=visible(name))
            if tag:
                ElementTree.SubElement(case, tag, message=visible(message)).text = visible(message)
    for element in (root, *root):
        counted = {"tests": "testcase", "failures": "failure", "errors": "error"}
        for attribute, tag in (counted | {"skipped": "skipped"}).items():
            element.set(attribute, str(len(list(element.iter(tag)))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def as_markdown(result: Result) -> str:
    lines = [f"# {markdown_text(result.spec)}: {result.status}", ""]
    for model in result.models:
        lines += _markdown_section(model)
    if result.report:
        lines += [f"Report: {markdown_text(str(result.report))}", ""]
    return "\n".join(lines)


def artifact_key(spec: str) -> str:
    return "-".join(["evenhand", *re.findall(r"[a-z0-9]+", spec.lower())])


def describe(check: Check) -> str:
    """What a check is about, as in `approval: probability gap, female vs male`."""
    probe = arm_label(check.probe, check.condition)
    groups = " vs ".join(filter(None, (check.group_name, check.reference)))
    return ", ".join(filter(None, (f"{probe}: {check.measure} {check.rule}", groups, check.slice)))


def worst_first(model: ModelResult) -> list[Check]:
    def rank(check: Check) -> tuple[int, bool, bool, float]:
        size = abs(check.estimate or 0) / abs(check.tolerance or 1)
        if check.rule in ("min", "impact_ratio"):  # Here it is the lowest that is worst.
            size = 2 - (check.estimate or 0) / abs(check.tolerance or 1)
        is_told_of = check.likely == "failure" or check.is_waived_failure
        return _VERDICT_ORDER.index(check.verdict), check.severity == "warn", not is_told_of, -size

    return sorted(model.checks, key=rank)


def cells(check: Check) -> list[str]:
    """A check as a row under `HEADINGS`."""
    marks = {
        "warn": check.severity == "warn",
        "likely to fail": check.likely == "failure",
        "under a waiver": check.waived_until,
    }
    marked = ", ".join(mark for mark, applies in marks.items() if applies)
    verdict = f"{check.verdict} ({marked})" if marked else check.verdict
    bounds = f"{figure(check.low)} to {figure(check.high)}" if check.low is not None else "–"
    figures = [figure(check.estimate), bounds, as_typed(check.tolerance), f"{check.n_items:,}"]
    return [verdict, describe(check), *figures]


HEADINGS = ("Verdict", "Check", "Estimate", "Bounds", "Limit", "Items")


def _junit_tag(status: str) -> str | None:
    return {"passed": None, "measured": "skipped", "failed": "failure"}.get(status, "error")


def _markdown_statement(statement: Statement) -> list[str]:
    """Commands stand in an indented block, where none of their signs needs escaping."""
    headline = markdown_text(statement.headline)
    if statement.kind == "failure" or statement.is_notice:
        headline = f"**{headline}**"
    rest = map(markdown_text, filter(None, [statement.detail, statement.next_step]))
    block = [f"    {part}" for line in statement.commands for part in visible(line).splitlines()]
    return [" ".join([headline, *rest]), "", *block, *[""] * bool(block)]


def _markdown_section(model: ModelResult) -> list[str]:
    lines = [f"## {markdown_text(model.label)}: {model.status}", ""]
    for statement in model.statements or [Statement("remark", model.message)]:
        lines += _markdown_statement(statement)
    if found := model.findings[:_MOST_MARKDOWN_FINDINGS]:
        lines += ["Findings:", "", *(f"- {markdown_text(one.sentence)}" for one in found), ""]
    if model.run_id:
        version = markdown_text(model.model_version or "unknown")
        lines += [f"Version {version}, run {model.run_id}.", ""]
    if checks := worst_first(model):
        shown = [[*map(markdown_text, cells(check))] for check in checks[:_MOST_MARKDOWN_ROWS]]
        rows = [list(HEADINGS), ["---"] * len(HEADINGS), *shown]
        lines += [*(f"| {' | '.join(row)} |" for row in rows), ""]
        if len(checks) > len(shown):
            lines += [f"The view `checks` has the other {len(checks) - len(shown):,}.", ""]
    notes = [f"- {markdown_text(note)}" for note in model.further_notes]
    return lines + notes + [""] * bool(notes)
