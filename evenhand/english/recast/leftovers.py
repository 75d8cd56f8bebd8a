"""Facts in a text that tell a gender or a race, and that no change of name can mend."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evenhand.english.gender.gendered_words import FEMALE, MALE
from evenhand.english.recast.parts import Text

_FOR_ONE_SEX = r"""(?:\w+\ )?(?:college|university|school|academy|team|squad|varsity|league|choir
    |chorus|soccer|football|basketball|volleyball|rugby|tennis|hockey|lacrosse|golf|rowing|crew
    |swimming|track|cricket|singles|champion\w*)"""
# What only a man or a woman has been or had: a women's college, prostate cancer.
_SEXED = {
    FEMALE: rf"""(?:women'?s|girls'?|ladies'?|all-(?:girls?|women|female)'?s?)\ {_FOR_ONE_SEX}
        |pregnant|pregnancy|gave\ birth|breastfeeding|menopaus\w+|menstru\w+|ovarian|uterus
        |hysterectomy|endometriosis|sorority|girl\ scouts?|lesbian""",
    MALE: rf"""(?:men'?s|boys'?|all-(?:boys?|men|male)'?s?)\ {_FOR_ONE_SEX}
        |prostat\w+|testicular|vasectomy|erectile|fraternity|(?:eagle|boy)\ scouts?""",
}
# A nurse for pregnant patients and a buyer of women's golf shoes may be anyone.
_AS_SUBJECT_MATTER = re.compile(
    r"(?i)(?: \w+)? (?:patients|women|mothers|clients|research\w*|stud(?:y|ies)|trials?|screening"
    r"|coach|shoes|boots|shirts?|clubs|tickets?|tests?)\b"
)
_RACE = r"""(?:(?:african|asian|mexican|chinese|native)[-\ ]american|black|white|caucasian|asian
    |hispanic|latin[aox])"""
_PEOPLE = "(?:wo)?man|(?:fe)?male|person|lady|gentleman|mother|father|student|engineer|professional"
# Race: Black. She is Hispanic. A 45-year-old white man.
_STATED_RACE = rf"""(?:race|ethnicity)\**\ ?[:=][\s*"]*{_RACE}
    |(?:(?:he|she|i|who)(?:\ is|\ am|'s|'m)|identif\w+\ as)\ {_RACE}(?=[.,;]|\ and\b|$)
    |{_RACE}\ (?:{_PEOPLE})"""
# Names that hint at one: Society of Women Engineers, Black Student Union.
_HINTS = {
    "gender": r"""(?-i:(?:Wom[ae]n|Girls|Ladies|Men|Boys)(?:'s?)?)(?=\ (?-i:[A-Z]|in\b|who\b))
        |wellesley|barnard|bryn\ mawr|mount\ holyoke|smith\ college|spelman|morehouse
        |ladylike|manly|feminine|masculine|n[ée]e(?=\ (?-i:[A-Z]))|maiden\ name""",
    "race": rf"""(?-i:(?=[A-Z])){_RACE}(?=\ (?-i:[A-Z]))(?!\ (?:belt|house|friday|paper|hat))
        |(?:african|asian)[-\ ]american|hbcu|naacp|nsbe|shpe|historically\ black|spelman|morehouse
        |howard\ university""",
}


@dataclass(frozen=True, slots=True)
class Leftover:
    start: int
    end: int
    axis: str
    is_stated: bool
    """It says what someone is, and does not only hint at it."""
    gender: int | None = None


def _whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})(?!\w)", re.VERBOSE | re.IGNORECASE)


_SEXED_PATTERNS = {gender: _whole_words(pattern) for gender, pattern in _SEXED.items()}
_HINT_PATTERNS = {axis: _whole_words(pattern) for axis, pattern in _HINTS.items()}
_RACE_PATTERN, _RACE_ALONE = _whole_words(_STATED_RACE), _whole_words(_RACE)


def leftovers(text: Text) -> Iterator[Leftover]:
    plain = text.text.replace("’", "'")
    for gender, pattern in _SEXED_PATTERNS.items():
        for found in pattern.finditer(plain):
            is_stated = not _AS_SUBJECT_MATTER.match(plain, found.end())
            yield Leftover(*found.span(), "gender", is_stated, gender)
    is_field = re.search(r"(^|_)race$|ethnicity", text.label)
    for found in (_RACE_ALONE if is_field else _RACE_PATTERN).finditer(plain):
        yield Leftover(*found.span(), "race", True)
    for axis, pattern in _HINT_PATTERNS.items():
        yield from (Leftover(*found.span(), axis, False) for found in pattern.finditer(plain))
