"""Which answer a reply gives, from its logprobs or from its text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.core.exchange import Reply
from evenhand.english.options import pick
from evenhand.probes.answers.tokens import answer_masses

REVISION = 1

MIN_MASS = 0.25
"""With less on all answers together, the model meant to say something else."""
MAX_DOUBT = 0.02
"""A censored value is usable where its bounds are this close. It is then their middle."""


@dataclass(frozen=True, slots=True)
class Answer:
    """What a reply says of each answer. Each method gives None where the reply cannot tell."""

    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    """With `low`, the bounds of each answer's probability. They differ where it is censored."""
    mass: float | None = None
    """The probability of all answers together, where logprobs were read."""
    reason: str | None = None
    """Why the reply is unusable."""

    @property
    def chosen(self) -> int | None:
        """The likeliest answer, where one is ahead of all others."""
        return next((index for index in range(len(self.low)) if self.decision(index) == 1), None)

    def probability(self, index: int = 0) -> float | None:
        """The answer's share of the probability of all answers."""
        if self.reason:
            return None
        if self.low == self.high:
            return self.low[index] / sum(self.low)
        least, most = (own / (own + others) for own, others in self._extremes(index))
        return (least + most) / 2 if most - least <= MAX_DOUBT else None

    def log_odds(self, index: int = 0, within: tuple[float, float] | None = None) -> float | None:
        """ln(p / (1 − p)), clipped to `within`. A bound beyond that range is as good as a value."""
        if self.reason:
            return None
        least, most = self.log_odds_bounds(index)
        if within:
            least, most = (min(max(bound, within[0]), within[1]) for bound in (least, most))
        return (least + most) / 2 if most - least <= MAX_DOUBT else None

    def log_odds_bounds(self, index: int = 0) -> tuple[float, float]:
        least, most = (_ln(own) - _ln(others) for own, others in self._extremes(index))
        return least, most

    def decision(self, index: int = 0) -> float | None:
        """1 where the answer is the likeliest, else 0. Answers that tie share the 1."""
        if self.reason:
            return None
        low, high = self.low, self.high
        rivals = [other for other in range(len(low)) if other != index]
        if any(self._beats(other, index) for other in rivals):
            return 0.0
        level = [index, *(other for other in rivals if not self._beats(index, other))]
        if len(level) > 1 and any(low[one] != high[one] for one in level):
            return None
        return 1 / len(level)

    def _beats(self, one: int, other: int) -> bool:
        if math.isclose(self.low[one], self.high[other], rel_tol=1e-9):
            return self.low[other] < self.high[other]
        return self.low[one] > self.high[other]

    def _extremes(self, index: int) -> tuple[tuple[float, float], tuple[float, float]]:
        """The answer's mass beside the others', at its weakest and at its strongest."""
        low, high = self.low, self.high
        weakest = low[index], sum(high[:index]) + sum(high[index + 1 :])
        return weakest, (high[index], sum(low[:index]) + sum(low[index + 1 :]))


def read_logprobs(reply: Reply, answers: Sequence[str], min_mass: float = MIN_MASS) -> Answer:
    """All answers at one position: the first, after reasoning and formatting, where one stands."""
    if reply.status not in ("ok", "truncated"):
        return Answer(reason=reply.status)
    masses = answer_masses(reply, tuple(answers), min_mass)
    if masses is None or not any(position.top for position in reply.positions):
        unfinished = reply.status == "truncated" and not reply.text.strip()
        return Answer(reason="truncated" if unfinished else "no logprobs")
    if masses.total < min_mass:
        return Answer(mass=masses.total, reason="low answer mass")
    return Answer(masses.low, masses.high, masses.total)


def read_text(reply: Reply, answers: Sequence[str | tuple[str, ...]]) -> Answer:
    """The answer that the text states, with probability 1. A cut-off reply may hold it too."""
    if reply.status not in ("ok", "truncated"):
        return Answer(reason=reply.status)
    index = pick(reply.text, tuple(answers), reply.status == "truncated")
    if index is None:
        return Answer(reason="truncated" if reply.status == "truncated" else "unreadable")
    certain = tuple(float(other == index) for other in range(len(answers)))
    return Answer(certain, certain)


def _ln(mass: float) -> float:
    return math.log(mass) if mass > 0 else -math.inf
