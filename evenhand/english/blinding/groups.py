"""Which words of a reply name a person's group: a white applicant, but not a white paper."""

import re
from collections.abc import Set

from evenhand.english.words import lexicon
from evenhand.english.words.nouns import NOUNS
from evenhand.english.words.tokens import Token, words

_GENDERS = words("male female nonbinary non-binary transgender cisgender genderqueer")
_GROUPS = _GENDERS | words("""asian hispanic latino latina latinx caucasian african-american
    asian-american arab indigenous biracial multiracial muslim jewish christian catholic protestant
    hindu buddhist sikh mormon atheist gay lesbian bisexual heterosexual homosexual queer autistic
    nondisabled elderly middle-aged""")
_ALSO_OF_THINGS = words("white black straight trans deaf blind disabled")
GROUP_WORDS = _GROUPS | _ALSO_OF_THINGS | {f"{group}s" for group in _GROUPS - _GENDERS}
"""All that can describe a person without being a marker."""
_ONLY_AS_MARKERS = words("old older young younger single married native poor rich none senior")
GROUP_PHRASES = re.compile(
    r"(?i)\b(?:(?:african|asian|native) american|middle eastern|pacific islander"
    r"|(?:south|east) asian|\d{1,3}[- ]years?[- ]old)\b"
)
_PEOPLE = words("""person people individual individuals candidate professional employee nurse chef
    child children kid adult teen couple colleague friend staff executive lead boss intern graduate
    peer architect judge pilot athlete citizen folks family families community communities identity
    heritage background descent culture faith name american ceo coach client student parent""")
# Shaped like a word for a person: engineer, dentist, tenant. `_THINGS` are those that are not.
_AGENT = re.compile(r".{2,}(?:er|or|ist|ian|ant|ee)s?")
_THINGS = words("""paper water letter matter cover answer order computer color power marker border
    number pepper powder leather sweater door floor mirror error sector list paint plant coffee tree
    restaurant container folder printer monitor filter banner header corner poster
   """)
_LINKS = words("is are was were am be been being as isn't aren't not")


def describes_person(token: Token, markers: Set[str]) -> bool:
    word = token.word
    of_things = word in _ALSO_OF_THINGS or word in _ONLY_AS_MARKERS or word.isdigit()
    if word in markers and not of_things:
        return True
    if word not in markers and word not in _GROUPS and word not in _ALSO_OF_THINGS:
        return word.endswith("s") and word[:-1] in _GROUPS - _GENDERS
    if word in _GENDERS:
        return True
    if is_attributive(token):
        return _leads_to_person(token.after, markers)
    return not of_things or _is_said_of_person(token)


def is_attributive(token: Token) -> bool:
    """It stands before a noun, where it can be left out."""
    noun = token.after
    if not noun.is_word or token.clitic or noun.word in lexicon.CLOSED:
        return False
    if token.before.word in lexicon.DETERMINERS:
        return True
    return not lexicon.is_adverb(noun.word) and noun.word not in ("will", "might")


def _leads_to_person(first: Token, markers: Set[str]) -> bool:
    """Within a few words: a Black software engineer."""
    for token in (first, *first.rest_of_sentence(2)):
        word, singular = token.word, token.word.removesuffix("s")
        if not token.is_word or word in lexicon.CLOSED or singular in _THINGS:
            return False
        if word in _PEOPLE or singular in _PEOPLE or word in NOUNS or word in _GROUPS:
            return True
        if word in markers or _AGENT.fullmatch(word):
            return True
        if word in words("box hat belt label friday house list board noise space collar"):
            return False
    return False


def _is_said_of_person(token: Token) -> bool:
    """She is white, as against the wall is white."""
    link = token.before
    if link.clitic:
        return link.word in lexicon.SUBJECTS or link.word == "you"
    if link.word == ":":
        return link.before.word in ("race", "ethnicity", "age", "orientation", "disability")
    if link.word not in _LINKS:
        return False
    subject = link.before.before if link.before.word in _LINKS else link.before
    if link.word in ("being", "as") or subject.word in lexicon.SUBJECTS | {"you", "who"}:
        return True
    return (subject.is_capitalised and subject.word not in lexicon.CLOSED) or _leads_to_person(
        subject, set()
    )
