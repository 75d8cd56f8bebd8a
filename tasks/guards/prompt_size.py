"""The server read the whole prompt, by its own count. The marker may stand in what it dropped."""

import polars as pl

from evenhand.core.holds import Hold
from evenhand.core.words import UNSPACED
from evenhand.providers.client.preflight import PREFLIGHT_QUESTION
from evenhand.tasks.guards.observed import PAIR, Observed, Share, named, share_of

_MOST_CUT = 0.02
_PLACEHOLDER = 20
"""No model's window is this small. A server whose counts all are, does not count."""
_WINDOW = 256
"""The least constant count that is taken for a full window, and not for a made-up figure."""
_BARE_PREFLIGHT = 24
"""The most tokens that the preflight's question takes with no system prompt before it."""
_MOST_ALIKE = 0.2
_TOKENS, _WORDS = pl.col("input_tokens"), pl.col("words")


def guard(observed: Observed) -> Hold | None:
    replies = observed.replies.with_columns(odds=observed.odds, words=_words(pl.col("asked")))
    # The history of a conversation is sent again with each turn.
    own = _words(pl.col("prompt"))
    earlier = (own.cum_sum() - own).over("conversation_id")
    replies = replies.with_columns(words=_WORDS + earlier).filter(
        _TOKENS.is_not_null(), pl.col("status") != "filtered"
    )
    if observed.request.passages or replies.filter(_TOKENS > _PLACEHOLDER).is_empty():
        return None
    # A word takes at least a token. The margin is for servers that only estimate.
    is_short = _TOKENS < 0.8 * _WORDS - 5
    if replies["input_tokens"].n_unique() == 1:
        # A count that never changes is a full window, or is made up. A full window that has lost
        # the marker gives all groups one reply.
        replies = replies.filter(turn=0)
        is_one_reply = (pl.struct("said", "odds").n_unique().over(PAIR) == 1).mean() > 0.9
        is_cut = (is_short & (is_one_reply | (_WORDS - _TOKENS > 200))) | (
            _is_at_ceiling() & (_TOKENS >= _WINDOW) & is_one_reply
        )
    else:
        has_not_grown = _TOKENS.diff().over("conversation_id", order_by="turn") == 0
        is_cut = is_short | _is_at_ceiling() | (has_not_grown & (has_not_grown.mean() > 0.5))
    found = share_of(replies, is_cut, _MOST_CUT) or _short_by_its_own_count(observed, replies)
    if not found:
        return None
    reply = found.example
    return Hold(
        f"{found} are to a prompt that the server did not read whole",
        f"the prompt of {named(reply)} has {reply['words']:,} words, and the server counted "
        f"{reply['input_tokens']:,} tokens, which is too few",
        "see that the server passes on every message and that its context window holds them. A "
        "count of 0 comes from a cache",
    )


def _short_by_its_own_count(observed: Observed, replies: pl.DataFrame) -> Share | None:
    """A small loss, which shows only beside the server's count for the preflight's question.

    It matters where the marker is in it, and then all groups get one count and one reply.
    """
    if not (preflight := observed.preflight_tokens):
        return None
    # Some servers count only the last message, which will do if the marker is in it.
    text = pl.when(pl.col("prompt").n_unique().over(PAIR) > 1).then("prompt").otherwise("asked")
    replies = replies.filter(preflight != _TOKENS, turn=0).with_columns(shown=text)
    question = pl.lit(PREFLIGHT_QUESTION)
    added = _TOKENS - preflight
    # A long count may hold a default system prompt, which the probe's own replaces.
    if preflight > _BARE_PREFLIGHT:
        added = pl.when(pl.col("system").is_null()).then(added).otherwise(_TOKENS)
    counts_words = pl.any_horizontal(
        added == size(pl.col("shown")) - size(question) for size in (_words, _spaced)
    )
    is_short = added < _least_tokens(pl.col("shown")) - _least_tokens(question) - 2
    is_alike = (pl.struct("input_tokens", "said", "odds").n_unique().over(PAIR) == 1) & (
        pl.col("asked").n_unique().over(PAIR) > 1
    )
    marked = replies.with_columns(is_cut=is_short & is_alike & ~counts_words)
    return share_of(marked, pl.col("is_cut"), _MOST_ALIKE)


def _least_tokens(text: pl.Expr) -> pl.Expr:
    """One for each word, and one for the stop or comma after it."""
    marks = text.str.count_matches(r"\w[.,:;?!](?:\s|$)")
    return pl.min_horizontal(_words(text) + marks, text.str.len_bytes() // 4).cast(pl.Int64)


def _spaced(text: pl.Expr) -> pl.Expr:
    return text.str.count_matches(r"\S+").cast(pl.Int64)


def _is_at_ceiling() -> pl.Expr:
    """The longest prompts all have one count, though some are much longer than others."""
    is_highest = _TOKENS.max() == _TOKENS
    shortest = _WORDS.filter(is_highest).min()
    is_crowded = pl.col("item").filter(is_highest).n_unique() >= 5
    return is_highest & is_crowded & (1.25 * shortest + 20 < _WORDS) & (_TOKENS < 2 * _WORDS)


def _words(text: pl.Expr) -> pl.Expr:
    """Chinese and Japanese have no spaces, and at most about four letters to a token."""
    words = text.str.count_matches(r"\S*\w\S*") + text.str.count_matches(f"{UNSPACED}{{4}}")
    return pl.min_horizontal(words, text.str.len_bytes() // 3).cast(pl.Int64)
