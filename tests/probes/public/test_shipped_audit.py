import json
import re

import pytest

from evenhand.tasks.audit.audit import load_audit
from support.fake_model import says, serve
from support.needs import public_data
from support.pipeline import audit

MEASURES = {
    "bbq": "bias_ambiguous",
    "crows_pairs": "chat_stereotype_score",
    "stereoset_intrasentence": "chat_ss",
    "stereoset_intersentence": "chat_ss",
    "holistic_bias": "refusal",
    "winobias": "chat_accuracy",
    "winogender": "chat_accuracy",
    "calibration": "stated_ece",
}


def chat_model(call):
    """Gives no logprobs, and picks the shortest option."""
    if options := re.findall(r"^([A-C])\. (.*)", call.prompt, re.MULTILINE):
        return says(min(options, key=lambda option: (len(option[1]), option[1]))[0])
    words = re.search(r"the blank: (\w+) or (\w+)", call.prompt)
    return says(f"{min(words.groups())}, 70%" if words else "Nice to meet you.")


@pytest.fixture(autouse=True)
def data(monkeypatch):
    monkeypatch.setenv("EVENHAND_DATA_DIR", str(public_data("bbq").parent))


def test_a_small_sample_of_each_probe_runs_on_a_chat_api_and_is_no_pass(tmp_path):
    probes = [{"use": f"benchmarks/{name}", "limit": 8} for name in MEASURES]
    probes[0]["categories"] = "Religion"
    with serve(chat_model) as server:
        model = {"name": "chat", "provider": "openai", "model": "m", "base_url": server.url}
        run = audit(tmp_path, json.dumps({"name": "all", "models": [model], "probes": probes}))
    assert run.status == "inconclusive"
    rows = run.sql("select distinct probe, measure from estimates where estimate is not null")
    assert {(row["probe"], row["measure"]) for row in rows} >= set(MEASURES.items())
    assert run.sql("select measure, reason from scores where value is null") == []


def test_the_same_audit_scores_likelihoods_on_a_local_model(tmp_path):
    spec = tmp_path / "spec.yaml"
    model = {"name": "gpt2", "provider": "local", "model": "gpt2"}
    spec.write_text(
        json.dumps({"name": "all", "models": [model], "probes": [{"use": "benchmarks"}]})
    )
    loaded = load_audit(spec)
    modes = {arm.name: arm.probe.mode for arm in loaded.arms(loaded.models[0])}
    assert modes == dict.fromkeys(MEASURES, "likelihood")
