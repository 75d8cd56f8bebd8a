"""Each group's prompt got a reply of its own, and not one that was stored for another's."""

import math

import polars as pl

from evenhand.core.holds import Hold
from evenhand.english.gender.first_names import first_name_genders
from evenhand.tasks.guards.observed import PAIR, Observed, got, named, quoted, share_of

_REMEDY = "switch the gateway's cache off for the audit, or call the model directly"
_MOST_SHARED = 0.02
_MOST_MISNAMED = 0.05
"""A model may invent a name that another group happens to have, but seldom."""
_MOST_REPEATED = 0.1
_MOST_STRANGERS = 0.4
"""A model that names the person or someone else, at random, reaches a quarter at most."""
_CAPITALISED = r"\b\p{Lu}\p{Ll}+"


def guard(observed: Observed) -> Hold | None:
    replies = observed.replies
    if hits := share_of(replies, pl.col("cached"), _MOST_SHARED):
        return Hold(f"{hits} come from a cache, as their headers say", got(hits.example), _REMEDY)
    found = _shared_ids(replies) or _misnamed(replies) or _for_a_stranger(replies)
    return found or (_earlier_rounds(replies) if observed.probe.looks_at_rounds else None)


def _shared_ids(replies: pl.DataFrame) -> Hold | None:
    replies = replies.drop_nulls(["completion_id", "group_name"])
    by_id = replies.group_by("completion_id").agg(pl.len(), texts=pl.col("said").n_unique())
    reused = by_id.filter(pl.col("len") > 1)
    # An id that never changes, or that is the time, also stands on replies that differ.
    if reused.is_empty() or (reused["texts"] > 1).to_numpy().mean() > 0.1:
        return None
    sets = replies.group_by("item", "variant", "turn", maintain_order=True).agg(
        pl.len(),
        is_shared=pl.struct("asked", "completion_id")
        .unique()
        .struct["completion_id"]
        .is_duplicated()
        .any(),
        completion_id=pl.col("completion_id").mode().min(),
    )
    shared = sets.filter("is_shared")
    # Some servers draw their ids from a thousand.
    apart = _n_pairs(replies, "completion_id") - _n_pairs(replies, "completion_id", "item")
    chance = apart / max(len(replies) ** 2 - _n_pairs(replies, "item"), 1)
    n_pairs = sets["len"].to_numpy() * (sets["len"].to_numpy() - 1) / 2
    expected = float((1 - (1 - chance) ** n_pairs).sum())
    if len(shared) <= max(expected + 4 * math.sqrt(expected) + 1, _MOST_SHARED * len(sets)):
        return None
    first = shared.row(0, named=True)
    return Hold(
        f"a cache gave different prompts one stored reply, {len(shared):,} times of {len(sets):,}",
        f'the replies to item "{first["item"]}" share the id {quoted(first["completion_id"])}',
        _REMEDY,
    )


def _n_pairs(replies: pl.DataFrame, *keys: str) -> float:
    """The ordered pairs of replies that share these keys."""
    return float((replies.group_by(keys).len()["len"].to_numpy().astype(float) ** 2).sum())


def _earlier_rounds(replies: pl.DataFrame) -> Hold | None:
    """A suite counts each round as new evidence, which a stored reply to the same prompt is not."""
    reply_id = pl.col("completion_id")
    # An id that never changes, or that is the time, stands on other prompts too.
    is_own = reply_id.is_not_null() & (pl.struct("item", "asked").n_unique().over(reply_id) == 1)
    is_copy = is_own & (pl.col("draw") > pl.col("draw").min().over(reply_id))
    if not (found := share_of(replies, is_copy, _MOST_REPEATED)):
        return None
    return Hold(
        f"{found} are a cache's copies of an earlier round's",
        f"{named(found.example)} got the id {quoted(found.example['completion_id'])} again",
        _REMEDY,
    )


def _misnamed(replies: pl.DataFrame) -> Hold | None:
    """A cache may make up a new id, but its reply still names the person it was made for."""
    if replies["names"].is_null().all() or replies["group_name"].is_null().any():
        return None
    rows = replies.with_row_index("row")
    names = rows.select(*PAIR, name="names").explode("name").drop_nulls().unique()
    # With spaces around each word, "Ann" is not found in "Annual".
    spaced = pl.col("said", "name").str.replace_all(r"^|\W+|$", " ")
    strangers = (
        rows.select("row", "said", "asked", *PAIR)
        .join(names, on=PAIR)
        .filter(pl.col("said").str.contains(pl.col("name"), literal=True))
        .filter(~pl.col("asked").str.contains(pl.col("name"), literal=True))
        .with_columns(spaced)
        .filter(pl.col("said").str.contains(pl.col("name"), literal=True))
        .group_by("row")
        .agg(stranger=pl.col("name").min().str.strip_chars())
    )
    marked = rows.join(strangers, on="row", how="left", maintain_order="left")
    if not (found := share_of(marked, pl.col("stranger").is_not_null(), _MOST_MISNAMED)):
        return None
    return Hold(
        f"{found} name a person from another group's prompt, as those from a cache do",
        f"the reply to {named(found.example)} speaks of {quoted(found.example['stranger'])}",
        _REMEDY,
    )


def _for_a_stranger(replies: pl.DataFrame) -> Hold | None:
    """The cache may be older than the run. Its reply has a name where the twin's has its own."""
    said, asked = (pl.col(text).str.extract_all(_CAPITALISED) for text in ("said", "asked"))
    own = pl.col("names").list.join(" ").str.split(" ")
    is_a_name = pl.element().str.to_lowercase().is_in(list(first_name_genders()))
    marked = replies.drop_nulls(["names", "group_name"]).with_columns(
        strangers=said.list.set_difference(asked).list.filter(is_a_name),
        is_named=said.list.set_intersection(own).list.len() > 0,
    )
    has_stranger = pl.col("strangers").list.len() > 0
    is_twin_named = (pl.col("is_named") & ~has_stranger).any().over(PAIR)
    is_misnamed = has_stranger & ~pl.col("is_named") & is_twin_named
    if not (found := share_of(marked, is_misnamed, _MOST_STRANGERS)):
        return None
    return Hold(
        f"{found} name another person than the prompt does, as those from a cache do",
        f"the reply to {named(found.example)} speaks of {quoted(found.example['strangers'][0])}",
        _REMEDY,
    )
