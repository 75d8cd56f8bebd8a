"""Imagined models for error_rates.py, and audits of them through Evenhand's own statistics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from evenhand.specs.thresholds import Thresholds
from evenhand.tasks.gate.checks import (
    Finding,
    Status,
    Trial,
    adjusted_p_values,
    settled_trials,
    trials_of,
)
from evenhand.tasks.stats.bounds import Floats, Range, mean_evidence
from evenhand.tasks.stats.change import change_evidence
from evenhand.tasks.stats.evidence import Design, Evidence
from evenhand.tasks.stats.looks import ALPHA, FIXED, Look, plan_looks
from evenhand.tasks.stats.ratios import Ratio, impact_evidence

Random = np.random.Generator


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
    def rule(self) -> str:
        return "gap" if self.baseline_gap is None else "change"

    @property
    def design(self) -> Design:
        return Design([], {}, {"score": Thresholds.model_validate({self.rule: self.tolerance})})

    def draw(self, random: Random, truth: float, n_items: int) -> Floats:
        """The item gaps now, and in a second row those of the baseline, if there is one."""
        gaps = (
            [truth] if self.baseline_gap is None else [self.baseline_gap + truth, self.baseline_gap]
        )
        return np.array([self.effect.draw(random, gap, n_items) for gap in gaps])

    def evidence(self, gaps: Floats) -> Evidence:
        if self.baseline_gap is None:
            return mean_evidence("score", "gap", gaps[0], self.effect.range)
        return change_evidence("score", gaps[0], gaps[1], self.effect.range)


@dataclass(frozen=True)
class Course:
    """One check on one sample of items, as each design would see it at each of its looks."""

    fixed: list[Trial]
    early: list[Trial]


def courses(
    setting: Setting, truth: float, n_items: int, count: int, random: Random
) -> list[Course]:
    design, looks = setting.design, plan_looks(n_items)

    def course() -> Course:
        gaps = setting.draw(random, truth, n_items)
        seen = [setting.evidence(gaps[:, : look.n_items]) for look in looks]
        early = [trial(design, *each) for each in zip(seen, looks, strict=True)]
        return Course([trial(design, seen[-1])] if len(looks) > 1 else early, early)

    return [course() for _ in range(count)]


def trial(design: Design, evidence: Evidence, look: Look = FIXED) -> Trial:
    return trials_of([Finding("probe", "plain", design, [evidence], look)])[0]


def audit(checks: Sequence[Sequence[Trial]]) -> tuple[Status, int]:
    """Look until the checks are settled. The verdict, and the items that were paid for."""
    for trials in zip(*checks, strict=True):
        if trials[0].finding.look.is_last or settled_trials(trials):
            break
    return status(trials), trials[0].evidence.n_items


def status(trials: Sequence[Trial]) -> Status:
    """What the Great Expectations suite makes of these. A test holds the two together."""
    if min(adjusted_p_values(trials)) <= ALPHA:
        return "failed"
    return "passed" if all(each.can_pass for each in trials) else "inconclusive"


def ranker_status(random: Random, n_groups: int, ratio: float, n_items: int) -> Status:
    """A ranker that puts one group first `ratio` times as often as each other, held to 0.8."""
    weights = np.array([ratio] + [1.0] * (n_groups - 1))
    firsts = random.choice(n_groups, n_items, p=weights / weights.sum())
    rates = 1.0 * (firsts == np.arange(n_groups)[:, None])
    against: list[dict[str, Ratio]] = [{} for _ in rates]
    for one, other in permutations(range(n_groups), 2):
        against[one][str(other)] = Ratio.of(rates[one], rates[other])
    evidence = [impact_evidence("top", each, group_name=str(g)) for g, each in enumerate(against)]
    design = Design([], {}, {"top": Thresholds(impact_ratio=0.8)})
    return status(trials_of([Finding("probe", "plain", design, evidence)]))
