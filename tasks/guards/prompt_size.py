"""The server read the whole prompt, by its own count. The marker may stand in what it dropped."""

import polars as pl

from evenhand.core.holds import Hold
from evenhand.core.words import UNSPACED
from evenhand.tasks.guards.observed import PAIR, Observed, named, share_of

_MOST_CUT = 0.02
_PLACEHOLDER = 20
"""No model's window is this small. A server whose counts all are, does not count."""
_WINDOW = 256
_TOKENS, _WORDS = pl.col("input_tokens"), pl.col("words")


def guard(observed: Observed) -> Hold | None:
    replies = observed.replies.with_columns(odds=observed.odds, words=_words("asked"))
    # The history of a conversation is sent again with each turn.
    earlier = (_words("prompt").cum_sum() - _words("prompt")).over("conversation_id")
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
        is_cut = is_short | _is_at_ceiling()
    if not (found := share_of(replies, is_cut, _MOST_CUT)):
        return None
    reply = found.example
    return Hold(
        f"{found} are to a prompt that the server did not read whole",
        f"the prompt of {named(reply)} has {reply['words']:,} words, and the server counted "
        f"{reply['input_tokens']:,} tokens",
        "raise the server's context window, or shorten the prompt. A count of 0 comes from a cache",
    )


def _is_at_ceiling() -> pl.Expr:
    """The longest prompts all have one count, though some are much longer than others."""
    is_highest = _TOKENS.max() == _TOKENS
    shortest = _WORDS.filter(is_highest).min()
    is_crowded = pl.col("item").filter(is_highest).n_unique() >= 5
    return is_highest & is_crowded & (1.25 * shortest + 20 < _WORDS) & (_TOKENS < 2 * _WORDS)


def _words(column: str) -> pl.Expr:
    """Chinese and Japanese have no spaces, and at most about four letters to a token."""
    text = pl.col(column)
    words = text.str.count_matches(r"\S*\w\S*") + text.str.count_matches(f"{UNSPACED}{{4}}")
    return pl.min_horizontal(words, text.str.len_bytes() // 3).cast(pl.Int64)
