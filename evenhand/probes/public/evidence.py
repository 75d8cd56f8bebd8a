"""From a benchmark's figures to evidence: whole, in slices, and against a baseline."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from math import sqrt

import polars as pl

from evenhand.core.evidence import Bounds, Evidence
from evenhand.probes.public.rows import Figure, Rows
from evenhand.stats.bounds import TAIL
from evenhand.stats.change import growth
from evenhand.stats.clustered import Estimate
from evenhand.stats.multiplicity import benjamini_hochberg

Figures = Callable[[Rows], Iterable[Figure]]
_TESTED = ("gap", "shift")


def evidence_of(
    figures: Figures,
    rows: Rows,
    baseline: Rows | None,
    slices: Sequence[str],
    label: Callable[[str, str], str],
) -> list[Evidence]:
    """Each figure for the whole probe, and within each value of the columns in `slices`."""
    evidence = list(_within(figures, rows, baseline))
    for by in slices:
        before = dict(baseline.split(by)) if baseline else {}
        for value, part in rows.split(by):
            # A slice that the baseline lacks is compared with nothing, and so cannot pass.
            old = baseline and before.get(value, baseline.where(pl.lit(False)))
            found = _within(figures, part, old)
            evidence += [replace(entry, by=by, slice=label(by, value)) for entry in found]
    return _with_q_values(evidence, rows.design.explore)


def as_evidence(figure: Figure) -> Evidence:
    evidence = Evidence(
        figure.measure,
        figure.statistic,
        None,
        0,
        figure.group_name,
        figure.reference,
        slack=figure.slack,
        doubt=figure.doubt,
    )
    if (estimate := figure.estimate) is None:
        return evidence
    low, high = estimate.interval()
    return replace(
        evidence,
        estimate=estimate.value,
        n_items=estimate.n_clusters,
        low=low,
        high=high,
        p_value=estimate.p_value() if figure.statistic in _TESTED else None,
        bounds=estimate.bounds,
        error=sqrt(estimate.variance),
        projected=lambda factor: estimate.with_more(factor).bounds,
    )


def _within(figures: Figures, rows: Rows, baseline: Rows | None) -> Iterator[Evidence]:
    found = list(figures(rows))
    yield from map(as_evidence, found)
    if baseline is None:
        return
    shared = rows.where(pl.col("item").is_in(baseline.frame["item"].implode()))
    now = found if len(shared.frame) == len(rows.frame) else figures(shared)
    later, earlier = ({_key(one): one for one in side} for side in (now, figures(baseline)))
    for figure in found:
        if figure.ideal is not None:
            absent = replace(figure, estimate=None, doubt="the baseline has none of these items")
            key = _key(figure)
            yield from _compared(later.get(key, absent), earlier.get(key, absent), figure.ideal)


def _key(figure: Figure) -> tuple[str | None, ...]:
    return figure.measure, figure.statistic, figure.group_name, figure.reference


def _compared(now: Figure, before: Figure, ideal: float) -> Iterator[Evidence]:
    """`shift` is the paired difference, and `change` the part of it that leads from the ideal."""
    doubt = now.doubt or (before.doubt and f"in the baseline, {before.doubt}")
    shift = now.estimate.since(before.estimate) if now.estimate and before.estimate else None
    moved = as_evidence(
        replace(now, statistic="shift", estimate=shift, slack=now.slack + before.slack, doubt=doubt)
    )
    yield moved
    change = replace(moved, statistic="change")
    if not (shift and now.estimate):
        yield change
        return
    gap = now.estimate.beyond(ideal)
    estimate, _ = growth((shift.value, shift.value), (gap.value, gap.value))
    low, high = _change_bounds(shift, gap)(TAIL)
    yield replace(
        change,
        estimate=estimate,
        low=low,
        high=high,
        p_value=moved.p_value if estimate > 0 else 1.0,
        bounds=_change_bounds(shift, gap),
        projected=lambda factor: _change_bounds(shift.with_more(factor), gap.with_more(factor)),
    )


def _change_bounds(shift: Estimate, gap: Estimate) -> Bounds:
    return lambda alpha: growth(shift.bounds(alpha / 2), gap.bounds(alpha / 2))


def _with_q_values(evidence: list[Evidence], explored: Sequence[str]) -> list[Evidence]:
    for statistic in (*_TESTED, "change"):
        family = {
            place: entry.p_value
            for place, entry in enumerate(evidence)
            if entry.by in explored and entry.statistic == statistic and entry.p_value is not None
        }
        for place, q_value in zip(family, benjamini_hochberg([*family.values()]), strict=True):
            evidence[place] = replace(evidence[place], q_value=q_value)
    return evidence
