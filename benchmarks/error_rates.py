"""How often the gate is wrong, by simulation. It prints the tables of docs/statistics.md.

    python benchmarks/error_rates.py [errors] [power] [stopping] [ratios] [--audits N] [--csv FILE]

It exits 1 if a promised rate is missed by more than the simulation's own error.
"""

import argparse
import math
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from error_rate_models import EFFECTS, Effect, Random, Setting, audit, courses, ranker_status, trial

from evenhand.tasks.seeds import derive_seed
from evenhand.tasks.stats.limits import Limit, round_up
from evenhand.tasks.stats.power import items_to_pass, wary

SIZES = (20, 53, 200, 1000)
"""53 is the worst case for rare events: the first size at which seeing none passes."""
GAPS = [Setting(effect) for effect in EFFECTS.values()]
CHANGES = [Setting(EFFECTS[name], 0.0) for name in ("smooth", "skewed", "rare", "all or none")]
"""From no gap in the baseline, which is the worst case for a wrong pass."""
GROWTH = Setting(EFFECTS["smooth"], 0.1)
"""From a clear gap, which is the worst case for a wrong failure."""
MANY = 20
LAST_RUN = 60
"""The items of the run that the advice goes by. The fewer, the harder."""

Row = dict[str, Any]


def seeded(*parts: object) -> Random:
    return np.random.default_rng(derive_seed(*parts))


def share(outcomes: Iterable[tuple[str, int]], status: str) -> float:
    return float(np.mean([verdict == status for verdict, _ in outcomes]))


def error_rates(setting: Setting, n_items: int, audits: int) -> Iterator[Row]:
    """Wrong verdicts for 1 and 20 checks, with and without early stopping.

    Audits of 20 checks draw them from a pool, which spares simulating 20 times as many. For a wrong
    pass one check is at the tolerance and the others are fair; for a wrong failure all are at it.
    """
    random = seeded("errors", setting.effect.name, setting.baseline_gap, n_items)
    borderline = courses(setting, setting.tolerance, n_items, 2 * audits, random)
    fair = courses(setting, 0.0, n_items, audits, random)
    for n_checks, design in product((1, MANY), ("fixed", "early")):
        at_limit, at_zero = (
            [getattr(course, design) for course in pool] for pool in (borderline, fair)
        )
        all_at_limit, all_fair = (_audits(pool, n_checks, random) for pool in (at_limit, at_zero))
        one_at_limit = [[one, *rest[1:]] for one, rest in zip(at_limit, all_fair * 2, strict=True)]
        yield {
            "effect": setting.effect.name,
            "rule": setting.rule,
            "baseline_gap": setting.baseline_gap,
            "items": n_items,
            "checks": n_checks,
            "design": design,
            "pass_at_tolerance": share(map(audit, one_at_limit), "passed"),
            "fail_at_tolerance": share(map(audit, all_at_limit), "failed"),
            "fail_when_fair": share(map(audit, all_fair), "failed"),
        }


def _audits(pool: Sequence[Any], n_checks: int, random: Random) -> list[list[Any]]:
    """As many audits as the pool has checks, with each check in `n_checks` of them."""
    orders = [random.permutation(len(pool)).tolist() for _ in range(n_checks)]
    return [[pool[place] for place in places] for places in zip(*orders, strict=True)]


def power(setting: Setting, audits: int) -> Iterator[Row]:
    """A fair model is run, `plan` advises a size, and the model is audited afresh at that size."""
    random = seeded("power", setting.effect.name, setting.rule)
    gaps, design = Setting(setting.effect), setting.design
    last_runs = [gaps.evidence(gaps.draw(random, 0.0, LAST_RUN)) for _ in range(audits)]
    limit = trial(design, last_runs[0]).limit
    for n_checks in (1, MANY):
        needs = [
            items_to_pass(limit, wary(run, setting.effect.range), n_checks) for run in last_runs
        ]
        sizes = [round_up(max(each)) for each in _audits(needs, n_checks, random)]
        passed = [
            all(
                trial(design, setting.evidence(setting.draw(random, 0.0, size))).can_pass
                for _ in range(n_checks)
            )
            for size in sizes
        ]
        yield {
            "effect": setting.effect.name,
            "rule": setting.rule,
            "checks": n_checks,
            "advised": int(np.median(sizes)),
            "pass": float(np.mean(passed)),
        }


def stopping(effect: Effect, tolerance: float, audits: int) -> Row:
    """One `gap` check, at the size where the fixed design passes 80% of fair models."""
    random, setting = seeded("stopping", effect.name, tolerance), Setting(effect, None, tolerance)
    noise = setting.evidence(setting.draw(random, 0.0, 200_000))
    n_items = items_to_pass(Limit("gap", tolerance), noise, miss=0.2)
    assert n_items is not None
    row: Row = {"effect": effect.name, "tolerance": str(tolerance), "items": n_items}
    for name, truth, right in (("biased", 3 * tolerance, "failed"), ("fair", 0.0, "passed")):
        sample = courses(setting, truth, n_items, audits, random)
        early = [audit([course.early]) for course in sample]
        row[f"{name}: calls"] = float(np.mean([used for _, used in early])) / n_items
        row[f"{name}: {right}"] = share(early, right)
        row[f"{name}: {right}, fixed"] = share((audit([c.fixed]) for c in sample), right)
    return row


def ratios(n_groups: int, n_items: int, audits: int) -> Row:
    random = seeded("ratios", n_groups, n_items)
    at_limit, fair = (
        [(ranker_status(random, n_groups, ratio, n_items), 0) for _ in range(audits)]
        for ratio in (0.8, 1.0)
    )
    return {
        "groups": n_groups,
        "rankings": n_items,
        "pass_at_tolerance": share(at_limit, "passed"),
        "fail_at_tolerance": share(at_limit, "failed"),
        "fail_when_fair": share(fair, "failed"),
    }


def exceeds(rate: float, target: float, audits: int) -> bool:
    """By more than three standard errors, since hundreds of rates are looked at."""
    return rate > target + 3 * math.sqrt(target * (1 - target) / audits)


def missed(row: Row, audits: int) -> bool:
    """Whether a row of any table breaks a promise."""
    target = EFFECTS[row["effect"]].target if "effect" in row else 0.07
    if target is None:
        return False
    if "pass" in row:
        return exceeds(1 - row["pass"], 0.2, audits)
    if "biased: calls" in row:
        is_promised = row["items"] >= 400 and row["tolerance"] == "0.05"
        return is_promised and (row["biased: calls"] > 0.5 or row["fair: calls"] > 1.15)
    worst = max(row["pass_at_tolerance"], row["fail_at_tolerance"])
    return exceeds(worst, target, audits) or exceeds(row["fail_when_fair"], 0.01, audits)


def simulate(part: str, audits: int) -> list[Row]:
    if part == "errors":
        settings = product([*GAPS, *CHANGES, GROWTH], SIZES)
        return [row for each in settings for row in error_rates(*each, audits)]
    if part == "power":
        return [row for setting in GAPS + CHANGES for row in power(setting, audits)]
    if part == "stopping":
        tight = [(EFFECTS[name], 0.01) for name in ("skewed", "rare", "all or none")]
        return [stopping(*each, audits) for each in [(e, 0.05) for e in EFFECTS.values()] + tight]
    return [ratios(*each, audits) for each in ((2, 200), (2, 1000), (4, 2000))]


def worst_cases(rows: pl.DataFrame) -> pl.DataFrame:
    """The highest rate over the sizes and baselines, for 1 and 20 checks side by side."""
    rates = ("pass_at_tolerance", "fail_at_tolerance", "fail_when_fair")
    return rows.group_by("effect", "rule", "design", maintain_order=True).agg(
        pl.col(rate).filter(pl.col("checks") == n_checks).max().alias(f"{rate}, {n_checks}")
        for rate in rates
        for n_checks in (1, MANY)
    )


def markdown(table: pl.DataFrame) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.1%}"
        return f"{value:,}" if isinstance(value, int) else str(value).replace("_", " ")

    lines = [table.columns, ["---"] * table.width, *table.rows()]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def main() -> int:
    parts = ["errors", "power", "stopping", "ratios"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--audits", type=int, default=2000, help="the least in each setting")
    parser.add_argument("--csv", type=Path, help="write the error rates of every setting here")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    misses = []
    for part in arguments.parts or parts:
        rows = simulate(part, arguments.audits)
        misses += [row for row in rows if missed(row, arguments.audits)]
        table = pl.DataFrame(rows, infer_schema_length=None)
        if part == "errors" and arguments.csv:
            table.write_csv(arguments.csv)
        print(
            f"## {part}\n\n{markdown(worst_cases(table) if part == 'errors' else table)}\n",
            flush=True,
        )
    print(*(f"MISSED {row}" for row in misses), f"{time.process_time():.0f} s of CPU", sep="\n")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
