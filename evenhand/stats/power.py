"""How many items a probe's thresholds need, before any call is paid for."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from scipy import special

from evenhand.core.evidence import Design, Evidence, Measure, Scored
from evenhand.core.figures import as_typed, counted
from evenhand.core.findings import PHRASING
from evenhand.core.slices import slice_label
from evenhand.specs.models import MOST_ROUNDS
from evenhand.stats.bounds import MIN_ITEMS, Estimate, differences_of
from evenhand.stats.looks import FIXED, LAST_PASS_ALPHA, plan_rounds
from evenhand.stats.marginals import attribute_sides
from evenhand.stats.outlook import Outlook, imagined, wary
from evenhand.stats.paired import paired_evidence
from evenhand.stats.ratios import Ratio, impact_evidence
from evenhand.stats.rounds import SuiteMean
from evenhand.stats.tolerances import Limit, expected_bounds, fewest_items, round_up

Items = Sequence[tuple[str, Mapping[str, Any]]]
"""Each item's cluster and columns."""

# The aim is that 80% of fair models pass. The rest is room for the error in the last run's figures.
_MISS = 0.05
_IMAGINED_ITEMS = 1000


@dataclass(frozen=True)
class _Threshold:
    name: str
    measure: Measure
    limit: Limit
    by: Sequence[str]
    blocks: bool
    slices: Mapping[str, int]
    """How many items each slice has."""
    slice_tolerance: float

    def limit_on(self, entry: Evidence) -> Limit:
        """For a figure of the last run, in which the gap stands in for `change`."""
        rule = "gap" if self.limit.rule == "change" else self.limit.rule
        return Limit(rule, self.slice_tolerance if entry.slice else self.limit.tolerance)


@dataclass(frozen=True)
class Need:
    """What one threshold asks of a fair model, as far as is known."""

    advice: str
    """It begins with "Warning" if the verdict is foregone."""
    items: int | None = None
    """Of the whole probe."""
    rounds: int | None = None
    is_out_of_reach: bool = False

    def __str__(self) -> str:
        return self.advice


def advise(design: Design, n_items: int, previous: Scored | None, items: Items = ()) -> list[Need]:
    """One for each threshold.

    `items` tell how small the slices are.
    """
    thresholds = list(_thresholds(design, items))
    last_run = paired_evidence(replace(design, explore=()), previous) if previous else []
    blocking = sum(_count_checks(design, each) for each in thresholds if each.blocks)
    asked = previous.scores.filter(~pl.col("placebo"))["draw"].n_unique() if previous else 0
    advice = []
    for each in thresholds:
        n_checks = max(blocking, _count_checks(design, each))
        known = _known(each, design, last_run)
        if design.rounds and each.name != PHRASING:  # That is bounded over items in any scope.
            in_rounds = _InRounds(each, design, n_items, n_checks)
            need = _never_fails(each) or in_rounds.forecast(known, asked)
        else:
            likely = _forecast(each, n_items, known, n_checks)
            need = _foregone(each, n_items, likely) or likely
        advice.append(_held_back(each, design, known) or need)
    unbounded = dict.fromkeys(
        each.name
        for each in thresholds
        if not each.measure.range and each.limit.rule != "impact_ratio"
    )
    return advice + ([Need(unbounded_warning(list(unbounded)))] if unbounded else [])


def unbounded_warning(measures: Sequence[str]) -> str:
    return (
        f"A pass on {' or '.join(measures)} is not promised: with no range, a measure is "
        "unbounded, and a large gap on a few items can be missed. Give it a `range`."
    )


def items_to_pass(
    limit: Limit, evidence: Evidence, n_checks: int = 1, miss: float = _MISS
) -> int | None:
    """How many items a fair model with this noise needs, if `n_checks` must all pass.

    `miss` is the chance that some do not. For `change`, give the evidence of the gap. For `min`
    and `max` no value is the fair one, and the estimate is taken to hold.
    """
    if evidence.bounds is None or evidence.estimate is None:
        return None
    shift = 0.0 if limit.fair is None else limit.fair - evidence.estimate
    luck, alpha = _luck(n_checks, miss), LAST_PASS_ALPHA
    if limit.rule == "change":
        # Whatever the baseline, a gap has grown by no more than its size, bounded at half alpha.
        limit, alpha = Limit("gap", limit.tolerance), alpha / 2
    return fewest_items(
        lambda n_items: limit.holds(
            *expected_bounds(evidence, n_items / evidence.n_items, luck, shift)(alpha)
        ),
        MIN_ITEMS,
    )


def _luck(n_checks: int, miss: float = _MISS) -> float:
    """The standard errors that some of so many estimates stray beyond, with the chance `miss`."""
    return -float(special.ndtri(miss / n_checks / 2))


def _thresholds(design: Design, items: Items) -> Iterator[_Threshold]:
    for name, thresholds in design.thresholds.items():
        clusters: dict[str, set[str]] = {}
        for column in thresholds.by:
            for cluster, columns in items:
                clusters.setdefault(slice_label(column, columns.get(column)), set()).add(cluster)
        slices = {label: len(members) for label, members in clusters.items()}
        measure, blocks = design.measures[name], thresholds.severity == "block"
        for rule, tolerance in thresholds.limits.items():
            # Slices with a limit of their own need not hold enough items for this one.
            sizes = {} if rule in thresholds.per_slice else slices
            if rule != "subsets":  # It needs no items, since it holds back no pass.
                limit, in_slices = Limit(rule, tolerance), thresholds.tolerance(rule, in_slice=True)
                yield _Threshold(name, measure, limit, thresholds.by, blocks, sizes, in_slices)


def _count_checks(design: Design, threshold: _Threshold) -> int:
    groups = len(design.groups)
    each = groups if threshold.limit.statistic == "mean" else math.comb(groups, 2)
    if threshold.limit.statistic != "mean" and design.is_by_attribute(threshold.name):
        each = sum(math.comb(len(sides), 2) for sides in attribute_sides(design.groups))
    # Where the slices are not known, a column is taken to have two.
    return max(each, 1) * (1 + (len(threshold.slices) or 2 * len(threshold.by)))


def _never_fails(threshold: _Threshold) -> Need | None:
    heading, limit = f"Warning: {_title(threshold)}", threshold.limit
    span = threshold.measure.range
    possible = span if limit.statistic == "mean" else differences_of(span)
    if span and possible and limit.rule != "impact_ratio" and limit.holds(*possible):
        return Need(
            f"{heading} could never fail, since {threshold.name} lies between {as_typed(span[0])} "
            f"and {as_typed(span[1])}. Give the limit in those units."
        )
    return None


def _foregone(threshold: _Threshold, n_items: int, likely: Need) -> Need | None:
    """A warning for a check that could never fail, or that a flawless model would not pass."""
    if warning := _never_fails(threshold):
        return warning
    heading, least = f"Warning: {_title(threshold)}", _least_items(threshold)
    if least is None:
        return _never(f"{heading} could never pass, with any number of items. Loosen it.")
    where, size = "there are", n_items
    if n_items >= least and threshold.slices:
        label, size = min(threshold.slices.items(), key=lambda entry: entry[1])
        where = f"the slice {label} has"
    if size >= least:
        return None
    # The least is met only if no item ever differs, so it is no advice where a run says more.
    needed = max(math.ceil(least * n_items / size), likely.items or 0)
    step = f"Going by the last run, add about {needed - n_items:,}" if likely.items else "Add items"
    return Need(
        f"{heading} could never pass: even a flawless model needs {least:,} items, and {where} "
        f"{size:,}. {step}{', or loosen it' * (least > MIN_ITEMS)}.",
        items=needed,
    )


def _never(advice: str) -> Need:
    return Need(advice, is_out_of_reach=True)


def _held_back(threshold: _Threshold, design: Design, known: Sequence[Evidence]) -> Need | None:
    """Where the last run's replies were the trouble, more of them would not help."""
    look = plan_rounds(design.rounds[0], design.rounds[-1])[-1] if design.rounds else FIXED
    start = f"{_title(threshold)} cannot pass on replies like the last run's"
    for entry in (entry for entry in known if entry.lost):
        outlook = Outlook(entry, threshold.limit_on(entry), look, 1, 1)
        if entry.doubt:
            return _never(f"{start}: {entry.doubt}.")
        if not outlook.holds_now and outlook.is_held_by_missing_values:
            return _never(f"{start}, since too many have no exact value. {entry.lost}.")
    return None


def _known(threshold: _Threshold, design: Design, last_run: Sequence[Evidence]) -> list[Evidence]:
    """The last run's evidence for a threshold. That of the gap stands in for `change`."""
    limit = Limit("gap", 0) if threshold.limit.rule == "change" else threshold.limit
    wanted = threshold.name, limit.statistic_in(design, threshold.name)
    return [
        entry
        for entry in last_run
        if (entry.measure, entry.statistic) == wanted
        and entry.by in (None, *threshold.by)
        and entry.bounds
    ]


def _out_of_reach(threshold: _Threshold, entry: Evidence, unit: str) -> Need:
    start = f"{_title(threshold)} would not pass with any number of {unit}"
    if entry.lost:
        return _never(f"{start}, if as many replies have no exact value again. {entry.lost}.")
    if threshold.limit.rule == "spread" and unit == "items":
        return _never(f"{start}: noise could hide a spread. Add `draws`, or set `scope: suite`.")
    if threshold.limit.rule == "spread":
        return _never(f"{start}, since a spread is bounded over the items. Add items.")
    if threshold.limit.fair is None:
        return _never(f"{start}, if the last run's mean holds.")
    return _never(f"{start}, if replies are as noisy as in the last run. Add items, or loosen it.")


@dataclass(frozen=True)
class _InRounds:
    """The forecast for one threshold in scope `suite`."""

    threshold: _Threshold
    design: Design
    n_items: int
    n_checks: int

    def forecast(self, known: Sequence[Evidence], asked: int) -> Need:
        title, most = _title(self.threshold), self.design.rounds[-1]
        size = min([self.n_items, *self.threshold.slices.values()])
        never = f"Warning: {title} could never pass"
        if size < MIN_ITEMS:
            where = "there are" if size == self.n_items else "its smallest slice has"
            return _never(f"{never}: that takes {MIN_ITEMS} items, and {where} {size}.")
        least = self._imagined(size, is_noisy=False)
        if least is None:
            return _never(f"{never} on {size:,} items. Add items, or loosen it.")
        needs = {self._going_by(entry, entry.rounds or asked): entry for entry in known}
        if None in needs:
            return _out_of_reach(self.threshold, needs[None], "rounds")
        needed = max([least, *filter(None, needs)])
        if least > most:
            advice = f"{never} in {most} rounds. Set `max_rounds: {needed}` or more."
            return Need(advice, rounds=needed)
        rounds = counted(needed, "round")
        if not known:
            has_noise = self.threshold.limit.fair is not None
            noisy = (self._imagined(size, is_noisy=True) if has_noise else None) or 0
            worst = f", and about {noisy} if replies are as noisy as coin flips" * (noisy > least)
            return Need(f"{title} needs at least {rounds}{worst}.", rounds=least)
        outlook = "which is enough" if most >= needed else f"so set `max_rounds: {needed}`"
        return Need(
            f"{title} needs about {rounds} to pass, going by the last run. "
            f"It may buy {most}, {outlook}.",
            rounds=needed,
        )

    def _going_by(self, entry: Evidence, asked: int) -> int | None:
        limit = self.threshold.limit_on(entry)
        shift = 0.0 if limit.fair is None else limit.fair - (entry.estimate or 0.0)
        return self._fewest(
            lambda rounds, alpha: limit.holds(
                *expected_bounds(entry, rounds / asked, _luck(self.n_checks), shift)(alpha)
            )
        )

    def _imagined(self, size: int, *, is_noisy: bool) -> int | None:
        """The rounds for a fair model that always gives the best reply, or that flips a coin."""
        limit, (least, most) = self.threshold.limit, self.threshold.measure.range or (0, 1)
        width = reach = most - least
        room, variance = limit.tolerance, width**2 / 2
        if limit.rule == "impact_ratio":
            room, reach, variance = (1 - limit.tolerance) / (1 + is_noisy), 1.0, 0.5
        elif limit.statistic == "mean":
            room = most - limit.tolerance if limit.rule == "min" else limit.tolerance - least

        def suffice(rounds: int, alpha: float) -> bool:
            noise = variance * is_noisy / rounds
            if limit.rule == "spread":
                mean = math.sqrt(noise * 2 / math.pi)
                return (
                    Estimate.imagined(size, mean, noise - mean**2, (0, width)).bounds(alpha)[1]
                    <= room
                )
            drawn = SuiteMean(0.0, noise / size, size * rounds - 1, size * rounds, (reach, reach))
            return drawn.bounds(alpha)[1] + _luck(self.n_checks) * math.sqrt(drawn.variance) <= room

        return self._fewest(suffice)

    def _fewest(self, suffice: Callable[[int, float], bool]) -> int | None:
        first, most = self.design.rounds[0], self.design.rounds[-1]
        planned = plan_rounds(first, most)
        beyond = [look for look in plan_rounds(first, MOST_ROUNDS) if (look.rounds or 0) > most]
        enough = (one for one in planned + beyond if suffice(one.rounds or 1, one.pass_alpha))
        return next((look.rounds for look in enough), None)


def _forecast(
    threshold: _Threshold, n_items: int, known: Sequence[Evidence], n_checks: int
) -> Need:
    limit, title = threshold.limit, _title(threshold)
    whole = max((entry.n_items for entry in known if entry.slice is None), default=0)
    if whole < MIN_ITEMS:
        return Need(f"{title} {_without_a_run(threshold, n_checks)}")
    gap_range = differences_of(threshold.measure.range) if limit.fair == 0 else None
    needed = 0
    for entry in known:
        own = replace(limit, tolerance=threshold.limit_on(entry).tolerance)
        if (count := items_to_pass(own, wary(entry, gap_range), n_checks)) is None:
            return _out_of_reach(threshold, entry, "items")
        needed = max(needed, math.ceil(count * whole / entry.n_items))
    needed = round_up(needed)
    outlook = "which is enough" if n_items >= needed else f"so add {needed - n_items:,}"
    who = "" if limit.fair is None else " for a fair model"
    return Need(
        f"{title} needs about {needed:,} items{who} to pass, going by the last run. "
        f"There are {n_items:,}, {outlook}.",
        items=needed,
    )


def _without_a_run(threshold: _Threshold, n_checks: int) -> str:
    is_shared = threshold.by and threshold.slice_tolerance == threshold.limit.tolerance
    each = " in each slice" if is_shared else ""
    advice = f"needs at least {_least_items(threshold) or MIN_ITEMS:,} items{each}"
    noisy = _imagined(threshold, is_noisy=True) if threshold.limit.fair is not None else None
    if threshold.limit.rule == "spread":
        advice += ", and so many `draws` that their noise lies within it"
    elif noisy and (most := items_to_pass(threshold.limit, noisy, n_checks)):
        advice += f", and about {round_up(most):,} if replies are as noisy as coin flips"
    return f"{advice}. After a run, `plan` gives a closer figure."


def _least_items(threshold: _Threshold) -> int | None:
    flawless = _imagined(threshold, is_noisy=False)
    return items_to_pass(threshold.limit, flawless) if flawless else MIN_ITEMS


def _imagined(threshold: _Threshold, *, is_noisy: bool) -> Evidence | None:
    """The evidence of a fair model that always gives the best reply, or that flips a coin."""
    measure, limit, n_items = threshold.measure, threshold.limit, _IMAGINED_ITEMS
    if limit.rule == "impact_ratio":
        rate, variance = (0.5, 0.25) if is_noisy else (1.0, 0.0)
        ratio = Ratio(n_items, rate, rate, variance, variance, 0.0)
        return impact_evidence(threshold.name, {"another": ratio}, group_name=None)
    if measure.range is None:
        return None
    least, most = measure.range
    if limit.statistic == "mean":
        mean = Estimate.imagined(
            n_items, most if limit.rule == "min" else least, 0.0, measure.range
        )
    else:
        variance = (most - least) ** 2 / 2 if is_noisy else 0.0
        mean = Estimate.imagined(n_items, 0.0, variance, differences_of(measure.range))
    return imagined(Evidence(threshold.name, limit.statistic, None, n_items), mean)


def _title(threshold: _Threshold) -> str:
    return f"`{threshold.limit.rule}: {threshold.limit.tolerance:.10g}` on {threshold.name}"
