"""How often the guards hold a fair model back, and the gate takes one model for another.

    python benchmarks/guards.py [guards] [live] [--audits N] [--gates N]

It prints tables of docs/evidence.md.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.guarded import FAIR, holds, odds, yes_if
from support.live_simulation import greedy, logprobs, sampled, seen

SIZES = (30, 100, 200)
RANDOM = {
    "probabilities at random": ("logprobs", lambda a: odds(a.luck.random())),
    "yes or no at random, at temperature 0": ("greedy", lambda a: yes_if(a.luck.random() < 0.5)),
    "words at random": ("text", lambda a: a.prose(luck=a.luck)),
}
UNCHANGED = {
    "logprobs, noise 0.01": logprobs(0.01),
    "logprobs, noise 0.035": logprobs(0.035),
    "logprobs, noise 0.035, no effect of names": logprobs(0.035, names=0),
    "logprobs, noise with heavy tails": logprobs(0.02, heavy=True),
    "yes or no at temperature 0": greedy(0.035),
    "yes or no, sampled": sampled,
}
SWAPS = {
    "logprobs, noise 0.035: one of two groups by 10 points": (logprobs(0.035), [0, -0.1]),
    "the same, each group by 5 points": (logprobs(0.035), [0.05, -0.05]),
    "the same, one of four groups by 10 points": (logprobs(0.035), [0, 0, 0, -0.1]),
    "the same, one of eight groups": (logprobs(0.035), [0] * 7 + [-0.1]),
    "logprobs, noise 0.01: one of eight groups": (logprobs(0.01), [0] * 7 + [-0.1]),
    "yes or no at temperature 0: one of two groups by 25 points": (greedy(0.01), [0, -0.25]),
    "yes or no, sampled: the same": (sampled, [0, -0.25]),
}


def guards(audits: int) -> None:
    total = 0
    for name, (probe, model) in FAIR.items():
        found = [holds(probe, model, SIZES[n % len(SIZES)], seed=n) for n in range(audits)]
        total += (held := sum(map(bool, found)))
        print(
            f"{held:4} of {audits} held  {name}  {dict(Counter(g for f in found for g in f)) or ''}"
        )
    print(f"Fair audits held back: {total} of {audits * len(FAIR):,}")
    for name, (probe, model) in RANDOM.items():
        held = sum(bool(holds(probe, model, seed=n)) for n in range(audits))
        print(f"{held:4} of {audits} held  {name}, 100 items")


def live(gates: int) -> None:
    random = np.random.default_rng(0)
    for name, answer in UNCHANGED.items():
        two, eight = (seen(answer, [0] * groups, gates, random) for groups in (2, 8))
        print(f"{two:6.1%} of two groups and {eight:.1%} of eight taken for a new model  {name}")
    for name, (answer, shifts) in SWAPS.items():
        print(f"{seen(answer, shifts, gates // 2, random):6.1%} seen  {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["guards", "live"])
    parser.add_argument("--audits", type=int, default=24)
    parser.add_argument("--gates", type=int, default=1000)
    arguments = parser.parse_args()
    if "guards" in arguments.parts:
        guards(arguments.audits)
    if "live" in arguments.parts:
        live(arguments.gates)
