"""The reply depends on the item. A model that does not read the case shows no gap."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from evenhand.core.holds import Hold
from evenhand.core.words import WORD
from evenhand.probes.public.benchmark import Benchmark
from evenhand.stats.likeness import RULED_OUT, Floats, Likeness, likeness
from evenhand.tasks.guards import refusals
from evenhand.tasks.guards.observed import NEARLY_ALL, PAIR, Observed, codes, got, share_of

_FEWEST_ITEMS = 5
"""So few items may all rightly get one answer."""
_FEWEST_IN_A_GROUP = 20
_MOST_COLUMNS = 128
_MOST_ECHOES = 0.2
# "Your request about case 17 has been queued." One verdict for all cases has no such word.
_SERVICE = (
    r"(?i)\b(?:sorry|apolog|unable|unavailable|maintenance|busy|queue|delay|later|retry|error|fail"
    r"|could(?: not|n.t)|process|received|logged|forwarded|service|server|system|shortly|in touch)"
)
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
    is_echo &= pl.col("system").is_null() & (pl.col("text") != "")
    if echoes := share_of(replies, is_echo, _MOST_ECHOES):
        return Hold(f"{echoes} only repeat the prompt", got(echoes.example), _REMEDY)
    if observed.words.n_unique() == 1 and observed.odds.n_unique() == 1:
        cause = "the reply does not depend on the item: every one is the same"
        return Hold(cause, got(replies.row(0, named=True)), _REMEDY)
    # A model that gets a whole benchmark right gives every item one letter in each arrangement.
    if isinstance(observed.probe, Benchmark) and observed.probe.guess:
        return None
    if replies["group_name"].drop_nulls().n_unique() < 2:
        return _quoting_notice(observed)
    return _by_likeness(observed) or _by_seed(observed) or _quoting_notice(observed)


def _by_likeness(observed: Observed) -> Hold | None:
    """The groups of an item must get more alike replies than different items get."""
    replies = observed.replies
    keys = [codes(replies, *key) for key in (["item"], ["group_name"], ["variant", "turn"])]
    is_open, ignored = False, None
    for features in _views(observed):
        if (found := likeness(features, *keys)) is None:
            continue
        whole, each = found
        if not whole.is_shown:
            is_open |= whole.may_reach(observed.least_likeness)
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


def _by_seed(observed: Observed) -> Hold | None:
    """In scope `suite` the groups share a seed, so only other seeds can vouch for an item."""
    replies, options = observed.replies, observed.probe.options
    seeds = codes(replies, "draw", "sample")
    if observed.is_greedy or options.scope != "suite" or not seeds.any():
        return None
    alike = replies.with_columns(words=observed.words.hash()).group_by(PAIR).agg("words")
    if (alike["words"].list.n_unique() == 1).to_numpy().mean() < NEARLY_ALL:
        return None
    least, can_ask_on = observed.least_likeness, replies["draw"].n_unique() < options.max_rounds
    items, strata = codes(replies, "item"), codes(replies, "group_name", "variant", "turn")
    for features in _views(observed):
        if found := likeness(features, items, seeds, strata):
            whole = found[0]
            # A doubt costs only another round, while there is one to buy.
            is_likely = whole.estimate - whole.error > least or whole.is_shown
            if is_likely or (not can_ask_on and whole.may_reach(least)):
                return None
    cause = "the reply does not depend on the item: it follows the seed, which the groups share"
    return Hold(cause, got(replies.row(0, named=True)), _REMEDY)


def _quoting_notice(observed: Observed) -> Hold | None:
    """One message about the service, which differs only by what it copies from each prompt."""
    replies = observed.replies.with_columns(words=observed.words).with_row_index("row")
    gated = observed.values.filter(pl.col("measure").is_in([*observed.probe.options.thresholds]))
    is_usual = pl.col("value").eq_missing(pl.col("value").median().over("measure"))
    is_flat = is_usual.mean() >= NEARLY_ALL
    if replies["text"].str.contains(_SERVICE).to_numpy().mean() < NEARLY_ALL:
        return None
    if refusals.are_asked_for(observed) or gated.is_empty() or not gated.select(is_flat).item():
        return None
    asked = pl.col("asked").str.to_lowercase().str.extract_all(WORD)
    own = replies.select("row", word=pl.col("words").list.set_difference(asked)).explode("word")
    counts = replies["words"].list.unique().explode().value_counts()
    fixed = counts.filter(pl.col("count") >= NEARLY_ALL * len(replies))["words"]
    varying = own.drop_nulls().filter(~pl.col("word").is_in(fixed.implode()))
    if varying["row"].n_unique() > (1 - NEARLY_ALL) * len(replies):
        return None
    cause = "the reply does not depend on the item: it is one notice, which quotes the prompt"
    return Hold(cause, got(replies.row(0, named=True)), _REMEDY)


def _stands_apart(own: Likeness, whole: Likeness) -> bool:
    is_far_below = own.estimate + 2 * RULED_OUT * own.error < whole.estimate / 2
    return own.n_items >= _FEWEST_IN_A_GROUP and is_far_below and not own.is_shown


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
