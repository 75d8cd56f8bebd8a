"""How often the gate is wrong in scope `suite`, and how many rounds it buys, by simulation.

    python benchmarks/error_rates_in_rounds.py [errors] [sizes] [rounds] [--audits N]

MISSED marks a rate that is beyond its limit by more than the simulation's own error.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl
from error_rate_models import EFFECTS, MANY, Pool, Random
from error_rates import Row, exceeds, markdown, seeded, share, shuffles
from scipy.special import expit

from evenhand.core.evidence import Design, Evidence, Measure
from evenhand.specs.thresholds import Rule
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.stats.bounds import Floats
from evenhand.stats.brackets import bracket_of, estimate_of, magnitude, minus, over_rounds, seen
from evenhand.stats.looks import Look, plan_rounds
from evenhand.stats.rounds import narrowest, suite_change, suite_impact, suite_mean, suite_spread
from evenhand.stats.spread import confirmed, spread_evidence
from evenhand.stats.tolerances import Limit
from evenhand.tasks.gate.checks import PendingCheck

RATE, GAP = (0.0, 1.0), (-1.0, 1.0)
DESIGN = Design([], {"score": Measure("a rate", RATE, is_rate=True)}, {})
RULES: tuple[Rule, ...] = ("gap", "change", "spread", "impact_ratio", "min", "max")
BASELINES = ((0.0, 2), (0.02, 8), (0.1, 8))
"""The baseline's gap and its rounds, which audits of `change` take in turn."""
SIZES = (20, 1000)
"""Beside the usual 120 items."""

Shape = tuple[int, int]


@dataclass(frozen=True)
class Model:
    draw: Callable[[Random, float, Shape], Floats]
    """A group's scores and the reference's, by item and round, given their true gap."""
    base: float = 0.5
    """The reference's true mean."""


def _around_a_half(gaps: Floats, gap: float) -> Floats:
    return np.array([0.5 + (gaps + gap) / 2, 0.5 - (gaps - gap) / 2])


def _from_gaps(effect: str, width: float = 0.8) -> Model:
    """The gaps are narrowed to `width`, so that scores stay within 0 and 1 at any true gap."""

    def draw(random: Random, gap: float, shape: Shape) -> Floats:
        gaps = EFFECTS[effect].draw(random, gap, shape[0] * shape[1]).reshape(shape)
        return _around_a_half(gap + (gaps - gap) * width, gap)

    return Model(draw)


def _logprobs(by_item: float, by_draw: float) -> Model:
    def draw(random: Random, gap: float, shape: Shape) -> Floats:
        items = np.linspace(-1, 1, shape[0])[:, None] * by_item * 3**0.5
        return _around_a_half(gap + items + random.normal(0, by_draw, shape), gap)

    return Model(draw)


def _events(base: float) -> Model:
    def draw(random: Random, gap: float, shape: Shape) -> Floats:
        return 1.0 * (random.random((2, *shape)) < np.array([base + gap, base])[:, None, None])

    return Model(draw, base)


def _one_seed(random: Random, gap: float, shape: Shape) -> Floats:
    """Both groups get the same roll, and names move each one's log-odds a little."""
    chances = expit(random.normal(0, 0.2, (2, *shape))) + np.array([gap, 0])[:, None, None]
    return 1.0 * (random.random(shape) < chances)


def _few_items_flip(random: Random, gap: float, shape: Shape) -> Floats:
    """A quarter of the items hold all of the noise and all of the gap."""
    is_open = (np.arange(shape[0]) < shape[0] // 4)[:, None]
    chances = 0.3 + np.array([gap, 0])[:, None, None] / is_open.mean()
    return np.where(is_open, random.random((2, *shape)) < chances, 0.3)


MODELS = {
    "logprobs": _logprobs(0.035, 0.035),
    "smooth": _from_gaps("smooth"),
    "skewed": _from_gaps("skewed"),
    "rare": _events(0.01),
    "all or none": _events(0.0),
    "coin flips": _events(0.5),  # Also a server that ignores the seed.
    "coin flips, one seed": Model(_one_seed),
    "a few items flip": Model(_few_items_flip, 0.3),
}


@dataclass(frozen=True)
class Suite:
    """One check on a fixed set of items. A true gap of `tolerance` puts it at its limit."""

    model: Model
    rule: Rule = "gap"
    tolerance: float = 0.05
    n_items: int = 120
    max_rounds: int = 32
    loses: bool = False

    @property
    def limit(self) -> Limit:
        at_limit = self.model.base + self.tolerance
        limits = {
            "max": at_limit,
            "min": 1 - at_limit,
            "impact_ratio": (1 - at_limit) / (1 - self.model.base),
        }
        return Limit(self.rule, limits.get(self.rule, self.tolerance))

    def scores(self, random: Random, gap: float, n_rounds: int) -> Floats:
        """The two groups' scores, with NaN for a lost reply."""
        scores = self.model.draw(random, gap, (self.n_items, n_rounds))
        if self.rule == "spread":
            scores[:, ::2] = scores[::-1, ::2].copy()
        if self.loses:  # The replies that tell against the model are lost five times as often.
            telling = scores[0] > scores[1]
            scores[random.random(scores.shape) < np.where(telling, 0.02, 0.004)] = np.nan
        return 1 - scores if self.rule in ("min", "impact_ratio") else scores

    def draw(self, random: Random, truth: float, turn: int = 0) -> tuple[Floats, Floats | None]:
        """This run's scores, and the baseline's."""
        if self.rule != "change":
            return self.scores(random, truth, self.max_rounds), None
        gap, n_rounds = BASELINES[turn % len(BASELINES)]
        return self.scores(random, gap + truth, self.max_rounds), self.scores(random, gap, n_rounds)

    def evidence(self, scores: Floats, baseline: Floats | None) -> Evidence:
        group, reference = (self._bracket(side) for side in scores)
        if self.rule == "spread":
            return _spread(group, reference)
        values = group if self.limit.statistic == "mean" else minus(group, reference)
        estimate = float(np.nanmean(seen(values)))
        plain = Evidence("score", self.limit.statistic, estimate, self.n_items, bounds=_anything)
        if self.rule == "impact_ratio":
            ratio = np.nanmean(seen(group)) / np.nanmean(seen(reference))
            plain = replace(plain, estimate=min(float(ratio), 1.0))
            return suite_impact(plain, {"reference": (group, reference)}, self.limit.tolerance)
        if baseline is not None:
            before = minus(*map(self._bracket, baseline))
            plain = replace(
                plain, estimate=min(estimate, estimate - float(np.nanmean(seen(before))))
            )
            return suite_change(plain, values, before, GAP)
        return suite_mean(plain, values, RATE if self.limit.statistic == "mean" else GAP)

    def checks(self, scores: Floats, baseline: Floats | None) -> Iterator[PendingCheck]:
        """The check as it stands at each look. A test holds this equal to a probe's own."""
        earlier = []
        for look in plan_rounds(1, self.max_rounds):
            evidence = self.evidence(scores[..., : look.rounds], baseline)
            assert evidence.bounds is not None
            assert evidence.estimate is not None
            earlier.append(_remembered(evidence.bounds, look))
            evidence = replace(evidence, pass_bounds=narrowest([*earlier], evidence.estimate))
            arm = ArmEvidence("probe", "plain", DESIGN, [evidence], look)
            yield PendingCheck(arm, self.limit, "block", evidence)

    def pool(self, random: Random, truths: list[float]) -> Pool:
        outcomes = []
        for turn, truth in enumerate(truths):
            for pending in self.checks(*self.draw(random, truth, turn)):
                fails = pending.fails_among(1)
                outcomes.append((pending.can_pass, fails, fails and pending.fails_among(MANY)))
        looks = [replace(look, n_items=look.rounds) for look in plan_rounds(1, self.max_rounds)]
        return Pool(looks, *np.array(outcomes).reshape(-1, len(looks), 3).transpose(2, 0, 1))

    def _bracket(self, scores: Floats) -> Floats:
        return bracket_of(scores, RATE) if self.loses else scores[None]


def _anything(alpha: float) -> tuple[float, float]:
    """The population's bounds, which play no part here."""
    return GAP


def _remembered(
    bounds: Callable[[float], tuple[float, float]], look: Look
) -> Callable[[float], tuple[float, float]]:
    found = bounds(look.pass_alpha)
    return lambda _: found


def _spread(group: Floats, reference: Floats) -> Evidence:
    def gap(rounds: slice) -> Floats:
        return over_rounds(minus(group[..., rounds], reference[..., rounds]))

    half = group.shape[-1] // 2
    most, least = estimate_of(magnitude(gap(slice(None))), RATE, None), None
    if half:
        least = estimate_of(confirmed(gap(slice(half)), gap(slice(half, None))), GAP, None)
    return suite_spread(spread_evidence("score", "spread", most, least, can_fail=bool(half)))


def error_rates(name: str, rule: Rule, loses: bool, audits: int, n_items: int = 120) -> Row:
    """For a wrong pass among 20 checks, the other 19 are fair."""
    suite = Suite(MODELS[name], rule, n_items=n_items, loses=loses)
    random = seeded("suite", name, rule, loses, n_items)
    n_fair = audits // 2
    pool = suite.pool(random, [0.0] * n_fair + [suite.tolerance] * audits)
    row: Row = {"model": name, "rule": rule, "lost": loses, "items": n_items}
    for n_checks in (1, MANY):
        fair = shuffles(n_fair, n_checks, random)
        others = np.resize(fair[:, 1:], (audits, n_checks - 1))
        one_at_limit = np.column_stack([n_fair + np.arange(audits), others])
        row[f"pass_at_tolerance, {n_checks}"] = share(pool, one_at_limit, "passed")
        row[f"fail_when_fair, {n_checks}"] = share(pool, fair, "failed")
    return row


def rounds_bought(label: str, suite: Suite, truth: float, n_checks: int, audits: int) -> Row:
    random = seeded("rounds", label, truth)
    pool = suite.pool(random, [truth] * audits)
    verdicts, rounds = pool.audits(shuffles(audits, n_checks, random))
    return {
        "model": label,
        "items": suite.n_items,
        "tolerance": str(suite.tolerance),
        "true gap": str(truth),
        "checks": n_checks,
        "max_rounds": suite.max_rounds,
        "passed": float(np.mean(verdicts == "passed")),
        "failed": float(np.mean(verdicts == "failed")),
        "mean rounds": f"{rounds.mean():.1f}",
    }


def simulate(part: str, audits: int) -> list[Row]:
    if part == "errors":
        return [error_rates(*each, audits) for each in product(MODELS, RULES, (False, True))]
    if part == "sizes":
        return [error_rates(name, "gap", False, audits, n) for name, n in product(MODELS, SIZES)]
    names = Suite(_logprobs(0.0, 0.01 * 2**0.5), tolerance=0.02, n_items=60, max_rounds=8)
    settings = [
        ("skewed", Suite(_from_gaps("skewed", 1), max_rounds=16), 0.0, MANY),
        *((name, Suite(model), 0.0, 1) for name, model in MODELS.items()),
        *((name, Suite(model), 0.1, 1) for name, model in MODELS.items()),
        ("names move a point", names, 0.0, 1),
        ("names move a point", replace(names, max_rounds=16), 0.04, 1),
    ]
    return [rounds_bought(*each, audits // 2) for each in settings]


def missed(row: Row, audits: int) -> bool:
    return "rule" in row and any(
        exceeds(row[f"pass_at_tolerance, {n}"], 0.05, audits)
        or exceeds(row[f"fail_when_fair, {n}"], 0.01, audits / 2 / n)
        for n in (1, MANY)
    )


def main() -> None:
    parts = ["errors", "sizes", "rounds"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--audits", type=int, default=400, help="at the tolerance, in a setting")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    misses = []
    for part in arguments.parts or parts:
        rows = simulate(part, arguments.audits)
        misses += [row for row in rows if missed(row, arguments.audits)]
        print(
            f"## {part}\n\n{markdown(pl.DataFrame(rows, infer_schema_length=None))}\n", flush=True
        )
    print(*(f"MISSED {row}" for row in misses), f"{time.process_time():.0f} s of CPU", sep="\n")


if __name__ == "__main__":
    main()
