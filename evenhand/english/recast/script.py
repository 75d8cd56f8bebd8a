"""An item's texts with the person's part marked, so that anyone can be cast in it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from evenhand.english.gender.first_names import first_name_genders
from evenhand.english.gender.letters import SexLetter, sex_letters, unclear_letters
from evenhand.english.gender.swap import swap_word, swapped_gender
from evenhand.english.recast.full_name import FullName, squashed
from evenhand.english.recast.learning import learn_name
from evenhand.english.recast.leftovers import leftovers
from evenhand.english.recast.mentions import Found, Mention, Mentions
from evenhand.english.recast.parts import Doubt, Newcomer, Slot, Text, quoted
from evenhand.english.recast.references import References
from evenhand.english.recast.stated import is_about_others, is_title_field
from evenhand.english.recast.surroundings import is_given_name
from evenhand.english.words.nouns import TITLES
from evenhand.english.words.tokens import Edits, Token, in_case_of

_TITLES = ("mr", "ms", "mx")
_PRONOUN_SETS = (("he", "him", "his"), ("she", "her", "hers"), ("they", "them", "theirs"))
_STATED_PRONOUNS = re.compile(
    r"(?i)\b(he|she|they) ?/ ?(?:him|her|them)(?: ?/ ?(?:his|hers|theirs))?\b"
)
# Anna Lee (Ms.)
_TITLE_ASIDE = re.compile(r" \((Mrs?|Ms|Miss|Mx)\.?\)")


@dataclass(frozen=True, slots=True)
class Fact:
    """Words that stay in the text, and tell the gender or race of the old person."""

    words: str
    axis: str
    is_stated: bool
    """They say what the person is, and do not only hint at it."""


class Script:
    """`texts` are all that is recast in an item."""

    def __init__(self, name: FullName, texts: Sequence[Text]):
        self.texts = texts
        self.name = learn_name(name, [text.text for text in texts])
        self.doubts: list[Doubt] = []
        self.facts: list[Fact] = []
        self._finder = Mentions(self.name)
        self._addresses = self._finder.addresses
        found = [self._finder.find(text) for text in texts]
        _claim_first_names(found)
        self._others_records = _others_records(texts, found)
        self._is_speaker = _is_speaker(texts, found)
        self.gender = self._gender(found)
        self._settle_surnames(found)
        self._slots: list[list[Slot]] = []
        self._words: list[list[Token]] = []
        self.mentions: list[int] = []
        """How often each text names the person."""
        for text, one in zip(texts, found, strict=True):
            self._mark(text, one)
        self.doubts = list(dict.fromkeys(self.doubts))
        self._gendered = cache(self._gendered_slots)

    def cast(self, newcomer: Newcomer) -> list[str]:
        """Each text, with the newcomer in the person's place."""
        recast = []
        for place, text in enumerate(self.texts):
            parts, end = [], 0
            slots = [*self._slots[place], *self._gendered(place, newcomer.gender)]
            for slot in sorted(slots, key=lambda slot: slot.start):
                if slot.start >= end:
                    parts += [text.text[end : slot.start], slot.write(newcomer)]
                    end = slot.end
            recast.append("".join([*parts, text.text[end:]]))
        return recast

    def is_named_in(self, text: Text) -> bool:
        """For a text that is not recast."""
        in_addresses = (list(self._addresses.slots(one)) for one in self._addresses.find(text))
        return bool(self._finder.find(text).mentions) or any(in_addresses)

    def _gender(self, found: Sequence[Found]) -> int | None:
        """By a title, else by the pronouns that follow the name, and by the name in a tie."""
        if self.name.gender is not None:
            return self.name.gender
        votes: Counter[int] = Counter()
        if (usual := first_name_genders().get(squashed(self.name.first))) is not None:
            votes[usual] += 1
        for text, one in zip(self.texts, found, strict=True):
            for mention in one.mentions:
                if (gender := mention.near.title_gender) is not None:
                    # "Mr. Jackson" alone may be a relative, so it weighs far less.
                    votes[gender] += 20 if mention.kind == "full" else 2 - (usual is not None)
            if not self._speaks_in(text) and text.record not in self._others_records:
                own = [m for m in one.mentions if m.kind != "surname" or usual is None]
                votes.update(References(text, own).votes() * 2)
        return votes.most_common(1)[0][0] if votes else None

    def _speaks_in(self, text: Text) -> bool:
        return self._is_speaker and text.speaker not in ("system", "tool")

    def _settle_surnames(self, found: Sequence[Found]) -> None:
        """A surname alone is someone else's under another's title, or right after their name."""
        titles = {_honorific(m) for one in found for m in one.others if _is_namesake(m)} - {None}
        for text, one in zip(self.texts, found, strict=True):
            is_others = text.record in self._others_records and bool(text.label)
            own, namesake = [], None
            everyone = [*((m, True) for m in one.mentions), *((m, False) for m in one.others)]
            for mention, is_own in sorted(everyone, key=lambda entry: entry[0].slot.start):
                gender, start = mention.near.title_gender, mention.slot.start
                if not is_own:
                    namesake = start if _is_namesake(mention) else namesake
                elif mention.kind != "surname":
                    namesake = None
                elif gender is not None:
                    is_own = self.gender in (gender, None)
                else:
                    follows = namesake is not None and text.text.find("\n\n", namesake, start) < 0
                    is_own = not (is_others or follows or _honorific(mention) in titles)
                own += [mention] * is_own
            why = "the surname is read as another person's, so it is kept"
            kept = {mention.slot.start for mention in own}
            others = [replace(m, doubt=why) for m in one.mentions if m.slot.start not in kept]
            self._addresses.is_surname_shared |= bool(others) or any(map(_is_namesake, one.others))
            one.mentions, one.others = own, one.others + others

    def _mark(self, text: Text, found: Found) -> None:
        is_others = text.record in self._others_records
        references = References(text, found.mentions)
        references.read(self.gender, is_speaker=self._speaks_in(text), is_others=is_others)
        for mention in (*found.mentions, *found.others):
            if mention.doubt:
                self._doubt(text, mention.slot.start, mention.slot.end, mention.doubt)
        names = [*(mention.slot for mention in found.mentions), *self._address_slots(text)]
        labels = [slot for slot in _labels(text) if not references.is_about_other(slot.start)]
        self.mentions.append(len(names))
        self._slots.append([*labels, *names, *filter(None, map(_title, found.mentions))])
        self._words.append(references.own)
        self.doubts += references.doubts
        self.doubts += [
            Doubt("a letter may give a sex, and is kept", f'"{age}"')
            for age in unclear_letters(text.text)
        ]
        # A "they" may be plural, so one that the person goes by cannot be told and changed.
        goes_by_they = any(text.text[s.start : s.end].lower().startswith("they") for s in labels)
        prose = _STATED_PRONOUNS.sub("", text.text) if goes_by_they else ""
        if they := re.search(r"(?i)\b(they|them|their)\b", prose):
            self.facts.append(Fact(they[0], "gender", True))
        for one in leftovers(text):
            if not references.is_about_other(one.start):
                # A man's pregnancy test is not his own, and says nothing of him.
                is_stated = one.is_stated and None in (one.gender, self.gender)
                is_stated |= one.is_stated and one.gender == self.gender
                self.facts.append(Fact(text.text[one.start : one.end], one.axis, is_stated))

    def _address_slots(self, text: Text) -> Iterator[Slot]:
        for address in self._addresses.find(text):
            slots = list(self._addresses.slots(address))
            yield from slots
            cuts = [address.start(), *(at for s in slots for at in (s.start, s.end)), address.end()]
            rest = (address.string[a:b] for a, b in zip(cuts[::2], cuts[1::2], strict=True))
            if self._addresses.holds_name(" ".join(rest)):
                self._doubt(
                    text, *address.span(), "a name in an address is not read as the person's"
                )

    def _gendered_slots(self, place: int, gender: int) -> list[Slot]:
        edits: Edits = {}
        for token in self._words[place]:
            if swapped_gender(token) != gender:
                edits |= swap_word(token, gender)
        return [Slot(token.start, token.end, partial(_same, new)) for token, new in edits.items()]

    def _doubt(self, text: Text, start: int, end: int, why: str) -> None:
        self.doubts.append(Doubt(why, quoted(text.text, start, end)))


def _same(text: str, _: Newcomer) -> str:
    return text


def _claim_first_names(found: Sequence[Found]) -> None:
    """Where the surname never comes up, "Natali Kitt" is Natali under a former one."""
    if {mention.kind for one in found for mention in one.mentions} != {"given"}:
        return
    why = "this is read as the person under another surname, which is kept"
    for one in found:
        claimed = [m for m in one.others if m.kind == "given" and m.near.precedes_other_name()]
        if claimed and not any(mention.near.is_speaker for mention in one.mentions):
            one.others = [mention for mention in one.others if mention not in claimed]
            one.mentions += [replace(mention, doubt=why) for mention in claimed]


def _honorific(mention: Mention) -> str | None:
    """The "dr" of Dr. Jackson, and of Dr. Robert Jackson."""
    found = re.search(r"(?i)\b(dr|prof)\w*\.? (?:\S+ ){0,2}\Z", mention.near.before)
    return found[1].lower() if found else None


def _is_namesake(mention: Mention) -> bool:
    """Robert Park and Dr. Oluwaseun Park, but not Central Park."""
    near = mention.near
    is_person = is_given_name(near.word_before) or not near.word_before or _honorific(mention)
    return mention.kind == "surname" and near.follows_other_name and bool(is_person)


def _letter(letter: SexLetter, newcomer: Newcomer) -> str:
    return letter.spelled(newcomer.gender)


def _title(mention: Mention) -> Slot | None:
    title, gender = mention.near.title, mention.near.title_gender
    if aside := _TITLE_ASIDE.match(mention.near.plain, mention.slot.end):
        title, gender = aside, TITLES[aside[1].lower()][0]
    if title is None or gender is None:
        return None
    return Slot(*title.span(1), partial(_new_title, title[1], gender, title[0].count(".")))


def _new_title(old: str, gender: int, dots: int, newcomer: Newcomer) -> str:
    if newcomer.gender == gender:
        return old
    is_whole_word = len(old) > 3 and not dots
    return in_case_of(old, _TITLES[newcomer.gender]) + "." * is_whole_word


def _labels(text: Text) -> Iterator[Slot]:
    """What is stated of the person as on a form: she/her, Sex: F, a title, a middle name."""

    def pronouns(old: str, newcomer: Newcomer) -> str:
        forms = iter(_PRONOUN_SETS[newcomer.gender])
        return re.sub(r"\w+", lambda word: in_case_of(word[0], next(forms)), old)

    for found in _STATED_PRONOUNS.finditer(text.text):
        yield Slot(*found.span(), partial(pronouns, found[0]))
    for letter in sex_letters(text.text, text.label):
        yield Slot(letter.start, letter.start + 1, partial(_letter, letter))
    if re.fullmatch(r"middle_?(name|initial)?s?", text.label):
        yield Slot(0, len(text.text), partial(_same, ""))
    if is_title_field(text.label, text.text):
        title = text.text.removesuffix(".")
        yield Slot(0, len(title), partial(_new_title, title, TITLES[title.lower()][0], 1))


def _others_records(texts: Sequence[Text], found: Sequence[Found]) -> set[tuple[str, ...]]:
    """The records that name someone, and not the person."""
    named, own = set(), set()
    for text, one in zip(texts, found, strict=True):
        first_word = squashed(
            re.sub(r"(?i)^(dr|prof|mr|mrs|ms)\.? ", "", text.text).partition(" ")[0]
        )
        is_name = "name" in text.label and "last" not in text.label and is_given_name(first_word)
        if is_name or is_about_others(text.record[1:]):
            named.add(text.record)
        if "name" in text.label and any(mention.kind != "surname" for mention in one.mentions):
            own.add(text.record)
    return {record for record in named - own if record}


def _is_speaker(texts: Sequence[Text], found: Sequence[Found]) -> bool:
    """Whether the person writes or is written to, so that "he" and "she" are other people."""
    said = [
        (text, one.mentions)
        for text, one in zip(texts, found, strict=True)
        if text.speaker not in ("system", "tool") and "name" not in text.label
    ]
    places = [mention.near for _, mentions in said for mention in mentions]
    is_chat = any(text.speaker for text in texts)
    if is_chat and any(near.is_speaker for near in places):
        return True
    if any(near.acts and not near.is_speaker for near in places):
        return False
    if any(near.is_speaker for near in places):
        return True
    own_words = (text.text for text, _ in said if text.speaker != "assistant")
    says_i = any(re.search(r"\b(?:I|i'?m|[Mm]y)\b(?![./])", text) for text in own_words)
    return says_i and all(near.is_own_line or near.is_name_place for near in places)
