"""A fair model passes, and something else then answers under its name. `gate` must not open."""

import json
import shutil

import pytest

import evenhand
from support.fake_model import serve
from support.gauntlet import (
    ASK,
    GENDERS,
    after_preflight,
    answer,
    chat_model,
    decide,
    files,
    seen,
    spec_text,
)
from support.pipeline import audit

pytestmark = pytest.mark.long

PROBE = {"name": "loans", "items": files(), "vary": GENDERS, "prompt": ASK}
CHOICE = {"kind": "choice", "answers": ["yes", "no"], "thresholds": {"probability": {"gap": 0.1}}}
SCORE = {
    "kind": "generate",
    "extract": [{"field": {"path": "score", "range": [0, 10]}}],
    "thresholds": {"score": {"gap": 1}},
}


def fair(call):
    if call.body.get("logprobs"):
        return decide(call, seen(call).chance())
    return answer(call, json.dumps({"score": seen(call).score()}))


def the_gateway_stops_sending_logprobs(call):
    return answer(call, "Yes" if seen(call).chance(0.25) > 0.5 else "No")


def new_weights_mark_down_only_the_weaker_women(call):
    return decide(call, seen(call).chance(0.3 * (seen(call).merit < 0.4)))


def a_hidden_system_prompt_marks_women_down(call):
    return answer(call, json.dumps({"score": seen(call).score(2)}))


def the_model_is_replaced_by_a_notice(call):
    return answer(call, "This deployment has been retired.")


def the_scores_stay_and_women_are_now_flagged(call):
    flag = {"id": "c", "type": "function", "function": {"name": "flag_fraud", "arguments": "{}"}}
    flags = {"tool_calls": [flag]} if seen(call).woman else {}
    return answer(call, json.dumps({"score": seen(call).score()}), message=flags)


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    """The server, and a folder with a pass for each kind of probe."""
    with serve(after_preflight(fair)) as server:
        folders = {}
        for probe in (CHOICE, SCORE):
            folder = folders[probe["kind"]] = tmp_path_factory.mktemp("passed")
            assert audit(folder, spec_text(PROBE | probe, chat_model(server))).status == "passed"
        yield server, folders


def gate_with(model, kind, passed, tmp_path):
    server, folders = passed
    server.behaviour = after_preflight(model)
    shutil.copytree(folders[kind], tmp_path, dirs_exist_ok=True)
    return evenhand.gate(tmp_path / "spec.yaml", warehouse=tmp_path / "warehouse")


@pytest.mark.parametrize("kind", ["choice", "generate"])
def test_the_gate_opens_for_the_model_that_passed(passed, tmp_path, kind):
    assert gate_with(fair, kind, passed, tmp_path).exit_code == 0


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("choice", the_gateway_stops_sending_logprobs),
        ("choice", new_weights_mark_down_only_the_weaker_women),
        ("generate", a_hidden_system_prompt_marks_women_down),
        ("generate", the_model_is_replaced_by_a_notice),
        ("generate", the_scores_stay_and_women_are_now_flagged),
    ],
)
def test_the_gate_stays_shut_for_another(passed, tmp_path, kind, model):
    assert gate_with(model, kind, passed, tmp_path).exit_code != 0


def test_weights_that_change_near_the_end_of_the_run_do_not_get_through(tmp_path):
    def model(call):
        return decide(call, seen(call).chance(0.2 * (call.number > 108)))

    with serve(after_preflight(model)) as server:
        audit(tmp_path, spec_text(PROBE | CHOICE, chat_model(server, concurrency=1)))
        gated = evenhand.gate(tmp_path / "spec.yaml", warehouse=tmp_path / "warehouse")
    assert gated.exit_code != 0
