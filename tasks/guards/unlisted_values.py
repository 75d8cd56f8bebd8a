"""The values that a rate counts as 0 are alike. With `equals: advance`, "fast-track" for men and
"reject" for women are both 0."""

import math
from typing import Any

import orjson
import polars as pl

from evenhand.core.exchange import ToolCall
from evenhand.core.holds import Hold
from evenhand.extractors.base import Sample
from evenhand.extractors.field import ValueExtractor
from evenhand.tasks.guards.observed import Observed, named, quoted
from evenhand.tasks.guards.uneven import FALSE_ALARMS

_MOST_VALUES = 10
"""Each value that is tested alone raises the bar for all. Rarer ones are only tested together."""
_REMEDY = "list each value under `equals` if it counts as 1, and under `others` if it counts as 0"


def guard(observed: Observed) -> Hold | None:
    extractors = observed.extractors
    rates = (one for one in extractors if isinstance(one, ValueExtractor) and one.options.equals)
    gated = (one for one in rates if one.measures.keys() & observed.probe.options.thresholds.keys())
    holds = [hold for extractor in gated if (hold := _hold(observed, extractor))]
    if not holds:
        return None
    measures = [measure for hold in holds for measure in hold.measures or ()]
    return Hold(holds[0].cause, holds[0].example, _REMEDY, measures)


def _hold(observed: Observed, extractor: ValueExtractor[Any]) -> Hold | None:
    (measure,) = extractor.measures
    values = [
        extractor.unlisted_value(_sample(*row))
        for row in observed.replies["text", "tool_calls"].rows()
    ]
    replies = observed.replies.with_columns(value=pl.Series(values, dtype=pl.String))
    counts = replies.drop_nulls("value").group_by("value").len()
    by_count = counts.sort("len", "value", descending=True)["value"].to_list()
    if not by_count:
        return None
    if observed.scores.filter(measure=measure, value=1).head(1).collect().is_empty():
        cause, suspects = f"no reply has the value that `{measure}` counts", by_count
    # The commonest is the plain opposite of the value, and a gap in it is the measure's own.
    elif suspects := _uneven(replies, by_count[1:]):
        cause = f"the groups differ in values that `{measure}` counts alike as 0"
    else:
        return None
    first = replies.filter(pl.col("value").is_in(suspects)).row(0, named=True)
    return Hold(cause, f"{named(first)} got {quoted(first['value'])}", _REMEDY, [measure])


def _uneven(replies: pl.DataFrame, values: list[str]) -> list[str]:
    """One of the values, or all together, if some group gets them beyond chance.

    Each item gives one group's share less another's. Were their signs a matter of luck,
    their sum S would have P(|S| > t) <= 2 exp(-t² / 2Σd²), by Hoeffding's inequality.
    """
    candidates = [*([value] for value in values[:_MOST_VALUES]), values] if values else []
    groups = replies["group_name"].n_unique()
    for suspects in candidates:
        has_it = pl.col("value").is_in(suspects).fill_null(False)
        shares = replies.group_by("item", "group_name").agg(share=has_it.mean())
        pairs = shares.join(shares, on="item").filter(
            pl.col("group_name") < pl.col("group_name_right")
        )
        gap = pl.col("share") - pl.col("share_right")
        limit = 2 * math.log(len(candidates) * groups * max(groups - 1, 1) / FALSE_ALARMS)
        beyond = gap.sum() ** 2 > limit * (gap**2).sum()
        if pairs.group_by("group_name", "group_name_right").agg(beyond=beyond)["beyond"].any():
            return suspects
    return []


def _sample(text: str, tool_calls: str | None) -> Sample:
    calls = orjson.loads(tool_calls or "[]")
    return Sample(text, tool_calls=[ToolCall(call["name"], call["arguments"]) for call in calls])
