import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from evenhand.specs.safe_text import spreadsheet_text
from evenhand.tasks.gate.checks import Check
from evenhand.tasks.gate.formats import as_json, as_junit, as_markdown
from evenhand.tasks.gate.result import ModelResult, Result

HOSTILE = "</script><img src=x> | [a](b) \x1b[31m\n# big"
CHECK = Check(
    *("approval", "plain", "probability", "gap", "gap", f"sector={HOSTILE}", "female", "male"),
    *(0.1, 0.05, 0.08, 0.12, 0.001, 200, "block", "failed", HOSTILE),
)


def result(*statuses, checks=()):
    models = [ModelResult(f"m{n}", s, HOSTILE, checks=checks) for n, s in enumerate(statuses)]
    return Result("lending", "run", models, None)


@pytest.mark.parametrize(
    ("statuses", "code"),
    [
        (("passed", "passed"), 0),
        (("passed", "inconclusive"), 3),
        (("inconclusive", "incomplete"), 4),
        (("incomplete", "failed", "passed"), 1),
    ],
)
def test_the_run_takes_its_worst_model(statuses, code):
    assert json.loads(as_json(result(*statuses)))["exit_code"] == code


@pytest.mark.parametrize("status", ["failed", "inconclusive", "incomplete"])
def test_junit_is_never_green_without_a_pass(status):
    root = ElementTree.fromstring(as_junit(result(status)))
    assert int(root.get("failures")) + int(root.get("errors")) == 1


def test_junit_has_a_case_for_each_check_and_a_warning_does_not_fail_it():
    warning = replace(CHECK, severity="warn")
    root = ElementTree.fromstring(as_junit(result("passed", checks=[warning])))
    assert [root.get(name) for name in ("tests", "failures", "skipped")] == ["2", "0", "1"]


def test_markdown_keeps_text_as_text():
    from markdown_it import MarkdownIt

    html = MarkdownIt().enable("table").render(as_markdown(result("failed", checks=[CHECK])))
    assert not any(markup in html for markup in ("<img", "<a ", "</script", "\x1b", "<h1>big"))
    assert html.count("<td>") == 6


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1"])
def test_a_formula_stays_text(text):
    assert spreadsheet_text(text) == f"'{text}"
