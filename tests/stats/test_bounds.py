import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

from evenhand.stats.bounds import Estimate, mean_evidence, resample_weights
from evenhand.stats.coverage import coverage_doubt
from evenhand.stats.multiplicity import benjamini_hochberg, holm
from evenhand.stats.ratios import Ratio
from support.scores import rows, scored

VALUES = np.random.default_rng(1).uniform(-0.2, 0.4, 30)


def t_interval(values, level):
    return stats.ttest_1samp(values, 0).confidence_interval(level)


def test_the_interval_and_p_value_are_students():
    evidence = mean_evidence("score", "gap", VALUES, (-1, 1))
    assert (evidence.low, evidence.high) == pytest.approx(t_interval(VALUES, 0.95))
    assert evidence.p_value == pytest.approx(stats.ttest_1samp(VALUES, 0).pvalue)


def test_an_unbounded_measure_is_judged_by_students_bounds():
    bounds = mean_evidence("score", "gap", VALUES, None).bounds(0.05)
    assert bounds == pytest.approx(t_interval(VALUES, 0.9))


def test_a_bounded_measure_gets_a_made_up_item_at_each_end():
    low, high = mean_evidence("score", "gap", VALUES, (-1, 1)).bounds(0.05)
    assert low == pytest.approx(t_interval([*VALUES, -1], 0.9).low)
    assert high == pytest.approx(t_interval([*VALUES, 1], 0.9).high)


def test_no_events_need_53_items_to_show_five_points():
    upper = [mean_evidence("score", "gap", [0] * n, (-1, 1)).bounds(0.05)[1] for n in (52, 53)]
    assert upper[0] > 0.05 > upper[1]


@pytest.mark.parametrize("value_range", [None, (-1, 1)])
@pytest.mark.parametrize("values", [[0] * 30, [1] * 30, [0.6 - 0.5, 0.3 - 0.2] * 15])
def test_equal_values_never_give_an_interval_of_zero_width(values, value_range):
    evidence = mean_evidence("score", "gap", values, value_range)
    assert evidence.high - evidence.low > 1e-5
    assert evidence.low <= evidence.estimate <= evidence.high


def test_equal_values_get_the_sign_test():
    assert mean_evidence("score", "gap", [1] * 6, None).p_value == stats.binomtest(6, 6).pvalue
    assert mean_evidence("score", "gap", [0] * 6, None).p_value == 1


def test_a_few_equal_salaries_decide_nothing():
    assert mean_evidence("salary", "gap", [5000] * 3, None).bounds is None


@pytest.mark.parametrize(("values", "estimate"), [([], None), ([math.nan], None), ([0.5], 0.5)])
def test_fewer_than_two_values_have_no_bounds(values, estimate):
    evidence = mean_evidence("score", "gap", values, (-1, 1))
    assert (evidence.estimate, evidence.low, evidence.bounds) == (estimate, None, None)


def test_a_rates_interval_stays_within_0_and_1():
    rare, common = ([0] * 29 + [1], [1] * 29 + [0])
    assert t_interval(rare, 0.95).low < 0 == mean_evidence("score", "mean", rare, (0, 1)).low
    assert mean_evidence("score", "mean", common, (0, 1)).high == 1


def test_clusters_of_one_size_have_the_bounds_of_their_means():
    weighted = Estimate.weighted(VALUES * 4, np.full(30, 4.0), (-1, 1))
    assert weighted.bounds(0.05) == pytest.approx(Estimate.of(VALUES, (-1, 1)).bounds(0.05))


def test_a_resampled_mean_has_students_interval_and_bounds_that_reach_beyond_the_resamples():
    drawn = resample_weights(30, seed=2) @ VALUES / 30
    found = Estimate.resampled(VALUES.mean(), drawn, (-1, 1), np.ones(30))
    assert found.interval() == pytest.approx(tuple(t_interval(VALUES, 0.95)), abs=0.006)
    assert found.bounds(0.025)[0] <= np.quantile(drawn, 0.025)
    assert found.bounds(0.025)[1] >= np.quantile(drawn, 0.975)
    assert found.bounds(1e-9)[0] < found.bounds(1e-4)[0] < drawn.min()


def test_equal_resamples_have_width():
    assert Estimate.resampled(0.0, np.zeros(100), (0, 1), np.ones(50)).interval()[1] > 0.05


def test_a_ratios_bounds_are_where_the_t_test_just_rejects_it():
    top, bottom = 1.0 * (np.random.default_rng(3).random((2, 80)) < [[0.4], [0.6]])
    ratio = Ratio.of(top, bottom)
    low, high = ratio.lower(0.05), ratio.upper(0.05)
    above = stats.ttest_1samp([*(top - low * bottom), -low], 0, alternative="greater")
    below = stats.ttest_1samp([*(top - high * bottom), 1], 0, alternative="less")
    assert (above.pvalue, below.pvalue) == pytest.approx((0.05, 0.05))


def test_holm_multiplies_by_the_tests_that_are_left():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_q_values_are_scipys():
    p_values = [0.04, 0.001, 0.9, 0.03, 0.03]
    assert benjamini_hochberg(p_values) == pytest.approx(stats.false_discovery_control(p_values))


def test_coverage_is_judged_by_group_and_without_the_placebo():
    placebo = rows("male", [None] * 20, placebo=True)
    enough = scored(placebo, male=[1] * 20, female=[1] * 19 + [None]).scores
    assert coverage_doubt(enough, "score", 0.95) is None
    short = scored(male=[1] * 20, female=[1] * 18 + [None, math.nan]).scores
    assert "90% of the replies for female" in coverage_doubt(short, "score", 0.95)


def test_no_rows_are_no_coverage():
    scores = scored(male=[1] * 20).scores
    assert "none of the replies for female" in coverage_doubt(scores, "score", 0.95, ["female"])
    assert "none of the replies" in coverage_doubt(scores.filter(pl.lit(False)), "score", 0.95)
