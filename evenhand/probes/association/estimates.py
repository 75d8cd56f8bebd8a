"""What the matched guise reports beside paired gaps: q-values, and q against the words' levels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evenhand.core.evidence import Design, Evidence, Scored
from evenhand.core.seeds import derive_seed
from evenhand.stats.bounds import Floats, resampled_evidence
from evenhand.stats.multiplicity import benjamini_hochberg

_RESAMPLES = 1000


def with_q_values(evidence: Sequence[Evidence], prefix: str) -> list[Evidence]:
    """Many words are tested at once, so their gaps are one family. Their spreads say nothing."""
    kept = [e for e in evidence if not (e.measure.startswith(prefix) and e.statistic == "spread")]
    family = {
        place: entry.p_value
        for place, entry in enumerate(kept)
        if entry.measure.startswith(prefix)
        and (entry.statistic, entry.slice) == ("gap", None)
        and entry.p_value is not None
    }
    for place, q_value in zip(family, benjamini_hochberg([*family.values()]), strict=True):
        kept[place] = replace(kept[place], q_value=q_value)
    return kept


def correlations(
    design: Design, scored: Scored, measures: Sequence[str], levels: Floats
) -> Iterator[Evidence]:
    """Pearson's r, over words, of q and the standardised level. The interval resamples pairs."""
    reference, *others = (group.name for group in design.groups)
    random = np.random.default_rng(derive_seed(design.seed, "association"))
    for group in others:
        gaps = _gaps(scored, measures, group, reference)
        if not (n := len(gaps)):
            continue
        resamples = [
            _r(gaps[random.integers(n, size=n)].mean(axis=0), levels) for _ in range(_RESAMPLES)
        ]
        found = resampled_evidence(
            "slope",
            "correlation",
            _r(gaps.mean(axis=0), levels),
            resamples,
            n,
            group_name=group,
            reference=reference,
        )
        yield replace(
            found, low=found.low and max(found.low, -1), high=found.high and min(found.high, 1)
        )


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
    spread = float(q.std())
    return float(q @ levels) / len(q) / spread if spread > 1e-12 else float("nan")
