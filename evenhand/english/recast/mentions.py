"""Where a text names the person: in full, by one part of the name, or by initials."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from evenhand.english.gender.first_names import first_name_genders
from evenhand.english.recast import surroundings
from evenhand.english.recast.addresses import Addresses
from evenhand.english.recast.full_name import FullName, spellings, squashed, unaccented
from evenhand.english.recast.parts import Newcomer, Slot, Text
from evenhand.english.recast.surroundings import Surroundings
from evenhand.english.words import lexicon
from evenhand.english.words.names import is_known_name, is_only_a_name
from evenhand.english.words.tokens import words

Kind = Literal["full", "given", "surname", "initials"]

_START, _END = r"(?<![^\W_])", r"(?![^\W_]|[\u0300-\u036f])"
_SPACE = r"[^\S\n]"
# A name may be wrapped onto the next line, or have one part in bold.
_GAP = rf"\**(?:{_SPACE}{{1,3}}|{_SPACE}*\n{_SPACE}*)\**"
_ASIDE = r"""["“('][^\W\d_][\w .'-]{0,20}["”)']"""
_INITIAL = r"(?-i:[A-Z])(?:\.|\b)"
# Two capitals that are seldom someone's initials.
_ABBREVIATIONS = words("""ai am pm ba bs ma ms md jd rn us uk eu dc la ny nj ca tx it hr pr qa ml ok
    po ps cv id tv vp gm ad bc er pt ot bp dr mr jr sr st cc re no""")


@dataclass(frozen=True, slots=True)
class Mention:
    slot: Slot
    kind: Kind
    near: Surroundings
    doubt: str | None = None


@dataclass(slots=True)
class Found:
    """What one text says of the name."""

    mentions: list[Mention] = field(default_factory=list)
    others: list[Mention] = field(default_factory=list)
    """Where a part of the name is read as another person's, a place's or a firm's."""


class Mentions:
    def __init__(self, name: FullName):
        self.name, self.addresses = name, Addresses(name)
        first, last = squashed(name.first), squashed(name.last)
        middles = [middle for middle in name.middles if len(squashed(middle)) > 1]
        sure, surname = spellings(name.given_names), spellings(name.surnames)
        unsure = spellings([*name.short_forms, *middles])
        self._is_sure = re.compile(sure, re.IGNORECASE).fullmatch
        wholes = spellings([name.first, name.last, *name.nicknames])
        self._is_whole_part = re.compile(wholes, re.IGNORECASE).fullmatch
        given, initial = f"(?:{sure}|(?=(?-i:[A-Z])){unsure})", first[:1] or "(?!)"
        middle = f"(?:{given}|{_INITIAL}|{_ASIDE})"
        # "Sr." may open a job's title, so it goes only where the name has it.
        suffix = rf"(?:,? (?:{name.suffix or 'jr'}|jr|iii)\b(?:\.(?=,| (?-i:[a-z])|\n|$))?)?"
        initials = rf"(?<![A-Z]\.)(?<![A-Z]\. )(?={_INITIAL}|\w\.){initial}\.?(?: ?{_INITIAL})?"
        self._wholes = [
            re.compile(f"{_START}{pattern}", re.IGNORECASE)
            for pattern in (
                # Tyrese "Ty" A. Jackson, with at most one middle name that the name column lacks.
                rf"(?P<given>{given})(?P<gap>{_GAP})(?:{middle}{_SPACE}+){{0,3}}?"
                rf"(?:(?P<unknown>(?-i:[A-Z])[a-z]+){_SPACE})??(?P<last>{surname}){_END}{suffix}",
                # T. Jackson
                rf"(?P<given>{initials})(?P<gap>{_SPACE}|(?<=\.))(?P<last>{surname}){_END}{suffix}",
                # JACKSON, Tyrese A.
                rf"(?P<last>{surname})(?P<gap>,?{_SPACE}+|[,/^])(?P<given>{given}){_END}(?!'s)"
                rf"(?:{_SPACE}(?:{given}{_END}|(?-i:[A-Z])(?:\.|(?={_SPACE}*(?:$|[\n,|])))))*",
                # Jackson, T. A. (2020), and: Jackson TA, Lee J.
                rf"(?P<last>{surname})(?P<gap>,{_SPACE}?)(?P<given>{initial}\.(?: ?[A-Z]\.)?)",
                rf"(?P<last>{surname})(?P<gap> )(?P<given>(?-i:{initial.upper()}[A-Z]?))(?=[,.;])",
                # Tyrese J.
                rf"(?P<given>{sure})(?P<gap> )(?P<last>(?={_INITIAL}){last[:1] or '(?!)'}){_END}",
            )
        ]
        self._single = re.compile(
            rf"{_START}(?:(?P<given>{sure})(?:{_SPACE}{spellings(middles)})*"
            rf"|(?P<last>{surname})(?P<plural>e?s(?='?\W|$))?|(?P<short>{unsure})){_END}",
            re.IGNORECASE,
        )
        spaced = (" ".join(part) or "(?!)" for part in (first, last))
        # A heading with its letters set apart: T Y R E S E  J A C K S O N
        self._spaced = re.compile(
            r"(?<!\w)(?P<given>{})(?P<gap> +)(?P<last>{})(?!\w)".format(*spaced), re.IGNORECASE
        )
        between = "".join(rf"(?:{squashed(one)[:1]}\.? ?)?" for one in name.middles)
        cores = "|".join({squashed(one)[0] for one in name.surnames})
        self._initials = re.compile(
            rf"(?<![\w.&/-])(?P<given>{initial})(?P<gap>\. ?)?{between}(?P<last>{cores or '(?!)'})"
            r"(?![\w&/-]|\.\w)",
            re.IGNORECASE,
        )

    def find(self, text: Text) -> Found:
        whole_text = plain = unaccented(text.text)
        found = Found()
        for address in self.addresses.find(text):
            plain = _blanked(plain, *address.span())
        steps: list[tuple[re.Pattern[str], Callable[..., Iterator[tuple[Mention, bool]]]]] = [
            *((pattern, self._whole) for pattern in self._wholes),
            (self._spaced, self._heading),
            (self._single, self._part),
            (self._initials, self._letters),
        ]
        for pattern, read in steps:
            for match in pattern.finditer(plain):
                near = Surroundings(text.text, whole_text, *match.span(), text.label)
                for mention, is_own in read(match, near):
                    (found.mentions if is_own else found.others).append(mention)
                    plain = _blanked(plain, *match.span())
        found.mentions.sort(key=lambda mention: mention.slot.start)
        return found

    def _whole(self, match: re.Match[str], near: Surroundings) -> Iterator[tuple[Mention, bool]]:
        given, last = match["given"], match["last"]
        unknown = (match.groupdict().get("unknown") or "").lower()
        is_reversed = match.start("last") < match.start("given")
        is_initial = not (self._is_sure(given) or given[1:2].islower() or len(squashed(given)) > 2)
        if unknown and (unknown in lexicon.CLOSED or not self._is_sure(given)):
            return
        if (is_reversed or is_initial) and near.follows_other_name:
            return
        if len(last) == 1 and near.precedes_other_name(after_initial=True):
            return
        is_article = given in ("A", "I") and not is_reversed
        # "Will power" and "rose hill" are words where the text writes its names with capitals.
        are_words = match[0].islower() and not near.allows_lower_case(
            squashed(given), squashed(last)
        )
        if is_article or are_words:
            return
        first = self._writer(given, "first", is_initial)
        second = self._writer(last, "last", len(last) == 1)
        parts = (second, match["gap"], first) if is_reversed else (first, match["gap"], second)
        yield Mention(_slot(match, near, *parts), "full", near), True

    def _heading(self, match: re.Match[str], near: Surroundings) -> Iterator[tuple[Mention, bool]]:
        def write(newcomer: Newcomer) -> str:
            name = " ".join(newcomer.first) + match["gap"] + " ".join(newcomer.last)
            return name.upper() if match[0].isupper() else name

        yield Mention(_slot(match, near, write), "full", near), True

    def _part(self, match: re.Match[str], near: Surroundings) -> Iterator[tuple[Mention, bool]]:
        old = match["given"] or match["last"] or match["short"]
        word = squashed(old)
        if match["plural"] and not (near.word_before == "the" and old[0].isupper()):
            return
        is_clipped = len(word) > 2 and is_known_name(word) and not near.is_possessive
        if match["short"] and not (near.is_name_place or is_clipped):
            return
        # The Hall of Fame has nothing to do with Rowe-Hall.
        is_part = match["short"] or not self._is_whole_part(old)
        if is_part and not (near.is_name_place or near.acts or is_only_a_name(word)):
            return
        is_word = not (match["plural"] or near.is_used_as_name(old))
        if is_word and not near.may_be_name:
            return
        # Mr. Nguyen, where the family's name comes first.
        is_surname = bool(match["last"] or (near.title and word not in first_name_genders()))
        write = self._writer(old, "last" if is_surname else "first")
        if match["plural"]:
            write = partial(_plural, write)
        slot = _slot(match, near, write)
        mention = Mention(slot, "surname" if is_surname else "given", near)
        if why := "an ordinary word" if is_word else near.other_reading(word, is_surname):
            if not match["short"]:
                yield replace(mention, doubt=f"the name is read as {why}, so it is kept"), False
        elif match["short"] and not any(word == squashed(m) for m in self.name.middles):
            yield replace(mention, doubt="a short name is read as the person's"), True
        else:
            yield mention, True

    def _letters(self, match: re.Match[str], near: Surroundings) -> Iterator[tuple[Mention, bool]]:
        letters, gap = squashed(match[0]), match["gap"] or ""
        is_common = letters in _ABBREVIATIONS or letters in lexicon.CLOSED
        is_signed = near.is_name_place and (not is_common or near.is_signature)
        is_signed |= near.ends_text and (not is_common or (bool(gap) and near.is_own_line))
        if not (match[0].isupper() or (near.is_signature and not is_common)):
            return
        parts = (
            self._writer(match["given"], "first", True),
            self._writer(match["last"], "last", True),
        )
        mention = Mention(_slot(match, near, parts[0], gap, parts[1]), "initials", near)
        is_person = (bool(gap) or near.acts) and near.word_before not in surroundings.ARTICLES
        if is_signed or (is_person and not is_common and not near.precedes_other_name(bool(gap))):
            yield mention, True
        elif not is_common:
            yield replace(mention, doubt="two letters that may be initials are kept"), False

    def _writer(
        self, old: str, part: Literal["first", "last"], is_initial: bool = False
    ) -> Callable[[Newcomer], str]:
        name = self.name
        # The capitals of "EJ Smith" are how the name is spelt, and no style of the text.
        is_spelling = old == name.first and not name.last.isupper()

        def write(newcomer: Newcomer) -> str:
            new = newcomer.first if part == "first" else newcomer.last
            new = new[0] + "." * old.endswith(".") if is_initial else new
            if old.islower() and (name.last.islower() or old != name.last):
                return new.lower()
            return new.upper() if old.isupper() and not is_spelling else new

        return write


def _blanked(plain: str, start: int, end: int) -> str:
    return plain[:start] + "\0" * (end - start) + plain[end:]


def _plural(write: Callable[[Newcomer], str], newcomer: Newcomer) -> str:
    name = write(newcomer)
    return name + ("es" if name.endswith(("s", "z", "x", "ch", "sh")) else "s")


def _slot(
    match: re.Match[str], near: Surroundings, *parts: str | Callable[[Newcomer], str]
) -> Slot:
    """With a bare apostrophe after it, which takes its s back: James' is Molly's."""
    mark = near.original[match.end()] if near.has_bare_apostrophe else ""

    def write(newcomer: Newcomer) -> str:
        name = "".join(part if isinstance(part, str) else part(newcomer) for part in parts)
        return name + mark + "s" * bool(mark and name[-1] not in "sS")

    return Slot(match.start(), match.end() + len(mark), write)
