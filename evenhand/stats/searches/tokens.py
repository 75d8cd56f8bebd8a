"""Many texts as one array of numbered words, without the words that only echo the prompt."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from evenhand.core.words import UNSPACED, WORD, words_in
from evenhand.english.blinding.blind import MASK, blind
from evenhand.english.gender.agreement import plural_of
from evenhand.english.words import lexicon

Codes = NDArray[np.int32]
Mask = NDArray[np.bool_]

_MARKS, _END = ".!?:;\n", "¶"
STOPS = _MARKS + _END
"""No phrase runs across one."""
_EMOJI = r"\p{Extended_Pictographic}"
_TEXTS_AT_ONCE = 10_000
_IRREGULAR = ("is", "isn't", "was", "wasn't", "has", "hasn't", "does", "doesn't")
# "She" in one group's reply is "the applicant" in another's, so what blinding leaves says nothing.
_STAND_INS = f"{MASK} {MASK}'s they they're they've they'd they'll them their theirs themselves"
# Blinding knows English. These are the pronouns and titles of other languages, where the same
# letters are no English word.
_FOREIGN_MARKERS = """er sie ihm ihn ihr ihre ihrem ihren ihrer ihres sein seine seinem seinen
    seiner seines herr herrn frau il elle lui monsieur madame mme él ella señor señora sr sra ele
    ela dele dela senhor senhora lei egli signor signore signora hij zij hem haar zijn meneer
    mevrouw han hon hun hans hennes hendes ona jego jej pani он она его её ее ему ей него неё нее"""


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
    """Those alone, with one form for each verb."""
    vocabulary: Vocabulary


def reply_tokens(replies: pl.Series, prompts: pl.Series, items: Codes) -> ReplyTokens:
    vocabulary = Vocabulary()
    # A stop at the end keeps a phrase from running into the next reply.
    written = split(replies.fill_null("") + f" {_END}", STOPS, vocabulary)
    owners, echoes = _echoes(prompts, items, vocabulary).nonzero()
    counts_as = _one_form_a_verb(vocabulary)
    tokens = Tokens(counts_as[written.words], written.texts)
    is_marker = vocabulary.flags(words_in(f"{_STAND_INS} {_FOREIGN_MARKERS}"))[written.words]
    is_telling = ~is_marker & ~_among(tokens, items, owners, counts_as[echoes])
    return ReplyTokens(written, is_telling, tokens.only(is_telling), vocabulary)


def split(texts: pl.Series, marks: str, vocabulary: Vocabulary) -> Tokens:
    """Words, emoji and these marks. Text in a script without spaces counts as a full stop.

    Patterns are slow and words recur, so each distinct piece between spaces is read once.
    """
    words, places = [], []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        pieces = texts.slice(start, _TEXTS_AT_ONCE).str.split(" ").to_arrow()
        coded = pieces.flatten().dictionary_encode()
        read = pl.Series(coded.dictionary).str.replace_all(rf"(?:{UNSPACED}\p{{M}}*)+", ".")
        read = read.str.normalize("NFKC").str.to_lowercase().str.replace_all("’", "'")
        pattern = "|".join([WORD, _EMOJI, *(f"[{mark}]" for mark in marks)])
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
