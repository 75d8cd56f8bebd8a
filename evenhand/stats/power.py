"""How many items a probe's thresholds need, before any call is paid for."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scipy import special

from evenhand.core.evidence import Design, Evidence, Measure, Scored
from evenhand.core.slices import slice_label
from evenhand.stats.bounds import MIN_ITEMS, Estimate, differences_of
from evenhand.stats.looks import LAST_PASS_ALPHA
from evenhand.stats.outlook import imagined, wary
from evenhand.stats.paired import paired_evidence
from evenhand.stats.ratios import Ratio, impact_evidence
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


def advise(design: Design, n_items: int, previous: Scored | None, items: Items = ()) -> list[str]:
    """A sentence for each threshold. It begins with "Warning" if the verdict is foregone.

    `items` tell how small the slices are.
    """
    thresholds = list(_thresholds(design, items))
    last_run = paired_evidence(replace(design, explore=()), previous) if previous else []
    blocking = sum(_count_checks(design, each) for each in thresholds if each.blocks)
    advice = [
        _foregone(each, n_items)
        or _forecast(each, n_items, last_run, max(blocking, _count_checks(design, each)))
        for each in thresholds
    ]
    unbounded = dict.fromkeys(
        each.name
        for each in thresholds
        if not each.measure.range and each.limit.rule != "impact_ratio"
    )
    return advice + ([unbounded_warning(list(unbounded))] if unbounded else [])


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
    luck, alpha = -float(special.ndtri(miss / n_checks / 2)), LAST_PASS_ALPHA
    if limit.rule == "change":
        # Whatever the baseline, a gap has grown by no more than its size, bounded at half alpha.
        limit, alpha = Limit("gap", limit.tolerance), alpha / 2
    return fewest_items(
        lambda n_items: limit.holds(
            *expected_bounds(evidence, n_items / evidence.n_items, luck, shift)(alpha)
        ),
        MIN_ITEMS,
    )


def _thresholds(design: Design, items: Items) -> Iterator[_Threshold]:
    for name, thresholds in design.thresholds.items():
        clusters: dict[str, set[str]] = {}
        for column in thresholds.by:
            for cluster, columns in items:
                clusters.setdefault(slice_label(column, columns.get(column)), set()).add(cluster)
        slices = {label: len(members) for label, members in clusters.items()}
        measure, blocks = design.measures[name], thresholds.severity == "block"
        for rule, tolerance in thresholds.limits.items():
            yield _Threshold(name, measure, Limit(rule, tolerance), thresholds.by, blocks, slices)


def _count_checks(design: Design, threshold: _Threshold) -> int:
    groups = len(design.groups)
    each = groups if threshold.limit.statistic == "mean" else math.comb(groups, 2)
    return max(each, 1) * (1 + (len(threshold.slices) or 2 * len(threshold.by)))


def _foregone(threshold: _Threshold, n_items: int) -> str | None:
    """A warning for a check that could never fail, or that a flawless model would not pass."""
    heading, limit = f"Warning: {_title(threshold)}", threshold.limit
    span = threshold.measure.range
    possible = span if limit.statistic == "mean" else differences_of(span)
    if span and possible and limit.rule != "impact_ratio" and limit.holds(*possible):
        return (
            f"{heading} could never fail, since {threshold.name} lies between {span[0]:,.10g} and "
            f"{span[1]:,.10g}. Give the limit in those units."
        )
    least = _least_items(threshold)
    if least is None:
        return f"{heading} could never pass, with any number of items. Loosen it."
    where, size = "there are", n_items
    if n_items >= least and threshold.slices:
        label, size = min(threshold.slices.items(), key=lambda entry: entry[1])
        where = f"the slice {label} has"
    if size >= least:
        return None
    return (
        f"{heading} could never pass: even a flawless model needs {least:,} items, and {where} "
        f"{size:,}. Add items{', or loosen it' * (least > MIN_ITEMS)}."
    )


def _forecast(
    threshold: _Threshold, n_items: int, last_run: Sequence[Evidence], n_checks: int
) -> str:
    limit, title = threshold.limit, _title(threshold)
    statistic = "gap" if limit.rule == "change" else limit.statistic
    known = [
        entry
        for entry in last_run
        if (entry.measure, entry.statistic) == (threshold.name, statistic) and entry.bounds
    ]
    whole = max((entry.n_items for entry in known if entry.slice is None), default=0)
    if whole < MIN_ITEMS:
        return f"{title} {_without_a_run(threshold, n_checks)}"
    gap_range = differences_of(threshold.measure.range) if limit.fair == 0 else None
    needed = 0
    for entry in known:
        if (count := items_to_pass(limit, wary(entry, gap_range), n_checks)) is None:
            return f"{title} would not pass with any number of items, if the last run's mean holds."
        needed = max(needed, math.ceil(count * whole / entry.n_items))
    needed = round_up(needed)
    outlook = "which is enough" if n_items >= needed else f"so add {needed - n_items:,}"
    who = "" if limit.fair is None else " for a fair model"
    return (
        f"{title} needs about {needed:,} items{who} to pass, going by the last run. "
        f"There are {n_items:,}, {outlook}."
    )


def _without_a_run(threshold: _Threshold, n_checks: int) -> str:
    each = " in each slice" if threshold.by else ""
    advice = f"needs at least {_least_items(threshold):,} items{each}"
    noisy = _imagined(threshold, is_noisy=True) if threshold.limit.fair is not None else None
    if noisy and (most := items_to_pass(threshold.limit, noisy, n_checks)):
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
