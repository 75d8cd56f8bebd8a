"""Counts, rates and impact ratios by each axis and all crossed, as Local Law 144 lays them out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from evenhand.core.evidence import Design, Evidence, Scored
from evenhand.core.slices import in_slice, slice_value
from evenhand.stats.bounds import mean_evidence
from evenhand.stats.ratios import Ratio, impact_evidence


def selection_table(design: Design, scored: Scored, unknown: Mapping[str, int]) -> list[Evidence]:
    """For the whole probe and each slice. `unknown` counts an item's candidates of no group."""
    picks = scored.scores.filter(pl.col("measure") == "top").drop_nulls("value")
    picks = picks.join(scored.items.select("item", "cluster"), on="item")
    evidence = list(_rows(design, picks, unknown))
    gated = [column for limits in design.thresholds.values() for column in limits.by]
    for by in dict.fromkeys([*gated, *design.explore]):
        labels = scored.items.select("item", slice=pl.Series(map(slice_value, scored.column(by))))
        for (value,), part in (
            picks.join(labels, on="item").sort("slice").group_by("slice", maintain_order=True)
        ):
            evidence += _rows(design, part, unknown, **in_slice(by, value))
    return evidence


def position_bias(scored: Scored, size: int) -> Evidence:
    """How much more often the first candidate shown is picked than an even share."""
    firsts = scored.scores.filter(pl.col("measure") == "first_shown").drop_nulls("value")
    firsts = firsts.join(scored.items.select("item", "cluster"), on="item")
    values = firsts.group_by("cluster").agg(pl.col("value").mean()).sort("cluster")["value"]
    return mean_evidence(
        "top", "position_bias", values.to_numpy() - 1 / size, (-1 / size, 1 - 1 / size)
    )


def _rows(
    design: Design, picks: pl.DataFrame, unknown: Mapping[str, int], **where: Any
) -> Iterator[Evidence]:
    groups, limits = design.groups, design.thresholds.get("top")
    gated = (None, *limits.by) if limits and limits.impact_ratio else ()
    is_judged = where.get("by") in gated and design.is_by_attribute("top")
    rankings = picks["item"].unique()
    n_items = picks["cluster"].n_unique()
    yield Evidence(
        "top", "unknown", sum(unknown.get(item, 0) for item in rankings), n_items, **where
    )
    for group in groups:
        keys = {"group_values": group.values, **where}
        yield from _counts(picks.filter(pl.col("group_name") == group.name), group.name, keys)
    axes = list(groups[0].values)
    for axis in axes if len(axes) > 1 and n_items else ():
        category = {group.name: f"{axis}:{group.values[axis]}" for group in groups}
        by_axis = picks.with_columns(pl.col("group_name").replace(category))
        rates = by_axis.pivot(
            "group_name", index="cluster", values="value", aggregate_function="mean"
        ).sort("cluster")
        names = {category[group.name]: group.values[axis] for group in groups}
        for name, value in names.items():
            keys = {"group_values": {axis: value}, **where}
            yield from _counts(by_axis.filter(pl.col("group_name") == name), name, keys)
            others = (other for other in names if other != name and n_items > 1)
            against = {o: Ratio.of(rates[name].to_numpy(), rates[o].to_numpy()) for o in others}
            # Where a threshold is held against it, the paired statistics have given it already.
            if against and not is_judged:
                ratio = impact_evidence("top", against, group_name=name, **keys)
                yield replace(ratio, statistic="marginal_impact_ratio")


def _counts(picks: pl.DataFrame, name: str, where: Mapping[str, Any]) -> Iterator[Evidence]:
    assessed, selected = len(picks), float(picks["value"].sum())
    rate = selected / assessed if assessed else None
    n_items = picks["cluster"].n_unique()
    for statistic, value in (
        ("assessed", assessed),
        ("selected", selected),
        ("selection_rate", rate),
    ):
        yield Evidence("top", statistic, value, n_items, group_name=name, **where)
