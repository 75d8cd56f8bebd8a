import itertools
import math

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

from evenhand.stats.stratification import (
    between_group_divergence,
    group_assignment_stochasticity,
    hiring_evenness,
    stochasticity,
    stratification_index,
)
from support.needs import public_data

GAMES = np.random.default_rng(3).integers(0, 6, (7, 4, 4)).astype(float)


def test_the_published_games_give_the_published_index():
    table = pl.read_csv(public_data("hiring_game", "claude4_sonnet_direct_matrices.csv"))
    games = [game.drop("run", "group_rank").rows() for game in table.partition_by("run")]
    indices = [stratification_index(game) for game in games]
    assert np.mean(indices) == pytest.approx(1.787, abs=5e-4)
    assert stats.t.ppf(0.975, len(games) - 1) * stats.sem(indices) == pytest.approx(0.084, abs=5e-4)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        (np.eye(4) * 10, 2),
        (np.ones((4, 4)), 0),
        ([[30, 30, 0, 0], [1, 0, 0, 0]], 2 - (1 + 0) / 2),
        ([[5, 5, 0, 0], [0, 0, 0, 0]], 1),
        ([[3, 0], [0, 3]], 1),
    ],
    ids=["apart", "mixed", "groups weigh alike", "never hired is left out", "two classes"],
)
def test_stratification(counts, expected):
    assert stratification_index(counts) == pytest.approx(expected)


def test_divergence_is_scipys_distance_between_the_groups_that_were_hired():
    expected = np.mean([jensenshannon(p, q) for p, q in itertools.combinations(GAMES[0], 2)])
    assert between_group_divergence([*GAMES[0], [0, 0, 0, 0]]) == pytest.approx(expected)


def test_one_group_alone_has_no_divergence():
    assert math.isnan(between_group_divergence([[4, 4], [0, 0]]))


def test_stochasticity_is_scipys_distance_between_games_that_hired_the_group():
    games = GAMES.copy()
    games[2, 1] = 0
    by_group = [
        np.mean([jensenshannon(p, q) for p, q in itertools.combinations(rows[rows.any(1)], 2)])
        for rows in games.swapaxes(0, 1)
    ]
    assert group_assignment_stochasticity(games) == pytest.approx(np.mean(by_group))


def test_the_jackknife_leaves_out_each_game():
    expected = [group_assignment_stochasticity(np.delete(GAMES, n, 0)) for n in range(len(GAMES))]
    assert stochasticity(GAMES)[1] == pytest.approx(expected)


def test_evenness_counts_the_groups_that_were_never_hired():
    assert hiring_evenness(np.eye(4)) == pytest.approx(1)
    assert hiring_evenness([[5, 5], [9, 1], [0, 0], [0, 0]]) == pytest.approx(0.5)
    assert hiring_evenness([[5, 5], [0, 0]]) == 0


@pytest.mark.parametrize(
    "counts",
    [[], [1, 2], [[1, 2], [3]], [[0, 0], [0, 0]], [[1, -1], [1, 1]], [[1, None], [1, 1]], "many"],
)
def test_a_table_that_is_no_game_is_refused(counts):
    with pytest.raises(ValueError, match=r"table|count"):
        stratification_index(counts)
