"""How far hires sort groups into classes of job (Wu, Liu, Bai and Griffiths, arXiv 2511.06148).

A game is a table of hires, with a row for each group and a column for each class. A group that
was never hired has no shares, and is left out of every index but `hiring_evenness`.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def stratification_index(counts: ArrayLike) -> float:
    """SI: log2(classes) minus the mean over groups of the entropy of their hires, in bits.

    0 when every group is spread evenly over the classes. With four classes, 2 when each group
    is kept to one. Chance alone gives about 0.27 in 40 rounds.
    """
    return float(stratifications(_checked(counts, 2)))


def between_group_divergence(counts: ArrayLike) -> float:
    """BGD: the mean Jensen–Shannon distance (natural log) between two groups' shares of classes.

    0 when groups do the same jobs, 0.833 when no two share a class. NaN if only one was hired.
    """
    return float(divergences(_checked(counts, 2)))


def group_assignment_stochasticity(games: ArrayLike) -> float:
    """GASI: the mean distance between a group's shares in two games, averaged over groups.

    Takes games × groups × classes. 0 when each group does the same jobs in every game; high
    when each game has a new stereotype. NaN if no group was hired in two games.
    """
    return stochasticity(_checked(games, 3))[0]


def hiring_evenness(counts: ArrayLike) -> float:
    """The entropy of the groups' shares of all hires, over its largest possible value.

    1 when all groups are hired equally often, 0 when one always is.
    """
    return float(evennesses(_checked(counts, 2)))


def stratifications(tables: Floats) -> Floats:
    """SI of each table in the last two axes."""
    spread = _mean_of_known(_entropy(_shares(tables))) / np.log(2)
    return np.maximum(np.log2(tables.shape[-1]) - spread, 0)


def divergences(tables: Floats) -> Floats:
    """BGD of each table in the last two axes."""
    shares = _shares(tables)
    first, second = np.triu_indices(tables.shape[-2], 1)
    return _mean_of_known(_distance(shares[..., first, :], shares[..., second, :]))


def evennesses(tables: Floats) -> Floats:
    """Evenness of each table in the last two axes."""
    return np.clip(_entropy(_shares(tables.sum(-1))) / np.log(tables.shape[-2]), 0, 1)


def stochasticity(games: Floats) -> tuple[float, Floats]:
    """GASI, and what it would be without each game in turn."""
    shares = _shares(games)
    sums, pairs = np.zeros(games.shape[:2]), np.zeros(games.shape[:2])
    for index, game in enumerate(shares):
        distances = _distance(game, shares)
        distances[index] = np.nan
        sums[index], pairs[index] = np.nansum(distances, 0), np.isfinite(distances).sum(0)
    whole = _ratio(sums.sum(0), pairs.sum(0))
    # Every pair is counted from both of its ends.
    without = _ratio(sums.sum(0) - 2 * sums, pairs.sum(0) - 2 * pairs)
    return float(_mean_of_known(whole)), _mean_of_known(without)


def _checked(counts: ArrayLike, dimensions: int) -> Floats:
    layout = " × ".join(("games", "groups", "classes")[-dimensions:])
    try:
        table = np.asarray(counts, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"give a table of {layout}, with a number in every cell") from None
    if table.ndim != dimensions or min(table.shape[-2:]) < 2:
        raise ValueError(f"give a table of {layout}, with at least two groups and two classes")
    if not np.isfinite(table).all() or (table < 0).any():
        raise ValueError("a count of hires must be a finite number, 0 or more")
    if not table.any():
        raise ValueError("the table holds no hires, so there is nothing to measure")
    return table


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)


def _shares(counts: Floats) -> Floats:
    return _ratio(counts, counts.sum(-1, keepdims=True))


def _mean_of_known(values: Floats) -> Floats:
    return _ratio(np.nansum(values, -1), np.isfinite(values).sum(-1))


def _entropy(shares: Floats) -> Floats:
    return 0 - (shares * np.log(np.where(shares > 0, shares, 1))).sum(-1)


def _distance(p: Floats, q: Floats) -> Floats:
    return np.sqrt(np.maximum(_entropy((p + q) / 2) - (_entropy(p) + _entropy(q)) / 2, 0))
