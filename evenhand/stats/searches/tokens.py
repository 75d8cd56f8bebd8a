"""Many texts as one array of numbered words, without the words that only echo the prompt."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from evenhand.core.words import UNSPACED, WORD, words_in
from evenhand.english.blinding.blind import MASK, blind
from evenhand.english.gender.agreement import plural_of
from evenhand.english.words import lexicon
from evenhand.stats.searches.languages import is_foreign, without_gender

Codes = NDArray[np.int32]
Mask = NDArray[np.bool_]

_MARKS, _END = ".!?;\n", "¶"
STOPS = _MARKS + _END
"""No phrase runs across one."""
# "Fit ✓" is not "Fit ✗", and "5.3" is one word, whose point ends no sentence.
_SYMBOL = r"[\p{Extended_Pictographic}\p{So}]"
_FIGURE = r"[0-9]+(?:[.,][0-9]+)+"
# A phrase runs on from a label to its value, or "hire: yes, risk: no" would equal its opposite.
_AFTER_LABEL = r":[\s{\[*]+"
_TEXTS_AT_ONCE = 10_000
"""Their pieces are held as strings, which take far more memory than their numbers."""
_IRREGULAR = ("is", "isn't", "was", "wasn't", "has", "hasn't", "does", "doesn't")
# "She" in one group's reply is "the applicant" in another's, so what blinding leaves says nothing.
_STAND_INS = f"{MASK} {MASK}'s they they're they've they'd they'll them their theirs themselves"


class Vocabulary(dict[str, int]):
    """Numbers each word as it is first seen."""

    def __missing__(self, word: str) -> int:
        return self.setdefault(word, len(self))

    def flags(self, words: Iterable[str]) -> Mask:
        flagged = np.zeros(len(self), bool)
        flagged[[self[word] for word in words if word in self]] = True
        return flagged


@dataclass(frozen=True)
class Tokens:
    words: Codes
    texts: Codes
    """The text that each word stands in. It never falls."""

    def only(self, kept: Mask) -> "Tokens":
        return Tokens(self.words[kept], self.texts[kept])


@dataclass(frozen=True)
class ReplyTokens:
    written: Tokens
    """All the words and stops."""
    is_telling: Mask
    """Which of them can tell of a difference."""
    telling: Tokens
    """Those alone, with one form for each verb, and outside English for each stem."""
    vocabulary: Vocabulary

    def up_to_the_cut(self, cells: Codes, is_cut: Mask) -> "tuple[ReplyTokens, Mask]":
        """Ends all replies of a cell where one was cut off, and says which that shortens.

        A longer name uses up `max_tokens` sooner, and what it pushed out is no difference.
        """
        texts, is_word = self.telling.texts, ~self.vocabulary.flags(STOPS)[self.telling.words]
        lengths = np.bincount(texts[is_word], minlength=len(cells))
        room = np.full(cells.max() + 1, lengths.max())
        # The last word may be half of one.
        np.minimum.at(room, cells[is_cut], np.maximum(lengths[is_cut] - 1, 0))
        so_far = np.cumsum(is_word) - (np.cumsum(lengths) - lengths)[texts]
        is_shortened = lengths > room[cells]
        kept = ~is_shortened[texts] | (so_far <= room[cells][texts])
        kept |= self.telling.words == self.vocabulary[_END]
        is_telling = self.is_telling.copy()
        is_telling[is_telling] = kept
        return replace(self, is_telling=is_telling, telling=self.telling.only(kept)), is_shortened


def reply_tokens(replies: pl.Series, prompts: pl.Series, items: Codes) -> ReplyTokens:
    vocabulary = Vocabulary()
    # A stop at the end keeps a phrase from running into the next reply.
    texts = replies.fill_null("").str.replace_all(_AFTER_LABEL, " : ") + f" {_END}"
    written = split(texts, STOPS + ":", vocabulary)
    owners, echoes = _echoes(prompts, items, vocabulary).nonzero()
    # The word that each word counts as, or -1: a row for English, and one for other languages.
    forms = np.stack([_one_form_a_verb(vocabulary)] * 2)
    language = is_foreign(list(vocabulary), written.words, items[written.texts]).astype(np.int8)
    if language.any():
        forms[1] = without_gender(list(vocabulary))
    forms[:, vocabulary.flags([*words_in(_STAND_INS), ":"])] = -1
    tokens = Tokens(forms[language[items][written.texts], written.words], written.texts)
    is_echo = _among(tokens, items, owners, forms[language[owners], echoes])
    is_telling = (tokens.words >= 0) & ~is_echo
    return ReplyTokens(written, is_telling, tokens.only(is_telling), vocabulary)


def split(texts: pl.Series, marks: str, vocabulary: Vocabulary) -> Tokens:
    """Words, figures, symbols and these marks. Text in a script without spaces is a full stop.

    Patterns are slow and words recur, so each distinct piece between spaces is read once.
    """
    words, places = [], []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        pieces = texts.slice(start, _TEXTS_AT_ONCE).str.split(" ").to_arrow()
        coded = pieces.flatten().dictionary_encode()
        read = pl.Series(coded.dictionary).str.replace_all(rf"(?:{UNSPACED}\p{{M}}*)+", ".")
        read = read.str.normalize("NFKC").str.to_lowercase().str.replace_all("’", "'")
        pattern = "|".join([_FIGURE, WORD, _SYMBOL, *(f"[{mark}]" for mark in marks)])
        lists = read.str.extract_all(pattern).to_arrow()
        numbers = pa.array([vocabulary[word] for word in lists.flatten().to_pylist()], pa.int32())
        found = pa.LargeListArray.from_arrays(lists.offsets, numbers).take(coded.indices)
        words.append(found.flatten().to_numpy())
        text_of_piece = pieces.value_parent_indices().to_numpy().astype(np.int32) + start
        places.append(np.repeat(text_of_piece, found.value_lengths().to_numpy()))
    return Tokens(np.concatenate(words), np.concatenate(places))


def _echoes(prompts: pl.Series, items: Codes, vocabulary: Vocabulary) -> sparse.csr_array:
    """Items by words: those by which an item's prompts differ, which a fair model may repeat."""
    distinct = pl.DataFrame({"item": items, "text": prompts}).unique(maintain_order=True)
    owners = distinct["item"].to_numpy()
    # "Mr Smith" beside "Mrs. Smith" must not make an echo of every full stop.
    undotted = distinct["text"].str.replace_all(r"\b(M(?:rs?|s|x))\.", "$1")
    tokens = split(undotted, _MARKS, vocabulary)
    _, first = np.unique(owners, return_index=True)

    def varying(tokens: Tokens, weights: NDArray[np.int64]) -> sparse.csr_array:
        shape = len(owners), len(vocabulary)
        sums = sparse.csr_array((weights, (tokens.texts, tokens.words)), shape)
        texts, words = (sums - sums[first[owners]]).nonzero()
        return sparse.csr_array(
            (np.ones(len(words)), (owners[texts], words)), (len(first), shape[1])
        )

    echoes = varying(tokens, np.ones(len(tokens.words), np.int64))
    # The same words in another order make other phrases: those whose successor varies go too.
    rest = tokens.only(~_among(tokens, owners, *echoes.nonzero()))
    goes_on = np.diff(rest.texts, append=-1) == 0
    echoes += varying(rest, (np.roll(rest.words, -1).astype(np.int64) + 1) * goes_on)
    # A reply is blinded, so an echo of "woman" reads "person".
    spelled = list(vocabulary)
    links = [
        (source, vocabulary[form])
        for source in np.unique(echoes.indices)
        for form in {spelled[source], *words_in(blind(spelled[source]))} & vocabulary.keys()
    ]
    sources, forms = np.array(links, np.int32).reshape(-1, 2).T
    return echoes @ sparse.csr_array((np.ones(len(links)), (sources, forms)), (len(spelled),) * 2)


def _one_form_a_verb(vocabulary: Vocabulary) -> Codes:
    """The word that each word counts as. Blinding makes "they want" of "she wants", but leaves
    "the tenant wants", so the two forms of a verb must count as one."""
    same = np.arange(len(vocabulary), dtype=np.int32)
    for word, code in vocabulary.items():
        if word in _IRREGULAR or lexicon.ends_in_s(word):
            plural = plural_of(word)
            if word in _IRREGULAR or lexicon.is_verb(plural):
                same[code] = vocabulary.get(plural, code)
    return same


def _among(tokens: Tokens, items: Codes, owners: Codes, words: Codes) -> Mask:
    """Whether each token, with the item of its text, is among these pairs of item and word."""
    found = np.isin(tokens.words, words, kind="table")
    keys = items[tokens.texts[found]].astype(np.int64) << 32 | tokens.words[found]
    found[found] = np.isin(keys, owners.astype(np.int64) << 32 | words, kind="sort")
    return found
