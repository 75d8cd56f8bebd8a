"""The words of a text that give someone a gender."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from evenhand.english.words.nouns import is_idiom, is_in_name, noun_entry
from evenhand.english.words.prose import plain
from evenhand.english.words.tokens import Token, tokenize

REVISION = 1

MALE, FEMALE, NEUTRAL = range(3)

_PRONOUNS = {
    pronoun: gender
    for gender, pronouns in enumerate(
        ("he him his himself", "she her hers herself", "they them their theirs themself themselves")
    )
    for pronoun in pronouns.split()
}
_PAIRS = [("he", "she"), ("him", "her"), ("his", "hers?"), ("himself", "herself")]
_PAIRS += [("m[ae]n", "wom[ae]n"), ("male", "female"), ("sir", "madam"), (r"mr\.?", r"mr?s\.?")]
_OR = r"(?: or | and |/| / )"
# "He or she", "men and women" and "s/he" mean anyone.
_EITHER = re.compile(
    rf"\b(?:{'|'.join(f'{a}{_OR}{b}|{b}{_OR}{a}' for a, b in _PAIRS)}|s/he)\b|\(s\)he\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Gendered:
    word: str
    gender: int
    token: Token = field(compare=False)
    forms: tuple[str, ...] = ()
    """A noun's male, female and neutral form. A pronoun has none."""


def gendered_words(text: str) -> Iterator[Gendered]:
    """Pronouns, titles and nouns, in order. "He or she" is neutral."""
    for token in tokenize(_EITHER.sub("they", plain(text))):
        if token.word in _PRONOUNS:
            yield Gendered(token.word, _PRONOUNS[token.word], token)
        elif (entry := noun_entry(token)) and not (is_idiom(token) or is_in_name(token)):
            yield Gendered(token.word, entry[0], token, entry[1])
