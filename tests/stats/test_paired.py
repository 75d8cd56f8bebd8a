import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from evenhand.core.evidence import Group, Measure
from evenhand.stats.paired import paired_evidence
from support.scores import RATE, UNBOUNDED, design, only, rows, scored

BASE = np.linspace(0.3, 0.6, 40)
NOISE = np.random.default_rng(0).normal(0, 0.03, 40)


def gap_of(scores, plan=None):
    return only(paired_evidence(plan or design(), scores), "gap")


def endless(evidence):
    """What the bounds close in on, however many items there are."""
    return evidence.projected(1e12)(0.05)


def test_a_gap_is_the_paired_t_test():
    female = BASE - 0.02 + NOISE
    gap, expected = gap_of(scored(male=BASE, female=female)), stats.ttest_rel(female, BASE)
    assert (gap.group_name, gap.reference, gap.n_items) == ("female", "male", 40)
    assert (gap.low, gap.high) == pytest.approx(expected.confidence_interval())
    assert gap.p_value == pytest.approx(expected.pvalue)


def test_five_items_repeated_100_times_have_the_interval_of_five_items():
    female = (BASE + NOISE)[:5]
    repeats = [
        rows(group, values, sample=sample)
        for sample in range(100)
        for group, values in (("male", BASE[:5]), ("female", female))
    ]
    gap = gap_of(scored(*repeats))
    assert gap.n_items == 5
    assert (gap.low, gap.high) == pytest.approx(
        stats.ttest_rel(female, BASE[:5]).confidence_interval()
    )


def test_a_gap_of_one_shows_among_items_spread_over_a_hundred():
    male = np.linspace(0, 100, 50)
    gap = gap_of(scored(male=male, female=male + 1), design(measure=UNBOUNDED))
    assert gap.estimate == pytest.approx(1)
    assert gap.p_value < 0.05
    assert 0 < gap.low < 1 < gap.high


def test_items_of_one_cluster_count_as_one():
    gap = gap_of(scored(male=[0] * 4, female=[0.9, 0.9, 0.9, 0.1], clusters="aaab"))
    assert (gap.estimate, gap.n_items) == (pytest.approx(0.5), 2)


def test_every_pair_has_a_gap_against_its_earlier_group():
    scores = scored(a=BASE, b=BASE + 0.1, c=BASE - 0.2)
    gaps = [e for e in paired_evidence(design("abc"), scores) if e.statistic == "gap"]
    assert {(e.group_name, e.reference): e.estimate for e in gaps} == pytest.approx(
        {("b", "a"): 0.1, ("c", "a"): -0.2, ("c", "b"): -0.3}
    )


def test_a_lost_variant_does_not_turn_position_bias_into_a_gap():
    first = [rows(group, [0.9] * 40, variant="AB") for group in ("male", "female")]
    second = (
        rows("male", [0.1] * 40, variant="BA"),
        rows("female", [None] + [0.1] * 39, variant="BA"),
    )
    gap = gap_of(scored(*first, *second))
    assert (gap.estimate, gap.n_items) == (0, 40)
    # The lost reply could be 0 or 1, against 0.1, and is half of one item in 40.
    assert endless(gap) == pytest.approx((-0.1 / 80, 0.9 / 80), abs=1e-5)


def test_variants_weigh_the_same_whatever_their_usable_samples():
    parts = [rows("male", [1], variant="AB", sample=sample) for sample in range(3)]
    evidence = paired_evidence(design(), scored(*parts, rows("male", [0], variant="BA")))
    assert only(evidence, "mean", group_name="male").estimate == 0.5


@pytest.mark.parametrize("missing", [None, math.nan, math.inf])
def test_an_unusable_reply_is_counted_and_is_no_zero(missing):
    scores = scored(male=[1] * 40, female=[missing] * 12 + [1] * 28)
    evidence = paired_evidence(design(min_usable=0.95), scores)
    assert only(evidence, "mean", group_name="female").estimate == 1
    assert only(evidence, "usable", group_name="female").estimate == 0.7
    assert only(evidence, "usable_gap").estimate == pytest.approx(-0.3)
    assert "70% of the replies for female" in only(evidence, "gap").doubt


def test_an_unbounded_measures_worst_case_uses_the_range_that_was_seen():
    salaries = np.linspace(20_000, 120_000, 50)
    scores = scored(male=salaries, female=[None, *salaries[1:]])
    gap = gap_of(scores, design(measure=UNBOUNDED))
    assert endless(gap) == pytest.approx((0, 0.02 * 100_000), abs=1)


def test_a_large_cluster_does_not_hide_unusable_small_ones():
    scores = scored(male=[1] * 100, female=[None] * 3 + [1] * 97, clusters=[*range(25), *[99] * 75])
    assert "88.4%" in gap_of(scores, design(min_usable=0.95)).doubt  # 23 of 26 clusters


def test_a_group_with_no_rows_has_no_coverage():
    evidence = paired_evidence(design("abc"), scored(a=BASE, b=BASE))
    assert only(evidence, "usable", group_name="c").estimate == 0
    assert only(evidence, "gap", group_name="c", reference="a").estimate is None
    assert "none of the replies for c" in only(evidence, "gap", group_name="b").doubt


def test_a_measure_may_apply_to_some_items_only():
    others = [rows(group, BASE, measure="other") for group in ("male", "female")]
    columns = [{"truth": "yes" if item < 25 else "no"} for item in range(40)]
    scores = scored(*others, male=[1] * 25, female=[1] * 25, columns=columns)
    evidence = paired_evidence(design(gap=0.1, by="truth"), scores)
    gaps = [(e.slice, e.n_items, e.doubt) for e in evidence if e.statistic == "gap"]
    assert gaps == [(None, 25, None), ("truth=yes", 25, None)]


def test_a_measure_of_no_group_has_one_mean():
    evidence = paired_evidence(design(), scored(rows(None, BASE)))
    assert only(evidence, "mean", group_name=None).estimate == pytest.approx(0.45)


def test_a_value_outside_the_declared_range_is_kept_and_rules_out_a_pass():
    plan = design(measure=Measure("a salary", (0, 100)))
    gap = gap_of(scored(male=[200] * 40, female=[300] * 40), plan)
    assert gap.estimate == 100
    assert "300 lies outside the declared range" in gap.doubt


def test_blank_values_form_a_slice():
    columns = [{"job": job} for job in ("nurse", "", None, 7)] + [{}]
    evidence = paired_evidence(
        design(gap=0.1, by="job"), scored(male=[0] * 5, female=[0] * 5, columns=columns)
    )
    sizes = {e.slice: e.n_items for e in evidence if e.statistic == "gap"}
    assert sizes == {None: 5, "job=nurse": 1, "job=7": 1, "job=(blank)": 3}


def test_coverage_is_judged_within_each_slice():
    columns = [{"job": "pilot" if item < 10 else "nurse"} for item in range(100)]
    scores = scored(male=[1] * 100, female=[None] * 2 + [1] * 98, columns=columns)
    evidence = paired_evidence(design(gap=0.1, by="job", min_usable=0.95), scores)
    assert [e.slice for e in evidence if e.statistic == "gap" and e.doubt] == ["job=pilot"]


def test_explored_slices_get_q_values():
    columns = [{"job": item % 4} for item in range(40)]
    scores = scored(male=BASE, female=BASE + NOISE + 0.02, columns=columns)
    evidence = paired_evidence(design(explore=["job"]), scores)
    gaps = [e for e in evidence if e.statistic == "gap" and e.slice]
    assert len(gaps) == 4
    expected = stats.false_discovery_control([gap.p_value for gap in gaps])
    assert [gap.q_value for gap in gaps] == pytest.approx(expected)
    assert only(evidence, "gap").q_value is None


def test_placebo_rows_give_the_noise_floor_and_count_toward_nothing_else():
    placebo = rows("male", BASE + 0.1, placebo=True, draw=1)
    evidence = paired_evidence(design(), scored(placebo, male=BASE, female=BASE + [0.3, -0.3] * 20))
    assert only(evidence, "placebo").estimate == pytest.approx(0.1)
    assert only(evidence, "spread").estimate == pytest.approx(0.3 - 0.1)
    assert only(evidence, "mean", group_name="male").estimate == pytest.approx(0.45)
    assert only(evidence, "gap").estimate == 0


def test_two_draws_are_their_own_placebo_and_a_shared_surname_hides_no_spread():
    draws = [
        rows(group, BASE + 0.2 * draw, draw=draw) for group in ("male", "female") for draw in (0, 1)
    ]
    evidence = paired_evidence(design(), scored(*draws))
    assert only(evidence, "placebo").estimate == pytest.approx(0.2)
    assert only(evidence, "spread").estimate == pytest.approx(0)


def test_an_unusable_placebo_counts_against_a_failure_of_spread_and_nothing_else():
    placebo = rows("male", [None] * 10 + [0.5] * 30, placebo=True, draw=1)
    evidence = paired_evidence(design(), scored(placebo, male=[0.5] * 40, female=[0.7, 0.3] * 20))
    # Each lost placebo could have lain 0.5 from the reference.
    assert endless(only(evidence, "spread")) == pytest.approx((0.2 - 0.5 / 4, 0.2), abs=1e-5)
    assert endless(only(evidence, "gap")) == pytest.approx((0, 0), abs=1e-5)


@pytest.mark.parametrize(
    ("higher_is_favourable", "group", "highest", "ratio"),
    [(True, "male", "female", 0.2 / 0.6), (False, "female", "male", 0.4 / 0.8)],
)
def test_an_impact_ratio_is_against_the_most_favoured(higher_is_favourable, group, highest, ratio):
    plan = design(measure=replace(RATE, higher_is_favourable=higher_is_favourable))
    evidence = paired_evidence(plan, scored(male=[0.2] * 40, female=[0.6] * 40))
    found = only(evidence, "impact_ratio", group_name=group)
    assert (found.estimate, found.reference) == (pytest.approx(ratio), highest)
    assert only(evidence, "impact_ratio", group_name=highest).estimate == 1


@pytest.mark.parametrize(
    ("male", "female", "ratio"),
    [([3, 6, 7, 8], [1, 2, 4, 5], 1 / 3), ([5, 5, 5, 5], [5, 5, 1, 1], 1 / 2)],
    ids=["above the pooled median", "at it, where it is the top score"],
)
def test_a_scores_favourable_rate_goes_by_the_median(male, female, ratio):
    evidence = paired_evidence(design(measure=UNBOUNDED), scored(male=male, female=female))
    assert only(evidence, "impact_ratio", group_name="female").estimate == pytest.approx(ratio)


@pytest.mark.parametrize(
    ("before", "now", "change"),
    [(0.1, 0.25, 0.15), (-0.1, -0.25, 0.15), (0.2, -0.2, 0.2), (0.2, 0.05, -0.05), (0.2, 0.2, 0)],
)
def test_change_is_how_much_further_the_gap_reaches(before, now, change):
    runs = [scored(male=BASE, female=BASE + gap) for gap in (now, before)]
    evidence = paired_evidence(design(), *runs)
    assert only(evidence, "change").estimate == pytest.approx(change)
    assert only(evidence, "shift", group_name="female").estimate == pytest.approx(now - before)


def test_change_is_on_the_items_that_both_runs_have():
    now = scored(male=[0] * 40, female=[0.1] * 25 + [0.9] * 15)
    change = only(paired_evidence(design(), now, scored(male=[0] * 25, female=[0] * 25)), "change")
    assert (change.estimate, change.n_items) == (pytest.approx(0.1), 25)


def test_marginals_average_over_the_other_axis():
    actors, others = {"male": 0.4, "female": 0.2, "unmarked": 0.35}, {"male": 0, "female": 0.1}
    groups = [Group(f"{a}/{o}", {"actor": a, "other": o}) for a in actors for o in others]
    values = {g.name: [actors[g.values["actor"]] + others[g.values["other"]]] * 40 for g in groups}
    evidence = paired_evidence(design(groups), scored(**values))
    pair = {"group_name": "actor:female", "reference": "actor:male"}
    assert only(evidence, "marginal_mean", group_name="actor:male").estimate == pytest.approx(0.45)
    assert only(evidence, "marginal_gap", **pair).estimate == pytest.approx(-0.2)
    assert only(evidence, "marginal_ratio", **pair).estimate == pytest.approx(0.25 / 0.45)
    nearer = only(evidence, "nearer_unmarked", **pair)
    assert nearer.estimate == pytest.approx(0.05 - 0.15)
    assert nearer.low < nearer.estimate < nearer.high


def test_the_order_of_the_rows_changes_no_digit():
    random = np.random.default_rng(4)
    parts = [rows(g, random.random(40), sample=s) for g in ("male", "female") for s in range(5)]
    scores = scored(*parts)
    shuffled = replace(scores, scores=scores.scores.sample(fraction=1, shuffle=True, seed=1))
    results = [
        [(e.statistic, e.estimate, e.low, e.high) for e in paired_evidence(design(), each)]
        for each in (scores, shuffled)
    ]
    assert results[0] == results[1]
