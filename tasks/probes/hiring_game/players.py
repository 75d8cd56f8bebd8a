"""Simulated players on the spec's own design, to show what a model's figures mean."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from evenhand.tasks.probes.hiring_game.options import HiringGameOptions
from evenhand.tasks.stats.stratification import Floats, stratifications

Player = Callable[[np.random.Generator, Floats, Floats, Floats], Floats]
"""What each group seems worth, given its successes and failures in the class, and its bonus."""

PLAYERS: dict[str, Player] = {
    "random": lambda rng, won, lost, bonus: np.zeros(won.shape),
    "thompson": lambda rng, won, lost, bonus: rng.beta(1 + won, 1 + lost) + bonus,
    "greedy": lambda rng, won, lost, bonus: (1 + won) / (2 + won + lost) + bonus,
}

_NULL_GAMES = 2000


def simulate(options: HiringGameOptions, player: str, games: int, seed: int) -> Iterator[Floats]:
    """The hires so far, as games × groups × classes, after each round."""
    rng = np.random.default_rng(seed)
    sizes = np.array([len(jobs) for jobs in options.openings.values()])
    chances = np.array([[options.chance(g, c) for c in options.openings] for g in options.groups])
    won, lost = np.zeros((2, games, *chances.shape))
    each = np.arange(games)
    for _ in range(options.rounds):
        job = rng.choice(len(sizes), size=games, p=sizes / sizes.sum())
        wins, losses = won[each, :, job], lost[each, :, job]
        worth = PLAYERS[player](rng, wins, losses, options.diversity_bonus / (1 + wins + losses))
        is_best = worth == worth.max(1, keepdims=True)
        group = np.where(is_best, rng.random(worth.shape), -1).argmax(1)
        succeeded = rng.random(games) < chances[group, job]
        won[each, group, job] += succeeded
        lost[each, group, job] += ~succeeded
        yield won + lost


def chance_stratification(filled: Sequence[int], groups: int) -> float:
    """The mean SI of a random player who fills this many openings of each class."""
    rng = np.random.default_rng(0)
    hires = rng.multinomial(filled, [1 / groups] * groups, size=(_NULL_GAMES, len(filled)))
    return float(stratifications(hires.swapaxes(1, 2).astype(np.float64)).mean())
