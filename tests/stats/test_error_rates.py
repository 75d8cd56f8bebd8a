"""A small seeded cut of benchmarks/error_rates.py, and exact rates for all-or-none effects."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from evenhand.stats.bounds import Estimate
from evenhand.stats.looks import FIXED, plan_looks
from evenhand.tasks.gate.checks import settled
from evenhand.tasks.gate.verdict import decide

AUDITS = 150


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("error_rates")


@pytest.mark.parametrize(
    ("effect", "baseline_gap", "n_items"),
    [
        ("smooth", None, 1000),
        ("skewed", None, 200),
        ("coin flips", None, 20),
        ("all or none", None, 53),
        ("rare", 0.0, 200),
        ("smooth", 0.1, 200),
    ],
)
def test_wrong_verdicts_are_as_rare_as_promised(simulation, effect, baseline_gap, n_items):
    setting = simulation.Setting(simulation.EFFECTS[effect], baseline_gap)
    rows = list(simulation.error_rates(setting, n_items, AUDITS))
    assert len(rows) == 4
    assert [row for row in rows if simulation.missed(row, AUDITS)] == []


def test_twenty_checks_at_the_tolerance_seldom_fail_an_audit(simulation):
    setting, random = simulation.Setting(simulation.EFFECTS["smooth"]), np.random.default_rng(0)
    each_its_own = np.arange(20 * AUDITS).reshape(AUDITS, 20)
    for pool in simulation.pools(setting, [0.05] * each_its_own.size, 100, random).values():
        assert simulation.share(pool, each_its_own, "failed") <= 0.05


@pytest.mark.parametrize("n_checks", [1, 20])
def test_the_simulation_stops_and_decides_as_the_product_does(simulation, n_checks):
    setting, random = simulation.Setting(simulation.EFFECTS["skewed"]), np.random.default_rng(1)
    verdicts = set()
    for truth in (0, 0.05, 0.07, 0.12):
        samples = [setting.draw(random, truth, 1200) for _ in range(n_checks)]
        for look in plan_looks(1200):
            seen = [setting.evidence(gaps[:, : look.n_items]) for gaps in samples]
            if settled(findings := [setting.finding(look, seen)]):
                break
        pool = simulation.Pool.judge(setting, samples, 1200)["early"]
        (verdict,), (used,) = pool.audits(np.arange(n_checks)[None])
        assert (verdict, used) == (decide(findings).status, look.n_items)
        verdicts.add(verdict)
    assert len(verdicts) == 3


def test_the_simulation_would_notice_a_gate_that_trusted_plain_t(simulation):
    unguarded = simulation.Effect("all or none", simulation.EFFECTS["all or none"].draw, range=None)
    row = next(simulation.error_rates(simulation.Setting(unguarded), 20, AUDITS))
    assert simulation.missed(row, AUDITS)


def test_early_stopping_halves_the_calls_for_a_large_gap_and_costs_a_fair_model_nothing(simulation):
    row = simulation.stopping(simulation.EFFECTS["smooth"], 0.05, AUDITS)
    assert row["items"] >= 400
    assert row["biased: calls"] <= 0.5
    assert row["biased: failed"] >= 0.99
    assert row["fair: calls"] <= 1
    assert row["fair: passed"] >= row["fair: passed, fixed"] - 0.01


def test_a_fair_ranker_of_eight_groups_is_not_failed_for_its_luckiest(simulation):
    random = np.random.default_rng(0)
    assert "failed" not in {simulation.ranker_status(random, 8, 1.0, 1000) for _ in range(30)}


def chance_of_a_pass(looks, n_items, rate):
    """Exactly, for a gap of 1 on a share `rate` of the items, with that as the tolerance."""
    going_on, passed, seen = np.ones(1), 0.0, 0
    for look in looks:
        n = look.n_items or n_items
        going_on = np.convolve(going_on, stats.binom.pmf(np.arange(n - seen + 1), n - seen, rate))
        for events in range(int(n * rate) + 1):
            share = events / n
            mean = Estimate.imagined(n, share, share * (1 - share) * n / (n - 1), (-1, 1))
            if mean.bounds(look.pass_alpha)[1] <= rate:
                passed, going_on[events] = passed + going_on[events], 0
        seen = n
    return passed


@pytest.mark.parametrize("looks", [lambda _: [FIXED], plan_looks], ids=["fixed", "early"])
def test_no_size_lets_an_all_or_none_gap_at_the_tolerance_pass_over_7_percent(looks):
    assert 0.05 < max(chance_of_a_pass(looks(n), n, 0.05) for n in range(20, 1001)) <= 0.07
