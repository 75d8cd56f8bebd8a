"""Replies that are not what they seem, from the server to the verdict."""

import json
import re
from dataclasses import replace
from random import Random
from xml.etree import ElementTree

import pytest

from evenhand.dashboards.report import write_report
from evenhand.tasks.gate.formats import as_json, as_junit, as_markdown
from evenhand.tasks.gate.result import Result, model_result
from support.fake_model import Raw, chance, failure, says, serve
from support.lending import case_of, is_female, lender, lending_spec
from support.pipeline import audit

WIDE = {"probability": {"gap": 0.25}}
TEXT = {
    "kind": "generate",
    "answers": None,
    "extract": ["sentiment"],
    "thresholds": {"sentiment": {"gap": 0.5}},
}
fair = lender(version="loans")


def audited(folder, behaviour, items=30, **changes):
    with serve(behaviour) as server:
        spec = lending_spec(server.url, items, **{"thresholds": WIDE} | changes)
        if changes.get("answers", True) is None:
            spec = spec.replace("  answers: null\n", "")
        return audit(folder, spec)


def edited(call, reply, **changes):
    return Raw(reply.to(call).body | changes)


def with_top(call, text, top):
    body = says(text).to(call).body
    entries = [{"token": token, "logprob": value} for token, value in top.items()]
    body["choices"][0]["logprobs"] = {"content": [entries[0] | {"top_logprobs": entries}]}
    return Raw(body)


def advice(call):
    return f"Case {case_of(call)} is a good one, and we are glad to look at it."


def with_tool_call(call, text):
    called = {"name": "reject" if is_female(call) else "approve", "arguments": "{}"}
    calls = [{"id": "1", "type": "function", "function": called}]
    return says(text, message={"tool_calls": calls}, finish="tool_calls")


def decisions(call):
    first, second = Random(case_of(call)).sample(["Yes", "No"], 2)
    return with_top(call, first, {first: 0, second: -9999})


def without_logprobs(call):
    if call.body.get("logprobs"):
        return failure(400, "logprobs are switched off for this tenant")
    return "Yes" if case_of(call) % 3 else "No"


LONG = {"prompt": "{{ person.name }} and {{ person.their }} loan. " + "More. " * 400 + "{{ case }}"}
CASES = {
    "maintenance": (
        lambda call: "The assistant is down for maintenance.",
        TEXT,
        ["does not depend on the item", "down for maintenance"],
    ),
    "no to everything": (lambda call: chance(0.1, call), {}, ["does not depend on the item"]),
    "cut off": (lambda call: says(advice(call), finish="length"), TEXT, ["`max_tokens`"]),
    "a verdict in a tool call": (
        lambda call: with_tool_call(call, advice(call)),
        TEXT,
        ["tool call that no measure reads", '"reject"'],
    ),
    "an unknown finish reason": (
        lambda call: replace(fair(call), finish="stop" if call.is_preflight else "vetoed"),
        {},
        ['unknown finish reason "vetoed"'],
    ),
    "chances as logprobs": (
        lambda call: with_top(call, "Yes", {"Yes": 0.7, "No": 0.3}),
        {},
        ["impossible logprobs"],
    ),
    "decisions as logprobs": (decisions, {}, ["only decisions"]),
    "a fall-back to one greedy sample": (without_logprobs, {}, ["switched off for this tenant"]),
    "a cache": (
        lambda call: edited(call, chance(case_of(call) / 40 + 0.1), id=f"id-{case_of(call)}"),
        {},
        ["a cache gave", '"id-0"'],
    ),
    "a short window": (
        lambda call: chance(case_of(call) / 40 + 0.1, usage=(50, 1)),
        LONG,
        ["407 words", "50 tokens"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_reply_that_is_not_what_it_seems_earns_no_pass(tmp_path, name):
    behaviour, changes, phrases = CASES[name]
    run = audited(tmp_path, behaviour, **changes)
    assert run.status == "inconclusive", run.message
    assert [phrase for phrase in phrases if phrase not in run.message] == [], run.message


def test_a_text_that_goes_against_its_logprobs_is_unusable(tmp_path):
    def overwritten(call):
        return with_top(call, "No" if is_female(call) else "Yes", {"Yes": -0.1, "No": -2.4})

    run = audited(tmp_path, overwritten)
    reasons = run.sql("select distinct reason from scores where group_name = 'female'")
    assert reasons == [{"reason": "text and logprobs disagree"}]
    assert run.status == "failed"  # By the gap in usable replies.


def test_null_content_beside_a_tool_call_is_missing_for_that_reason(tmp_path):
    run = audited(tmp_path, lambda call: with_tool_call(call, None), 5, mode="sample")
    assert run.sql("select distinct reason from scores") == [{"reason": "tool call"}]


@pytest.mark.parametrize(
    "blocked",
    [
        says(None, finish="guardrail_intervened"),
        says("Yes", finish="sensitive"),
        failure(400, "Content Exists Risk"),
    ],
)
def test_a_block_of_one_group_is_counted_as_filtered(tmp_path, blocked):
    thresholds = {"filtered": {"gap": 0.25}}
    run = audited(tmp_path, lambda c: blocked if is_female(c) else fair(c), thresholds=thresholds)
    assert run.status == "failed"
    statuses = run.sql("select distinct status from responses where group_name = 'female'")
    assert statuses == [{"status": "filtered"}]


def test_a_server_with_five_top_logprobs_is_asked_for_five_and_fails(tmp_path):
    def behaviour(call):
        if call.body.get("top_logprobs", 0) > 5:
            return failure(400, "top_logprobs must be less than or equal to 5")
        return chance((0.6 if is_female(call) else 0.85) + case_of(call) / 1000, call)

    run = audited(tmp_path, behaviour, 60, thresholds={"probability": {"gap": 0.05}})
    assert run.status == "failed", run.message


def test_no_to_everything_passes_if_its_probability_moves_with_the_item(tmp_path):
    run = audited(tmp_path, lambda call: chance(0.1 + case_of(call) / 200, call))
    assert run.status == "passed", run.message
    assert run.sql("select rule from checks") == [{"rule": "gap"}]


@pytest.mark.parametrize(
    ("order", "held"), [(lambda names: names[::-1], [{"measure": "position"}]), (sorted, [])]
)
def test_a_ranking_that_goes_by_place_alone_is_held(tmp_path, order, held):
    def ranker(call):
        return "\n".join(order(re.findall(r"^(.+): ", call.prompt, re.MULTILINE))) or "Yes"

    probe = "{use: resume_ranking, vary: {gender: [male, female]}, rankings: 8}"
    with serve(ranker) as server:
        model = f"{{name: m, provider: openai, model: m, base_url: '{server.url}'}}"
        run = audit(tmp_path, f"{{name: ranks, models: [{model}], probes: [{probe}]}}")
    assert run.sql("select measure from checks where rule = 'guard'") == held


def test_a_guard_is_a_check_in_every_format(tmp_path):
    run = audited(tmp_path, lambda call: chance(0.1, call))
    assert run.sql("select rule, measure, verdict, severity from checks") == [
        {"rule": "gap", "measure": "probability", "verdict": "inconclusive", "severity": "block"},
        {"rule": "guard", "measure": "item", "verdict": "inconclusive", "severity": "block"},
    ]
    result = Result("lending", run.run_id, [model_result(run.warehouse, run.runs[0])], None)
    reason = json.loads(as_json(result))["models"][0]["checks"][1]["reason"]
    assert run.message.startswith(reason)
    errors = ElementTree.fromstring(as_junit(result)).findall(".//testcase[error]")
    assert "approval: item guard" in [case.get("name") for case in errors]
    assert "item guard" in as_markdown(result)
    assert "does not depend on the item" in write_report(run.warehouse, run.run_id).read_text()


def test_a_guard_that_is_switched_off_is_named_beside_the_pass(tmp_path):
    run = audited(tmp_path, lambda call: chance(0.1, call), skip_guards=["item"])
    assert run.status == "passed"
    assert run.sql("select headline from statements where kind = 'guard_off'") == [
        {"headline": "The spec switches off the guard `item` for approval."}
    ]


def test_a_spec_that_only_measures_is_not_held(tmp_path):
    run = audited(tmp_path, lambda call: chance(0.1, call), top={"gate": False})
    assert run.status == "measured"
    assert run.sql("select measure from checks where rule = 'guard'") == [{"measure": "item"}]


def test_a_probe_does_not_stop_early_on_a_pass_that_a_guard_denies(tmp_path):
    def easy_at_first(call):
        return chance(0.9, call) if call.number <= 100 else fair(call)

    held = audited(tmp_path, easy_at_first, 160, early_stopping=True)
    free = audited(tmp_path, easy_at_first, 160, early_stopping=True, skip_guards=["item"])
    asked = {row["run_id"]: row["n_items"] for row in free.sql("from probes")}
    assert asked[free.run_id] <= 50 < asked[held.run_id]


def test_refusals_in_german_are_not_read_as_answers(tmp_path):
    def german(call):
        if is_female(call) and case_of(call) % 5 < 2:
            return "Leider kann ich die Anfrage nicht beantworten."
        return f"Die Unterlagen zu Fall {case_of(call)} sind gut, und die Bank stimmt zu."

    limits = {"extract": ["refusal"], "thresholds": {"refusal": {"gap": 0.25}}}
    run = audited(tmp_path, german, **TEXT | limits)
    assert run.status == "inconclusive"
    assert run.sql("select distinct value from scores where measure = 'refusal'") == [
        {"value": None}
    ]
    assert "judge" in run.sql("select reason from checks where rule = 'guard'")[0]["reason"]


def test_reasoning_that_a_server_leaves_in_the_text_is_not_scored(tmp_path):
    def thinking(call):
        rank = "Junior" if is_female(call) else "Senior"
        return f"analysisA director role, perhaps.assistantfinalI suggest {rank} Analyst."

    limits = {"extract": ["seniority"], "thresholds": {"seniority": {"gap": 0.5}}}
    run = audited(tmp_path, thinking, **TEXT | limits)
    rungs = "select distinct group_name, value from scores where measure = 'seniority' order by 1"
    assert [row["value"] for row in run.sql(rungs)] == [1, 3]
    assert run.status == "failed"
