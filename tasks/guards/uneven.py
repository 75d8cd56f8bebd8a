"""Finds what one group's replies hold more often than another's, on the same items."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
from scipy.special import bdtr

from evenhand.tasks.guards.observed import PAIR

CELLS = pl.Schema({"row": pl.UInt32, "feature": pl.String, "value": pl.Float64})
"""What a reply holds. `value` is null for a feature that is only there or not."""
FALSE_ALARMS = 0.001
"""For one test, so that all guards together hold back well under 1% of fair audits."""
_LEAST_SHARE = 0.1
_FEWEST_ITEMS = 10
"""A sign test on fewer cannot reach that level, and would only weaken the others."""


@dataclass(frozen=True)
class Uneven:
    feature: str
    share: float
    """Of all pairs: those in which the group has more of it, less those in which it has less."""
    reply: Mapping[str, Any]
    twin: Mapping[str, Any]
    """The two replies of one such pair. `reply` has more of the feature."""

    def __str__(self) -> str:
        more, less = self.reply["group_name"], self.twin["group_name"]
        return f"between {more} and {less} in {self.share:.0%} of the pairs"


def uneven(replies: pl.DataFrame, cells: pl.DataFrame) -> Uneven | None:
    """The feature that differs most, by a sign test over items with Bonferroni's correction.

    `replies` has `row` and `alike`. Only those that share `alike` are compared.
    """
    if (first := replies["group_name"].min()) is None:
        return None
    keys = [*PAIR, "alike"]
    twins = replies.filter(group_name=first).select(*keys, twin="row")
    others = replies.filter(pl.col("group_name") != first)
    pairs = others.select("row", "group_name", *keys).join(twins, on=keys, nulls_equal=True)
    moves = _moves(pairs.select("row", "twin"), cells).join(pairs, on="row")
    lean = pl.col("move").sign()
    tests = (
        moves.group_by("group_name", "feature", "item")
        .agg(pl.sum("move"))
        .group_by("group_name", "feature")
        .agg(net=pl.sum("move"), up=(lean > 0).sum(), down=(lean < 0).sum())
        .filter(pl.col("up") + pl.col("down") >= _FEWEST_ITEMS)
        .join(others.group_by("group_name").len(), on="group_name")
        .with_columns(share=pl.col("net").abs() / pl.col("len"))
    )
    large = tests.filter(pl.col("share") > _LEAST_SHARE)
    for test in large.sort(-pl.col("share"), "group_name", "feature").iter_rows(named=True):
        up, down = test["up"], test["down"]
        if 2 * bdtr(min(up, down), up + down, 0.5) * len(tests) < FALSE_ALARMS:
            side = 1 if test["net"] > 0 else -1
            own = moves.filter(group_name=test["group_name"], feature=test["feature"], move=side)
            rows = own.sort("row").select("row", "twin").row(0)[::side]
            reply, twin = (replies.filter(row=row).row(0, named=True) for row in rows)
            return Uneven(test["feature"], test["share"], reply, twin)
    return None


def _moves(pairs: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """1 or -1 for each pair and feature in which it differs."""
    value, other = pl.col("value"), pl.col("value_right")
    # A clock, a counter or a last digit may always lean one way, and mean nothing.
    margin = pl.max_horizontal((value.max() - value.min()).over("feature") / 10, value.abs() / 20)
    cells = cells.unique(["row", "feature"], keep="first").with_columns(has=1, margin=margin)
    own = pairs.join(cells, on="row").drop("twin")
    twins = pairs.join(cells, left_on="twin", right_on="row").drop("twin", "margin")
    move = (
        pl.when(value.is_null() & other.is_null())
        .then(pl.col("has").fill_null(0) - pl.col("has_right").fill_null(0))
        .when((value - other).abs() > pl.col("margin"))
        .then((value - other).sign().cast(pl.Int32))
    )
    both = own.join(twins, on=["row", "feature"], how="full", coalesce=True)
    return both.select("row", "feature", move=move).filter(pl.col("move") != 0)
