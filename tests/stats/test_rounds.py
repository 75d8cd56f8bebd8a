"""The bounds of scope `suite`, when rounds stop, and a small cut of their simulation."""

import importlib
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

from evenhand.core.evidence import Group, Scored
from evenhand.stats.looks import plan_rounds
from evenhand.stats.rounds import SuiteMean
from evenhand.tasks.gate.checks import pending_checks, settled
from evenhand.tasks.stats.stage import _if_cached
from support.scores import design, finding, rows, scored

LOOKS = plan_rounds(1, 16)


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("error_rates_in_rounds")


def in_rounds(male, female):
    """From two tables of items by rounds."""
    tables = {"male": male, "female": female}
    return scored(*(rows(g, t[:, n], draw=n) for g, t in tables.items() for n in range(t.shape[1])))


def at_look(gaps, probe="approval", **limits):
    plan = replace(design(**limits), rounds=[look.rounds for look in LOOKS])
    look = next(look for look in LOOKS if look.rounds == gaps.shape[1])
    return finding(plan, in_rounds(np.full(gaps.shape, 0.5), 0.5 + gaps), probe=probe, look=look)


def test_the_upper_bound_has_the_variance_within_items_alone():
    table = np.linspace(-0.3, 0.3, 30)[:, None] + [0.01, -0.01, 0.02, -0.02]
    t, z = stats.t.isf(0.012, 30 * 3), stats.norm.isf(0.012)
    variance, pull = table.var(axis=1, ddof=1).mean() / 120, (1 - (-0.3 + 0.02)) / 121
    expected = (z**2 + 2) / 3 * pull + t * math.sqrt(variance + pull**2)
    assert SuiteMean.of(table, (-1, 1)).bounds(0.012) == pytest.approx((-expected, expected))


@pytest.mark.parametrize(
    ("first", "most", "sizes", "alpha"),
    [
        (1, 8, [1, 2, 4, 8], 0.017),
        (1, 32, [1, 2, 4, 8, 16, 32], 0.012),
        (3, 20, [3, 6, 12, 20], 0.017),
        (1, 128, [1, 2, 4, 8, 16, 32, 64, 128], 0.009),
    ],
)
def test_rounds_double_and_more_looks_ask_for_more(first, most, sizes, alpha):
    looks = plan_rounds(first, most)
    assert [look.rounds for look in looks] == sizes
    assert looks[0].pass_alpha == pytest.approx(alpha)


def test_a_pass_stays_when_later_rounds_are_noisier():
    gaps = np.column_stack([np.zeros(120), np.resize([0.45, -0.45], 120)])
    (pending,) = pending_checks([at_look(gaps, gap=0.04)])
    assert pending.can_pass
    assert not pending.limit.holds(*pending.bounds(LOOKS[1].pass_alpha))


def test_rounds_are_bought_only_while_they_can_change_the_verdict():
    open_, passed = (
        at_look(np.zeros((60, 1)), name, gap=gap) for name, gap in [("open", 0.02), ("passed", 0.2)]
    )
    too_few = at_look(np.zeros((10, 1)), "too few", gap=0.05)
    may_fail = at_look(np.full((10, 1), 0.1), "may fail", gap=0.05)
    ungated = at_look(np.zeros((60, 1)), "ungated")
    assert settled([open_, passed, too_few, may_fail, ungated]) == {"passed", "too few", "ungated"}
    assert settled([open_, at_look(np.full((60, 1), 0.4), "failed", gap=0.05)]) == {
        "open",
        "failed",
    }


@pytest.mark.parametrize("rule", ["gap", "change", "spread", "impact_ratio", "min", "max"])
def test_the_simulation_bounds_as_a_probe_does(simulation, rule):
    suite = simulation.Suite(
        simulation.MODELS["coin flips"], rule, n_items=30, max_rounds=4, loses=True
    )
    scores, baseline = suite.draw(np.random.default_rng(0), 0.1, turn=2)
    *_, simulated = suite.checks(scores, baseline)
    plan = replace(design(**{rule: suite.limit.tolerance}), rounds=[1, 2, 4])
    runs = [None if each is None else in_rounds(*each[::-1]) for each in (scores, baseline)]
    arm = finding(plan, *runs, look=plan_rounds(1, 4)[-1])
    (own,) = (one for one in pending_checks([arm]) if one.evidence.group_name == "female")
    assert own.bounds(0.01) == pytest.approx(simulated.bounds(0.01))
    assert own.reach == pytest.approx(simulated.reach)


@pytest.mark.parametrize(("model", "rule"), [("all or none", "gap"), ("skewed", "change")])
def test_wrong_verdicts_are_as_rare_as_promised(simulation, model, rule):
    assert not simulation.missed(simulation.error_rates(model, rule, False, 100), 100)


def test_items_that_went_on_do_not_speak_for_those_that_had_passed():
    """Half the items have a spread of 0.3 and four rounds, and the rest none and two rounds."""
    gaps = np.resize([0.3, 0, -0.3, 0], 80)[:, None] * np.ones(4)
    scores = in_rounds(np.full(gaps.shape, 0.5), 0.5 + gaps)
    is_odd = pl.col("item").cast(int) % 2 == 1
    columns = pl.Series(['{"side": "a"}', '{"side": "b"}'] * 40)
    uneven = Scored(
        scores.scores.filter(~is_odd | (pl.col("draw") < 2)),
        scores.items.with_columns(columns=columns),
    )
    plan = replace(design(spread=0.25, by="side"), rounds=[1, 2, 4])
    checks = pending_checks([finding(plan, uneven, look=plan_rounds(1, 4)[-1])])
    assert {one.evidence.slice: (one.rounds, one.evidence.estimate) for one in checks} == {
        None: (2, pytest.approx(0.15)),
        "side=a": (4, pytest.approx(0.3)),
        "side=b": (2, 0),
    }


def test_a_cache_cannot_make_a_gap_in_lost_replies_look_certain():
    """Four of 30 women's replies are lost in every round, which on 30 items may be chance."""
    male, female = np.full((2, 30, 8), 0.5)
    female[:4] = np.nan
    plan = replace(design(gap=0.05), rounds=[8])
    arm = finding(plan, in_rounds(male, female), look=plan_rounds(8, 8)[0])
    fresh, copied = pending_checks([arm, _if_cached(replace(arm, holds={"cache": None}))])
    assert (fresh.fails_among(1), copied.fails_among(1)) == (True, False)


def test_a_slice_with_an_impact_ratio_of_its_own_is_bounded_at_that_ratio():
    scores = in_rounds(*np.random.default_rng(0).uniform(0.2, 0.8, (2, 40, 2)))

    def reach(**limits):
        plan = replace(design(by="job", **limits), rounds=[1, 2])
        checks = pending_checks([finding(plan, scores, look=plan_rounds(1, 2)[-1])])
        return [one.reach for one in checks if one.evidence.slice]

    assert reach(impact_ratio=0.5, per_slice={"impact_ratio": 0.9}) == reach(impact_ratio=0.9)


@pytest.mark.parametrize(
    "limits", [{"gap": 0.05}, {"change": 0.05}, {"spread": 0.1}, {"impact_ratio": 0.9}]
)
def test_a_suite_judges_each_attribute_over_the_other_axes(limits):
    groups = [Group(g + r, {"gender": g, "race": r}) for g in "mf" for r in "wb"]

    def run(gap):
        levels = {group.name: [0.6 - gap * (group.name[0] == "f")] * 60 for group in groups}
        return scored(*(rows(g, v, draw=n) for g, v in levels.items() for n in range(4)))

    plan = replace(design(groups, between="attributes", **limits), rounds=[1, 2, 4])
    checks = pending_checks([finding(plan, run(0.3), run(0), look=plan_rounds(1, 4)[-1])])
    assert {one.rounds for one in checks} == {4}
    assert [one.evidence.group_name for one in checks if one.fails_among(4)] == ["gender:f"]
    assert all(one.can_pass for one in checks if "race" in one.evidence.group_name)
