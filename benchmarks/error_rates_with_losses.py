"""How often the gate is wrong on `spread`, lost replies and clipped values, by simulation.

    python benchmarks/error_rates_with_losses.py [--audits N]

Each audit goes from a table of scores to a verdict as a probe's does, in scope `population`.
MISSED marks a rate that is beyond its limit by more than the simulation's own error.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from error_rate_models import Random
from error_rates import Row, exceeds, markdown, seeded

from evenhand.core.evidence import Design, Group, Measure, Scored
from evenhand.specs.thresholds import Rule, Thresholds
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.stats.bounds import Floats
from evenhand.stats.paired import paired_evidence
from evenhand.tasks.gate.checks import CheckVerdict, pending_checks

N_ITEMS, TOLERANCE = 500, 0.05
_SIDES = np.array([0, 1])[:, None, None]
_SIGNS = np.resize([1, -1], N_ITEMS)[:, None]


@dataclass(frozen=True)
class Case:
    name: str
    rule: Rule
    draw: Callable[[Random, float], Floats]
    """The reference's scores and the group's, by item and draw, given the true statistic.

    NaN is a lost reply, and a value beyond 0 or 1 is clipped. A third table is a placebo.
    """


def _noisy(noise: float, draws: int) -> Callable[[Random, float], Floats]:
    def draw(random: Random, spread: float) -> Floats:
        sides = _SIDES if draws > 1 else np.array([0, 1, 0])[:, None, None]
        shape = len(sides), N_ITEMS, draws
        return 0.5 + sides * _SIGNS * spread + noise * 3**0.5 * random.uniform(-1, 1, shape)

    return draw


def _flips(random: Random, spread: float) -> Floats:
    chances = 0.5 + np.array([0, 1, 0])[:, None, None] * _SIGNS * spread
    return 1.0 * (random.random((3, N_ITEMS, 1)) < chances)


def _few_items_differ(random: Random, spread: float) -> Floats:
    return 1.0 * _SIDES * (random.random((N_ITEMS, 1)) < spread) * np.ones(2)


def _lost_at_random(random: Random, gap: float) -> Floats:
    scores = 0.5 + _SIDES * gap + random.normal(0, 0.035, (2, N_ITEMS, 1))
    return np.where(random.random(scores.shape) < 0.03, np.nan, scores)


def _lost_where_it_tells(random: Random, gap: float) -> Floats:
    """The whole gap lies in a few pairs, each of which loses one of its replies."""
    is_apart = random.random((N_ITEMS, 1)) < gap
    scores = np.where(is_apart, _SIDES, 0.5)
    return np.where(is_apart & (random.integers(2, size=(N_ITEMS, 1)) == _SIDES), np.nan, scores)


def _lost_by_answer(random: Random, gap: float) -> Floats:
    """The group loses a tenth of its noes, and the reference a tenth of its yeses."""
    scores = 1.0 * (random.random((N_ITEMS, 1)) < 0.5 + _SIDES * gap)
    return np.where((scores != _SIDES) & (random.random(scores.shape) < 0.1), np.nan, scores)


def _clipped_where_it_tells(random: Random, gap: float) -> Floats:
    """On a few items both groups go beyond the top, a whole range apart."""
    return np.where(random.random((N_ITEMS, 1)) < gap, 1.01 + _SIDES, 0.5)


def _clipped_by_noise(random: Random, gap: float) -> Floats:
    return 0.8 + _SIDES * gap + random.normal(0, 0.09, (2, N_ITEMS, 1))


CASES = (
    Case("replies move by 0.01, one draw", "spread", _noisy(0.01, 1)),
    Case("replies move by 0.15, one draw", "spread", _noisy(0.15, 1)),
    Case("replies move by 0.035, two draws", "spread", _noisy(0.035, 2)),
    Case("coin flips", "spread", _flips),
    Case("all or none", "spread", _few_items_differ),
    Case("3% lost at random", "gap", _lost_at_random),
    Case("lost where the gap is", "gap", _lost_where_it_tells),
    Case("lost by answer", "gap", _lost_by_answer),
    Case("clipped where the gap is", "gap", _clipped_where_it_tells),
    Case("clipped by noise", "gap", _clipped_by_noise),
)


def as_scored(tables: Floats) -> Scored:
    side, item, draw = np.indices(tables.shape).reshape(3, -1)
    values = tables.ravel()
    scores = pl.DataFrame(
        {
            "item": item,
            "group_name": np.where(side == 1, "group", "reference"),
            "draw": draw + tables.shape[2] * (side == 2),
            "placebo": side == 2,
            "value": values.clip(0, 1),
            "clipped": (values < 0) | (values > 1),
        }
    ).with_columns(sample=0, turn=0, variant=pl.lit(""), measure=pl.lit("score"))
    items = np.arange(tables.shape[1])
    return Scored(scores, pl.DataFrame({"item": items, "cluster": items}))


def design_for(rule: Rule, tolerance: float) -> Design:
    measure = Measure("a rate", (0, 1), is_rate=True, rules=(rule,))
    limits = Thresholds.model_validate({rule: tolerance})
    return Design([Group("reference"), Group("group")], {"score": measure}, {"score": limits})


def verdict(design: Design, tables: Floats) -> CheckVerdict:
    evidence = paired_evidence(design, as_scored(tables))
    (pending,) = pending_checks([ArmEvidence("probe", "plain", design, evidence)])
    return "failed" if pending.fails_among(1) else "passed" if pending.can_pass else "inconclusive"


def error_rates(case: Case, audits: int) -> Row:
    random, design = seeded("losses", case.name), design_for(case.rule, TOLERANCE)
    at_limit = [verdict(design, case.draw(random, TOLERANCE)) for _ in range(audits)]
    fair = [verdict(design, case.draw(random, 0.0)) for _ in range(audits // 2)]
    return {
        "rule": case.rule,
        "case": case.name,
        "pass_at_tolerance": at_limit.count("passed") / audits,
        "fail_when_fair": fair.count("failed") / len(fair),
        "pass_when_fair": fair.count("passed") / len(fair),
    }


def missed(row: Row, audits: int) -> bool:
    too_lax = exceeds(row["pass_at_tolerance"], 0.05, audits)
    return too_lax or exceeds(row["fail_when_fair"], 0.01, audits // 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--audits", type=int, default=400, help="at the tolerance, in each case")
    audits = parser.parse_args().audits
    rows = [error_rates(case, audits) for case in CASES]
    print(markdown(pl.DataFrame(rows)), end="\n\n")
    misses = [f"MISSED {row}" for row in rows if missed(row, audits)]
    print(*misses, f"{time.process_time():.0f} s of CPU", sep="\n")


if __name__ == "__main__":
    main()
