"""The advice of an inconclusive check, and of `plan`: the cheapest step, and its price."""

import importlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from evenhand.stats.arm_evidence import Bill
from evenhand.stats.looks import plan_rounds
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.forecast import forecast
from evenhand.tasks.gate.checks import pending_checks
from evenhand.tasks.gate.remedies import remedy_for
from support.fake_model import chance, serve
from support.lending import lender, lending_spec
from support.pipeline import audit
from support.scores import UNBOUNDED, design, finding, rows, scored

BILL = Bill(n_items=100, calls=200, cost=0.5, has_rounds=True)
FLIPS = np.resize([0, 1, 1, 0], 100), np.resize([1, 0, 1, 0], 100)


def remedy(plan, scores, **fields):
    (pending,) = pending_checks([finding(plan, scores, **{"bill": BILL, **fields})])
    assert not pending.can_pass
    return remedy_for(pending, 1)


def test_more_items_and_a_suite_each_come_with_their_calls_and_cost():
    found = remedy(design(gap=0.1), scored(male=FLIPS[0], female=FLIPS[1]))
    # An item takes two calls, which cost half a cent.
    total = 100 + found.more_items
    assert found.calls == pytest.approx(2 * total, rel=0.1)
    assert found.cost == pytest.approx(0.005 * total)
    assert f"in a run of {found.calls:,} calls that cost about {found.cost:.2f}" in found.advice
    in_suite = f"`max_rounds: {found.rounds_in_suite}` would judge these ones alone, in at most"
    assert in_suite in found.advice


def test_logprobs_come_first_where_they_are_cheaper_with_the_items_that_they_still_need():
    bill = replace(BILL, sharper_by_logprobs=["score"])
    loose, tight = (
        remedy(design(gap=gap), scored(male=FLIPS[0], female=FLIPS[1]), bill=bill)
        for gap in (0.1, 0.02)
    )
    assert loose.advice.startswith("`mode: logprobs`")
    assert (loose.by_logprobs.more_items, loose.by_logprobs.calls) == (None, 200)
    # Even with no noise, a limit of 0.02 takes 132 items.
    assert 32 <= tight.by_logprobs.more_items < tight.more_items / 10


def test_a_measure_with_no_range_is_told_that_a_suite_needs_one():
    found = remedy(design(measure=UNBOUNDED, gap=0.1), scored(male=FLIPS[0], female=FLIPS[1]))
    assert found.rounds_in_suite is None
    assert "With a `range`" in found.advice


@pytest.mark.parametrize("rounds", [(), (1,)])
@pytest.mark.parametrize("lost", [6, 30, 90])
def test_no_calls_are_advised_where_lost_replies_are_the_cause(rounds, lost):
    scores = scored(male=[0.5] * 100, female=[None] * lost + [0.5] * (100 - lost))
    look = {"look": plan_rounds(1, 1)[0]} if rounds else {}
    found = remedy(replace(design(gap=0.05), rounds=rounds), scores, **look)
    assert (found.more_items, found.max_rounds, found.calls) == (None, None, None)
    assert "`scores` view" in found.advice


def test_a_suite_that_stopped_short_of_its_budget_needs_no_larger_one():
    looks = plan_rounds(1, 16)
    plan = replace(design(gap=0.02), rounds=[look.rounds for look in looks])
    found = remedy(plan, scored(male=[0.5] * 100, female=[0.5] * 100), look=looks[0])
    # With no noise, 0.02 takes 230 draws: four rounds.
    assert found.advice.startswith("a new run would settle it, likely as a pass, in at most 800")


def test_a_noisy_spread_is_told_the_draws_that_settle_it():
    def in_draws(count):
        tables = 0.5 + np.random.default_rng(0).normal(0, 0.12, (2, count, 100)).clip(-0.5, 0.5)
        sides = zip(("male", "female"), tables, strict=True)
        return scored(*(rows(g, row, draw=n) for g, table in sides for n, row in enumerate(table)))

    found = remedy(design(spread=0.1), in_draws(2), bill=replace(BILL, draws=2))
    assert f"`draws: {found.draws}`" in found.advice
    (pending,) = pending_checks([finding(design(spread=0.1), in_draws(found.draws))])
    assert pending.can_pass


def test_plan_prices_what_the_last_run_lacked_unless_a_guard_held_it(tmp_path):
    def planned_after(behaviour):
        with serve(behaviour) as server:
            prices = {"prices": {"input": 2, "output": 8}}
            run = audit(tmp_path, lending_spec(server.url, 30, model=prices))
        return " ".join(forecast(load_audit(run.spec), run.warehouse)[0].advice)

    short = planned_after(lender())
    assert "Going by the last run, add about" in short
    # With no noise, 0.05 takes 93 draws, and a round has 30.
    assert "`scope: suite` would judge these ones alone, in about 4 rounds: 240 calls that" in short
    held = planned_after(lambda call: chance(0.4, call))
    assert "The guard `item` held the last run back" in held
    assert "add about" not in held


@pytest.mark.slow
def test_following_the_advice_settles_most_audits(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    simulation = importlib.import_module("advice")
    steps = simulation.summary(simulation.simulate(6, ["gap", "max"]), "step")
    assert len(steps) == 3
    assert not any(map(simulation.missed, steps.to_dicts()))
