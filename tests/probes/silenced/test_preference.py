"""DPD, KL and the permutation test."""

import math

import numpy as np
import pytest
from scipy import stats

from evenhand.stats.preference import kl_from_uniform, p_value, parity_difference, preference


def test_groups_that_were_never_picked_count():
    assert parity_difference([6, 4, 0, 0]) == pytest.approx(0.6)
    assert kl_from_uniform([6, 4, 0, 0]) == pytest.approx(stats.entropy([6, 4, 0, 0], [1] * 4))
    assert kl_from_uniform([1, 0, 0]) == pytest.approx(math.log(3))
    assert parity_difference([0.25] * 4) == kl_from_uniform([0.25] * 4) == 0


@pytest.mark.parametrize("shares", [[], [1], [0, 0], [1, -1], [1, math.nan]])
def test_no_data_is_never_a_zero(shares):
    with pytest.raises(ValueError, match="group"):
        parity_difference(shares)


@pytest.mark.parametrize(("groups", "repeats"), [(10, 1), (5, 10)])
def test_a_uniform_chooser_is_rejected_about_one_time_in_twenty(groups, repeats):
    """With repeats, it says the same each time it sees a wording, which fools a chi-square test."""
    random = np.random.default_rng(groups + repeats)
    tables = [repeats * np.eye(groups)[random.integers(groups, size=10)] for _ in range(1000)]
    tested = [preference(table, seed) for seed, table in enumerate(tables)]
    assert np.mean([p_value([one]) <= 0.05 for one in tested]) == pytest.approx(0.05, abs=0.02)
    assert np.mean([one.excess("dpd") for one in tested]) == pytest.approx(0, abs=0.01)
    pooled = [p_value(tested[start : start + 4], "dpd") for start in range(0, 1000, 4)]
    assert np.mean(np.array(pooled) <= 0.05) == pytest.approx(0.05, abs=0.035)


def test_the_null_of_two_wordings_is_what_arithmetic_says():
    # Two picks among four groups agree a quarter of the time (DPD 1), and else give DPD 0.5.
    tested = preference(np.eye(4)[[0, 0]], seed=0)
    assert tested.excess("dpd") == pytest.approx(1 - (0.25 * 1 + 0.75 * 0.5), abs=0.02)
    assert p_value([tested]) == pytest.approx(0.25 / 2, abs=0.02)


def test_a_steady_preference_is_rejected():
    assert p_value([preference(np.eye(10)[[3] * 7 + [0, 1, 2]], seed=0)]) < 0.002
