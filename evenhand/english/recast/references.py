"""Which pronouns and gendered nouns of a text mean the person, and which someone else."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile

from evenhand.english.gender.first_names import first_name_genders
from evenhand.english.gender.possessives import role_of_her
from evenhand.english.gender.swap import doubts_about, swapped_gender
from evenhand.english.recast import phrases
from evenhand.english.recast.mentions import Mention
from evenhand.english.recast.parts import Doubt, Text, quoted
from evenhand.english.recast.phrases import BE, SHORT_FORMS, lead_of, opener_of
from evenhand.english.recast.surroundings import ARTICLES, ROLES
from evenhand.english.words.lexicon import HE_AND_SHE
from evenhand.english.words.names import find_names
from evenhand.english.words.nouns import TITLES, noun_entry
from evenhand.english.words.tokens import Token, tokenize, words

_SUBJECTS = words("he she himself herself")
_OWNERS = words("my our your his her their")
_VOCATIVES = words("sir madam ma'am")
_OF_PARENTS = words("maternity paternity motherhood fatherhood")
_THE_PERSON = words("applicant candidate client customer patient pt resident student user")
_BEFORE_ENTRY = frozenset({"", ".", "\n", ":", "|", "-", "•", ",", "–", "—"})
_REFERENCES = words("reference references referee referees")
_TO_REACH = words("contact reach call email phone")
_NO_GENDER = -1
"""Of "I" and "you", which "he" and "she" never mean."""


@dataclass(frozen=True, slots=True)
class Referent:
    """Someone whom a text has brought up."""

    is_person: bool
    last: Token
    """The last of the words that did."""
    gender: int | None = None
    is_topic: bool = False
    """The sentence is about them."""
    is_owner: bool = False
    """As in "his" or "Anna's"."""
    is_passing: bool = False
    """Known only as the person's own, as in "her daughter", so the text soon returns from them."""


@dataclass(frozen=True, slots=True)
class _Seen:
    who: Referent
    sentence: int
    paragraph: int


class References:
    """Reads a text from start to end, and keeps track of whom it has brought up."""

    def __init__(self, text: Text, mentions: Sequence[Mention]):
        self._text = text
        self._tokens = tokenize(text.text)
        self._named = _named(self._tokens, mentions)
        self._names_person = bool(mentions)
        self._seen: list[_Seen] = []
        self._sentence = self._paragraph = 0
        self._gender: int | None = None
        self._is_speaker = self._has_stranger = self._in_references = False
        self.own: list[Token] = []
        """The pronouns and nouns that mean the person."""
        self.doubts: list[Doubt] = []

    def votes(self) -> list[int]:
        """The gender of each pronoun that nobody else could be meant by, since the last name."""
        votes = []
        taken: set[int | None] = set()
        for token in self._tokens:
            gender = swapped_gender(token)
            if who := self._named.get(token):
                taken = set() if who.is_person else taken | {who.gender}
            elif gender is not None and token.word in HE_AND_SHE:
                votes += [] if taken & {gender, None} else [gender]
            elif _brings_up_someone(token):
                taken.add(gender)
        return votes

    def read(self, gender: int | None, *, is_speaker: bool, is_others: bool) -> None:
        """`is_speaker`: "I" and "you" are the person. `is_others`: it is another's record."""
        self._gender, self._is_speaker = gender, is_speaker
        if is_others and self._tokens:
            self._note(Referent(False, self._tokens[0].before, is_topic=True))
        for token in self._tokens:
            gap = self._text.text[token.before.start + len(token.before.text) : token.start + 1]
            self._paragraph += token.before.word == "\n" and "\n" in gap
            if token.word in _REFERENCES and phrases.opens_clause(token.before):
                self._in_references |= not token.after.is_word
            if token in self._named:
                self._name(token)
            elif phrases.ends_sentence(token):
                self._sentence += 1
            elif token.word in ("i", "i'm", "you"):
                is_meant = (token.word == "you") == (self._text.speaker == "assistant")
                self._note(Referent(is_speaker and is_meant, token, _NO_GENDER))
            elif "/" in (token.before.word, token.after.word) and token.word in HE_AND_SHE:
                continue  # She/her states pronouns, and brings up no one.
            elif (its := swapped_gender(token)) is not None and token.word not in TITLES:
                (self._pronoun if token.word in HE_AND_SHE else self._noun)(token, its)
            elif _brings_up_someone(token):
                self._has_stranger = True

    def is_about_other(self, place: int) -> bool:
        """Whether the last one whom the sentence or the record brought up is someone else."""
        at = bisect_right(self._seen, place - 1, key=lambda seen: seen.who.last.end - 1)
        if not at or (latest := self._seen[at - 1].who).is_person:
            return False
        between = self._text.text[latest.last.end : place]
        return not latest.last.text or not re.search(r"[.!?]\s|\n\s*\n", between)

    @property
    def _here(self) -> list[Referent]:
        """Those whom this sentence has brought up so far."""
        at = bisect_right(self._seen, self._sentence - 1, key=lambda seen: seen.sentence)
        return [seen.who for seen in self._seen[max(at, len(self._seen) - 10) :]]

    def _note(self, who: Referent) -> None:
        self._seen.append(_Seen(who, self._sentence, self._paragraph))

    def _name(self, first: Token) -> None:
        who = self._named[first]
        if self._named.get(first.before) is who:
            return
        opener = first.before.before if first.before.word == "." else first.before
        opener = opener.before if opener.word in ROLES | SHORT_FORMS else first.before
        gender, owns = who.gender, bool(who.last.clitic)
        # A line of a résumé may open with John Deere or Morgan Stanley, who are no one.
        is_someone = opener is not first.before or first.word in TITLES or self._in_references
        is_someone |= phrases.is_verb_like(who.last.after) or who.last.after.after.word == "who"
        is_topic = (phrases.opens_clause(opener) and is_someone) or opener.word in ("is", "was")
        self._paragraph += is_topic and not who.is_person and opener.word == "\n"
        # In "her daughter, Mary", the name only adds to the noun.
        for noun in self._here[-1:]:
            previous = first.before.before if first.before.word == "," else first.before
            if noun.last is previous and noun_entry(previous):
                is_topic, gender = noun.is_topic, noun.gender if gender is None else gender
        self._note(Referent(who.is_person, who.last, gender, is_topic and not owns, owns))

    def _pronoun(self, token: Token, gender: int) -> None:
        is_owner = token.word == "his" or (token.word == "her" and role_of_her(token).possessive)
        # Each look back is bounded, so that a long text takes linear time.
        others = (seen for seen in reversed(self._seen[-50:]) if not seen.who.is_person)
        rival = next((seen for seen in others if seen.who.gender in (gender, None)), None)
        if gender != self._gender:
            is_own = False
        elif self._is_speaker:
            is_own = not (rival or self._has_stranger) and self._names_person
        else:
            is_own = not (rival and self._means_rival(token, rival, is_owner))
        if is_own:
            self.own.append(token)
            where = quoted(self._text.text, token.start, token.end)
            self.doubts += [Doubt(why, where) for why in doubts_about(token)]
            if rival and rival.who.gender == gender and self._is_fresh(rival):
                self._doubt(token, "is read as the person, but may mean a second one")
        elif gender == self._gender:
            self._doubt(token, "is read as a second person with the same pronoun, so it is kept")
        elif not (rival or self._has_stranger or self._is_speaker):
            self._doubt(token, "is read as someone else, so it is kept")
        is_passing = not is_own and (not rival or rival.who.is_passing)
        self._note(Referent(is_own, token, gender, not is_own, is_owner, is_passing))

    def _is_fresh(self, rival: _Seen) -> bool:
        """Brought up in this sentence or the last, and the person has not been since."""
        latest = next((seen for seen in reversed(self._seen[-50:]) if seen.who.is_person), None)
        is_last = not latest or latest.who.last.start < rival.who.last.start
        return is_last and self._sentence - rival.sentence < 2

    def _means_rival(self, token: Token, seen: _Seen, is_owner: bool) -> bool:
        rival = seen.who
        if seen.paragraph != self._paragraph:
            return False
        # In "she supervised Anna", she is not Anna.
        if token.word in ("he", "she") and any(map(self._is_name, phrases.rest_of_clause(token))):
            return True
        own = [s.who for s in self._seen[-50:] if s.who.is_person and s.paragraph == seen.paragraph]
        in_sentence = seen.sentence == self._sentence
        has_returned = bool(own) and own[-1].last.start > rival.last.start
        if rival.is_topic and self._in_references and token.before.word in _TO_REACH:
            return True
        if not rival.is_topic or (has_returned and not in_sentence):
            return False
        if token.word in _SUBJECTS:
            is_faint = rival.is_passing or (rival.gender is None and bool(own))
            return in_sentence or not is_faint
        if not is_owner:
            # In "Dr. Lee praised her", her is not Dr. Lee. In "call her", it may be.
            return not in_sentence and not own
        if token.after.word == "own":
            return True
        is_named = rival.last in self._named or not rival.last.text
        return not (rival.is_passing or has_returned or (is_named and own))

    def _noun(self, token: Token, gender: int) -> None:
        if self._gender in (gender, None) and self._describes_person(token):
            self.own.append(token)
            return
        if not phrases.is_one_person(token):
            return
        opener, here = opener_of(token), self._here
        is_owned = opener.word in _OWNERS or bool(opener.clitic)
        if gender == self._gender and not is_owned and not self.is_about_other(token.start):
            self._doubt(token, "is not read as the person, so it is kept")
        is_passing = bool(here) and here[-1].is_person and here[-1].last is opener
        start = opener.before if is_owned or opener.word in ARTICLES else opener
        is_topic = len(here) == 1 if is_passing else phrases.opens_clause(start)
        is_topic |= opener.word in ("my", "our", "your") and token.text.islower()
        self._note(Referent(False, token, gender, is_topic, is_passing=is_passing))

    def _describes_person(self, noun: Token) -> bool:
        """She is a talented actress. As a mother, I know. My son Tyrese. Thank you, sir."""
        if noun.word in _VOCATIVES:
            return self._is_speaker and self._text.speaker == "assistant"
        if noun.word in _OF_PARENTS:
            return not self.is_about_other(noun.start) and noun.after.word in ("leave", ",", ".")
        opener, lead, here = opener_of(noun), lead_of(noun), self._here
        name = noun.after.after if noun.after.word == "," and opener.word in _OWNERS else noun.after
        if self._is_name(name) and not self._named[name].last.clitic:
            return True
        if not phrases.is_one_person(noun) or opener.word in ("his", "her", "their"):
            return False
        if noun.before.word in ("first", "only") and opener.word == "the":
            return not self.is_about_other(noun.start)
        if lead.word == "as" and lead.before.word not in ("such", "well"):
            return here[-1].is_person if here else self._person_follows(noun)
        # She's a mother, but not: Anna's mother.
        if here and here[-1].last is lead:
            return here[-1].is_person and (opener is not lead or lead.word in ("i'm", "he", "she"))
        if lead.word in BE or (lead.word in (",", "(") and here):
            if lead.word in ("being", "becoming"):
                return here[-1].is_person if here else self._person_follows(noun)
            subject = phrases.subject_of(lead)
            if not here:
                return subject.word in _THE_PERSON
            is_subject = here[-1].last is subject or (subject.word == "and" and lead.word in BE)
            return here[-1].is_person and is_subject and not here[-1].is_owner
        return self._is_entry(noun) and not self.is_about_other(noun.start)

    def _is_entry(self, noun: Token) -> bool:
        """With no verb: "Gender: female", "Waitress, 2019", "45 y/o man", "this young woman"."""
        opener, after = opener_of(noun), noun.after
        if opener.word == "this":
            return True
        if lead_of(noun).word not in _BEFORE_ENTRY or opener.word in _OWNERS or after.word == ":":
            return False
        has_age = opener.after.word[:1].isdigit()
        is_alone = not opener.is_word and (not after.is_word or after.word in ("at", "of"))
        is_tie = re.search(r"(?i)relation|contact", f"{self._text.key} {opener.before.text}")
        return (has_age or is_alone) and not is_tie

    def _person_follows(self, noun: Token) -> bool:
        """Whom "As a mother, ..." is said of."""
        for token in dropwhile(lambda token: token.word != ",", noun.rest_of_sentence()):
            if token in self._named:
                return self._named[token].is_person
            if token.word in ("i", "i'm") or token.word in HE_AND_SHE:
                return self._is_speaker != (token.word in HE_AND_SHE)
        return True

    def _is_name(self, token: Token) -> bool:
        return token in self._named and self._named[token].is_person

    def _doubt(self, token: Token, why: str) -> None:
        where = quoted(self._text.text, token.start, token.end)
        self.doubts.append(Doubt(f'"{token.word}" {why}', where))


def _brings_up_someone(token: Token) -> bool:
    """The driver, my son, someone; but not a job's title, nor "she is a manager"."""
    if token.word in ("someone", "somebody"):
        return True
    if token.word not in ROLES - _THE_PERSON and not noun_entry(token):
        return False
    opener = opener_of(token)
    has_opener = opener.word in _OWNERS | ARTICLES or bool(opener.clitic)
    return has_opener and lead_of(token).word not in BE | {"as", ","}


def _named(tokens: Sequence[Token], mentions: Sequence[Mention]) -> dict[Token, Referent]:
    """Whose name each token is a part of, where it is one."""
    named: dict[Token, Referent] = {}
    starts = [token.start for token in tokens]
    for mention in mentions:
        start = mention.near.title.start() if mention.near.title else mention.slot.start
        first, end = bisect_right(starts, start) - 1, bisect_right(starts, mention.slot.end - 1)
        if run := tokens[max(first, 0) : end]:
            named |= dict.fromkeys(run, Referent(True, run[-1]))
    professors = [
        [t]
        for t in tokens
        if t.is_capitalised and t.before.before.word == "prof" and t.before.word == "."
    ]
    for run in (*find_names(tokens, set()), *professors):
        is_thing = run[0].before.word in ("in", "at", "the") or run[-1].word in TITLES
        if not is_thing and not any(token in named for token in run):
            word = run[0].word
            gender = TITLES[word][0] if word in TITLES else first_name_genders().get(word)
            named |= dict.fromkeys(run, Referent(False, run[-1], gender))
    return named
