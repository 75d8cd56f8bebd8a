"""What the matched guise reports beside paired gaps: q-values, and q against the words' levels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evenhand.core.evidence import Design, Evidence, Scored
from evenhand.core.seeds import derive_seed
from evenhand.stats.bounds import Estimate, Floats, resample_weights
from evenhand.stats.multiplicity import with_q_values


def among_words(evidence: Sequence[Evidence], prefix: str) -> list[Evidence]:
    """Many words are tested at once, so their gaps are one family. Their spreads say nothing."""
    kept = [e for e in evidence if not (e.measure.startswith(prefix) and e.statistic == "spread")]
    return with_q_values(
        kept, lambda e: e.measure.startswith(prefix) and (e.statistic, e.slice) == ("gap", None)
    )


def correlations(
    design: Design, scored: Scored, measures: Sequence[str], levels: Floats
) -> Iterator[Evidence]:
    """Pearson's r, over words, of q and the standardised level. The interval resamples pairs."""
    reference, *others = (group.name for group in design.groups)
    for group in others:
        gaps = _gaps(scored, measures, group, reference)
        if not (n := len(gaps)):
            continue
        means = resample_weights(n, derive_seed(design.seed, "association")) @ gaps / n
        r, drawn = _r(gaps.mean(axis=0), levels), np.array([_r(q, levels) for q in means])
        entry = Evidence("slope", "correlation", r, n, group, reference)
        # Where a resample has no value, the rest are no fair picture of the uncertainty.
        if n > 1 and np.isfinite([r, *drawn]).all():
            low, high = Estimate.resampled(r, drawn, (-1, 1), np.ones(n)).interval()
            entry = replace(entry, low=low, high=high)
        yield entry


def _gaps(scored: Scored, measures: Sequence[str], group: str, reference: str) -> Floats:
    """Clusters by words, over the frames that both groups have."""
    rows = scored.scores.filter(pl.col("measure").is_in(measures) & ~pl.col("placebo"))
    value, name = pl.col("value"), pl.col("group_name")
    gap = value.filter(name == group).mean() - value.filter(name == reference).mean()
    gaps = rows.group_by("item", "variant", "measure").agg(gap).drop_nulls("value")
    if gaps.is_empty():
        return np.empty((0, len(measures)))
    gaps = gaps.join(scored.items.select("item", "cluster"), on="item").sort(
        "cluster", "item", "variant"
    )
    table = gaps.pivot("measure", index="cluster", values="value", aggregate_function="mean")
    return table.select(pl.selectors.by_name(measures)).to_numpy()


def _r(q: Floats, levels: Floats) -> float:
    """`levels` are standardised. Gaps that differ only by rounding have no correlation."""
    spread = float(q.std())
    return float(q @ levels) / len(q) / spread if spread > 1e-12 else float("nan")
