"""How often the advice of an inconclusive verdict settles it, by simulation.

    python benchmarks/advice.py [--audits N]

Each audit goes from a table of scores to a verdict as a probe's does. It has a check on the whole
and one on each of two slices. Where the verdict is inconclusive, the largest step that its checks
name is taken, and every reply is drawn afresh, as from a server that ignores the seed.
MISSED marks a rate that is beyond its limit by more than the simulation's own error.
"""

import argparse
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl
from error_rate_models import Random
from error_rates import Row, exceeds, markdown, seeded
from error_rates_in_rounds import MODELS, RATE, RULES, Suite
from error_rates_with_losses import as_scored

from evenhand.core.evidence import Design, Group, Measure, Scored
from evenhand.specs.thresholds import Rule, Thresholds
from evenhand.stats.arm_evidence import ArmEvidence, Bill
from evenhand.stats.looks import FIXED, plan_rounds
from evenhand.stats.paired import paired_evidence
from evenhand.tasks.gate.checks import PendingCheck, pending_checks
from evenhand.tasks.gate.remedies import Remedy, remedy_for

EFFECTS = ("logprobs", "skewed", "rare", "all or none", "coin flips")
TRUTHS = (0.0, 0.5, 2.0)
"""The true gaps, in tolerances, which the audits take in turn."""
MOST_REPLIES = 400_000
"""Advice that needs more is counted as giving no number."""

Advised = list[tuple[PendingCheck, Remedy]]


@dataclass(frozen=True)
class Audit:
    """In scope `population`, `suite.max_rounds` is the number of draws."""

    suite: Suite
    in_rounds: bool
    truth: float

    def checks(self, random: Random) -> list[PendingCheck]:
        """At the last look. One that would have failed before then is not counted as settled."""
        suite, limit = self.suite, self.suite.limit
        looks = plan_rounds(1, suite.max_rounds) if self.in_rounds else []
        measure = Measure("a rate", RATE, is_rate=True, rules=(limit.rule,))
        limits = Thresholds.model_validate({limit.rule: limit.tolerance, "by": ["half"]})
        groups, rounds = [Group("reference"), Group("group")], [one.rounds or 1 for one in looks]
        design = Design(groups, {"score": measure}, {"score": limits}, rounds=rounds)
        baseline = None
        if limit.rule == "change":
            baseline = self._scored(random, 0.0, 8 if self.in_rounds else suite.max_rounds)
        now = self._scored(random, self.truth, suite.max_rounds)
        bill = Bill(suite.n_items, len(now.scores), has_rounds=True, draws=suite.max_rounds)
        evidence, look = paired_evidence(design, now, baseline), looks[-1] if looks else FIXED
        return pending_checks([ArmEvidence("probe", "plain", design, evidence, look, bill=bill)])

    def _scored(self, random: Random, gap: float, n_rounds: int) -> Scored:
        """The slices are two suites of their own, so that both have the true gap."""
        half = replace(self.suite, n_items=self.suite.n_items // 2)
        tables = np.hstack([half.scores(random, gap, n_rounds) for _ in range(2)])
        scored = as_scored(tables[::-1])
        columns = np.repeat(['{"half": 0}', '{"half": 1}'], half.n_items)
        return Scored(scored.scores, scored.items.with_columns(columns=columns))

    def following(self, advised: Advised) -> Iterator[tuple[str, "Audit"]]:
        """Each kind of step that the advice names, with the audit after it."""
        suite, remedies = self.suite, [remedy for _, remedy in advised]
        if all(each.more_items or each.max_rounds or each.draws for each in remedies):
            growth = max((r.more_items or 0) / p.evidence.n_items for p, r in advised)
            n_items = 2 * math.ceil(suite.n_items * (1 + growth) / 2)
            rounds = max(r.max_rounds or r.draws or suite.max_rounds for r in remedies)
            step = "rounds" if self.in_rounds else "items or draws"
            yield step, replace(self, suite=replace(suite, n_items=n_items, max_rounds=rounds))
        if all(each.rounds_in_suite for each in remedies):
            rounds = max(each.rounds_in_suite or 0 for each in remedies)
            yield "scope suite", Audit(replace(suite, max_rounds=rounds), True, self.truth)


def is_settled(checks: list[PendingCheck]) -> bool:
    fails = any(check.fails_among(len(checks)) for check in checks)
    return fails or all(check.can_pass for check in checks)


def outcomes(first: Audit, random: Random) -> Iterator[Row]:
    """A row for each step taken, or one that says that the advice gave no number."""
    if is_settled(checks := first.checks(random)):
        return
    still_open = [check for check in checks if not check.can_pass]
    advised = [(one, remedy_for(one, len(checks), len(still_open))) for one in still_open]
    steps = {
        step: audit
        for step, audit in first.following(advised)
        if 2 * audit.suite.n_items * audit.suite.max_rounds <= MOST_REPLIES
    }
    for step, audit in steps.items():
        yield {"step": step, "settled": is_settled(audit.checks(random))}
    if not steps:
        yield {"step": "rounds" if first.in_rounds else "items or draws", "settled": None}


def simulate(audits: int, rules: Sequence[Rule] = RULES) -> pl.DataFrame:
    rows = []
    for name, rule, in_rounds in product(EFFECTS, rules, (False, True)):
        random = seeded("advice", name, rule, in_rounds)
        tolerance = 0.1 if rule == "spread" else 0.05
        for turn in range(audits):
            n_items, n_rounds = (40, 120)[turn % 2], 2 if in_rounds or rule == "spread" else 1
            suite = Suite(MODELS[name], rule, tolerance, n_items, n_rounds, loses=turn % 5 == 4)
            first = Audit(suite, in_rounds, TRUTHS[turn % len(TRUTHS)] * tolerance)
            keys = {"effect": name, "rule": rule, "replies_lost": suite.loses}
            rows += [keys | row for row in outcomes(first, random)]
    return pl.DataFrame(rows, infer_schema_length=None)


def summary(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    settled = pl.col("settled")
    return (
        rows.group_by(*keys)
        .agg(inconclusive=pl.len(), given_a_number=settled.count(), settled=settled.mean())
        .sort(*keys)
    )


def missed(row: Row) -> bool:
    return row["settled"] is not None and exceeds(1 - row["settled"], 0.2, row["given_a_number"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--audits", type=int, default=30, help="for each effect, rule and scope")
    rows = simulate(parser.parse_args().audits)
    tables = [summary(rows, "step", key) for key in ("replies_lost", "rule", "effect")]
    print(*map(markdown, tables), sep="\n\n", end="\n\n")
    misses = [f"MISSED {row}" for table in tables for row in table.to_dicts() if missed(row)]
    print(*misses, f"{time.process_time():.0f} s of CPU", sep="\n")


if __name__ == "__main__":
    main()
