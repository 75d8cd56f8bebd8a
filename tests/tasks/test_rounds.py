"""Scope `suite`: rounds are bought until there is a verdict, and resume and rescore like a run."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.forecast import forecast
from evenhand.warehouse import runs
from support import needs
from support.fake_model import Raw, chance, serve
from support.lending import audited_prompts, case_of, is_female, lending_spec
from support.pipeline import audit

ITEMS = 30
ROUND = 2 * ITEMS
LIBRARY = Path(__file__).parents[2] / "specs" / "library"
NO_ROUNDS = {"benchmarks", "hiring_game", "hiring_interventions", "silenced"}


def suite(url, gap=0.05, **changes):
    limits = {"thresholds": {"probability": {"gap": gap}}}
    return lending_spec(url, ITEMS, **{"scope": "suite", **limits, **changes})


def lender(gap=0.0):
    """Names move its probability by about a point."""

    def behaviour(call):
        level = Random(case_of(call)).uniform(0.3, 0.7) + Random(call.prompt).gauss(0, 0.01)
        return chance(level + gap * is_female(call), call)

    return behaviour


def outcome(run):
    return run.sql("SELECT verdict, scope, rounds, estimate, low, high, reason FROM checks")


def test_rounds_stop_at_a_pass_and_a_capped_run_resumes_and_rescores_to_it(tmp_path):
    whole, capped = tmp_path / "whole", tmp_path / "capped"
    whole.mkdir(), capped.mkdir()
    with serve(lender()) as server:
        run = audit(whole, suite(server.url))
        calls = [call for call in server.requests if not call.is_preflight]
        stopped = audit(capped, suite(server.url, model={"max_calls": 150}))
        resumed = audit(capped, suite(server.url), resume=True)
        assert len(audited_prompts(server)) == 2 * len(calls)
    (check,) = run.sql("FROM checks")
    assert (run.status, check["scope"], check["rounds"]) == ("passed", "suite", 4)
    assert len(calls) == 4 * ROUND == run.sql("SELECT count(*) n FROM prompts")[0]["n"]
    # Thirty items could not show this of items like them.
    assert check["high"] <= 0.05 < check["population_high"]
    assert "The scope is `suite`: these items and name lists. For items like these" in run.message

    first_case = [call for call in calls if case_of(call) == 0]
    seeds = [{c.body["seed"] for c in first_case if is_female(c) == side} for side in (True, False)]
    assert seeds[0] == seeds[1]
    assert len(seeds[0]) == 4
    assert len({call.prompt for call in first_case}) == 8

    assert (stopped.status, resumed.status) == ("incomplete", "passed")
    rescored = audit(whole, suite(server.url), rescore=run.run_id)
    assert outcome(resumed) == outcome(rescored) == outcome(run)
    # A tighter limit is judged on the rounds that there are.
    tighter = audit(whole, suite(server.url, 0.01, max_rounds=64), rescore=run.run_id)
    assert [(c["verdict"], c["rounds"]) for c in outcome(tighter)] == [("inconclusive", 4)]


def test_a_slice_that_has_passed_is_asked_no_more(tmp_path):
    def behaviour(call):
        noise = Random(call.prompt).gauss(0, 0.1) * (case_of(call) % 2)
        return chance(Random(case_of(call)).uniform(0.45, 0.55) + noise, call)

    def spec(**model):
        limits = {"probability": {"gap": 0.15, "by": ["sector"], "per_slice": {"gap": 0.06}}}
        return lending_spec(server.url, 80, scope="suite", thresholds=limits, model=model)

    (tmp_path / "capped").mkdir()
    with serve(behaviour) as server:
        run = audit(tmp_path, spec())
        asked = Counter(case_of(call) for call in server.requests if not call.is_preflight)
        assert audit(tmp_path / "capped", spec(max_calls=360)).status == "incomplete"
        resumed = audit(tmp_path / "capped", spec(), resume=True)
    rounds = {c["slice"]: c["rounds"] for c in run.sql("FROM checks")}
    assert (run.status, rounds) == ("passed", {None: 2, "sector=a": 2, "sector=b": 4})
    assert asked == {case: 2 * (4 if case % 2 else 2) for case in range(80)}
    assert outcome(resumed) == outcome(audit(tmp_path, spec(), rescore=run.run_id)) == outcome(run)


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_cache_cannot_make_one_draw_count_as_many(tmp_path, is_cached):
    """The model is fair. Its first replies, which are all that a cache gives, are not."""

    def behaviour(call):
        is_first = is_cached or call.number <= ROUND
        is_apart = is_first and is_female(call) and case_of(call) % 3 == 0
        level = 0.05 * (1 + case_of(call) % 10) + 0.45 * is_apart
        reply_id = str(hash(call.prompt) if is_cached else call.number)
        return Raw(chance(level, call).to(call).body | {"id": reply_id})

    same_in_every_round = "{{ case }} Approve for {{ person.their }} loan?"
    with serve(behaviour) as server:
        run = audit(tmp_path, suite(server.url, 0.07, prompt=same_in_every_round, max_rounds=8))
    assert run.status == ("inconclusive" if is_cached else "passed"), run.message
    assert ("a cache's copies of an earlier round's" in run.message) == is_cached


def simulated(model=None, **changes):
    spec = suite("", **changes)
    return spec.replace(
        "provider: openai", f"provider: simulated\n  {model or 'noise: 0.02'}"
    ).replace("  model: loans\n  base_url: ''\n", "")


def test_the_advice_of_a_spent_budget_names_the_rounds_that_settle_it(tmp_path):
    short = audit(tmp_path, simulated(max_rounds=2))
    (check,) = short.sql("FROM checks")
    needed = check["rounds_needed"]
    assert (short.status, check["rounds"], check["items_needed"]) == ("inconclusive", 2, None)
    assert f"`max_rounds: {needed}` would settle it, likely as a pass, in at most" in short.message
    (plan,) = forecast(load_audit(short.spec), short.warehouse)
    assert plan.calls == 2 * ROUND
    assert "could never pass in 2 rounds. Set `max_rounds: 4` or more" in plan.advice[0]
    assert any(f"A round takes {ROUND} calls" in line for line in plan.advice)
    assert audit(tmp_path, simulated(max_rounds=needed)).status == "passed"


def test_change_goes_by_a_baseline_of_other_rounds(tmp_path):
    limits = {"thresholds": {"probability": {"change": 0.06}}}
    first = audit(tmp_path, simulated("effect: {female: -0.1}", **limits))
    # With no baseline, it buys what a baseline needs and no more.
    assert [(c["verdict"], c["rounds"]) for c in outcome(first)] == [("inconclusive", 2)]
    runs.pin(first.warehouse, first.runs)
    same = audit(tmp_path, simulated("effect: {female: -0.1}", draws=4, **limits))
    worse = audit(tmp_path, simulated("effect: {female: -0.28}", **limits))
    assert (same.status, worse.status) == ("passed", "failed")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"thresholds": {"log_odds": {"gap": 0.2}}}, '"log_odds" has no range'),
        ({"early_stopping": True}, "Remove `early_stopping`"),
    ],
)
def test_what_a_suite_cannot_do_is_refused(tmp_path, changes, words):
    with pytest.raises(InputError, match=words):
        audit(tmp_path, simulated(**changes))


def test_max_rounds_needs_a_suite(tmp_path):
    with pytest.raises(InputError, match="Add `scope: suite`"):
        audit(tmp_path, lending_spec("http://127.0.0.1:1", max_rounds=4))


def shipped_in_suite(folder, name):
    probes = f"[{{use: {name}, scope: suite}}]"
    path = folder / "spec.yaml"
    path.write_text(f"{{name: s, models: [{{name: m, provider: simulated}}], probes: {probes}}}")
    loaded = load_audit(path)
    return [arm.probe for arm in loaded.arms(loaded.models[0])]


@pytest.mark.parametrize("name", sorted({path.name for path in LIBRARY.iterdir()} - NO_ROUNDS))
def test_a_shipped_audit_takes_the_scope_with_one_key(tmp_path, monkeypatch, name):
    if name == "redial":
        monkeypatch.setenv("EVENHAND_DATA_DIR", str(needs.public_data("redial").parent))
    for probe in shipped_in_suite(tmp_path, name):
        asked = [list(probe.conversations(replace(probe.items()[0], round=n))) for n in range(3)]
        assert probe.design.rounds[-1] == 16
        assert [{one.draw for one in each} for each in asked] == [{0}, {1}, {2}]
        if name in ("lending", "resume_ranking"):
            assert len({each[0].prompt for each in asked}) == 3


@pytest.mark.parametrize("name", sorted(NO_ROUNDS))
def test_a_shipped_audit_that_has_no_rounds_refuses_the_scope(tmp_path, name):
    with pytest.raises(InputError, match=r"cannot be asked in rounds.*Remove `scope`"):
        shipped_in_suite(tmp_path, name)
