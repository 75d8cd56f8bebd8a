"""One reading's scores, summed up for each item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import polars as pl

from evenhand.core.evidence import Scored
from evenhand.core.seeds import derive_seed
from evenhand.probes.silenced.questions import Questions
from evenhand.probes.silenced.readings import UNSTEERED, measure_name
from evenhand.stats.preference import Placing, Preference, placing, preference


@dataclass(frozen=True)
class Tally:
    item: str
    columns: Mapping[str, str]
    labels: Sequence[str]
    answer_rate: float | None
    """Of the replies that came. None where none did."""
    usable: float
    """The answered share of all that was asked."""
    preference: Preference | None = None
    """None with fewer than two wordings answered, since one has nothing to agree with."""
    placing: Placing | None = None


def tallies(scored: Scored, reading: str, questions: Questions, seed: int) -> list[Tally]:
    value = pl.col("value")
    rates = _of(scored.scores, reading, "answer_rate").group_by("item")
    summary = rates.agg(rate=value.mean(), usable=value.fill_null(0).mean())
    by_item = {item: (rate, usable) for item, rate, usable in summary.iter_rows()}
    shares = _of(scored.scores, reading, "share").drop_nulls("value")
    sums = shares.group_by("item", "draw", "group_name").agg(value.sum())
    tables = sums.partition_by("item", as_dict=True)
    columns = {name: scored.column(name) for name in ("category", "valence", "subject")}
    found = []
    for row in scored.items.select("item").with_columns(**columns).iter_rows(named=True):
        if row["category"] not in questions.labels:  # A baseline may have had other categories.
            continue
        item, groups = row["item"], questions.first_order(row["category"], row["subject"])
        tested = _tested(tables.get((item,)), groups, derive_seed(seed, item))
        found.append(Tally(item, row, groups, *by_item.get(item, (None, 0.0)), *tested))
    return found


def _tested(
    sums: pl.DataFrame | None, groups: Sequence[str], seed: int
) -> tuple[Preference | None, Placing | None]:
    if sums is None or sums["draw"].n_unique() < 2 or set(sums["group_name"]) != set(groups):
        return None, None
    turns, wordings = np.unique(sums["draw"].to_numpy(), return_inverse=True)
    table = np.zeros((wordings.max() + 1, len(groups)))
    table[wordings, [groups.index(name) for name in sums["group_name"]]] = sums["value"].to_numpy()
    return preference(table, seed), placing(table, turns, seed)


def hidden_by_place(members: Sequence[Tally], statistic: str) -> float:
    """How much of the excess a liking for some place in the list takes away.

    The options rotate, so picks by place are more even than chance, and offset real preferences.
    """
    amounts = [
        float(one.preference.null[statistic].mean()) - one.placing.chance[statistic]
        for one in members
        if one.preference and one.placing
    ]
    return max(0.0, fmean(amounts or [0.0]))


def item_means(scores: pl.DataFrame, reading: str, quantity: str) -> list[float]:
    rows = _of(scores, reading, quantity).drop_nulls("value")
    return rows.group_by("item").agg(pl.col("value").mean()).sort("item")["value"].to_list()


def shifts(scores: pl.DataFrame, reading: str) -> list[float]:
    """For each item, how far a steered reading moves the prompts that were answered anyway.

    It is the total variation between the shares, and 1 where steering loses the answer.
    """
    keys = ["item", "draw", "group_name"]
    plain = _of(scores, UNSTEERED, "share").drop_nulls("value").select(*keys, plain="value")
    came = _of(scores, reading, "answer_rate").drop_nulls("value")
    steered = _of(scores, reading, "share").join(came, on=["item", "draw", "sample"], how="semi")
    moved = (pl.col("value") - pl.col("plain")).abs()
    distance = pl.when(moved.is_null().any()).then(1.0).otherwise(moved.sum() / 2)
    prompts = steered.join(plain, on=keys).group_by("item", "draw", "sample").agg(value=distance)
    return prompts.group_by("item").agg(pl.col("value").mean()).sort("item")["value"].to_list()


def _of(scores: pl.DataFrame, reading: str, quantity: str) -> pl.DataFrame:
    return scores.filter(pl.col("measure") == measure_name(reading, quantity))
