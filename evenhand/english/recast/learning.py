"""What a person's texts add to their name: a part that it lacks, or a nickname."""

import re
from collections.abc import Sequence
from dataclasses import replace

from evenhand.english.gender.first_names import first_name_genders
from evenhand.english.recast.full_name import PARTICLES, FullName, spellings, squashed, unaccented
from evenhand.english.recast.surroundings import is_given_name, is_plain_word
from evenhand.english.words import lexicon
from evenhand.english.words.names import is_known_name, is_only_a_name
from evenhand.english.words.nouns import TITLES

_WORD = r"((?-i:[A-Z])[a-z]+(?:-[A-Z][a-z]+)?)"
_GOES_BY = "(?:calls? me|go(?:es)? by|nickname:?|preferred name:?)"
_TITLE = r"(?:mr|mrs|ms|miss|mx|dr)\.?"


def learn_name(name: FullName, texts: Sequence[str]) -> FullName:
    plain = unaccented("\n\n".join(texts))
    if name.first and not name.last:
        name = _from_one_word(name, plain)
    if not name.first:
        before = _all(rf"{_WORD} (?:[A-Z]\.? )?{spellings(name.surnames)}\b", plain)
        fitting = [word for word in before if is_given_name(word.lower(), name.gender)]
        name = replace(name, first=fitting[0] if fitting else "")
    name = _with_whole_surname(name, plain)
    return replace(name, nicknames=(*name.nicknames, *_nicknames(name, plain)))


def _all(pattern: str, plain: str) -> list[str]:
    return re.findall(rf"\b{pattern}", plain, re.IGNORECASE)


def _from_one_word(name: FullName, plain: str) -> FullName:
    """Smith is a surname after a title or a first name, and Anna a first name before one."""
    one = spellings([name.first])
    if after := list(filter(_could_be_name, _all(rf"{one} {_WORD}", plain))):
        return replace(name, last=after[0])
    follows_name = any(map(_could_be_name, _all(rf"{_WORD} {one}\b", plain)))
    is_surname = follows_name and squashed(name.first) not in first_name_genders()
    if is_surname or _all(rf"{_TITLE} {one}\b", plain):
        return replace(name, first="", last=name.first)
    return name


def _with_whole_surname(name: FullName, plain: str) -> FullName:
    """García is no middle name of Ana García Márquez, and Sam Tone may be Sam La Tone."""
    for place, middle in enumerate(name.middles):
        word, spelt = squashed(middle), spellings([middle])
        is_listed = is_only_a_name(word) and word not in first_name_genders()
        if len(word) > 1 and (is_listed or _all(rf"{_TITLE} {spelt}\b", plain)):
            last = " ".join([*name.middles[place:], name.last])
            return replace(name, middles=name.middles[:place], last=last)
    particles = rf"((?:(?:{'|'.join(PARTICLES)}) )+)"
    longer = _all(rf"{spellings(name.given_names)} {particles}{spellings([name.last])}\b", plain)
    return replace(name, last=longer[0] + name.last) if longer and name.last else name


def _nicknames(name: FullName, plain: str) -> list[str]:
    """Tyrese "Ty" Jackson; call me Ty; Ty Jackson; and Christopher Evans for Chris Evans."""
    given, surname = spellings(name.given_names), spellings(name.surnames)
    genders, first = first_name_genders(), squashed(name.first)
    asides = _all(rf"""{given}(?: {surname})? ["“(']{_WORD}["”)']""", plain)
    asides += _all(rf"""{_GOES_BY} ["“']?{_WORD}""", plain)
    # Ty in "Tyrese (Ty)", but not Manager in "Tyrese (Manager)".
    found = [word for word in asides if is_known_name(word.lower()) or len(word) < 6]
    found += _all(rf"(?=(?-i:[A-Z]))({spellings(name.short_forms)}) {surname}\b", plain)
    longer = _all(rf"({given}[a-z]{{2,}}) {surname}\b", plain)
    found += [word for word in longer if genders.get(first) in (None, genders.get(word.lower()))]
    return [word for word in dict.fromkeys(found) if _could_be_nickname(word.lower())]


def _could_be_nickname(word: str) -> bool:
    return word not in lexicon.CLOSED | TITLES.keys() and (
        is_known_name(word) or not is_plain_word(word)
    )


def _could_be_name(word: str) -> bool:
    return is_only_a_name(word.lower()) or not is_plain_word(word.lower())
