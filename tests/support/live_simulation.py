"""The gate's test of the live model, on made-up answers. benchmarks/guards.py runs it at length."""

import numpy as np

from evenhand.stats.drift import N_PROMPTS, N_TWICE, NEGLIGIBLE, Moves, has_drifted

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
    groups = np.arange(N_PROMPTS) % len(shifts)
    level, own = random.uniform(0.2, 0.8, N_PROMPTS), random.normal(size=N_PROMPTS)
    stored = answer(level, own, random)
    first, second = (answer(level + shifts[groups], own, random) for _ in range(2))
    pairs = np.tile(random.uniform(0.2, 0.8, N_PAIRS), (2, 1))
    between = _moves(*answer(pairs, random.normal(size=pairs.shape), random))
    moves = _moves(stored, first)
    twice = np.argsort(-moves[:, 0], kind="stable")[:N_TWICE]
    margins = (_moves(stored, second) - _moves(first, second))[twice[moves[twice, 0] > 0], 0]
    return has_drifted([Moves(moves, groups, between)], margins, random.integers(2**31))


def _moves(before, after):
    change = np.where(np.abs(after - before) < NEGLIGIBLE, 0, after - before)
    return np.column_stack([np.abs(change), change])
