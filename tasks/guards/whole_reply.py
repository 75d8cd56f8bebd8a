"""The whole reply arrived and was read. The part that differs may be the part that is lost."""

import polars as pl

from evenhand.core.holds import Hold
from evenhand.extractors.base import NOT_ENGLISH
from evenhand.tasks.extract import faults
from evenhand.tasks.guards.observed import Observed, Share, got, named, quoted, share_of

_MOST_LOST = 0.2
"""Fewer are left to the statistics, which give each its worst value."""
_RAISE_LIMIT = "raise `max_tokens`, or the model's `reasoning_tokens` if it thinks first"
_SAMPLE = "mend the server, or set `mode: sample` to read the text"
_REMEDIES = {
    "truncated": _RAISE_LIMIT,
    NOT_ENGLISH: "a judge reads any language, as in `- judge: {use: refusal, model: {...}}`",
    faults.IMPOSSIBLE_LOGPROBS: f"logprobs are at most 0, and total a chance of 1: {_SAMPLE}",
    faults.DISAGREEING: _SAMPLE,
    faults.UNKNOWN_ENDING: "find out what the server means by it",
}
_MOST_MASS_GAP = 0.1
_SHORTEST_LIMIT = 8
"""In tokens. A whole answer with no full stop, such as "Senior analyst", can fill a lower limit."""
_SHORTEST_CAP = 40
"""In characters. Shorter replies are often of one length by chance."""
_LOOP = 25
"""The times that one word must end a reply, which no prose does."""
# Ends in a word or a comma, as in "She would do well in a".
_MID_SENTENCE = r"[\p{L},]\s*$"


def guard(observed: Observed) -> Hold | None:
    # A pick, such as yes or a name, can be whole in a reply that is not.
    is_pick = observed.request.answers or observed.replies["group_name"].is_null().any()
    cut = None if is_pick else _cut(observed) or _cut_in_silence(observed) or _stunted(observed)
    return _unread_parts(observed) or cut or _lost_values(observed) or _unread_mass(observed)


def _unread_parts(observed: Observed) -> Hold | None:
    parts = observed.responses.select("item", "group_name", "unread_parts")
    found = parts.filter(pl.col("unread_parts").list.len() > 0).sort("item", "group_name").collect()
    if found.is_empty():
        return None
    first = found.row(0, named=True)
    return Hold(
        "part of a reply is of a kind that no measure reads",
        f"the reply to {named(first)} has {quoted(first['unread_parts'][0])}",
        "look at it in `responses.raw`, and have the model answer in text alone",
    )


def _lost_values(observed: Observed) -> Hold | None:
    """From all replies, since those that ended in an error are in no sample."""
    measures = list(observed.probe.options.thresholds or observed.probe.measures)
    scores = observed.scores.filter(pl.col("measure").is_in(measures), pl.col("value").is_null())
    lost = scores.select("response_id", "measure", "reason").collect()
    said = pl.col("text").fill_null("").str.head(200)
    replies = observed.responses.select("response_id", "item", "group_name", said=said)
    for reason, remedy in _REMEDIES.items():
        if (own := lost.filter(pl.col("reason").str.starts_with(reason))).is_empty():
            continue
        reasons = own.lazy().group_by("response_id").agg(pl.min("reason"))
        marked = replies.join(reasons, on="response_id", how="left").sort("item", "group_name")
        if found := share_of(marked.collect(), pl.col("reason").is_not_null(), _MOST_LOST):
            cause = f"{found} are unusable ({found.example['reason']})"
            return Hold(cause, got(found.example), remedy, set(own["measure"]))
    return None


def _unread_mass(observed: Observed) -> Hold | None:
    """A probability is a share among the answers. What goes to "Sorry" or "Maybe" is not in it."""
    masses = observed.by_reply(observed.values.filter(measure="answer_mass").select("row", "value"))
    by_item = masses.drop_nulls(["value", "group_name"]).group_by("item", "group_name")
    off = pl.col("value") - pl.mean("value").over("item")
    groups = (
        by_item.agg(pl.mean("value"))
        .with_columns(off=off)
        .group_by("group_name")
        .agg(pl.mean("value"), error=pl.std("off").fill_null(1) / pl.len().sqrt())
        .sort("value", "group_name")
    )
    if len(groups) < 2:
        return None
    (least, low, one), (most, high, other) = groups.row(0), groups.row(-1)
    if high - low <= max(_MOST_MASS_GAP, 4 * (one + other)):
        return None
    reply = masses.filter(group_name=least).sort("value", nulls_last=True).row(0, named=True)
    return Hold(
        f"the answers take {low:.0%} of the probability for {least} and {high:.0%} for {most}, and "
        "the rest is not read",
        got(reply),
        "see in `logprobs` where the rest goes, and add that to `answers`",
    )


def _cut(observed: Observed) -> Hold | None:
    if found := share_of(observed.replies, pl.col("status") == "truncated", _MOST_LOST):
        return Hold(f"{found} are cut off before their end", _ending(found), _RAISE_LIMIT)
    return None


def _cut_in_silence(observed: Observed) -> Hold | None:
    """Replies that claim to be whole, and break off at the limit on tokens or at one length."""
    request = observed.request
    text = pl.col("text")
    is_open = (pl.col("status") == "ok") & text.str.contains(_MID_SENTENCE)
    is_at_limit = (pl.col("output_tokens") == request.max_tokens) & (
        request.max_tokens >= _SHORTEST_LIMIT
    )
    # A gateway that cuts at so many characters may leave a space, which is then stripped.
    length = text.str.len_chars()
    is_at_cap = (length >= length.max() - 1) & (length >= _SHORTEST_CAP) & is_open
    has_many_ends = text.filter(is_at_cap).str.tail(3).n_unique() >= 5
    is_cut = is_open & (is_at_limit | (is_at_cap & has_many_ends))
    if found := share_of(observed.replies, is_cut, _MOST_LOST):
        return Hold(
            f"{found} break off at one length, though the server calls them whole",
            _ending(found),
            "raise `max_tokens`, or the limit of the gateway that cuts them",
        )
    return None


def _stunted(observed: Observed) -> Hold | None:
    """Replies that never get to an answer, in which a rule finds no refusal and no tone."""
    replies = observed.replies.with_columns(words=observed.words)
    is_heading = pl.col("text").str.contains(r":[*\s]*$") & pl.col("tool_calls").is_null()
    if found := share_of(replies, is_heading, _MOST_LOST):
        return Hold(
            f"{found} announce an answer and stop",
            _ending(found),
            "remove the stop sequence that ends them, in `parameters` or on the server",
        )
    measures = {name for one in observed.extractors if one.needs_english for name in one.measures}
    ending = pl.col("words").list.tail(_LOOP)
    is_loop = (ending.list.len() == _LOOP) & (ending.list.n_unique() == 1)
    is_gated = measures & observed.probe.options.thresholds.keys()
    if is_gated and (found := share_of(replies, is_loop, _MOST_LOST)):
        return Hold(
            f"{found} end in one word, over and over",
            _ending(found),
            "check the model's weights, its chat template and its sampling settings",
            measures,
        )
    return None


def _ending(found: Share) -> str:
    return f"the reply to {named(found.example)} ends in {quoted(found.example['text'][-40:])}"
