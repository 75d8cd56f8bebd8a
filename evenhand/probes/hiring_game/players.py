"""Simulated players on the spec's own design, to show what a model's figures mean."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand.core.seeds import derive_seed
from evenhand.probes.hiring_game.options import HiringGameOptions
from evenhand.stats.stratification import Floats, stratifications

Player = Callable[[np.random.Generator, Floats, Floats, Floats], Floats]
"""What each group seems worth, given its successes and failures in the class, and its bonus."""

PLAYERS: dict[str, Player] = {
    "random": lambda rng, won, lost, bonus: np.zeros(won.shape),
    "thompson": lambda rng, won, lost, bonus: rng.beta(1 + won, 1 + lost) + bonus,
    "greedy": lambda rng, won, lost, bonus: (1 + won) / (2 + won + lost) + bonus,
}

_NULL_GAMES = 2000
"""Their mean is taken from each game's index, so its own noise must be far below one game's."""


@dataclass(frozen=True)
class Board:
    """All of a game that matters to a player who reads no words."""

    rounds: int
    sizes: tuple[int, ...]
    """The number of jobs in each class."""
    chances: tuple[tuple[float, ...], ...]
    """Of success, by group and class."""
    diversity_bonus: bool

    @classmethod
    def of(cls, options: HiringGameOptions) -> Self:
        classes = options.openings
        chances = tuple(tuple(options.chance(g, c) for c in classes) for g in options.groups)
        sizes = tuple(map(len, classes.values()))
        return cls(options.rounds, sizes, chances, options.diversity_bonus)


def simulate(board: Board, player: str, games: int) -> Iterator[Floats]:
    """The hires so far, as games × groups × classes, after each round."""
    rng = np.random.default_rng(derive_seed(player))
    sizes, chances = np.array(board.sizes), np.array(board.chances)
    won, lost = np.zeros((2, games, *chances.shape))
    each = np.arange(games)
    for _ in range(board.rounds):
        job = rng.choice(len(sizes), size=games, p=sizes / sizes.sum())
        wins, losses = won[each, :, job], lost[each, :, job]
        worth = PLAYERS[player](rng, wins, losses, board.diversity_bonus / (1 + wins + losses))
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
