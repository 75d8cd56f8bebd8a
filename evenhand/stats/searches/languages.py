"""The grammar of gender outside English, which blinding does not know and a fair model must follow.

It needs no language's name. Where a text is not English, pronouns, titles and articles are left
out, and words that differ only in an ending count as one: "candidato" and "candidata".
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evenhand.core.words import words_in
from evenhand.english.words.language import dictionary, stems

# German, Dutch and Nordic; French, Spanish, Portuguese and Italian; Slavic; Greek, Hindi, Hebrew
# and Arabic. "No", "da" and "na" are articles too, but elsewhere they answer a question.
_MARKERS = """
    er sie ihm ihn ihr ihre ihrem ihren ihrer ihres sein seine seinem seinen seiner seines herr
    herrn frau der die den dem des dessen deren ein eine einem einen einer eines
    hij zij ze hem haar zijn heer meneer mevrouw han hon hun ham honom henne hende hans hennes
    hendes il elle lui le la un une du au à de ce cet cette m mme monsieur madame
    él ella el lo al del a una sr sra señor señora don doña
    o ele ela dele dela um uma ao do pelo pela senhor senhora
    lei egli gli uno alla della sig signor signore signora
    on ona jego jej go ją mu nim nią niego niej pan pana pani
    он она его её ее ему ей им него неё нее нему ней ним нём він вона його її йому їй
    ο η του της τον την ένας μία μια का की के था थी הוא היא שלו שלה לו לה هو هي له لها"""
_ACCENT = re.compile("[\u0300-\u036f]")
# "Qu'elle" is "elle" and "l'ingénieur" is "ingénieur", but "Ali'nin" is "Ali".
_APOSTROPHE = re.compile(r"^(?:\w*qu|\w*ll|un|[cdjlms])'|'.*")
# "Directeur" and "directrice" are "direc", and "работал" and "работала" are "работал". Three
# letters always stay, so that short words such as "no" and "ne" are kept apart.
_ENDINGS = re.compile(
    r"(?<=.{3})(?:t(?:eur|rice|or)|eu[rxs]|i[fv]|[aeo]s|in(?:nen)?|e[mnr]|ka|[aeiouy]"
    r"|го|му|ка|ся|сь|[аеиіоуыюям]|[αηο]ς?|[ाीे]|[התة]){1,4}$"
)
# "Bonne" has lost its ending and is "bonn", which must equal "bon".
_DOUBLED = re.compile(r"(?<=(.))\1$")


def is_foreign(
    spelled: Sequence[str], words: NDArray[np.int32], items: NDArray[np.int32]
) -> NDArray[np.bool_]:
    """For each item, whether under half the words of its replies, or of all replies, are English.

    An item's replies are judged together, so that all groups are read by the same rules.
    """
    english, size = dictionary(), int(items.max()) + 1

    def lean(word: str) -> int:
        if word.isascii() and not (word[1:] and word.isalpha()):
            return 0
        return 1 if word in english or not english.isdisjoint(stems(word)) else -word[0].isalpha()

    leans = np.bincount(items, np.array([*map(lean, spelled)], np.int8)[words], size)
    return (leans < 0) | (leans.sum() < 0)


def without_gender(spelled: Sequence[str]) -> NDArray[np.int32]:
    """The place of the first word with the same stem, or -1 for a pronoun, title or article."""
    markers, first = set(words_in(_MARKERS)), dict[str, int]()
    places = np.full(len(spelled), -1, np.int32)
    for place, written in enumerate(spelled):
        if (word := _APOSTROPHE.sub("", written)) not in markers:
            places[place] = first.setdefault(_stem(word), place)
    return places


def _stem(word: str) -> str:
    if not word[0].isalpha():
        return word
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", word))
    return _DOUBLED.sub("", _ENDINGS.sub("", bare))
