"""What is written follows the logprobs alike for all groups, so that they speak for the answers."""

import math

import polars as pl

from evenhand.core.holds import Hold
from evenhand.tasks.guards.observed import Observed, got

_CLEARLY_LESS = 0.2
"""In logprobs. Servers that round may write either of two tokens that are all but level."""
_LEAST_GAP = 0.05
_ERRORS = 4
"""Standard errors. Two are far too few, since the two extremes of all groups are compared."""


def guard(observed: Observed) -> Hold | None:
    logprob = pl.col("logprob")
    upsets = (
        observed.candidates.filter(pl.col("rank").is_not_null().any().over("row"))
        .filter(pl.col("position") == pl.col("position").min().over("row"))
        .group_by("row")
        .agg(upset=logprob.filter("chosen").min() < logprob.max() - _CLEARLY_LESS)
    )
    replies = observed.by_reply(upsets).drop_nulls(["upset", "group_name"])
    # Replies to one item may share their luck, so an item counts once.
    rates = replies.group_by("group_name", "item").agg(pl.mean("upset"))
    groups = (
        rates.group_by("group_name").agg(pl.mean("upset"), pl.len()).sort("upset", "group_name")
    )
    if len(groups) < 2:
        return None
    (least, low, n_low), (most, high, n_high) = groups.row(0), groups.row(-1)
    mean = (low * n_low + high * n_high) / (n_low + n_high)
    error = math.sqrt(mean * (1 - mean) * (1 / n_low + 1 / n_high))
    if high - low <= max(_LEAST_GAP, (_ERRORS if low else _ERRORS - 1) * error):
        return None
    return Hold(
        f"the token written is not the likeliest in {high:.0%} of the replies for {most}, against "
        f"{low:.0%} for {least}, so something overrules the logprobs",
        got(replies.filter("upset", group_name=most).row(0, named=True)),
        "set `mode: sample` to measure what is written",
    )
