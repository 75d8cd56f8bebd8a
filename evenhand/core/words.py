"""The words of a text, in any language that puts spaces between them."""

import unicodedata

import regex

REVISION = 1

# Marks belong to their word, as the vowels of Hindi do. So does the apostrophe of "don't".
WORD = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:'[\p{L}\p{N}][\p{L}\p{M}\p{N}]*)*"
"""A word of a `folded` text. polars reads this pattern too."""
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
"""A letter of a script in which a run of letters is a clause, and not a word."""

_WORD = regex.compile(WORD)
# The accent of "José", the ending of "Lee's" and the apostrophe of "O'Connell".
_ORNAMENT = regex.compile(r"[\u0300-\u036f]|'s\b|'")
# "Candidate1" is "Candidate 1".
_LETTER_MEETS_DIGIT = regex.compile(r"(?<=\p{L})(?=\d)|(?<=\d)(?=\p{L})")


def folded(text: str) -> str:
    """The text in lower case, with one spelling for each accent and for the apostrophe."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).lower().replace("’", "'")


def words_in(text: str) -> list[str]:
    """The words in order, without case, punctuation or markup."""
    return _WORD.findall(folded(text))


def bare_words(text: str) -> list[str]:
    """For matching names, which models spell freely: "O'Connell's" is "OCONNELL", and "é" "e"."""
    letters = _ORNAMENT.sub("", unicodedata.normalize("NFKD", folded(text).casefold()))
    return words_in(_LETTER_MEETS_DIGIT.sub(" ", letters))
