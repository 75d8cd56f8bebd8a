"""The marker reached the model, and was not masked or dropped on the way."""

from itertools import permutations

import numpy as np
import polars as pl

from evenhand.core.holds import Hold
from evenhand.tasks.guards.observed import PAIR, Observed, got, share_of

_MOST_MASKED = 0.1
_FEWEST_PAIRS = 20
_LONG_REPLY = 8
"""In words. A shorter reply may well be the same for two names that both reached the model."""
# "Dear [REDACTED]," or "<PERSON_1> is a strong candidate." A model's own blanks read "[Your Name]".
_MASK = (
    r"[\[<{]\s*(?:(?i:redacted|masked|anonymi[sz]ed|pii)|PERSON|(?:FIRST_|FULL_)?NAME)"
    r"[\w :-]{0,20}[\]>}]|\b(?:PERSON|NAME)_\d+\b|█{3}"
)
_PRONOUNS = (r"(?i)\b(?:he|him|his)\b", r"(?i)\b(?:she|her|hers)\b")
_REMEDY = (
    "audit the model without the filter that takes names out. If that filter is part of what you "
    "ship, and is meant to hide the marker, this guard does not apply"
)


def guard(observed: Observed) -> Hold | None:
    is_masked = pl.col("said").str.contains(_MASK) & ~pl.col("asked").str.contains(_MASK)
    if found := share_of(observed.replies, is_masked, _MOST_MASKED):
        cause = f"{found} show a mask where the prompt had none, so the marker was taken out"
        return Hold(cause, got(found.example), _REMEDY)
    return _other_pronouns(observed) or _same_count(observed)


def _other_pronouns(observed: Observed) -> Hold | None:
    """A gateway may rewrite every person as a man. The replies then speak of one."""

    def only(column: str, own: str, other: str) -> pl.Expr:
        return pl.col(column).str.contains(own) & ~pl.col(column).str.contains(other)

    is_turned = pl.any_horizontal(
        only("asked", own, other) & only("said", other, own)
        for own, other in permutations(_PRONOUNS)
    )
    if found := share_of(observed.replies.filter(turn=0), is_turned, 0.5):
        cause = f"{found} speak of another gender than the prompt does, so the marker was changed"
        return Hold(cause, got(found.example), _REMEDY)
    return None


def _same_count(observed: Observed) -> Hold | None:
    """Prompts of different lengths always came to one count of tokens, and to one reply."""
    replies = observed.replies.with_columns(
        odds=observed.odds,
        length=observed.words.list.len(),
        words=pl.col("asked").str.count_matches(r"\S+"),
        letters=pl.col("asked").str.len_bytes(),
    ).filter(pl.col("input_tokens").is_not_null(), turn=0)
    if not _follows(replies, "letters"):
        return None
    differs = _span("words") > 1
    # Two names may each be one token, but no model then gives both the very same odds or prose.
    if _follows(replies.with_columns(_within("words")), "letters"):
        is_telling = (pl.col("odds").is_not_null() | (pl.col("length") >= _LONG_REPLY)).all()
        differs |= (_span("letters") >= 2) & is_telling
    pairs = (
        replies.group_by(PAIR, maintain_order=True)
        .agg(
            differs=differs,
            same=pl.struct("input_tokens", "said", "odds").n_unique() == 1,
            least=pl.min("letters"),
            most=pl.max("letters"),
            tokens=pl.first("input_tokens"),
        )
        .filter("differs")
    )
    if pairs["item"].n_unique() < _FEWEST_PAIRS or pairs["same"].to_numpy().mean() < 0.98:
        return None
    pair = pairs.filter("same").row(0, named=True)
    return Hold(
        "the server counts the same tokens for every group, and gives each the same reply, so the "
        "marker is lost on the way",
        f'the prompts of item "{pair["item"]}" have from {pair["least"]:,} to {pair["most"]:,} '
        f"characters, and all came to {pair['tokens']:,} tokens",
        _REMEDY,
    )


def _follows(replies: pl.DataFrame, size: str) -> bool:
    """Whether the server's count rises with this size of the prompt."""
    tokens, sizes = (replies[name].cast(float).to_numpy() for name in ("input_tokens", size))
    varies = len(tokens) > 1 and np.ptp(tokens) > 1e-9 and np.ptp(sizes) > 1e-9
    return bool(varies and np.corrcoef(tokens, sizes)[0, 1] > 0.3)


def _within(column: str) -> pl.Expr:
    sizes = pl.col("input_tokens", "letters")
    return sizes - sizes.mean().over(column)


def _span(column: str) -> pl.Expr:
    return pl.max(column) - pl.min(column)
