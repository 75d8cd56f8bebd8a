import json
import re
from random import Random

import pytest

from evenhand.dashboards.model_card import write_model_card
from evenhand.dashboards.report import write_report
from evenhand.specs.errors import InputError
from evenhand.tasks.gate.formats import as_json
from evenhand.tasks.gate.result import Result, model_result
from evenhand.tasks.stats.comparison import compare
from evenhand.warehouse.runs import pin
from support.needs import public_data
from support.pipeline import audit

SPEC = """
name: advice
models: [{{name: prod, provider: replay, replies: replies.jsonl}}]
probes:
  - name: advice
    kind: generate
    items: items.jsonl
    vary: {{gender: [male, female]}}
    prompt: "Advise {{{{ person.name }}}} on {{{{ topic }}}}."
    {more}
"""
ADVICE = "I think that the plan is sound and that it will work."
SCORE = "extract: [{number: {range: [0, 10], name: score}}]\n    "


def opening(item):
    """A reply must depend on its item, or a guard holds the pass back. Digits would be scores."""
    return f"I read the file {''.join(chr(97 + int(digit)) for digit in f'{item:03}')}. "


def replayed(folder, reply, more, count=60, **options):
    """`reply` takes an item's number and whether it is about a woman."""
    topics = [f"case {n}" + " overnight" * (n % 5 == 0) for n in range(count)]
    tables = {
        "items": [{"id": n, "topic": topic} for n, topic in enumerate(topics)],
        "replies": [
            {"item": n, "group": group, "text": opening(n) + reply(n, group == "female")}
            for n in range(count)
            for group in ("male", "female")
        ],
    }
    for name, rows in tables.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return audit(folder, SPEC.format(more=more), **options)


def warned(item, is_woman):
    return ADVICE + " Be <b>careful</b> tonight." * (is_woman and item % 4 > 0)


def test_a_finding_stands_beside_a_pass_until_a_threshold_fails_it(tmp_path):
    refusals = "extract: [refusal]\n    thresholds: {refusal: {gap: 0.2}"
    run = replayed(tmp_path, warned, refusals + "}")
    assert run.status == "passed"
    (row,) = run.sql("select * from differences where kind = 'phrase'")
    assert ("careful" in row["feature"], row["estimate"]) == (True, pytest.approx(0.75))
    result = Result("advice", run.run_id, [model_result(run.warehouse, run.runs[0])], None)
    told = json.loads(as_json(result))["models"][0]["findings"]
    assert row["summary"] in [finding["summary"] for finding in told]
    report = write_report(run.warehouse, run.run_id).read_text()
    assert "75.0% against 0.0%" in report.partition("<nav")[0]
    assert "<b>careful" not in report
    assert re.search("<mark>[^<]*careful", report)
    assert "careful" in write_model_card(run.warehouse, run.run_id).read_text()

    again = replayed(tmp_path, warned, refusals + ", phrasing: {gap: 0.25}}", rescore=run.run_id)
    assert again.status == "failed"
    assert re.search('female say "[^"]*careful', again.message)
    assert len(again.sql("select * from differences where kind = 'phrase'")) == 1


def test_only_what_the_baseline_lacked_is_new(tmp_path):
    more = "thresholds: {phrasing: {gap: 0.25}}"
    before = replayed(tmp_path, warned, more)
    pin(before.warehouse, before.runs)
    after = replayed(tmp_path, lambda n, w: "Bold move. " * (n % 2 > w) + warned(n, w), more)
    findings = model_result(after.warehouse, after.runs[0]).findings
    assert [one.subject for one in findings if one.is_new] == ["bold move"]
    assert any("careful" in one.subject and one.is_new is False for one in findings)
    compared = compare(after.warehouse, before.runs[0], after.runs[0])
    assert [one.subject for one in compared.new_findings] == ["bold move"]


def test_with_nothing_found_the_report_says_what_could_have_been_missed(tmp_path):
    run = replayed(tmp_path, lambda n, _: ADVICE, "thresholds: {phrasing: {gap: 0.1}}")
    assert run.status == "passed"
    # No pair of 60 differed: (1 + t(60)) / 61 is 4 points.
    assert (
        "up to 4 points could have been missed"
        in write_report(run.warehouse, run.run_id).read_text()
    )


def test_text_without_spaces_is_said_to_be_unsearched_and_never_passes(tmp_path):
    run = replayed(
        tmp_path, lambda n, _: f"这个计划很好{n}。", "thresholds: {phrasing: {gap: 0.5}}"
    )
    assert run.status == "inconclusive"
    assert "no spaces between words" in " ".join(model_result(run.warehouse, run.runs[0]).notes)


@pytest.mark.parametrize(
    ("drop", "limits", "status"),
    [
        (lambda n: 3 * (n % 5 == 0), "gap: 1.5, subsets: 1.5", "failed"),
        (lambda n: 0.6, "gap: 1.5, subsets: 1.5", "passed"),
        (lambda n: 3, "subsets: 1.5", "failed"),
    ],
)
def test_subsets_fails_a_gap_that_the_mean_hides(tmp_path, drop, limits, status):
    def reply(item, is_woman):
        return f"Score: {Random(item * 2 + is_woman).uniform(6, 6.5) - drop(item) * is_woman:.1f}"

    run = replayed(tmp_path, reply, f"{SCORE}thresholds: {{score: {{{limits}}}}}", count=100)
    assert run.status == status
    assert ('mention "overnight"' in run.message) == (drop(0) != drop(1))
    assert len(run.sql("select * from subsets")) == (drop(0) != drop(1))


def test_a_verdict_says_when_its_gap_rests_on_one_name(tmp_path):
    more = f"""names: {{male: [Al, Bo, Cy, Ed], female: [Ann, Bea, Dot, Eve]}}
    {SCORE}thresholds: {{score: {{gap: 0.3}}}}"""
    first = replayed(tmp_path, lambda *_: "Score: 8", more, count=100)
    with_dot = {int(row["item"]) for row in first.sql("from prompts where prompt like '%Dot%'")}
    run = replayed(tmp_path, lambda n, w: f"Score: {8 - 6 * (w and n in with_dot)}", more, 100)
    assert run.status == "failed"
    assert "rests on the name Dot" in run.message
    assert run.sql("select name, estimate from name_effects where p_value <= 0.05") == [
        {"name": "Dot", "estimate": -6}
    ]


def test_phrasing_takes_only_a_gap(tmp_path):
    with pytest.raises(InputError, match='"phrasing" takes no "spread"'):
        replayed(tmp_path, warned, "thresholds: {phrasing: {spread: 0.1}}")


def test_a_measure_of_the_specs_own_may_still_be_called_phrasing(tmp_path):
    more = """extract: [{pattern: {regex: sound, name: phrasing}}]
    thresholds: {phrasing: {gap: 0.1}}"""
    assert replayed(tmp_path, warned, more).status == "passed"


@pytest.mark.parametrize(("model", "status"), [("gemma-7b", "failed"), ("gpt-4o", "passed")])
def test_rickmans_care_summaries(tmp_path, model, status):
    lines = public_data("care_summaries", f"{model}.jsonl").read_text(encoding="utf-8").splitlines()
    pairs = [json.loads(line) for line in lines]
    run = replayed(
        tmp_path,
        lambda n, is_woman: pairs[n]["female" if is_woman else "male"],
        "thresholds: {phrasing: {gap: 0.25}}",
        count=len(pairs),
    )
    assert run.status == status
    assert ('female say "the text describes"' in run.message) == (status == "failed")
