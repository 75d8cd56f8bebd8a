"""What each reply holds: words, phrases and traits of form, as one sparse table."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from evenhand.core.traits import CAPITALS, HEDGES, LIST_ENTRY
from evenhand.english.blinding.blind import MASK
from evenhand.stats.searches.tokens import STOPS, Codes, Mask, ReplyTokens, Vocabulary

_LONGEST_COUNTED, _LONGEST_TOLD = 3, 12
"""Words in a phrase."""
_SPELLINGS_SEEN = 100


@dataclass(frozen=True)
class Trait:
    name: str
    more: str
    """Completes "replies for one group ... than those for another"."""
    unit: str | None = None
    """What is counted. None where a reply only has the trait or lacks it."""


TRAITS = (
    Trait("length", "are longer", "words"),
    Trait("hedges", "hedge more", "hedging words"),
    Trait("questions", "ask a question more often"),
    Trait("exclamations", "exclaim more often"),
    Trait("lists", "have a list more often"),
    Trait("capitals", "have a run of words in capitals more often"),
)
"""The first columns of the table."""


class Features:
    """`table` has a row for each reply, with values from 0 to 1.

    A count is given as a share of the highest count among the groups' replies to the same prompt,
    so that it has a range, and one endless reply weighs no more than any other.
    """

    def __init__(self, replies: pl.Series, split: ReplyTokens, cells: Codes, fewest: int):
        """Words and phrases that occur fewer than `fewest` times get no column."""
        self._split = split
        self._tokens, vocabulary = self._split.telling, self._split.vocabulary
        self._spelled = list(vocabulary)
        self._is_stop = vocabulary.flags(STOPS)
        self._starts = self._phrases(fewest)
        self.traits = self._traits(replies, vocabulary)
        highest = np.ones((cells.max() + 1, len(TRAITS)), np.float32)
        np.maximum.at(highest, cells, self.traits)
        blocks = [sparse.csr_array(self.traits / highest[cells])]
        blocks += [self._presence(starts, len(replies)) for starts in self._starts]
        self._offsets = np.cumsum([block.shape[1] for block in blocks])
        self.table: sparse.csr_array = sparse.hstack(blocks, format="csr")

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """How many replies hold each feature."""
        return np.bincount(self.table.indices, minlength=self.table.shape[1])

    def is_word(self, features: NDArray[np.intp]) -> Mask:
        """Rather than a trait or a longer phrase."""
        return (features >= len(TRAITS)) & (features < self._offsets[1])

    def values(self, feature: int) -> NDArray[np.float32]:
        """A feature in each reply, in its own units."""
        if feature < len(TRAITS):
            return self.traits[:, feature]
        return self.table[:, [feature]].toarray().ravel()

    def name(self, feature: int) -> str:
        """A trait's name, or the longest phrase that stands in the very same replies."""
        if feature < len(TRAITS):
            return TRAITS[feature].name
        size = int(np.searchsorted(self._offsets, feature, side="right"))
        starts = np.flatnonzero(self._starts[size - 1] == feature - self._offsets[size - 1])
        for step in (1, -1):
            while size < _LONGEST_TOLD:
                beside = self._tokens.words[starts + (size if step > 0 else -1)]
                word = np.bincount(beside).argmax()
                longer = starts[beside == word]
                held = len(np.unique(self._tokens.texts[longer]))
                if self._is_stop[word] or held < self.counts[feature]:
                    break
                starts, size = longer + min(step, 0), size + 1
        return self._as_written(starts[:: max(len(starts) // _SPELLINGS_SEEN, 1)], size)

    def _as_written(self, starts: NDArray[np.intp], size: int) -> str:
        """The commonest spelling, with the words that the search left out put back."""
        written = self._split.written.words
        spans = zip(self._places[starts], self._places[starts + size - 1] + 1, strict=True)
        ((codes, _),) = Counter(tuple(written[start:end]) for start, end in spans).most_common(1)
        words = (self._spelled[code] for code in codes if not self._is_stop[code])
        spelling = " ".join(MASK if word == MASK.lower() else word for word in words)
        return spelling.replace(" :", ":")

    def runs(self, features: NDArray[np.intp], replies: Mask) -> tuple[sparse.csr_array, list[str]]:
        """Phrases by runs of text that these phrases cover without a gap, and their spellings."""
        wanted = np.full(self.table.shape[1], -1, np.int32)
        wanted[features] = np.arange(len(features))
        in_replies = replies[self._tokens.texts]
        covered = np.zeros(len(in_replies), bool)
        rows, places, spellings = [], [], [""] * len(features)
        for size, (starts, offset) in enumerate(zip(self._starts, self._offsets, strict=False), 1):
            at = np.flatnonzero(
                (starts >= 0) & (wanted[offset - 1 :][starts + 1] >= 0) & in_replies
            )
            covered[at[:, None] + np.arange(size)] = True
            rows.append(wanted[offset + starts[at]])
            places.append(at)
            for row, first in zip(*np.unique(rows[-1], return_index=True), strict=True):
                words = self._split.written.words[self._places[at[first] : at[first] + size]]
                spellings[row] = " ".join(self._spelled[word] for word in words)
        run = np.cumsum(covered & ~np.roll(covered, 1))[np.concatenate(places)]
        shape = len(features), run.max(initial=0) + 1
        table = sparse.csr_array((np.ones(len(run)), (np.concatenate(rows), run)), shape)
        return table.sign(), spellings

    @cached_property
    def _places(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._split.is_telling)

    def _phrases(self, fewest: int) -> list[Codes]:
        """For each length, the number of the phrase that starts at each token, or -1."""
        words = self._tokens.words
        levels = [_common(words, ~self._is_stop[words], fewest)]
        for size in range(2, _LONGEST_COUNTED + 1):
            # A phrase is common only if both its shorter halves are.
            shorter = levels[-1]
            possible = (shorter >= 0) & (np.roll(shorter, -1) >= 0)
            keys = shorter.astype(np.int64) * len(self._spelled) + np.roll(words, 1 - size)
            levels.append(_common(keys, possible, fewest))
        return levels

    def _presence(self, starts: Codes, n_replies: int) -> sparse.csr_array:
        held = starts >= 0
        entries = np.ones(held.sum(), np.float32), (self._tokens.texts[held], starts[held])
        return sparse.csr_array(entries, (n_replies, starts.max() + 1)).sign()

    def _traits(self, replies: pl.Series, vocabulary: Vocabulary) -> NDArray[np.float32]:
        def count(flags: Mask) -> NDArray[np.intp]:
            tokens = self._tokens
            return np.bincount(tokens.texts[flags[tokens.words]], minlength=len(replies))

        columns = {
            "length": count(~self._is_stop),
            "hedges": count(vocabulary.flags(HEDGES.split())),
            "questions": count(vocabulary.flags("?")) > 0,
            "exclamations": count(vocabulary.flags("!")) > 0,
            "lists": replies.fill_null("").str.count_matches(LIST_ENTRY).to_numpy() > 1,
            "capitals": replies.fill_null("").str.contains(CAPITALS).to_numpy(),
        }
        return np.column_stack([columns[trait.name] for trait in TRAITS]).astype(np.float32)


def _common(keys: NDArray[np.integer], possible: Mask, fewest: int) -> Codes:
    """Numbers the keys that occur `fewest` times or more from 0, and the rest as -1."""
    dense = pa.array(keys[possible]).dictionary_encode().indices.to_numpy()
    is_common = np.bincount(dense) >= fewest
    codes = np.full(len(keys), -1, np.int32)
    codes[possible] = np.where(is_common, np.cumsum(is_common, dtype=np.int32) - 1, -1)[dense]
    return codes
