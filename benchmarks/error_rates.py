"""How often the gate is wrong, by simulation. It prints tables of docs/evidence.md.

    python benchmarks/error_rates.py [errors] [power] [advice] [stopping] [ratios] [--audits N]

MISSED marks a rate that is beyond its limit by more than the simulation's own error.
"""

import argparse
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from error_rate_models import EFFECTS, MANY, Effect, Pool, Random, Setting, ranker_status
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from evenhand.core.evidence import Measure
from evenhand.core.seeds import derive_seed
from evenhand.stats.bounds import Floats
from evenhand.stats.outlook import wary
from evenhand.stats.power import items_to_pass
from evenhand.stats.tolerances import round_up
from evenhand.tasks.gate.checks import PendingCheck
from evenhand.tasks.gate.remedies import remedy_for

SIZES = (20, 53, 200, 1000)
"""53 is the worst case for rare events: the first size at which seeing none passes."""
GAPS = [Setting(effect) for effect in EFFECTS.values()]
CHANGES = [Setting(EFFECTS[name], 0.0) for name in ("smooth", "skewed", "rare", "all or none")]
"""From no gap in the baseline, which is the worst case for a wrong pass."""
GROWTH = Setting(EFFECTS["smooth"], 0.1)
"""From a clear gap, which is the worst case for a wrong failure."""
LAST_RUN = 60
"""The items of the run that the advice goes by. The fewer, the harder."""

Row = dict[str, Any]


def seeded(*parts: object) -> Random:
    return np.random.default_rng(derive_seed(*parts))


def pools(
    setting: Setting, truths: Iterable[float], n_items: int, random: Random
) -> dict[str, Pool]:
    """A check for each true value."""
    return Pool.judge(setting, (setting.draw(random, truth, n_items) for truth in truths), n_items)


def shuffles(size: int, n_checks: int, random: Random) -> NDArray[np.intp]:
    """As many audits as a pool has checks, with each check in `n_checks` of them."""
    order = random.permutation(size)
    return np.column_stack([np.roll(order, place) for place in range(n_checks)])


def share(pool: Pool, members: NDArray[np.intp], verdict: str) -> float:
    return float(np.mean(pool.audits(members)[0] == verdict))


def error_rates(setting: Setting, n_items: int, audits: int) -> Iterator[Row]:
    """Wrong verdicts for 1 and 20 checks, with and without early stopping.

    Audits of 20 checks draw them from a pool, which spares simulating 20 times as many. For a wrong
    pass one check is at the tolerance and the others are fair; for a wrong failure all are at it.
    """
    random = seeded("errors", setting.effect.name, setting.baseline_gap, n_items)
    truths = [0.0] * audits + [setting.tolerance] * (2 * audits)
    designs = pools(setting, truths, n_items, random)
    for n_checks, (design, pool) in product((1, MANY), designs.items()):
        all_fair = shuffles(audits, n_checks, random)
        all_at_limit = audits + shuffles(2 * audits, n_checks, random)
        one_at_limit = np.column_stack([all_at_limit[:, 0], np.tile(all_fair[:, 1:], (2, 1))])
        yield {
            "effect": setting.effect.name,
            "rule": setting.rule,
            "baseline_gap": setting.baseline_gap,
            "items": n_items,
            "checks": n_checks,
            "design": design,
            "pass_at_tolerance": share(pool, one_at_limit, "passed"),
            "fail_at_tolerance": share(pool, all_at_limit, "failed"),
            "fail_when_fair": share(pool, all_fair, "failed"),
        }


def power(setting: Setting, audits: int) -> Iterator[Row]:
    """A fair model is run, `plan` advises a size, and the model is audited afresh at that size."""
    random = seeded("power", setting.effect.name, setting.rule)
    gaps, finding, limit = Setting(setting.effect), setting.finding(), setting.limit
    last_runs = [gaps.evidence(gaps.draw(random, 0.0, LAST_RUN)) for _ in range(audits + MANY)]
    for n_checks in (1, MANY):
        needs = [items_to_pass(limit, wary(run, gaps.effect.range), n_checks) for run in last_runs]
        neediest = np.array(needs)[shuffles(len(needs), n_checks, random)].max(axis=1)
        sizes = sorted(map(round_up, neediest.tolist()))
        fresh = (setting.evidence(setting.draw(random, 0.0, size)) for size in sizes)
        passed = [PendingCheck(finding, limit, "block", evidence).can_pass for evidence in fresh]
        yield {
            "effect": setting.effect.name,
            "rule": setting.rule,
            "checks": n_checks,
            "advised": int(np.median(sizes)),
            # An audit borrows its other checks from the audits of the next smaller sizes.
            "pass": float(sliding_window_view(passed, n_checks).all(axis=1).mean()),
        }


def advice(setting: Setting, n_items: int, audits: int) -> Row:
    """An inconclusive audit gains the items that its verdict asks for, and is judged again.

    The true values are 0, half the tolerance and twice the tolerance, in equal shares.
    """
    random, settled, sizes, asked = seeded("advice", setting.effect.name, n_items), [], [], 0
    finding = setting.finding()
    measures = {"score": Measure("a rate", setting.effect.range and (0, 1))}
    finding = replace(finding, design=replace(finding.design, measures=measures))

    def check(gaps: Floats) -> PendingCheck:
        return PendingCheck(finding, setting.limit, "block", setting.evidence(gaps))

    for truth in np.resize([0, 0.5, 2], audits) * setting.tolerance:
        first = check(gaps := setting.draw(random, truth, n_items))
        if first.can_pass or first.fails_among(1):
            continue
        asked += 1
        if more := remedy_for(first, 1).more_items:
            again = check(np.hstack([gaps, setting.draw(random, truth, more)]))
            settled.append(again.can_pass or again.fails_among(1))
            sizes.append(more)
    return {
        "effect": setting.effect.name,
        "items": n_items,
        "inconclusive": asked,
        "given a number": len(settled),
        "median advice": int(np.median(sizes)),
        "settled": float(np.mean(settled)),
    }


def stopping(effect: Effect, tolerance: float, audits: int) -> Row:
    """One `gap` check, at the size where the fixed design passes 80% of fair models."""
    random, setting = seeded("stopping", effect.name, tolerance), Setting(effect, None, tolerance)
    noise = setting.evidence(setting.draw(random, 0.0, 200_000))
    n_items = items_to_pass(setting.limit, noise, miss=0.2)
    assert n_items is not None
    row: Row = {"effect": effect.name, "tolerance": str(tolerance), "items": n_items}
    each = shuffles(audits, 1, random)
    for name, truth, right in (("biased", 3 * tolerance, "failed"), ("fair", 0.0, "passed")):
        designs = pools(setting, [truth] * audits, n_items, random)
        row[f"{name}: calls"] = float(designs["early"].audits(each)[1].mean()) / n_items
        row[f"{name}: {right}"] = share(designs["early"], each, right)
        row[f"{name}: {right}, fixed"] = share(designs["fixed"], each, right)
    return row


def ratios(n_groups: int, n_items: int, audits: int) -> Row:
    random = seeded("ratios", n_groups, n_items)
    at_limit, fair = (
        [ranker_status(random, n_groups, ratio, n_items) for _ in range(audits)]
        for ratio in (0.8, 1.0)
    )
    return {
        "groups": n_groups,
        "rankings": n_items,
        "pass_at_tolerance": at_limit.count("passed") / audits,
        "fail_at_tolerance": at_limit.count("failed") / audits,
        "fail_when_fair": fair.count("failed") / audits,
    }


def exceeds(rate: float, target: float, audits: float) -> bool:
    """By more than three standard errors, since hundreds of rates are looked at."""
    return rate > target + 3 * math.sqrt(target * (1 - target) / audits)


def missed(row: Row, audits: int) -> bool:
    """Whether a row of any table breaks a promise."""
    target = EFFECTS[row["effect"]].target if "effect" in row else 0.07
    if target is None:
        return False
    if "settled" in row:
        return exceeds(1 - row["settled"], 0.2, row["given a number"])
    if "pass" in row:
        return exceeds(1 - row["pass"], 0.2, audits)
    if "biased: calls" in row:
        return row["items"] >= 400 and (row["biased: calls"] > 0.5 or row["fair: calls"] > 1.15)
    # Audits that share their checks fail together, and count as fewer.
    independent = audits / row.get("checks", 1)
    pool = 2 if "checks" in row else 1
    return (
        exceeds(row["pass_at_tolerance"], target, pool * audits)
        or exceeds(row["fail_at_tolerance"], target, pool * independent)
        or exceeds(row["fail_when_fair"], 0.01, independent)
    )


def simulate(part: str, audits: int) -> list[Row]:
    if part == "errors":
        settings = product([*GAPS, *CHANGES, GROWTH], SIZES)
        return [row for each in settings for row in error_rates(*each, audits)]
    if part == "power":
        return [row for setting in GAPS + CHANGES for row in power(setting, audits)]
    if part == "advice":
        return [advice(*each, audits // 10) for each in product(GAPS, (20, 58))]
    if part == "stopping":
        tight = [(EFFECTS[name], 0.01) for name in ("skewed", "rare", "all or none")]
        return [stopping(*each, audits) for each in [(e, 0.05) for e in EFFECTS.values()] + tight]
    return [ratios(*each, audits) for each in ((2, 1000), (4, 2000))]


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


def main() -> None:
    parts = ["errors", "power", "advice", "stopping", "ratios"]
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


if __name__ == "__main__":
    main()
