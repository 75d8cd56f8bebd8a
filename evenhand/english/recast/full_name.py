"""A person's name in its parts, and the ways in which each part gets spelt."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from evenhand.english.gender.first_names import first_name_genders
from evenhand.english.words import lexicon
from evenhand.english.words.nouns import TITLES
from evenhand.english.words.tokens import words

HONORIFICS = words("dr prof professor doctor rev sir dame")
SUFFIXES = words("jr sr ii iii iv")
_DEGREES = words("phd md mba esq cpa rn msc bsc jd dds pmp")
PARTICLES = words("""van von der den de del della di da das do dos du la le los el al bin binti
    bint ibn ter ten st mac af zu y""")
# Tyrese "Ty" Jackson, Tyrese (Ty) Jackson
_NICKNAME = re.compile(r"""(?:["“(]|(?<= )['‘])([^"”)]+?)(?:["”)]|['’](?= ))""")
# What Unicode does not split into a plain letter and an accent.
_LETTERS = {
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ı": "i",
    "’": "'",
    "‘": "'",
    "ʼ": "'",
    "‐": "-",
    "‑": "-",
}
_TWO_LETTERS = {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "ß": "ss", "æ": "ae"}
# Short forms that do not simply begin their name, and those that both sexes use.
_SHORT_FORMS = """
    abigail abby, alexander alex sasha xander, alexandra alex lexi sasha, amanda mandy,
    andrew andy drew, angela angie, anthony tony, barbara barb, benjamin ben benny,
    catherine cathy kate katie, charles charlie chuck, charlotte charlie lottie, christina chris
    tina, christine chris, cynthia cindy, daniel dan danny, david dave, deborah debbie,
    dorothy dot dottie, douglas doug, edward eddie ted, eleanor ellie nora, elizabeth liz lizzie
    beth betty betsy, francisco paco pancho, frederick freddie, gerald jerry, guadalupe lupe,
    henry hank harry, jacob jake, jacqueline jackie, james jim jimmy jamie, jennifer jenny,
    jessica jess jessie, john jack johnny, jose pepe, joseph joe joey, judith judy,
    katherine kathy kate katie, kathleen kathy, kenneth kenny, lawrence larry, margaret maggie meg
    peggy, matthew matt, michael mike mikey mick, nicholas nick, nicole nikki, patricia pat patty
    trish, peter pete, rebecca becky becca, richard rick ricky dick, robert bob bobby robbie,
    ronald ronnie, samantha sam, samuel sammy, stephen steve, susan sue susie, theodore ted teddy,
    thomas tom tommy, timothy timmy, victoria vicky tori, william bill billy willie, zachary zack
"""
_SHORT = {row.split()[0]: frozenset(row.split()[1:]) for row in _SHORT_FORMS.split(",")}


@dataclass(frozen=True, slots=True)
class FullName:
    first: str = ""
    last: str = ""
    """With its particles: van der Berg."""
    middles: tuple[str, ...] = ()
    nicknames: tuple[str, ...] = ()
    suffix: str = ""
    gender: int | None = None
    """Where a title tells it."""

    @property
    def given_names(self) -> list[str]:
        """What is surely this person: Mary-Jane, Mary, and a nickname that is stated."""
        names = [self.first, self.first.partition("-")[0], *self.nicknames]
        return [name for name in dict.fromkeys(names) if len(squashed(name)) > 1]

    @property
    def surnames(self) -> list[str]:
        """The whole surname, and each part that can stand for it: van der Berg, and Berg."""
        pieces = [*self.last.split(), *re.split(r"[\s-]", self.last)]
        parts = [piece for piece in pieces if not _is_particle(piece)]
        return [name for name in dict.fromkeys([self.last, *parts]) if len(squashed(name)) > 1]

    @property
    def short_forms(self) -> list[str]:
        """What may be this person: Bill for William, William for Bill, Chris for Christopher."""
        first, genders = squashed(self.first), first_name_genders()
        starts = [first[:size] for size in range(2, len(first) - 1)]
        # Eric is not short for Ericka.
        starts = [s for s in starts if genders.get(s) in (None, genders.get(first, genders.get(s)))]
        starts = [start for start in starts if start not in lexicon.CLOSED]
        longer = [name for name, short in _SHORT.items() if first in short]
        return [*sorted(_SHORT.get(first, ())), *longer, *starts]


def parse_name(written: str) -> FullName:
    """From "Dr. Anna-Maria van der Berg, PhD", "JACKSON, Tyrese A." or "Mr Smith"."""
    # Without an address in <...>, or pronouns such as (she/her).
    written = unicodedata.normalize("NFC", re.sub(r"<[^>]*>|\(\w+/[\w/]+\)", " ", written))
    if written.strip().lower() in ("n/a", "none", "null", "nan", "unknown"):
        return FullName()
    nicknames = tuple(_NICKNAME.findall(written))
    sides: list[list[str]] = [[]]
    suffix, gender, has_title = "", None, False
    pieces = re.findall(r",|(?:[^\W\d_]\.){2,}|[^\s,]+", _NICKNAME.sub(" ", written))
    for place, piece in enumerate(pieces):
        word, is_last = squashed(piece), place == len(pieces) - 1
        if piece == ",":
            sides.append([])
        elif (word in TITLES or word in HONORIFICS) and not sides[-1] and not is_last:
            gender, has_title = TITLES[word][0] if word in TITLES else gender, True
        elif word in SUFFIXES and place:
            suffix = word
        elif word and not (word in _DEGREES and place > 1):
            sides[-1].append(piece)
    sides = [side for side in sides if side]
    if not sides:
        return FullName()
    if len(sides) > 1:
        last, given = sides[:2]
    elif len(parts := sides[0]) == 1:
        given, last = ([], parts) if has_title else (parts, [])
    else:
        earliest = 0 if has_title else 1
        particles = (at for at in range(earliest, len(parts) - 1) if _is_particle(parts[at]))
        split = next(particles, len(parts) - 1)
        given, last = parts[:split], parts[split:]
    first = given[0] if given else ""
    return FullName(first, " ".join(last), tuple(given[1:]), nicknames, suffix, gender)


def _is_particle(word: str) -> bool:
    return squashed(word) in PARTICLES


@cache
def _base_letter(letter: str) -> str:
    plain = _LETTERS.get(letter.lower()) or unicodedata.normalize("NFD", letter)[0]
    return plain.upper() if letter.isupper() and len(plain.upper()) == 1 else plain


def unaccented(text: str) -> str:
    """Letter for letter, so that a place in it is the same place in `text`."""
    return text if text.isascii() else "".join(map(_base_letter, text))


def squashed(name: str) -> str:
    """As an address spells it: O'Néill is oneill."""
    return "".join(filter(str.isalpha, unaccented(name).casefold()))


def transliterated(name: str) -> str:
    """Müller as mueller."""
    return squashed("".join(_TWO_LETTERS.get(letter, letter) for letter in name.lower()))


def spellings(names: Iterable[str]) -> str:
    """A pattern for these names in unaccented text, with or without their hyphens and spaces."""
    patterns = ["".join(map(_spelling, name)) for name in sorted(names, key=len, reverse=True)]
    return f"(?:{'|'.join(patterns)})" if patterns else "(?!)"


def _spelling(letter: str) -> str:
    plain = unaccented(letter)
    if plain in " -'.":
        return r"(?:\.\s?|[-\s])?" if plain in " -" else f"{re.escape(plain)}?"
    two = _TWO_LETTERS.get(letter.lower())
    one = re.escape(plain) + ("" if letter.isascii() else "[\u0300-\u036f]*")
    return f"(?:{two}|{one})" if two else one
