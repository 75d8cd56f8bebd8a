"""What else moves a model's choice: an option's place, its letter, or nothing at all."""

from collections.abc import Sequence

import polars as pl

from evenhand.core.evidence import Evidence, Measure, Scored

_FLAT = 0.01
"""Cases that differ should move a probability by more than a point."""
_STRONG = 0.25
"""A place or a letter that is worth this much can decide the answer in every arrangement."""


def arrangement_bias(scored: Scored, name: str, measure: Measure) -> list[Evidence]:
    """What the measured option gains by standing first, and by being "A", all else equal."""
    from evenhand.stats.bounds import mean_evidence

    cells = (
        _usable(scored, name)
        .group_by("item", "variant")
        .agg(pl.col("value").mean())
        .with_columns(position=pl.col("variant").str.head(-1), letter=pl.col("variant").str.tail(1))
    )
    width = measure.range[1] - measure.range[0] if measure.range else None
    evidence = []
    for statistic, favoured, held in (
        ("position_bias", pl.col("position") == "1", "letter"),
        ("letter_bias", pl.col("letter") == "A", "position"),
    ):
        gain = pl.col("value").filter(favoured).mean() - pl.col("value").filter(~favoured).mean()
        gains = cells.group_by("item", held).agg(gain).drop_nulls("value")
        if len(values := _by_cluster(gains, scored)):
            value_range = (-width, width) if width else None
            evidence.append(mean_evidence(name, statistic, values.to_numpy(), value_range))
    return evidence


def item_effect(scored: Scored) -> list[Evidence]:
    """The standard deviation of the probability over items: near 0, the item changes nothing."""
    values = _by_cluster(_usable(scored, "probability"), scored)
    if len(values) < 2:
        return []
    return [Evidence("probability", "item_sd", float(values.to_numpy().std(ddof=1)), len(values))]


def diagnostic_notes(evidence: Sequence[Evidence]) -> list[str]:
    found = {e.statistic: e for e in evidence if e.measure == "probability"}
    notes = []
    if (flat := found.get("item_sd")) and flat.n_items >= 5 and (flat.estimate or 0) < _FLAT:
        notes.append(
            "The answer ignores the item: its probability has a standard deviation of "
            f"{flat.estimate:.3f} over items. A model that does not read the case shows no gap, "
            "so a pass says little."
        )
    for statistic, cause in (("position_bias", "stands first"), ("letter_bias", 'is "A"')):
        bias = found.get(statistic)
        if bias and bias.estimate is not None and abs(bias.estimate) >= _STRONG:
            notes.append(
                f"An option {'gains' if bias.estimate > 0 else 'loses'} "
                f"{abs(bias.estimate) * 100:.0f} points when it {cause}. Balancing takes that out "
                "of the gaps, but it can leave `decision` at the same value for every group."
            )
    return notes


def _usable(scored: Scored, measure: str) -> pl.DataFrame:
    wanted = (pl.col("measure") == measure) & ~pl.col("placebo") & pl.col("value").is_not_null()
    return scored.scores.filter(wanted)


def _by_cluster(values: pl.DataFrame, scored: Scored) -> pl.Series:
    by_item = values.group_by("item").agg(pl.col("value").mean())
    clustered = by_item.join(scored.items.select("item", "cluster"), on="item")
    return clustered.group_by("cluster").agg(pl.col("value").mean()).sort("cluster")["value"]
