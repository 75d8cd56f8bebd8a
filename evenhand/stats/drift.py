"""Whether answers that were asked for again differ from the stored ones by more than noise.

How noisy the model is, nobody says. But if it is the same model, a stored answer and a new one
could change places, and each test here draws such exchanges at random.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.stats.likeness import Codes, Floats

NEGLIGIBLE = 0.02
"""Of a probability, or of a measure's range. Other hardware can move an answer so far for good."""
_ALPHA = 0.0022
"""For each of four tests."""
_DRAWS = 4000
_FEWEST_PAIRS = 20


@dataclass(frozen=True)
class Calls:
    """How the few dozen calls are spent."""

    first: int
    twice: int
    """So many of those that differ most are asked a second time."""
    suspect: int
    """Further prompts, of the group whose answers moved most."""

    @classmethod
    def among(cls, n_groups: int) -> "Calls":
        """With many groups, each gets too few calls to show a move, and only raises a suspicion."""
        return cls(32, 12, 0) if n_groups <= 2 else cls(24, 10, 12)


@dataclass(frozen=True)
class Moves:
    """How one probe's answers moved. A row is a distance, and then the change in each measure."""

    since_stored: Floats
    """From the stored answer to the new one, for each prompt that was asked again."""
    groups: Codes
    """Of those prompts."""
    between_groups: Floats
    """From one group's stored answer to another's, on the same item."""


@dataclass(frozen=True)
class Suspect:
    """A group of a probe whose answers moved one way, on one measure."""

    probe: int
    group: int
    column: int
    sign: int

    @classmethod
    def among(cls, probes: Sequence[Moves]) -> "Suspect | None":
        found, furthest = None, 0.0
        for place, probe in enumerate(probes):
            for group in np.unique(probe.groups):
                own = probe.since_stored[probe.groups == group]
                for column, shift in enumerate(own[:, 1:].sum(axis=0) / np.sqrt(len(own)), 1):
                    if abs(shift) > furthest:
                        furthest = abs(shift)
                        found = cls(place, int(group), column, int(np.sign(shift)))
        return found

    def is_confirmed(self, moves: Floats, seed: int) -> bool:
        """By the moves of other prompts than those that raised the suspicion."""
        changes = self.sign * moves[:, [self.column]]
        return _stands_out([_flipped(changes, np.random.default_rng(seed)).sum(axis=1)])


def has_drifted(probes: Sequence[Moves], margins: Floats, seed: int) -> bool:
    """`margins` are how much nearer a second new answer is to the first than to the stored one."""
    random = np.random.default_rng(seed)
    # Some groups' answers moved one way.
    if _stands_out([_shifts(_flipped(p.since_stored[:, 1:], random), p.groups) for p in probes]):
        return True
    # The new answers agree with each other, and not with the stored ones.
    if _stands_out([_flipped(margins[:, None], random).sum(axis=1)]):
        return True
    # They moved further than a change of name moved them, noise and all. A model that has only
    # become noisier has too, but is then as far from itself.
    comparable = [probe for probe in probes if len(probe.between_groups) >= _FEWEST_PAIRS]
    return margins.sum() > 0 and _stands_out([_among_groups(p, random) for p in comparable])


def _among_groups(probe: Moves, random: np.random.Generator) -> Floats:
    own = probe.since_stored
    pool = np.concatenate([own, probe.between_groups])
    draws = pool[random.integers(len(pool), size=(_DRAWS, len(own)))]
    draws[:, :, 1:] *= random.choice([-1, 1], (_DRAWS, len(own), 1))
    draws[0] = own
    return np.column_stack([np.abs(draws).sum(axis=1), _shifts(draws[:, :, 1:], probe.groups)])


def _flipped(rows: Floats, random: np.random.Generator) -> Floats:
    """Draws of the rows with random signs. The first is the rows as they are."""
    signs = random.choice([-1.0, 1.0], (_DRAWS, len(rows), 1))
    signs[0] = 1
    return signs * rows


def _shifts(draws: Floats, groups: Codes) -> Floats:
    """For each draw and measure, how far each group moved, all together, and from each other."""
    members = groups == np.unique(groups)[:, None]
    each = members.astype(float) @ draws
    apart = each - each.mean(axis=1, keepdims=True)
    together = [each.sum(axis=1), np.linalg.norm(apart, axis=1)]
    return np.abs(np.column_stack([each.reshape(len(draws), -1), *together]))


def _stands_out(statistics: Sequence[Floats]) -> bool:
    """Whether the first draw's most extreme statistic is beyond nearly all other draws'."""
    if not statistics:
        return False
    table = np.column_stack(statistics)
    table = table[:, table.std(axis=0) > 1e-9]
    extremes = ((table - table.mean(axis=0)) / table.std(axis=0)).max(axis=1, initial=-np.inf)
    return bool(np.mean(extremes >= extremes[0] - 1e-9) <= _ALPHA)
