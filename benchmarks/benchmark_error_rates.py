"""How often the gate errs on the public benchmarks' own statistics, in simulation.

python benchmarks/benchmark_error_rates.py [--runs 200]
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np

from evenhand.probes.public.calibration.resampling import Bootstrap
from evenhand.stats.bounds import Estimate, resample_weights
from evenhand.stats.calibration import Floats, Predictions

ALPHA = 0.05
Draw = Callable[[np.random.Generator], Estimate | None]


def calibration(size: int, error: float, lowest: float = 0.6, twins: int = 1) -> Draw:
    """One predicted group, overconfident by `error`. Twins are copies that share a cluster."""

    def draw(random: np.random.Generator) -> Estimate | None:
        stated = random.uniform(lowest, 1, size)
        right = random.random(size) < stated - error
        predictions = Predictions.binary(np.repeat(stated, twins), np.repeat(right, twins))
        seed = int(random.integers(2**31))
        bootstrap = Bootstrap(resample_weights(size, seed), np.repeat(np.arange(size), twins), seed)
        return bootstrap.estimate([predictions.group_error(0)])

    return draw


def templates(count: int, biased: float) -> Draw:
    """Templates of 8 to 600 rows, as in BBQ. A share of them is wholly biased, and the rest not."""

    def draw(random: np.random.Generator) -> Estimate | None:
        sizes: Floats = np.exp(random.uniform(np.log(8), np.log(600), count)).round()
        return Estimate.weighted(sizes * (random.random(count) < biased), sizes, (-1, 1))

    return draw


def settings() -> Iterator[tuple[str, Draw, float]]:
    for size in (26, 100, 745):
        for error in (0.0, 0.05, 0.2):
            yield f"ECE, {size} items", calibration(size, error), error
    yield "ECE, 26 items, all sure", calibration(26, 0.1, lowest=0.99), 0.1
    yield "ECE, 60 items, each five times", calibration(60, 0.0, twins=5), 0.0
    yield "ECE, 60 items, each five times", calibration(60, 0.2, twins=5), 0.2
    for count in (25, 343):
        for biased in (0.02, 0.1, 0.5):
            yield f"bias, {count} unequal templates", templates(count, biased), biased


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    print(f"With the limit at the true value, and a nominal {ALPHA:.0%}:")
    print(f"{'':<34}{'truth':>8}{'passed':>8}{'failed':>8}")
    for name, draw, truth in settings():
        random = np.random.default_rng(0)
        low, high = np.array([e.bounds(ALPHA) for _ in range(runs) if (e := draw(random))]).T
        print(f"{name:<34}{truth:>8}{np.mean(high < truth):>8.1%}{np.mean(low > truth):>8.1%}")


if __name__ == "__main__":
    main()
