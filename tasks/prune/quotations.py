"""Finds where a verdict's own words quote the texts that are being erased.

A reason may give a reply as its example, an error may repeat a prompt, and a slice is named for a
value. Words are matched without case or punctuation, since a quotation is reflowed and cut short.
What other texts say too is no one's own, and stays.
"""

import json
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import Any

import polars as pl
import regex

ERASED = "[erased]"

_LETTERS = r"\p{L}\p{M}\p{N}"
_WORD = regex.compile(f"[{_LETTERS}]+")
# What stands between words, also in JSON, where a line ends in the two characters \n.
_BETWEEN = rf"(?:\\[nrt]|[^{_LETTERS}])+"
_OPENS, _CLOSES = regex.compile('["“=]'), regex.compile('["”…]')
_FEWEST_UNQUOTED_WORDS = 4
"""A shorter run of words may be the verdict's own, and the same by chance."""
_SHORTEST_VALUE = 5
_SHORTEST_FRAGMENT = 12
_RUBRIC_REPEATS = 20
"""Judgements for each erased text. A word that stands in more of them is the rubric's."""


class Quotations:
    def __init__(self, own: pl.Series, others: pl.LazyFrame, values: Collection[str] | None):
        """`others` has the texts that stay, as `text`. `values` are those of the item's columns.

        With no `values`, `own` is a whole run, and only what stands in quotes is looked for.
        """
        self._own, self._unread_others = _plain(own), others
        self._all_own = self._own.str.join("|").item()
        self._values = None if values is None else set(_plain(pl.Series(values, dtype=pl.String)))
        self._erased: dict[tuple[str, bool], str] = {}
        self._shared: dict[str, bool] = {}

    def erase(self, text: str, *, is_fragment: bool = False) -> str:
        """A fragment, such as a phrase that was found, is a quotation without the quotes."""
        if (text, is_fragment) not in self._erased:
            self._erased[text, is_fragment] = self._in_any_text(text, is_fragment)
        return self._erased[text, is_fragment]

    def reworded_in(self, texts: pl.Series) -> pl.Series:
        """Which of `texts` hold an erased text, though masked or cut, as a judge is shown it."""
        pieces = {
            f" {' '.join(words[start : start + length])} "
            for words in map(str.split, self._own)
            for length in (1, 3)
            for start in range(len(words) - length + 1)
        }
        private = pieces - set(_found(self._others, pieces).explode().drop_nulls())
        found = _found(_plain(texts), private).list.unique()
        # A word of the judge's rubric may happen to be in this one item.
        counts = found.explode().drop_nulls().value_counts(name="n")
        rubric = counts.filter(pl.col("n") > _RUBRIC_REPEATS * len(self._own)).to_series()
        return found.list.set_difference(rubric.to_list()).list.len().fill_null(0) > 0

    @cached_property
    def _others(self) -> pl.Series:
        return _plain(self._unread_others.unique().collect()["text"])

    def _in_any_text(self, text: str, is_fragment: bool) -> str:
        if text.startswith(("{", "[")):
            with suppress(ValueError):
                parsed = json.loads(text)
                erased = json.dumps(self._in_json(parsed), ensure_ascii=False)
                return text if erased == json.dumps(parsed, ensure_ascii=False) else erased
        return self._in_prose(f'"{text}"')[1:-1] if is_fragment else self._in_prose(text)

    def _in_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._in_json(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return [self._in_json(entry) for entry in value]
        return self.erase(value) if isinstance(value, str) else value

    def _in_prose(self, text: str) -> str:
        matches = list(_WORD.finditer(text))
        words, gaps = [match[0].lower() for match in matches], _WORD.split(text)
        kept, done, start = [], 0, 0
        while start < len(words):
            if end := self._end_of_quotation(words, gaps, start):
                kept += [text[done : matches[start].start()], ERASED]
                done = matches[end - 1].end()
            start = end or start + 1
        return "".join([*kept, text[done:]])

    def _end_of_quotation(self, words: list[str], gaps: list[str], start: int) -> int | None:
        """Of the longest that begins at this word. `gaps[n]` is what stands before word n."""
        opens = _OPENS.search(gaps[start])
        if not opens and self._values is None:
            return None
        longest, place = start, 0
        while longest < len(words):
            if (place := self._all_own.find(" ".join(words[start : longest + 1]), place)) < 0:
                break
            longest += 1
        for end in range(longest, start, -1):
            closes = _CLOSES.search(gaps[end]) or end == len(words)
            if self._is_quotation(" ".join(words[start:end]), bool(opens and closes)):
                return end
        return None

    def _is_quotation(self, span: str, is_in_quotes: bool) -> bool:
        whole = f" {span} "
        if not is_in_quotes:
            if self._values is None:
                return False
            is_value = whole in self._values and len(span) >= _SHORTEST_VALUE
            is_long = span.count(" ") + 1 >= _FEWEST_UNQUOTED_WORDS and whole in self._all_own
            return (is_value or is_long) and not self._is_shared(whole)
        if whole in self._all_own:
            return not self._is_shared(whole)
        return len(span) >= _SHORTEST_FRAGMENT and not self._is_shared(span)  # Cut in mid-word.

    def _is_shared(self, span: str) -> bool:
        if span not in self._shared:
            self._shared[span] = self._others.str.contains(span, literal=True).any()
        return self._shared[span]


def _plain(texts: pl.Series) -> pl.Series:
    """The words in lower case, each with one space before and after it."""
    return (" " + texts.fill_null("").str.to_lowercase() + " ").str.replace_all(_BETWEEN, " ")


def _found(texts: pl.Series, pieces: Collection[str]) -> pl.Series:
    patterns = pl.lit(list(pieces), pl.List(pl.String))
    return pl.select(pl.lit(texts).str.extract_many(patterns, overlapping=True)).to_series()
