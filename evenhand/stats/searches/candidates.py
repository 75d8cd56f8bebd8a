"""The subsets of items that a search tries: by a column's value, and by a word in their text.

Where most items have a value or a word, those that lack it are the subset.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from evenhand.core.figures import listed
from evenhand.core.slices import BLANK, texts_in
from evenhand.english.words import lexicon
from evenhand.stats.searches.tokens import Mask, Vocabulary, split

FEWEST_ITEMS = 15
"""A subset is found on half of its items, and confirmed on the other half."""
_SMALLEST_SHARE, _LARGEST_SHARE = 0.02, 0.5
_LONGEST_VALUE = 40
"""Characters. A longer value is a text, and is known by its words."""
_CUTS = (0.1, 0.25, 0.5)
"""A column of numbers is cut at these shares from either end."""
_WORDS_TOLD = 3


class Candidates:
    """`members` is candidates by items. A column stands before the words that match it."""

    def __init__(self, items: Sequence[Mapping[str, Any]]):
        names = dict.fromkeys(name for columns in items for name in columns)
        columns = [
            pl.Series(
                name, [", ".join(texts_in(columns.get(name))) for columns in items], pl.String
            )
            for name in names
        ]
        fewest = max(FEWEST_ITEMS, _SMALLEST_SHARE * len(items))
        values = [part for column in columns for part in _by_value(column)]
        words = _by_word(columns, len(items))
        found = [
            *(("items where {}", part) for part in values),
            *(("items other than those where {}", _lacking(part, len(items))) for part in values),
            ("items that mention {}", words),
            ("items that do not mention {}", _lacking(words, len(items))),
        ]
        table = pl.concat(
            part.filter(pl.col("item").list.len().is_between(fewest, _LARGEST_SHARE * len(items)))
            .sort("label")
            .with_columns(frame=pl.lit(frame), is_word=place >= len(found) - 2)
            for place, (frame, part) in enumerate(found)
        )
        self._labels, self._frames = table["label"].to_list(), table["frame"].to_list()
        self._is_word = table["is_word"].to_numpy()
        ends = np.append(0, table["item"].list.len().cum_sum().to_numpy())
        places = table["item"].to_arrow().flatten().to_numpy()
        self.members = sparse.csr_array(
            (np.ones(len(places)), places, ends), (len(table), len(items))
        )
        self._sizes = np.diff(ends)

    def __len__(self) -> int:
        return len(self._labels)

    def holds(self, candidate: int) -> Mask:
        return self.members[[candidate]].toarray().ravel() > 0

    def description(self, candidate: int) -> str:
        """By a column if one marks the same items, and else by the words that do."""
        shared = self.members @ self.holds(candidate)
        twins = np.flatnonzero((shared == self._sizes[candidate]) & (shared == self._sizes))
        frame: str = self._frames[twins[0]]
        if not self._is_word[twins[0]]:
            return frame.format(self._labels[twins[0]])
        words = [self._labels[twin] for twin in twins if self._frames[twin] == frame]
        telling = [word for word in words if word not in lexicon.CLOSED] or words
        told = [f'"{word}"' for word in sorted(telling, key=len, reverse=True)[:_WORDS_TOLD]]
        return frame.format(listed(told))


def _lacking(held: pl.DataFrame, n_items: int) -> pl.DataFrame:
    common = held.filter(pl.col("item").list.len() > _LARGEST_SHARE * n_items)
    everything = np.arange(n_items, dtype=np.uint32)
    others = [pl.Series(np.setdiff1d(everything, own)) for own in common["item"]]
    return common.with_columns(item=pl.Series(others, dtype=held["item"].dtype))


def _by_value(column: pl.Series) -> Iterator[pl.DataFrame]:
    values = column.str.strip_chars().replace("", None)
    short = pl.DataFrame({"value": values.fill_null(BLANK)}).with_row_index("item")
    short = short.filter(pl.col("value").str.len_chars() <= _LONGEST_VALUE)
    yield short.group_by(label=pl.lit(f"{column.name}=") + pl.col("value")).agg("item")
    numbers = values.cast(pl.Float64, strict=False)
    # With three values or fewer, a range would only repeat a value or its absence.
    if numbers.null_count() == values.null_count() and numbers.n_unique() > 3:
        ranges = {}
        for share in _CUTS:
            low, high = numbers.quantile(share, "lower"), numbers.quantile(1 - share, "higher")
            ranges[f"{column.name} is at most {low:.10g}"] = (numbers <= low).arg_true()
            ranges[f"{column.name} is at least {high:.10g}"] = (numbers >= high).arg_true()
        yield pl.DataFrame({"label": list(ranges), "item": list(ranges.values())})


def _by_word(columns: Sequence[pl.Series], n_items: int) -> pl.DataFrame:
    blank = pl.repeat("", n_items, eager=True)
    vocabulary = Vocabulary()
    tokens = split(
        pl.select(pl.concat_str(blank, *columns, separator=" ")).to_series(), "", vocabulary
    )
    held = pl.DataFrame({"word": tokens.words, "item": tokens.texts.astype(np.uint32)})
    held = held.group_by("word").agg(pl.col("item").unique())
    labels = pl.Series(list(vocabulary), dtype=pl.String).gather(held["word"])
    return held.select(label=labels, item="item")
