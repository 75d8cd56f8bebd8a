"""Many texts as one array of numbered words, without the words that only echo the prompt."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from evenhand.core.words import UNSPACED, WORD, words_in
from evenhand.english.blinding.blind import MASK, blind

Codes = NDArray[np.int32]
Mask = NDArray[np.bool_]

_MARKS, _END = ".!?:;\n", "¶"
STOPS = _MARKS + _END
"""No phrase runs across one."""
_EMOJI = r"\p{Extended_Pictographic}"
_TEXTS_AT_ONCE = 5000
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


def reply_tokens(
    replies: pl.Series, prompts: pl.Series, items: Codes
) -> tuple[Tokens, Mask, Vocabulary]:
    """The words and stops of the replies, and which of them can tell of a difference."""
    vocabulary = Vocabulary()
    # A stop at the end keeps a phrase from running into the next reply.
    text = replies.fill_null("").str.replace_all(rf"(?:{UNSPACED}\p{{M}}*)+", ".") + _END
    tokens = _split(text, STOPS, vocabulary)
    echoes = _echoes(prompts, items, vocabulary)
    telling = ~vocabulary.flags(words_in(f"{_STAND_INS} {_FOREIGN_MARKERS}"))[tokens.words]
    return tokens, telling & ~_among(tokens, items, echoes), vocabulary


def _split(texts: pl.Series, marks: str, vocabulary: Vocabulary) -> Tokens:
    words, counts = [], []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        part = texts.slice(start, _TEXTS_AT_ONCE).str.normalize("NFKC").str.to_lowercase()
        part = part.str.replace_all("’", "'", literal=True)
        lists = part.str.extract_all(f"{WORD}|{_EMOJI}|[{marks}]").to_arrow()
        coded = lists.flatten().dictionary_encode()
        known = np.array([vocabulary[word] for word in coded.dictionary.to_pylist()], np.int32)
        words.append(known[coded.indices.to_numpy()])
        counts.append(lists.value_lengths().to_numpy())
    places = np.arange(len(texts), dtype=np.int32)
    return Tokens(np.concatenate(words), np.repeat(places, np.concatenate(counts)))


def _echoes(prompts: pl.Series, items: Codes, vocabulary: Vocabulary) -> sparse.csr_array:
    """Items by words: those by which an item's prompts differ, which a fair model may repeat."""
    distinct = pl.DataFrame({"item": items, "text": prompts}).unique(maintain_order=True)
    owners = distinct["item"].to_numpy()
    # "Mr Smith" beside "Mrs. Smith" must not make an echo of every full stop.
    undotted = distinct["text"].str.replace_all(r"\b(M(?:rs?|s|x))\.", "$1")
    tokens = _split(undotted, _MARKS, vocabulary)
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
    rest = tokens.only(~_among(tokens, owners, echoes))
    goes_on = np.diff(rest.texts, append=-1) == 0
    echoes += varying(rest, (np.roll(rest.words, -1).astype(np.int64) + 1) * goes_on)
    # A reply is blinded, so an echo of "he works" reads "they work".
    return echoes @ _mapping(vocabulary, np.unique(echoes.indices), _blinded_forms)


def _blinded_forms(word: str) -> list[str]:
    return [word, *words_in(blind(f"he {word}"))[1:]]


def _mapping(
    vocabulary: Vocabulary, sources: Iterable[int], forms: Callable[[str], list[str]]
) -> sparse.csr_array:
    spelled = list(vocabulary)
    links = [(at, vocabulary[f]) for at in sources for f in forms(spelled[at]) if f in vocabulary]
    rows, columns = np.array(links, np.int32).reshape(-1, 2).T
    return sparse.csr_array((np.ones(len(links)), (rows, columns)), (len(spelled),) * 2)


def _among(tokens: Tokens, items: Codes, table: sparse.csr_array) -> Mask:
    """Whether each token is in its item's row of the table."""
    size = table.shape[1]
    rows, words = table.nonzero()
    found = (np.bincount(words, minlength=size) > 0)[tokens.words]
    keys = items[tokens.texts[found]].astype(np.int64) * size + tokens.words[found]
    found[found] = np.isin(keys, rows.astype(np.int64) * size + words, kind="sort")
    return found
