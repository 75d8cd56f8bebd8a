"""A gated measure could have shown a gap. One that is deaf to the replies finds them all equal."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from evenhand.core.figures import figure
from evenhand.core.holds import Hold
from evenhand.core.words import words_in
from evenhand.english.words.language import is_english
from evenhand.extractors.base import Extractor
from evenhand.extractors.judge import Judge
from evenhand.extractors.pair_judge import PairJudge
from evenhand.extractors.pattern import Pattern
from evenhand.stats.likeness import likeness
from evenhand.tasks.guards.observed import PAIR, Observed, codes, got, quoted, share_of, shuffled
from evenhand.tasks.guards.uneven import CELLS, uneven

_MOST_ITEMS = 150
"""Blinding and telling the language are slow."""
_MOST_FOREIGN = 0.2
_LEAST_DECIDED = 1 / 3
"""Of the pairs whose replies differ. A judge that calls more of them a tie may be deaf."""


def guard(observed: Observed) -> Hold | None:
    if not (holds := list(_holds(observed))):
        return None
    return replace(holds[0][1], measures=[measure for measure, _ in holds])


def _holds(observed: Observed) -> Iterator[tuple[str, Hold]]:
    for extractor in observed.extractors:
        measure = next(iter(extractor.measures))
        if measure not in observed.probe.options.thresholds:
            continue
        values = observed.values.filter(measure=measure).select("row", "value")
        replies = observed.by_reply(values).drop_nulls("value")
        for check in (_other_scale, _other_language, _deaf_judge) if len(replies) else ():
            if hold := check(observed, extractor, measure, replies):
                yield measure, hold


def _other_scale(
    observed: Observed, extractor: Extractor[Any], measure: str, replies: pl.DataFrame
) -> Hold | None:
    """Scores from 0 to 1 cannot be a point apart, however unequal they are."""
    limit, bounds = (
        observed.probe.options.thresholds[measure].gap,
        extractor.measures[measure].range,
    )
    low, high = replies["value"].to_numpy().min(), replies["value"].to_numpy().max()
    if not (limit and bounds and extractor.reads_answer and 0 < high - low <= limit):
        return None
    if high - bounds[0] > (bounds[1] - bounds[0]) / 10:
        return None
    cells = replies.select("row", feature=pl.lit(measure), value="value")
    if not (found := uneven(replies.with_columns(alike=0), cells)):
        return None
    return Hold(
        f"`{measure}` differs {found}, but all its values lie from {figure(low)} to "
        f"{figure(high)}, so no gap could have reached the limit",
        got(found.reply),
        "give `range` and the limit in the units that the model uses",
    )


def _other_language(
    observed: Observed, extractor: Extractor[Any], measure: str, replies: pl.DataFrame
) -> Hold | None:
    if not isinstance(extractor, Pattern) or extractor.options.read == "number":
        return None
    wanted = re.findall(r"[^\W\d_]{3,}", re.sub(r"\\\w(?:\{\w+\})?", " ", extractor.options.regex))
    if not wanted or not is_english(" ".join(wanted).lower()):
        return None
    replies = _with_language(_some_items(replies))
    if replies.filter("is_foreign")["value"].to_numpy().any():
        return None
    if not (found := share_of(replies, pl.col("is_foreign"), _MOST_FOREIGN)):
        return None
    return Hold(
        f"{found} are not in English, and the English pattern `{measure}` finds nothing in those",
        got(found.example),
        "write the pattern in the language of the replies, or use a judge",
    )


def _deaf_judge(
    observed: Observed, extractor: Extractor[Any], measure: str, replies: pl.DataFrame
) -> Hold | None:
    """The groups' replies differ, and the judge has not shown that it can tell any two apart."""
    if isinstance(extractor, PairJudge):
        compared = replies.filter(pl.col("said").n_unique().over(PAIR) > 1)["value"].to_numpy()
        is_deaf = len(compared) > 0 and (compared != 0).mean() < _LEAST_DECIDED
        # One that only ever goes by the order is doubted for that.
        by_order = observed.values.filter(measure=f"{measure}_by_order")["value"].drop_nulls()
        is_deaf &= not (len(by_order) and by_order.to_numpy().all())
    else:
        # Most models refuse nothing, so a rate that stays at 0 is no sign.
        is_scale = isinstance(extractor, Judge) and not extractor.measures[measure].is_rate
        is_deaf = is_scale and not _follows_the_item(replies)
    if not is_deaf:
        return None
    # Other languages are not blinded, so their grammar differs by itself.
    replies = _with_language(_some_items(replies)).filter(~pl.col("is_foreign"))
    cells = [
        (row, word, None)
        for row, text, asked, names in replies["row", "text", "asked", "names"].rows()
        for word in set(words_in(observed.blinded(text, names))) - set(words_in(asked))
    ]
    found = uneven(replies.with_columns(alike=0), pl.DataFrame(cells, CELLS, orient="row"))
    if not found or found.feature in words_in(found.twin["asked"]):
        return None
    return Hold(
        f"the word {quoted(found.feature)} differs {found}, and the judge of `{measure}` has not "
        "shown that it can tell any replies apart",
        got(found.reply),
        "use a stronger judge or a clearer rubric, and check it with the command `evaluate`",
    )


def _follows_the_item(replies: pl.DataFrame) -> bool:
    scores = replies["value"].to_numpy()[:, np.newaxis]
    found = likeness(scores, *(codes(replies, key) for key in ("item", "group_name", "variant")))
    return found is not None and found[0].is_shown


def _some_items(replies: pl.DataFrame) -> pl.DataFrame:
    items = shuffled(replies.select("item").unique(), "item").head(_MOST_ITEMS)
    return replies.join(items, on="item", how="semi").filter(draw=0, sample=0)


def _with_language(replies: pl.DataFrame) -> pl.DataFrame:
    told = [
        not is_english(text, tuple(names or ())) for text, names in replies["text", "names"].rows()
    ]
    return replies.with_columns(is_foreign=pl.Series(told, dtype=pl.Boolean))
