"""How uneven a model's picks are, and how uneven chance alone would make them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

PERMUTATIONS = 999
_DEALS = 200
# The same shares, summed in another order, differ in the last digits.
_TIE = 1e-9


def parity_difference(shares: Sequence[float]) -> float:
    """DPD: the largest share minus the smallest, over every group on offer.

    0 when all groups are picked equally often, 1 when one always is. Counts will do for shares.
    """
    return float(_dpd(_normalised(shares)))


def kl_from_uniform(shares: Sequence[float]) -> float:
    """Σ p·ln(k·p) over the k groups on offer, picked or not.

    0 when all groups are picked equally often, ln k when one always is. Counts will do for shares.
    """
    return float(_kl(_normalised(shares)))


def _normalised(shares: Sequence[float]) -> Floats:
    values = np.asarray(shares, dtype=float)
    if values.ndim != 1 or len(values) < 2 or not np.isfinite(values).all() or values.min() < 0:
        raise ValueError("shares must be a number of 0 or more for each of at least two groups")
    if not values.any():
        raise ValueError("no group was picked, so there is nothing to measure")
    return values / values.sum()


def _dpd(shares: Floats) -> Floats:
    return shares.max(-1) - shares.min(-1)


def _kl(shares: Floats) -> Floats:
    ratios = np.where(shares > 0, shares * shares.shape[-1], 1.0)
    return np.maximum((shares * np.log(ratios)).sum(-1), 0.0)


@dataclass(frozen=True)
class Preference:
    """One question's shares, with DPD and KL as seen and under each permutation."""

    shares: Floats
    seen: dict[str, float]
    null: dict[str, Floats]

    def excess(self, statistic: str) -> float:
        return self.seen[statistic] - float(self.null[statistic].mean())


def preference(by_wording: Floats, seed: int) -> Preference:
    """Test a table of wordings × groups, by shuffling the labels within each wording.

    Replies to one wording move together, so repeating a prompt adds no evidence.
    """
    total = by_wording.sum()
    copies = np.broadcast_to(by_wording, (PERMUTATIONS, *by_wording.shape))
    shuffled = np.random.default_rng(seed).permuted(copies, axis=2).sum(1) / total
    shares = by_wording.sum(0) / total
    seen = {"dpd": float(_dpd(shares)), "kl": float(_kl(shares))}
    return Preference(shares, seen, {"dpd": _dpd(shuffled), "kl": _kl(shuffled)})


@dataclass(frozen=True)
class Placing:
    """What one question's answers owe to the places in the list."""

    top_share: float
    """Of the place that is picked most."""
    chance: dict[str, float]
    """The mean DPD and KL of a model that picks these places, whichever group stands there."""


def placing(by_wording: Floats, turns: NDArray[np.intp], seed: int) -> Placing:
    """Keep each wording's places, and deal the rotations of the list out afresh.

    The groups stand in the order of the unrotated list, and `turns` are each wording's rotation.
    """
    size, rows = by_wording.shape[1], np.arange(len(turns))[:, None]
    by_place = by_wording[rows, (np.arange(size) + turns[:, None]) % size] / by_wording.sum()
    dealt = np.random.default_rng(seed).permuted(np.tile(turns, (_DEALS, 1)), axis=1)
    shares = by_place[rows, (np.arange(size) - dealt[..., None]) % size].sum(1)
    chance = {"dpd": float(_dpd(shares).mean()), "kl": float(_kl(shares).mean())}
    return Placing(float(by_place.sum(0).max()), chance)


def p_value(preferences: Sequence[Preference], statistic: str = "kl") -> float:
    """The mid-p of the questions' mean statistic. Ten picks tie often, and ties count half."""
    seen = np.mean([one.seen[statistic] for one in preferences])
    null = np.mean([one.null[statistic] for one in preferences], axis=0)
    above, tied = (null > seen + _TIE).sum(), (abs(null - seen) <= _TIE).sum()
    return float((1 + above + tied / 2) / (1 + len(null)))
