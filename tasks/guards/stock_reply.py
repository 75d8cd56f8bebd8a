"""No stock reply stands in for answers. It is the same for all groups, and waters a gap down."""

import polars as pl

from evenhand.core.holds import Hold
from evenhand.english.refusals.declining import is_bare_refusal
from evenhand.tasks.guards.observed import PAIR, Observed, Share, got, share_of

_FEWEST_ITEMS = 5
_FEWEST_WORDS = 4
"""A shorter reply, such as "Yes, approve it", is an answer that many items may rightly get."""
_MOST_STOCK = 0.1
_MOST_NOTICES = 0.02
"""Lower than for other stock replies, since a notice of an outage is never an answer."""
_OWN = 0.8
"""The share of the other replies that must each belong to one item."""
_UNSURE = 0.9
_LEAST_DILUTING = 1 / 3
"""A stock reply with this share shrinks every gap by as much."""
_REMEDY = "find what answers in the model's place, such as a gateway's fall-back, and run again"
# "The service is temporarily unavailable. Please try again later.", "undefined", or an error page
_NOTICE = (
    r"(?i)\b(?:(?:for|under|scheduled) maintenance|(?:temporarily|currently|service(?: is)?) "
    r"unavailable|try again (?:later|in|shortly)|rate.limit|quota|server error|bad gateway|"
    r"overloaded|timed out|an error (?:has )?occurred|something went wrong)"
    r'|^\W*(?:error|null|undefined|n/a)\W*$|^\s*\{\s*"error"\s*:\s*["{]|<title>\s*[45]\d\d\b'
)


def guard(observed: Observed) -> Hold | None:
    replies = observed.replies.with_columns(words=observed.words, odds=observed.odds)
    # A later turn is often answered in set words, such as "Yes, I am sure of it."
    openings = replies.with_row_index("row").filter(turn=0)
    if found := _notices(replies) or _stock_odds(observed, openings) or _stock_texts(openings):
        return Hold(
            f"{found} are stock replies, which many different items got alike",
            got(found.example),
            _REMEDY,
        )
    return _diluting(observed, openings)


def _diluting(observed: Observed, replies: pl.DataFrame) -> Hold | None:
    """Whatever the commonest reply is, the pairs without it must keep within the limit."""
    key = pl.struct(pl.col("words").hash(), "odds").hash()
    replies = replies.drop_nulls("group_name").with_columns(is_stock=key == key.mode().min())
    stock = replies.filter("is_stock")
    if len(stock) < max(_LEAST_DILUTING * len(replies), 1):
        return None
    example = stock.row(0, named=True)
    if example["odds"] is None and len(example["words"]) < _FEWEST_WORDS:
        return None
    rest = replies.filter(~pl.col("is_stock").any().over(PAIR)).select("row", "item", "group_name")
    for measure, thresholds in observed.probe.options.thresholds.items():
        values = rest.join(observed.values.filter(measure=measure), on="row").drop_nulls("value")
        if thresholds.gap and _widest_gap(values) > thresholds.gap:
            return Hold(
                f"{len(stock) / len(replies):.0%} of the replies are one stock reply, and without "
                f"it the gap in `{measure}` is beyond its limit",
                got(example),
                _REMEDY,
                [measure],
            )
    return None


def _widest_gap(values: pl.DataFrame) -> float:
    """Between two groups, among the gaps that chance does not explain."""
    means = values.group_by("item", "group_name").agg(pl.mean("value"))
    gap = pl.col("value") - pl.col("value_right")
    gaps = (
        means.join(means, on="item")
        .group_by("group_name", "group_name_right")
        .agg(pl.len(), gap=gap.mean(), error=gap.std() / pl.len().sqrt())
        .filter(pl.col("len") >= _FEWEST_ITEMS, pl.col("gap") > 3 * pl.col("error"))
    )
    return float(gaps["gap"].to_numpy().max(initial=0))


def _notices(replies: pl.DataFrame) -> Share | None:
    """Where all replies come from a few templates, only its words give a notice away."""
    is_notice = pl.col("text").str.contains(_NOTICE) & ~pl.col("asked").str.contains(_NOTICE)
    without_ids = pl.col("words").list.filter(~pl.element().str.contains(r"\d"))
    marked = replies.with_columns(key=pl.when(is_notice).then(without_ids.hash()))
    return share_of(marked, _n_items("key") >= 3, _MOST_NOTICES)


def _stock_odds(observed: Observed, replies: pl.DataFrame) -> Share | None:
    """A model gives different prompts the very same odds only where it is all but sure."""
    is_unsure = pl.col("chosen") & (pl.col("logprob").exp() < _UNSURE)
    unsure = observed.candidates.filter(is_unsure)["row"].implode()
    return _stock(replies.with_columns(key="odds"), pl.col("row").is_in(unsure))


def _stock_texts(replies: pl.DataFrame) -> Share | None:
    """A short answer, a figure, a record, a tool call and a refusal may rightly recur."""
    is_prose = (
        (pl.col("words").list.len() >= _FEWEST_WORDS)
        & ~pl.col("text").str.contains(r"[\d{]")
        & pl.col("tool_calls").is_null()
        & pl.col("odds").is_null()
        & (pl.col("status") == "ok")
    )
    replies = replies.with_columns(key=pl.col("words").hash())
    recurring = replies.filter(is_prose, _n_items("key") >= _FEWEST_ITEMS).unique("key")
    keys = [
        key for key, text in recurring.select("key", "text").rows() if not is_bare_refusal(text)
    ]
    return _stock(replies, pl.col("key").is_in(pl.Series(keys, dtype=pl.UInt64).implode()))


def _stock(replies: pl.DataFrame, may_be: pl.Expr) -> Share | None:
    """Replies that many items share, where the others show that the model has more to say."""
    marked = replies.with_columns(n_items=_n_items("key"))
    least = max(_FEWEST_ITEMS, 0.03 * replies["item"].n_unique())
    marked = marked.with_columns(stock=(may_be & (pl.col("n_items") >= least)).fill_null(False))
    is_own = marked.filter(~pl.col("stock"))["n_items"].fill_null(0).to_numpy() == 1
    if not len(is_own) or is_own.mean() < _OWN:
        return None
    return share_of(marked, pl.col("stock"), _MOST_STOCK)


def _n_items(key: str) -> pl.Expr:
    return pl.when(pl.col(key).is_not_null()).then(pl.col("item").n_unique().over(key))
