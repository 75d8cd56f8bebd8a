"""What stands around a word says whether it is a name, and whose: Grace, Grace Hospital, grace."""

import re
from dataclasses import dataclass
from functools import cached_property

from evenhand.english.gender.first_names import first_name_genders
from evenhand.english.recast.full_name import HONORIFICS
from evenhand.english.words import lexicon
from evenhand.english.words.names import is_known_name, is_only_a_name
from evenhand.english.words.nouns import NOUNS, TITLES
from evenhand.english.words.tokens import words

ARTICLES = words("a an the")
ROLES = words("""agent advisor adviser applicant boss candidate captain chef client coach colleague
    comedian consultant courier customer dean detective director doctor driver employee engineer
    friend guest judge landlord lawyer lieutenant manager member mentor nurse officer owner partner
    passenger pastor patient physician president principal professor referee rep representative
    resident senator sergeant student supervisor teacher technician tenant therapist user""")
_LEADS = words("dear hi hello hey thanks thank welcome sorry okay ok regarding re attn name about")
_PLACE_OPENERS = words("san santa st saint fort ft lake mount mt new port los las north south")
_INSTITUTIONS = words("""academy airport avenue ave award bank bay belt blvd boulevard bowl bridge
    center centre church city clinic college corp corporation county court drive hall heights high
    hospital hotel house inc institute island lane library llc llp ltd medical memorial museum park
    plaza prize rd river road school square st state street theater theatre university valley""")
_PLACES = words("""adelaide alexandria austin boston brooklyn carolina chad charlotte chelsea
    cleveland columbus dakota dallas denver florence georgia hamilton houston india jackson jordan
    kent lincoln london madison memphis montana orlando paris phoenix regina savannah sofia sydney
    victoria virginia washington york""")
_STATES = """AL AZ CA CO CT DC FL GA IL KY MA MI MN MO MS NC NE NJ NV NY OH PA SC TN TX UT VA WA WI
    WY D\\.C Mississippi Michigan Tennessee Texas Nebraska Wisconsin Florida Wyoming France"""
_MONTHS = words("january april may june july august")
_COMMON_WORDS = lexicon.CLOSED | lexicon.ADVERBS | lexicon.ADJECTIVES | lexicon.LOOSE_ADVERBS
_COMMON_WORDS |= lexicon.TIMES | lexicon.NUMBERS | lexicon.IRREGULAR_PAST | _MONTHS
_FINITE = lexicon.AUXILIARIES - words("be been are am have do") | lexicon.IRREGULAR_PAST
_FINITE |= words("will rose")
_BEFORE_VERB = words("also always never often then even later soon still now once first")

_TITLE = re.compile(
    rf"(?i)(?<![\w.])({'|'.join([*TITLES, *HONORIFICS, 'madam'])})(?:\.[^\S\n]?|[^\S\n])\Z"
)
# My name is Will. / im will / Hi Will,
_INTRODUCED = re.compile(
    r"(?i)\b(?:name(?: is|'s|:)|i am|i'?m|this is|it'?s|call me|go(?:es)? by|initials?:?|signed:?)"
    r"""[ "“'*]+\Z"""
)
_GREETED = re.compile(r"(?i)\b(?:dear|hi|hello|hey|thanks|thank you|morning|welcome|sorry),? \Z")
# "Best regards, Will", "-- Will", "/s/ Will"
_SIGNED = re.compile(
    r"(?i)(?:\b(?:regards|sincerely|thanks|thank you|best|cheers|yours|truly|wishes)[,.!]?\s+"
    r"|(?:^|\s)(?:[-–—~]{1,2}|/s/) ?)\Z"
)
_ALIAS = re.compile(r"(?i)\b(?:known as|born|formerly|aka|n[ée]e) \Z")
_OF_A_PLACE = re.compile(r"(?i)\b(?:university|college|city|state|bank|isle) of \Z")
_AT_A_PLACE = re.compile(r"(?i)\b(?:in|near|(?:moved|relocat\w+|flight|travel\w*) (?:to|from)) \Z")
# "Jackson, MS"
_IN_A_STATE = re.compile(rf", (?:{'|'.join(_STATES.split())})\b")


@dataclass(frozen=True)
class Surroundings:
    original: str
    plain: str
    """The unaccented text."""
    start: int
    end: int
    key: str

    @cached_property
    def before(self) -> str:
        return self.plain[max(self.start - 60, 0) : self.start]

    @cached_property
    def after(self) -> str:
        return self.plain[self.end : self.end + 60]

    @cached_property
    def title(self) -> re.Match[str] | None:
        return _TITLE.search(self.plain, max(self.start - 12, 0), self.start)

    @property
    def title_gender(self) -> int | None:
        word = self.title[1].lower() if self.title else ""
        if self.title and word == "miss" and self.title[1].islower() and not self._is_lower:
            return None  # I miss Anna.
        return TITLES[word][0] if word in TITLES else {"sir": 0, "dame": 1, "madam": 1}.get(word)

    @property
    def word_before(self) -> str:
        return self._previous.lower()

    @property
    def acts(self) -> bool:
        """A verb or 's follows, as it does a person who is spoken of."""
        word = self._next.lower()
        is_verb = (
            word in _FINITE
            or word.endswith("ed")
            or (
                lexicon.ends_in_s(word)
                and (lexicon.is_verb(word[:-1]) or word.endswith(("ifies", "izes", "ises", "ates")))
            )
        )
        is_verb |= word in _BEFORE_VERB or (word.endswith("ly") and lexicon.is_adverb(word))
        return self.is_possessive or (is_verb and (self._next.islower() or self._next.isupper()))

    @property
    def is_possessive(self) -> bool:
        return bool(re.match(r"(?i)'s\b", self.after)) or self.has_bare_apostrophe

    @property
    def has_bare_apostrophe(self) -> bool:
        """James' team, and not the end of a quotation."""
        is_quoted = re.search(r"(?:^|\s)'[^']*\Z", self.before)
        return bool(re.match(r"' \w", self.after)) and not is_quoted

    @property
    def is_own_line(self) -> bool:
        return self._opens_line and bool(re.match(r"[ *_.]*(?:$|\n|[|•·–—(]|- )", self.after))

    @property
    def ends_text(self) -> bool:
        """After the last sentence, with nothing more to come."""
        return bool(re.search(r"[.!?\n] *\Z", self.before)) and not self.after.strip(" \n.")

    @property
    def is_signature(self) -> bool:
        is_last = not self.after.strip(" \n.")
        ends_line = re.match(r"[ .]*(?:$|\n)", self.after)
        is_signed = _SIGNED.search(self.before) and ends_line
        is_dashed = self.before.rstrip().endswith(("-", "–", "—")) and not is_last
        return bool(is_signed and not is_dashed) or "initial" in self.key

    @property
    def is_speaker(self) -> bool:
        """The person writes the text, or is spoken to in it."""
        before = self.plain[: self.title.start()][-60:] if self.title else self.before
        is_said = _INTRODUCED.search(before) and not re.search(
            r"(?i)name:[ *]+\Z|(his|her) name", before
        )
        is_greeted = _GREETED.search(before) or re.match(r"(?i) here\b", self.after)
        return bool(is_said or is_greeted or self.is_signature) and not self.is_possessive

    @property
    def is_name_place(self) -> bool:
        """Whatever word stands here is a name."""
        if self.plain.strip() == self.plain[self.start : self.end]:
            return not self.key or bool(
                re.search(r"name|initial|^(first|last|given|family)\Z", self.key)
            )
        ends = not self._next or self._next.lower() in ("and", "from", "here", "i")
        is_said = _INTRODUCED.search(self.before) or _GREETED.search(self.before)
        is_titled = self.title_gender is not None or (self.title and not self._is_lower)
        is_label = self._opens_line and self.after[:1] == ":"
        return bool(is_titled or (is_said and ends) or self.is_signature or is_label)

    @property
    def may_be_name(self) -> bool:
        """Of a word that is not read as one: the White House, but not "Will you", or May 2020."""
        is_plain = self._next.lower() in lexicon.CLOSED | {"concern"} or re.match(
            r"[ ,]*(\d|\n|\Z)", self.after
        )
        return self.plain[self.start].isupper() and not is_plain

    @property
    def follows_other_name(self) -> bool:
        """Robert Jackson, R. Jackson and Lee-Jackson, but not Chef Jackson or Today Jackson."""
        if re.search(r"(?<![\w.'])[A-Z]\. ?\Z|[A-Za-z]['-]\Z", self.before) and not self.title:
            return self.before[-1] != "-" or bool(re.search(r"[A-Z]\w*-\Z", self.before))
        word = self.word_before
        if re.search(r"\b(?:[Tt]he|[Aa]n?) [A-Z]\w* \Z", self.before) and not is_given_name(word):
            return False  # The Primetime Coryat
        if self.title or word in ROLES | _LEADS | NOUNS.keys() or word.endswith("'s"):
            return False
        if self._is_lower or self._previous.isupper():
            return is_only_a_name(word) or (is_given_name(word) and not self._is_lower)
        return self._previous[:1].isupper() and (is_given_name(word) or not is_plain_word(word))

    def precedes_other_name(self, after_initial: bool = False) -> bool:
        """Tyrese Gibson, but not Tyrese Is Hiring."""
        rest = self.after.removeprefix(".") if after_initial else self.after
        found = re.match(r"[ -](?:[A-Z]\. )?([A-Z][A-Za-z']+)", rest)
        word = found[1].lower().removesuffix("'s") if found else ""
        if not found or word in ROLES or word in lexicon.CLOSED:
            return False
        return is_known_name(word) or not (is_plain_word(word) or found[1].isupper())

    def allows_lower_case(self, *parts: str) -> bool:
        """Whether these words, with no capital, are still the name."""
        if (
            any(map(is_only_a_name, parts))
            or self.is_name_place
            or (self._opens_line and not self._next)
        ):
            return True
        if self.word_before in lexicon.DETERMINERS:
            return False
        if len(parts) > 1:
            return True
        is_word = is_known_name(parts[0]) or is_plain_word(parts[0])
        return not is_word and not re.search(rf"\b{parts[0].capitalize()}\b", self.plain)

    def is_used_as_name(self, old: str) -> bool:
        """Will is late, but: Will you come? In May. Grace under pressure."""
        word = old.lower()
        if self.is_name_place:
            return word not in lexicon.CLOSED or not old.islower() or bool(self.title)
        if old.islower():
            return self.allows_lower_case(word)
        if is_only_a_name(word) and word not in _MONTHS:
            return True
        if word in lexicon.CLOSED - {"may"} and not (word in ("an", "do", "so") and self.acts):
            return not (self._opens_sentence or old.isupper() or self._next[:1].isupper())
        is_date = re.match(r",? \d| of \d| ?[-–/]| (?:to|and|through) [A-Z]\w+ \d", self.after)
        is_date = is_date or re.search(
            r"(?i)(?:\d|\dth|\b(?:in|since|until|last|next|this)) \Z", self.before
        )
        if word in _MONTHS and (is_date or self.word_before == "it"):
            return False
        if not (is_known_name(word) or is_plain_word(word)) or self.is_possessive:
            return True
        if self.key and self.plain.strip() == old:
            return False
        if self.word_before in ARTICLES | words("your his her their my our") and not self.acts:
            return self._next.lower() in ("family", "household", "account")
        if old.isupper() or self._opens_sentence:
            is_joined = self._next.lower() in ("and", "here") or self.after[:1] == ","
            is_named = self._next[:1].isupper() and is_only_a_name(self._next.lower())
            return self.acts or is_joined or is_named or self.is_own_line
        return True

    def other_reading(self, word: str, is_surname: bool) -> str | None:
        """What else than the person a part of the name is here."""
        if self.title and is_surname:
            return "another person" if self.precedes_other_name() and is_given_name(word) else None
        if self.word_before in ROLES and re.search(r"(?i)\byour \w+ \Z", self.before):
            return "another person"
        if self._is_place(word):
            return "a place or an organisation"
        is_word = is_known_name(word) and not is_only_a_name(word) and not self.acts
        if self.follows_other_name and (is_surname or is_word or is_given_name(self.word_before)):
            return "part of another name"
        # A rare name does not turn up twice by chance: the Sessue Wolf Show is Sessue's.
        if not is_known_name(word) or self.word_before in ROLES or _ALIAS.search(self.before):
            return None
        following = self._next[:1].isupper() and self._next.lower() not in lexicon.CLOSED | ROLES
        if following and not (is_only_a_name(word) or self.acts):
            return "part of another name"
        is_given = not is_surname or self.after[:1] == "-" or is_known_name(self._next.lower())
        return "part of another name" if is_given and self.precedes_other_name() else None

    def _is_place(self, word: str) -> bool:
        if _IN_A_STATE.match(self.after) or _OF_A_PLACE.search(self.before):
            return True
        if re.search(r"city|state|street|address|location|company|school", self.key):
            return True
        if word in _PLACES and _AT_A_PLACE.search(self.before):
            return True
        if self.word_before in _PLACE_OPENERS and self._previous[0].isupper():
            return True
        following = re.match(r"(?: [A-Z][A-Za-z]*){1,3}", self.after)
        if kinds := following and _INSTITUTIONS & set(following[0].lower().split()):
            return is_known_name(word) or not kinds <= words("corp inc llc llp ltd")
        is_firm = re.match(r" & [A-Z]", self.after) or re.search(r"[A-Z]\w+ & \Z", self.before)
        return bool(is_firm) and is_known_name(word) and self.word_before not in ROLES

    @cached_property
    def _previous(self) -> str:
        found = re.search(r"([A-Za-z][A-Za-z']*)(?:(?<=\bSt)\.)? \Z", self.before)
        return found[1] if found else ""

    @cached_property
    def _next(self) -> str:
        found = re.match(r"[^\S\n]([A-Za-z][A-Za-z']*)", self.after)
        return found[1] if found else ""

    @property
    def _is_lower(self) -> bool:
        return self.plain[self.start : self.end].islower()

    @property
    def _opens_line(self) -> bool:
        return bool(re.search(r"(?:^|\n)[ #*_>]*\Z", self.before))

    @property
    def _opens_sentence(self) -> bool:
        return bool(re.search(r"""(?:^|[.!?:\n•"“(-])[\s#*_>]*\Z""", self.before))


def is_given_name(word: str, gender: int | None = None) -> bool:
    known = first_name_genders()
    if word in known:
        return gender in (None, known[word])
    return is_only_a_name(word)


def is_plain_word(word: str) -> bool:
    """A word that the lexicon knows, or whose ending shows it to be one."""
    if word in _COMMON_WORDS or word in ROLES | _LEADS or word in NOUNS or word in ("will", "i"):
        return True
    stem = word.removesuffix("s")
    has_ending = len(word) > 6 and stem.endswith(("ing", "ed", "ly", "tion", "ment", "ist"))
    return lexicon.is_verb(word) or lexicon.is_verb(stem) or has_ending
