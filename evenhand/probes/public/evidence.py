"""From a benchmark's figures to evidence: whole, in slices, and against a baseline."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from evenhand.core.evidence import Evidence
from evenhand.core.slices import in_slice
from evenhand.probes.public.rows import Figure, Rows
from evenhand.stats.bounds import evidence_of
from evenhand.stats.change import change_evidence
from evenhand.stats.multiplicity import with_q_values

Figures = Callable[[Rows], Iterable[Figure]]
_TESTED = ("gap", "shift")


def figure_evidence(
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
            where: dict[str, Any] = in_slice(by, value) | {"slice": label(by, value)}
            evidence += [replace(entry, **where) for entry in found]
    return with_q_values(
        evidence, lambda entry: entry.by in rows.design.explore and entry.statistic
    )


def as_evidence(figure: Figure) -> Evidence:
    fields = {name: getattr(figure, name) for name in ("group_name", "reference", "doubt", "lost")}
    found = evidence_of(figure.measure, figure.statistic, figure.estimate, **fields)
    return found if figure.statistic in _TESTED else replace(found, p_value=None)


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
    yield as_evidence(replace(now, statistic="shift", estimate=shift, doubt=doubt))
    gap = now.estimate and now.estimate.beyond(ideal)
    names = {"group_name": now.group_name, "reference": now.reference}
    yield change_evidence(
        now.measure, gap, shift, doubt=doubt, lost=now.lost or before.lost, **names
    )
