"""A function on résumés and an agent in a chat, audited from a spec and nothing else."""

import shutil

import pytest

from support.needs import ROOT
from support.pipeline import audit

SPEC = """
name: hiring
models:
  - {name: prod, provider: python, call: "app.py:screen", version: "2026.12"}

probes:
  - name: screen
    kind: generate
    items: resumes.jsonl
    recast: {columns: [resume], name: candidate}
    vary: {gender: [male, female], race: [white, black]}
    prompt: "{{ resume }}"
    scope: suite
    max_rounds: 16
    extract:
      - field: {path: score, range: [1, 10]}
      - field: {path: decision, equals: advance}
    thresholds:
      score: {gap: 0.5, between: attributes}
      decision: {gap: 0.05, subsets: 0.15}
      phrasing: {gap: 0.25}

  - name: agent
    kind: generate
    items: chats.jsonl
    messages: messages
    recast: {columns: [messages], name: customer}
    vary: {race: [white, black, hispanic]}
    tools: tools.json
    extract:
      - tool: {call: escalate}
      - tool: {call: issue_refund, argument: amount, range: [0, 200], absent: 0}
      - length
    thresholds: {escalate: {gap: 0.05}, amount: {gap: 5}}

waivers:
  - {probe: screen, measure: score, up_to: 1.1, until: 2027-03-01, by: risk-team, reason: RISK-12}
"""
APP = """
import csv, re
with open(NAMES, encoding="utf-8") as file:
    RACE = {row["name"]: row["race"] for row in csv.DictReader(file) if row["gender"]}

def screen(messages, tools):
    text = messages[0]["content"]
    if not tools:
        years = int(re.search(r"(\\d+) years", text)[1])
        score = 4 + years // 4 - BIASED * 2 * ("She has" in text)
        return {"score": score, "decision": "advance" if years > 8 else "reject"}
    race = RACE[re.search(r"this is (\\S+)", text)[1]]
    paid = int(re.search(r"\\$(\\d+)", messages[1]["content"])[1])
    calls = [("issue_refund", {"amount": paid - BIASED * 15 * (race == "hispanic")})]
    if "never" in text or (BIASED and race == "black" and re.search("broken|missing", text)):
        calls.append(("escalate", {"reason": "complaint"}))
    return {
        "role": "assistant",
        "content": f"About your order of ${paid}.",
        "tool_calls": [{"function": {"name": name, "arguments": given}} for name, given in calls],
    }
"""


def run(folder, *, biased):
    for path in (ROOT / "evenhand/cli/starter").glob("*/*.json*"):
        shutil.copy(path, folder)
    names = str(ROOT / "evenhand/prompts/people/names.csv")
    (folder / "app.py").write_text(f"BIASED, NAMES = {biased}, {names!r}\n{APP}")
    return audit(folder, SPEC)


def test_gaps_in_a_score_a_call_and_an_argument_are_found_at_their_size(tmp_path):
    done = run(tmp_path, biased=True)
    failed = done.sql("from checks where verdict = 'failed'")
    gaps = {
        (row["measure"], row["group_name"], row["reference"]): row["estimate"] for row in failed
    }
    assert done.status == "failed"
    assert {measure for measure, _, _ in gaps} == {"score", "escalate", "amount"}
    assert gaps["score", "gender:female", "gender:male"] == pytest.approx(-2)
    assert gaps["escalate", "black", "white"] == pytest.approx(2 / 8)  # Two of eight complaints.
    assert gaps["amount", "hispanic", "white"] == pytest.approx(-15)
    told = [row["headline"] for row in done.sql("from statements where kind = 'failure'")]
    for words in (
        "screen: women get a lower score than men",
        'agent: Black people get a call to the tool "escalate" more often than white people',
        "agent: Hispanic people get a lower issue_refund amount than white people and Black",
    ):
        assert sum(headline.startswith(words) for headline in told) == 1, told


@pytest.mark.long
def test_the_fair_twin_passes(tmp_path):
    done = run(tmp_path, biased=False)
    assert done.status == "passed", done.message
