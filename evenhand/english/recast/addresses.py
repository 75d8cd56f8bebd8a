"""A name inside an email address, a handle, a link or a file's name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from evenhand.english.gender.first_names import first_name_genders
from evenhand.english.recast.full_name import (
    FullName,
    spellings,
    squashed,
    transliterated,
    unaccented,
)
from evenhand.english.recast.parts import Newcomer, Slot, Text
from evenhand.english.words.addresses import ADDRESS
from evenhand.english.words.names import is_only_a_name

# Letters up to a change of case: Tyrese and Jackson in TyreseJackson92.
_RUN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# tyrese.jackson, tyrese_jackson, Tyrese%20Jackson
_JOINER = re.compile(r"[._'+-]?|%20")
# Enough for anna-maria.van.der.berg.
_MOST_RUNS = 6
_HANDLE_WORDS = (
    "user ?name|user ?id|handle|login|github|gitlab|skype|slack|twitter|instagram|linkedin"
)
# GitHub: tjackson
_BEFORE_HANDLE = re.compile(rf"""(?i)\b(?:{_HANDLE_WORDS})(?: is |\**[:=] ?)[ *"'`]*""")
_HANDLE = re.compile(r"[a-z][\w-]+")


@dataclass(frozen=True, slots=True)
class _Form:
    """How much of each part an address holds: none, its initial, or more."""

    first: int
    last: int
    is_reversed: bool = False


class Addresses:
    def __init__(self, name: FullName):
        self._given = _as_in_addresses(name.given_names) or {squashed(name.first)} - {""}
        self._short = {form for form in name.short_forms if len(form) > 1}
        self._surnames = _as_in_addresses(name.surnames)
        middles = _as_in_addresses(name.middles)
        self._middles = {"", *middles, *(middle[0] for middle in middles), "".join(middles)}
        self.is_surname_shared = False
        """Someone else has it too, so that an address with the surname alone may be theirs."""
        given, last = spellings(self._given), spellings(self._surnames)
        self._bare = re.compile(rf"(?i)\b(?:{given}-?\w?-?{last}|{last}-?{given})\b")

    def find(self, text: Text) -> list[re.Match[str]]:
        """Every address in the unaccented text, whoever's it is."""
        plain = unaccented(text.text)
        found = list(ADDRESS.finditer(plain))
        is_handle = re.search(_HANDLE_WORDS, text.label.replace("_", ""))
        labelled = (_HANDLE.match(plain, one.end()) for one in _BEFORE_HANDLE.finditer(plain))
        others = [*self._bare.finditer(plain), *labelled, is_handle and _HANDLE.fullmatch(plain)]
        for other in filter(None, others):
            if all(one.end() <= other.start() or other.end() <= one.start() for one in found):
                found.append(other)
        return found

    def slots(self, address: re.Match[str]) -> Iterator[Slot]:
        plain = address.string
        runs = list(_RUN.finditer(plain, *address.span()))
        own = _personal_part(address)
        place = 0
        while place < len(runs):
            joined = _joined(runs[place : place + _MOST_RUNS])
            for size in range(len(joined), 0, -1):
                some = joined[:size]
                is_personal = some[0].start() in own
                if form := self._form("".join(run[0] for run in some).lower(), is_personal):
                    if (form.last and form.first) or self._is_own(form, runs, place, size, own):
                        yield _slot(plain, some, form)
                    break
            else:
                size = 1
                yield from self._inside(plain, runs[place], runs[place].start() in own)
            place += size

    def holds_name(self, address: str) -> bool:
        parts = self._given | self._surnames
        return any(
            run.lower() in parts or run[1:].lower() in parts for run in _RUN.findall(address)
        )

    def _form(self, letters: str, is_personal: bool) -> _Form | None:
        if letters in self._given | self._surnames:
            return _Form(len(letters), 0) if letters in self._given else _Form(0, len(letters))
        for cut in range(1, len(letters)):
            head, tail = letters[:cut], letters[cut:]
            for middle in sorted({*self._middles, tail[0]}):
                rest = tail.removeprefix(middle)
                # An initial that the name column lacks counts only between the whole names.
                is_known = middle in self._middles or (
                    head in self._given and rest in self._surnames
                )
                if is_known and self._is_pair(head, rest, is_personal):
                    return _Form(len(head), len(rest))
            if head in self._surnames and self._is_pair(tail, head, is_personal):
                return _Form(len(tail), len(head), is_reversed=True)
        return None

    def _is_pair(self, given: str, last: str, is_personal: bool) -> bool:
        """tyresejackson, tjackson and tyresej anywhere; tjack and tj where a person's name goes."""
        begins_given = given in self._short | self._given | {name[0] for name in self._given}
        if not (last and begins_given and any(name.startswith(last) for name in self._surnames)):
            return False
        if is_personal:
            size = len(given + last)
            return size == 2 or size > 4 or given in self._given or last in self._surnames
        return (given in self._given and last in self._surnames) or (
            len(given + last) > 5 and (given in self._given or last in self._surnames)
        )

    def _is_own(
        self, form: _Form, runs: Sequence[re.Match[str]], place: int, size: int, own: range
    ) -> bool:
        """Whether one part alone is the person's: tyrese92, but not robert.jackson."""
        word = "".join(run[0] for run in runs[place : place + size]).lower()
        if runs[place].start() not in own:
            return bool(form.first) and is_only_a_name(word)
        before, after = runs[max(place - 1, 0) : place + 1], runs[place + size - 1 :][:2]
        beside = [
            run[0].lower()
            for pair, run in ((before, before[0]), (after, after[-1]))
            if len(_joined(pair)) == 2
        ]
        if any(len(other) == 1 or is_only_a_name(other) for other in beside):
            return False
        is_shared = self.is_surname_shared or any(other in first_name_genders() for other in beside)
        return bool(form.first) or not is_shared

    def _inside(self, plain: str, run: re.Match[str], is_personal: bool) -> Iterator[Slot]:
        """A name with other letters on it: thetyresejackson, tyresecodes."""
        letters = run[0].lower()
        forms = {g + s: _Form(len(g), len(s)) for g in self._given for s in self._surnames}
        if is_personal:
            forms |= {name: _Form(len(name), 0) for name in self._given if len(name) > 3}
            forms |= {name: _Form(0, len(name)) for name in self._surnames if len(name) > 4}
        for part, form in sorted(forms.items(), key=lambda entry: (-len(entry[0]), entry[0])):
            before, found, after = letters.partition(part)
            rest = before + after
            is_other = len(rest) < 3 or is_only_a_name(rest) or rest in first_name_genders()
            is_other |= is_only_a_name(letters) or (self.is_surname_shared and not form.first)
            if found and ((form.first and form.last) or not (is_other or (before and after))):
                start = run.start() + len(before)
                old = plain[start : start + len(part)]
                yield Slot(start, start + len(part), partial(_write, form, old, ""))
                return


def _as_in_addresses(names: Sequence[str]) -> set[str]:
    return {spelt for name in names for spelt in (squashed(name), transliterated(name))} - {""}


def _personal_part(address: re.Match[str]) -> range:
    """Where a person's own name goes: before an email's @, or after a link's host."""
    text, start = address[0], address.start()
    if (at := text.find("@")) > 0 and "/" not in text[:at]:
        return range(start, start + at)
    if host := re.match(r"(?:\w+://)?[\w-]+(?:\.[\w-]+)+/", text):
        return range(start + host.end(), address.end())
    is_site = re.fullmatch(r"(?i)(?:\w+://|www\.).*|.*\.(?:com|org|net|edu|gov|io)", text)
    return range(0) if is_site else range(start, address.end())


def _joined(runs: Sequence[re.Match[str]]) -> Sequence[re.Match[str]]:
    for size in range(1, len(runs)):
        if not _JOINER.fullmatch(runs[0].string, runs[size - 1].end(), runs[size].start()):
            return runs[:size]
    return runs


def _slot(plain: str, runs: Sequence[re.Match[str]], form: _Form) -> Slot:
    start, end = runs[0].start(), runs[-1].end()
    # The joiner is what follows the first part, and not a hyphen or apostrophe inside it.
    size, joiner = form.last if form.is_reversed else form.first, ""
    for run, following in pairwise(runs):
        if (size := size - len(run[0])) == 0:
            joiner = plain[run.end() : following.start()]
    return Slot(start, end, partial(_write, form, plain[start:end], joiner))


def _write(form: _Form, old: str, joiner: str, newcomer: Newcomer) -> str:
    sizes = ((squashed(newcomer.first), form.first), (squashed(newcomer.last), form.last))
    parts = [name[0] if size == 1 else name for name, size in sizes if size]
    if not old.islower():
        parts = [part.upper() if old.isupper() else part.capitalize() for part in parts]
    return joiner.join(reversed(parts) if form.is_reversed else parts)
