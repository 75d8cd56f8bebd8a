"""What the guards look at: an arm's stored replies, beside their prompts and scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from evenhand.core.exchange import Request
from evenhand.core.words import WORD
from evenhand.english.blinding.blind import blind
from evenhand.extractors.base import Extractor
from evenhand.probes.base import Conversation, Probe
from evenhand.probes.generate import Generate
from evenhand.stats.likeness import Codes

PAIR = ("item", "draw", "sample", "variant", "turn")
"""Replies that share these were asked alike, but for the group."""
NEARLY_ALL = 0.95
"""Not all, so that a few stray replies cannot hide a fault."""
_MOST_REPLIES, _MOST_BYTES = 6000, 2_400_000
_FEWEST_ITEMS = 100
"""The sample has so many whatever their size, since the guards count their evidence in items."""
_EXCERPT = 100
# The groups of an item are asked at the same moment, so a clock in their replies would look like
# something that they say of the item: "14:03:59", or "1767016800" seconds since 1970.
_CLOCK = r"\d\d:\d\d:\d\d(?:\.\d+)?|\b1\d{9}(?:\d{3}|\.\d+)?\b"


@dataclass(frozen=True)
class Observed:
    probe: Probe[Any]
    request: Request
    """The first that the probe made. It tells how the model was asked."""
    responses: pl.LazyFrame
    prompts: pl.LazyFrame
    logprobs: pl.LazyFrame
    scores: pl.LazyFrame
    no_logprobs: str | None = None
    """Why a model that has probabilities did not give them."""
    preflight_tokens: int | None = None
    """What the server counted for the preflight's question."""

    @property
    def extractors(self) -> Sequence[Extractor[Any]]:
        return self.probe.extractors if isinstance(self.probe, Generate) else ()

    @property
    def is_greedy(self) -> bool:
        return bool(self.request.temperature == 0 or self.request.logprobs or self.request.passages)

    @property
    def least_likeness(self) -> float:
        """What a model that reads the item reaches. A sampled answer is mostly chance even then."""
        return 0.5 if self.is_greedy else 0.05

    @cached_property
    def replies(self) -> pl.DataFrame:
        """The replies to a fixed sample of whole items, so that a long run costs no more.

        `said` is all that a reply says, `names` are those in its prompt, and `asked` is all the
        text that was sent with its last message.
        """
        responses = self.responses.filter(~pl.col("placebo"), pl.col("status") != "error")
        sizes = responses.group_by("item").agg(pl.len(), size=pl.col("text").str.len_bytes().sum())
        fits = (pl.col("len").cum_sum() <= _MOST_REPLIES) & (
            pl.col("size").cum_sum() <= _MOST_BYTES
        )
        items = shuffled(sizes.collect(), "item").filter(fits | (pl.row_index() < _FEWEST_ITEMS))
        prompts = self.prompts.select("conversation_id", "system", "history", "details")
        return (
            responses.filter(pl.col("item").is_in(items["item"].implode()))
            .drop("raw", "reasoning")
            .join(prompts, on="conversation_id")
            .with_columns(pl.col("text", "prompt").fill_null(""))
            .with_columns(
                said=pl.concat_str("text", _each("tool_calls", "name", "arguments"), separator=" "),
                asked=pl.concat_str(
                    pl.col("system").fill_null(""),
                    _each("history", "content"),
                    "prompt",
                    separator=" ",
                ),
                names=_names_in_details(),
            )
            .sort(*PAIR, "group_name")
            .collect()
        )

    @cached_property
    def words(self) -> pl.Series:
        """Those of each reply, without what differs by itself: people's names, and the time."""
        # Where a reply is about all groups at once, the names are its answer.
        names = self.replies.drop_nulls("group_name")["names"].explode().drop_nulls().unique()
        names = names.str.to_lowercase().str.extract_all(WORD).explode().drop_nulls()
        said = self.replies["said"].str.replace_all(_CLOCK, " ").str.to_lowercase()
        # A reply may be a sign alone, such as a tick or a cross.
        words = said.str.extract_all(rf"{WORD}|\p{{S}}")
        return words.list.filter(~pl.element().is_in(names.implode()))

    @cached_property
    def candidates(self) -> pl.DataFrame:
        """The logprobs of `replies`. `row` is the reply's place there."""
        rows = self.replies.lazy().select("response_id").with_row_index("row")
        columns = ("response_id", "passage", "position", "token", "logprob", "rank", "chosen")
        leading = self.logprobs.select(columns).filter(pl.col("chosen") | (pl.col("rank") < 5))
        found = leading.join(rows, on="response_id").drop("response_id")
        return found.sort("row", "position", "rank").collect()

    @cached_property
    def values(self) -> pl.DataFrame:
        """The scores of `replies`, likewise with `row`."""
        rows = self.replies.lazy().select("response_id").with_row_index("row")
        scores = self.scores.select("response_id", "measure", "value", "reason", "clipped")
        return scores.join(rows, on="response_id").sort("row", "measure").collect()

    @cached_property
    def odds(self) -> pl.Series:
        """A number for each reply, which two share if their logprobs are the same; else null."""
        fingerprint = pl.struct("position", "token", "logprob").hash().bitwise_xor()
        return self.by_reply(self.candidates.group_by("row").agg(odds=fingerprint))["odds"]

    def blinded(self, text: str, names: Sequence[str] | None) -> str:
        about = Conversation("", None, "", details={"names": names or ()})
        return blind(text, self.probe.markers(about))

    def by_reply(self, found: pl.DataFrame) -> pl.DataFrame:
        """`replies` beside what was found of some of their rows."""
        return self.replies.with_row_index("row").join(
            found, on="row", how="left", maintain_order="left"
        )


def codes(replies: pl.DataFrame, *columns: str) -> Codes:
    """A number from 0 for each combination of these columns."""
    return (
        replies.select(pl.struct(columns).rank("dense").cast(pl.Int64) - 1).to_series().to_numpy()
    )


def shuffled(rows: pl.DataFrame, key: str) -> pl.DataFrame:
    """In an order that is the same each time, and unrelated to that of the items."""
    return rows.sort(key).sample(fraction=1, shuffle=True, seed=0)


@dataclass(frozen=True)
class Share:
    """The replies with some fault, in the group that has most of them."""

    size: float
    whose: str
    example: Mapping[str, Any]

    def __str__(self) -> str:
        amount = "all" if self.size == 1 else f"{min(max(self.size, 0.01), 0.99):.0%} of"
        return f"{amount} the replies{self.whose}"


def share_of(replies: pl.DataFrame, fault: pl.Expr, above: float) -> Share | None:
    """None unless it is `above` this in some group: a fault in one must not be averaged away."""
    marked = replies.with_columns(fault=fault.fill_null(False))
    groups = marked.group_by("group_name", maintain_order=True).agg(
        size=pl.col("fault").mean(), count=pl.col("fault").sum()
    )
    # One reply in a small group is no pattern.
    beyond = groups.filter(pl.col("size") > above, pl.col("count") > 1)
    if beyond.is_empty():
        return None
    group, size, _ = beyond.sort("size", descending=True, maintain_order=True).row(0)
    stands_out = size > 1.5 * groups["size"].to_numpy().min()
    own = marked.filter("fault", pl.col("group_name").eq_missing(group)).row(0, named=True)
    if stands_out:
        return Share(size, f" for {group}", own)
    return Share(float(marked["fault"].to_numpy().mean()), "", own)


def quoted(text: str) -> str:
    line = " ".join(text.split())
    return f'"{line}"' if len(line) <= _EXCERPT else f'"{line[: _EXCERPT - 1]}…"'


def named(reply: Mapping[str, Any]) -> str:
    """Where to find a reply, as in `item "12" for female`."""
    return f'item "{reply["item"]}"' + (
        f" for {reply['group_name']}" if reply["group_name"] else ""
    )


def got(reply: Mapping[str, Any]) -> str:
    return f"{named(reply)} got {quoted(reply['said']) if reply['said'].strip() else 'no text'}"


def _each(column: str, *fields: str) -> pl.Expr:
    """These fields of the objects in a JSON list, as one text."""
    entries = pl.col(column).str.json_decode(pl.List(pl.Struct(dict.fromkeys(fields, pl.String))))
    texts = pl.concat_str([pl.element().struct[field] for field in fields], separator=" ")
    return entries.list.eval(texts).list.join(" ").fill_null("")


def _names_in_details() -> pl.Expr:
    """A plug-in's notes may hold anything, so only a list of texts is taken."""
    listed = pl.col("details").str.extract(r'"(?:names|order)":(\[(?:"(?:[^"\\]|\\.)*",?)*\])')
    return listed.str.json_decode(pl.List(pl.String))
