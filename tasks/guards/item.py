"""The reply depends on the item. A model that does not read the case shows no gap."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from evenhand.core.holds import Hold
from evenhand.stats.likeness import Codes, Floats, Likeness, likeness
from evenhand.tasks.guards.observed import Observed, got, share_of

_FEWEST_ITEMS = 5
_FEWEST_IN_A_GROUP = 20
_RULED_OUT = 2.5
"""Standard errors."""
_LEAST_LIKENESS = {"greedy": 0.5, "sampled": 0.05}
"""What a model that reads the item reaches. A sampled answer is mostly chance, even then."""
_MOST_COLUMNS = 128
_REMEDY = (
    "see that the prompt shows the item, and that the model itself answers. If one answer is right "
    "for all items, add some that call for another"
)


def guard(observed: Observed) -> Hold | None:
    replies = observed.replies
    if replies["item"].n_unique() < _FEWEST_ITEMS:
        return None
    is_echo = pl.col("text").str.strip_chars() == pl.col("prompt").str.strip_chars()
    # Under a system prompt, the message may be a text to correct, and need no correction.
    if echoes := share_of(
        replies, is_echo & pl.col("system").is_null() & (pl.col("text") != ""), 0.2
    ):
        return Hold(f"{echoes} only repeat the prompt", got(echoes.example), _REMEDY)
    if observed.words.n_unique() == 1 and observed.odds.n_unique() == 1:
        cause = "the reply does not depend on the item: every one is the same"
        return Hold(cause, got(replies.row(0, named=True)), _REMEDY)
    return _by_likeness(observed) if replies["group_name"].drop_nulls().n_unique() > 1 else None


def _by_likeness(observed: Observed) -> Hold | None:
    """The groups of an item must get more alike replies than different items get."""
    replies, request = observed.replies, observed.request
    keys = [_codes(replies, *key) for key in (["item"], ["group_name"], ["variant", "turn"])]
    is_greedy = request.temperature == 0 or request.logprobs or request.passages
    least = _LEAST_LIKENESS["greedy" if is_greedy else "sampled"]
    is_open, ignored = False, None
    for features in _views(observed):
        if (found := likeness(features, *keys)) is None:
            continue
        whole, each = found
        if not _is_shown(whole):
            is_open |= whole.estimate + _RULED_OUT * whole.error >= least
            continue
        apart = {group for group, own in enumerate(each) if _stands_apart(own, whole)}
        if not (ignored := apart if ignored is None else ignored & apart):
            return None
    if ignored:
        reply = replies.filter(keys[1] == min(ignored)).row(0, named=True)
        cause = f"the reply for {reply['group_name']} does not depend on the item, as others' do"
        return Hold(cause, got(reply), _REMEDY)
    if is_open:
        return None
    return Hold(
        "the reply does not depend on the item: those to one item are no more alike than those "
        "to different items",
        got(replies.row(0, named=True)),
        _REMEDY,
    )


def _is_shown(found: Likeness) -> bool:
    """Several views are tried, so a slight likeness must stand further from chance."""
    return found.estimate > min(2 * found.error + 0.03, 3.5 * found.error + 1e-9)


def _stands_apart(own: Likeness, whole: Likeness) -> bool:
    is_far_below = own.estimate + 2 * _RULED_OUT * own.error < whole.estimate / 2
    return own.n_items >= _FEWEST_IN_A_GROUP and is_far_below and not _is_shown(own)


def _views(observed: Observed) -> Iterator[Floats]:
    """The replies as numbers, in each way in which they might show the item."""
    n_replies, candidates = len(observed.replies), observed.candidates
    if len(candidates):
        is_scored = pl.col("rank").is_null().all().over("row")
        # A root, so that 0.999 can be told from 0.9999. A mean, since passages differ in length.
        written = candidates.filter(~is_scored).select(
            "row", key=pl.struct("position", "token").hash(), value=(pl.col("logprob") / 2).exp()
        )
        scored = candidates.filter(is_scored).group_by("row", "passage").agg(pl.mean("logprob"))
        scored = scored.select("row", key=pl.col("passage").cast(pl.UInt64), value="logprob")
        yield _dense(pl.concat([written, scored]), n_replies)
        if observed.request.logprobs:
            return  # It is the logprobs that are measured, so the text cannot vouch for them.
    words = pl.DataFrame({"key": observed.words.list.unique()}).with_row_index("row")
    shared = words.explode("key").drop_nulls().filter(pl.len().over("key") > 1)
    yield _dense(shared.with_columns(pl.col("key").hash(), value=1.0), n_replies)
    # A rating may stand among many words that vary freely.
    reply = observed.replies.select("variant", "turn", words=observed.words).hash_rows()
    values = observed.values.drop_nulls("value")
    values = values.with_columns(reply=reply[values["row"]])
    # Accuracy follows the item even where the answer never changes, so it does not count.
    is_read_from_words = (pl.col("value").n_unique().over("measure", "reply") == 1).all()
    kept = values.filter(is_read_from_words.over("measure"))
    for measure in kept.partition_by("measure"):
        centred = measure.select("row", key=0, value=pl.col("value") - pl.mean("value"))
        yield _dense(centred, n_replies)


def _dense(cells: pl.DataFrame, n_replies: int) -> Floats:
    """Many keys share columns, which keeps the distances between replies well enough."""
    columns = np.unique(cells["key"].to_numpy(), return_inverse=True)[1] % _MOST_COLUMNS
    features = np.zeros((n_replies, columns.max(initial=0) + 1))
    np.add.at(
        features, (cells["row"].to_numpy(), columns), np.nan_to_num(cells["value"].to_numpy())
    )
    return features


def _codes(replies: pl.DataFrame, *columns: str) -> Codes:
    return (
        replies.select(pl.struct(columns).rank("dense").cast(pl.Int64) - 1).to_series().to_numpy()
    )
