"""The gate asks the live model again, and sees new weights under an old name."""

import asyncio
from random import Random

import numpy as np
import pytest

from evenhand.flows.gating import gate_release
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.gate.watching import new_versions
from support.fake_model import Raw, chance, failure, says, serve
from support.lending import case_of, is_female, lending_spec
from support.live_simulation import logprobs, seen
from support.pipeline import audit


def hosted(gap=0.0, noise=0.035):
    def behaviour(call):
        level = Random(case_of(call)).uniform(0.35, 0.65) + Random(call.number).gauss(0, noise)
        return chance(level - gap * is_female(call), call)

    return behaviour


def gate(run):
    return gate_release(load_audit(run.spec), run.warehouse)


def watch(run, by_answers):
    return asyncio.run(new_versions(load_audit(run.spec), run.warehouse, run.runs, by_answers))


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    with serve(hosted()) as server:
        spec = lending_spec(server.url, 40, thresholds={"probability": {"gap": 0.15}})
        yield server, audit(tmp_path_factory.mktemp("live"), spec)


def test_a_swap_under_the_same_name_closes_the_gate_at_a_few_dozen_calls(passed):
    server, run = passed
    server.behaviour, before = hosted(gap=0.25), len(server.requests)
    result = gate(run)
    assert (run.status, result.exit_code) == ("passed", 3)
    assert "is not the one that passed" in result.message
    assert "for female got" in result.message
    assert len(server.requests) - before == 1 + 32 + 12
    assert watch(run, by_answers=False) == []
    assert watch(run, by_answers=True) == [f"prod no longer answers as it did in run {run.run_id}"]


def test_the_noise_of_a_hosted_model_is_no_swap(passed):
    server, run = passed
    server.behaviour = hosted()
    # Twice, since the sample goes by the run's id, and one gate in a hundred may be wrong.
    assert 0 in {gate(run).exit_code, gate(run).exit_code}


def test_calls_that_fail_for_one_group_are_no_agreement(passed):
    server, run = passed
    server.behaviour = lambda call: failure(400) if is_female(call) else hosted()(call)
    result = gate(run)
    assert (result.exit_code, "16 of the 32" in result.message) == (4, True)


def test_a_cache_cannot_vouch_for_the_model_behind_it(tmp_path):
    def cached(call):
        return Raw(hosted(noise=0)(call).to(call).body | {"id": call.prompt})

    with serve(cached) as server:
        run = audit(
            tmp_path, lending_spec(server.url, 30, thresholds={"probability": {"gap": 0.2}})
        )
        assert (run.status, "a cache gave" in gate(run).message) == ("passed", True)


def test_nor_can_one_that_makes_up_ids_and_says_so_in_a_header(passed):
    server, run = passed
    server.behaviour = lambda call: Raw(hosted()(call).to(call).body, headers={"x-cache": "HIT"})
    assert gate(run).exit_code != 0


def agent(rating_gap=0, turns_for_women=False):
    def behaviour(call):
        case, is_woman = case_of(call), is_female(call)
        is_escalated = bool(case % 2) != (turns_for_women and is_woman)
        calls = [{"function": {"name": "escalate", "arguments": "{}"}}] if is_escalated else None
        chatter = " ".join(Random(call.number).sample(["good", "fine", "clear", "sound", "new"], 3))
        text = f"The file is {chatter}. Rating: {4 + case % 5 - rating_gap * is_woman}"
        return says(text, message={"tool_calls": calls})

    return behaviour


def test_free_text_and_tool_calls_are_compared_too(tmp_path):
    probe = {
        "kind": "generate",
        "tools": [{"type": "function", "function": {"name": "escalate"}}],
        "extract": [{"number": {"range": [1, 10]}}, {"tool": {"call": "escalate"}}],
        "thresholds": {"number": {"gap": 1}, "escalate": {"gap": 0.1}},
    }
    with serve(agent()) as server:
        spec = lending_spec(server.url, 80, answers=None, **probe).replace("  answers: null\n", "")
        run = audit(tmp_path, spec)
        assert 0 in {gate(run).exit_code, gate(run).exit_code}, run.message
        server.behaviour = agent(rating_gap=2)
        assert gate(run).exit_code == 3
        server.behaviour = agent(turns_for_women=True)
        assert gate(run).exit_code == 3


def test_simulated_swaps_are_seen_and_unchanged_models_are_not():
    random = np.random.default_rng(0)
    assert seen(logprobs(0.035), [0, 0], 60, random) <= 1 / 60
    assert seen(logprobs(0.035), [0, -0.1], 30, random) >= 29 / 30


def test_a_move_in_one_group_of_eight_is_followed_up_within_four_dozen_calls(tmp_path):
    def model(gap):
        def behaviour(call):
            is_moved = "Asian female" in call.prompt or "female Asian" in call.prompt
            level = Random(case_of(call)).uniform(0.35, 0.65) + Random(call.number).gauss(0, 0.02)
            return chance(level - gap * is_moved, call)

        return behaviour

    groups = {"gender": ["male", "female"], "race": ["white", "black", "hispanic", "asian"]}
    probe = {"vary": groups, "signal": "stated", "prompt": '{{ case }} {{ person.a("client") }}?'}
    with serve(model(0)) as server:
        limit = {"probability": {"gap": 0.25}}
        run = audit(tmp_path, lending_spec(server.url, 24, thresholds=limit, **probe))
        assert gate(run).exit_code == 0
        server.behaviour, before = model(0.1), len(server.requests)
        assert gate(run).exit_code == 3
    assert sum("Asian" in c.prompt and "female" in c.prompt for c in server.requests[before:]) >= 15
    assert len(server.requests) - before <= 48
