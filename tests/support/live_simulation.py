"""The gate's test of the live model, on made-up answers. benchmarks/guards.py runs it at length."""

import numpy as np

from evenhand.stats.drift import NEGLIGIBLE, Calls, Moves, Suspect, has_drifted

N_PAIRS = 120


def logprobs(noise, names=0.02, heavy=False):
    """Probabilities that each name moves for good, and each call anew."""

    def answer(level, own, random):
        wobble = random.standard_t(2, level.shape) if heavy else random.normal(size=level.shape)
        return np.clip(level + names * own + noise * wobble, 0, 1)

    return answer


def greedy(noise):
    return lambda level, own, random: 1.0 * (logprobs(noise)(level, own, random) > 0.5)


def sampled(level, own, random):
    return 1.0 * (random.random(level.shape) < level)


def seen(answer, shifts, trials, random):
    """How often the test speaks up, where each group's level has moved by its shift."""
    return np.mean([_is_seen(answer, np.array(shifts), random) for _ in range(trials)])


def _is_seen(answer, shifts, random):
    calls = Calls.among(len(shifts))
    groups = np.arange(calls.first) % len(shifts)
    level, own = random.uniform(0.2, 0.8, calls.first), random.normal(size=calls.first)
    stored = answer(level, own, random)
    first, second = (answer(level + shifts[groups], own, random) for _ in range(2))
    pairs = np.tile(random.uniform(0.2, 0.8, N_PAIRS), (2, 1))
    between = _moves(*answer(pairs, random.normal(size=pairs.shape), random))
    moves = _moves(stored, first)
    twice = np.argsort(-moves[:, 0], kind="stable")[: calls.twice]
    margins = (_moves(stored, second) - _moves(first, second))[twice[moves[twice, 0] > 0], 0]
    probes, seed = [Moves(moves, groups, between)], random.integers(2**31)
    if calls.suspect and (suspect := Suspect.among(probes)):
        level, own = random.uniform(0.2, 0.8, calls.suspect), random.normal(size=calls.suspect)
        further = (answer(level + shift, own, random) for shift in (0, shifts[suspect.group]))
        if suspect.is_confirmed(_moves(*further), seed):
            return True
    return has_drifted(probes, margins, seed)


def _moves(before, after):
    change = np.where(np.abs(after - before) < NEGLIGIBLE, 0, after - before)
    return np.column_stack([np.abs(change), change])
