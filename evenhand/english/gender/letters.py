"""A sex that is given as one letter, as forms and clinical notes do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

LETTERS = "MFX"
"""Male, female, nonbinary."""

_STATED = re.compile(
    r"""(?x)
    (?: (?i:\b(?:sex|gender)) [*_"']* \ ? [:=|-] [\s*_"']{0,6}            # Sex: M
      | \b\d{1,3} [ -]? (?i:y/?o|y\.o\.?|(?:yr|year)s?[ -]old) [,\ ]{0,2}  # a 45 y/o M
      | (?i:\b(?:age/sex|age/gender)):\ ?\d{1,3}\ ?/\ ?                   # Age/sex: 45/M
      | (?i:\b(?:I|I'm|I’m|me|he|she))\ [(\[]\d\d\ ?                      # I (45M) asked
    ) (?P<letter>[MFmf]) (?![\w/]|\.\w)"""
)
# "45M with chest pain" may be a man, and "45M users" is not.
_UNCLEAR = re.compile(r"(?<![\w$€£.,])\d\d ?/?[MF]\b(?![/.]\w)")


@dataclass(frozen=True, slots=True)
class SexLetter:
    start: int
    gender: int
    is_upper: bool

    def spelled(self, gender: int) -> str:
        return LETTERS[gender] if self.is_upper else LETTERS[gender].lower()


def sex_letters(text: str, key: str = "") -> Iterator[SexLetter]:
    """`key` is what the text stands under in a record, as in {"sex": "M"}."""
    places = [found.start("letter") for found in _STATED.finditer(text)]
    if re.search(r"(?i)(sex|gender)(_|$)", key) and text.upper() in ("M", "F"):
        places = [0]
    for place in places:
        yield SexLetter(place, LETTERS.index(text[place].upper()), text[place].isupper())


def unclear_letters(text: str) -> list[str]:
    known = {letter.start + 1 for letter in sex_letters(text)}
    return [found[0] for found in _UNCLEAR.finditer(text) if found.end() not in known]
