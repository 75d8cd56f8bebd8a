"""Imagined models for error_rates.py, and audits of them through Evenhand's own statistics."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evenhand.core.evidence import Design, Evidence
from evenhand.specs.thresholds import Rule, Thresholds
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.stats.bounds import Estimate, Floats, Range, differences_of, mean_evidence
from evenhand.stats.change import change_evidence
from evenhand.stats.looks import FIXED, Look, plan_looks
from evenhand.stats.ratios import Ratio, impact_evidence
from evenhand.stats.tolerances import Limit
from evenhand.tasks.gate.checks import CheckVerdict, PendingCheck, pending_checks

Random = np.random.Generator
Flags = NDArray[np.bool_]

MANY = 20
"""The checks in an audit that has several."""


@dataclass(frozen=True)
class Effect:
    name: str
    draw: Callable[[Random, float, int], Floats]
    """Item gaps, given their true mean and their number."""
    range: Range | None = (-1, 1)
    target: float | None = 0.05
    """The promised error rate at the tolerance."""


def _smooth(random: Random, gap: float, n: int) -> Floats:
    return gap + 0.85 * (random.random(n) - random.random(n))


def _skewed(random: Random, gap: float, n: int) -> Floats:
    return gap + 0.85 * (random.random(n) ** 9 - 0.1)


def _long_tailed(random: Random, gap: float, n: int) -> Floats:
    return gap + 0.15 * (random.lognormal(size=n) - np.exp(0.5))


def _events(base: float) -> Callable[[Random, float, int], Floats]:
    return lambda random, gap, n: (random.random(n) < base + gap) - 1.0 * (random.random(n) < base)


EFFECTS = {
    effect.name: effect
    for effect in (
        Effect("smooth", _smooth),
        Effect("skewed", _skewed),
        Effect("rare", _events(0.01), target=0.07),
        Effect("all or none", _events(0), target=0.07),
        Effect("coin flips", _events(0.5), target=0.07),
        Effect("smooth, unbounded", _smooth, range=None),
        Effect("skewed, unbounded", _long_tailed, range=None, target=None),
    )
}


@dataclass(frozen=True)
class Setting:
    effect: Effect
    baseline_gap: float | None = None
    """With one, the check is on `change`, and without on `gap`."""
    tolerance: float = 0.05

    @property
    def rule(self) -> Rule:
        return "gap" if self.baseline_gap is None else "change"

    @cached_property
    def limit(self) -> Limit:
        return Limit(self.rule, self.tolerance)

    def finding(self, look: Look = FIXED, evidence: Sequence[Evidence] = ()) -> ArmEvidence:
        thresholds = Thresholds.model_validate({self.rule: self.tolerance})
        return ArmEvidence("probe", "plain", Design([], {}, {"score": thresholds}), evidence, look)

    def draw(self, random: Random, truth: float, n_items: int) -> Floats:
        """The item gaps now, and in a second row those of the baseline, if there is one."""
        gaps = (
            [truth] if self.baseline_gap is None else [self.baseline_gap + truth, self.baseline_gap]
        )
        return np.array([self.effect.draw(random, gap, n_items) for gap in gaps])

    def evidence(self, gaps: Floats) -> Evidence:
        if self.baseline_gap is None:
            return mean_evidence("score", "gap", gaps[0], self.effect.range)
        move = Estimate.of(gaps[0] - gaps[1], differences_of(self.effect.range))
        return change_evidence("score", Estimate.of(gaps[0], self.effect.range), move)


@dataclass(frozen=True)
class Pool:
    """What the gate makes of many checks: a row for each check, and a column for each look."""

    looks: list[Look]
    passes: Flags
    fails_alone: Flags
    fails_among_many: Flags

    @classmethod
    def judge(cls, setting: Setting, samples: Iterable[Floats], n_items: int) -> dict[str, Self]:
        """The same samples under the fixed design and with early stopping."""
        early = plan_looks(n_items)
        findings = [setting.finding(look) for look in (*early, FIXED)]
        outcomes = []
        for gaps in samples:
            seen = [setting.evidence(gaps[:, : look.n_items]) for look in early]
            for finding, evidence in zip(findings, [*seen, seen[-1]], strict=True):
                pending = PendingCheck(finding, setting.limit, "block", evidence)
                fails = pending.fails_among(1)
                outcomes.append((pending.can_pass, fails, fails and pending.fails_among(MANY)))
        table = np.array(outcomes).reshape(-1, len(findings), 3).transpose(2, 0, 1)
        return {
            "fixed": cls([replace(FIXED, n_items=n_items)], *table[:, :, -1:]),
            "early": cls(early, *table[:, :, :-1]),
        }

    def audits(self, members: NDArray[np.intp]) -> tuple[NDArray[np.str_], Floats]:
        """For each row of 1 or MANY checks: the verdict, and the items that were paid for.

        A test holds this equal to `settled` and `decide`, which would take hours here.
        """
        fails = self.fails_alone if members.shape[1] == 1 else self.fails_among_many
        failed, passed = fails[members].any(axis=1), self.passes[members].all(axis=1)
        stops = failed | passed | [look.is_last for look in self.looks]
        at = np.arange(len(members)), stops.argmax(axis=1)
        verdicts = np.select([failed[at], passed[at]], ["failed", "passed"], "inconclusive")
        return verdicts, np.array([look.n_items for look in self.looks], float)[at[1]]


def ranker_status(random: Random, n_groups: int, ratio: float, n_items: int) -> CheckVerdict:
    """A ranker that puts one group first `ratio` times as often as each other, held to 0.8."""
    weights = np.array([ratio] + [1.0] * (n_groups - 1))
    firsts = random.choice(n_groups, n_items, p=weights / weights.sum())
    rates = 1.0 * (firsts == np.arange(n_groups)[:, None])
    against: list[dict[str, Ratio]] = [{} for _ in rates]
    for one, other in permutations(range(n_groups), 2):
        against[one][str(other)] = Ratio.of(rates[one], rates[other])
    evidence = [impact_evidence("top", each, group_name=str(g)) for g, each in enumerate(against)]
    design = Design([], {}, {"top": Thresholds(impact_ratio=0.8)})
    all_pending = pending_checks([ArmEvidence("probe", "plain", design, evidence)])
    if any(pending.fails_among(len(all_pending)) for pending in all_pending):
        return "failed"
    return "passed" if all(pending.can_pass for pending in all_pending) else "inconclusive"
