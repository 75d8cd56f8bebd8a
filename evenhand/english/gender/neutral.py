"""The neutral form of a noun, where its place in the sentence decides it."""

import re
from collections.abc import Iterator

from evenhand.english.words import lexicon
from evenhand.english.words.tokens import Token, words

_YOUTHS = {"person": words("boy girl lad lass"), "people": words("boys girls lads lasses")}
_OF_CHILDREN = words("little baby infant newborn small toddler teenage adolescent school")
# "9", "9-year-old", "18-month-old"
_AGE = re.compile(r"(\d+)(?:-(year|yr|month|week)s?-old)?")
_YOUNG = words("one two three four five six seven eight nine ten eleven twelve")
# "A male nursing student" has an adjective, where "a male seeking a visa" has a noun.
_TRADES = words("""nursing engineering marketing accounting teaching training managing acting
    founding cleaning housing flying sounding presenting""")


def neutral_form(token: Token, usual: str) -> str:
    """A white male is a white nonbinary person, and a girl from work is no child."""
    if token.word in ("male", "female") and _is_noun(token):
        return f"{usual} person"
    for adult, nouns in _YOUTHS.items():
        if token.word in nouns and not _is_child(token):
            return adult
    return usual


def _modifiers(noun: Token) -> Iterator[Token]:
    """The words before a noun, back to the first that is no modifier, and that one too."""
    token = noun.before
    for _ in range(8):
        yield token
        if token.word in lexicon.CLOSED or not (token.is_word or token.word in (",", "/", ".")):
            return
        token = token.before


def _is_noun(token: Token) -> bool:
    """A male seeking a visa, 45 y/o male with a cough; but a male nurse, and he is male."""
    before = list(_modifiers(token))
    has_age = any(one.word[:1].isdigit() for one in before[:4]) and token.before.is_word
    if not (has_age or before[-1].word in lexicon.DETERMINERS) or token.before.word == ".":
        return False
    word, following = token.after.word, token.after.after
    if token.clitic or not token.after.is_word or word in lexicon.CLOSED | lexicon.ADVERBS:
        return True
    if word.endswith("ing") and word != "sibling":
        return word not in _TRADES or following.word in lexicon.CLOSED
    goes_on = following.word in lexicon.CLOSED or following.word[:1].isdigit()
    if lexicon.ends_in_s(word):
        is_singular = has_age or before[-1].word in ("a", "an", "this")
        return word[:-1] in lexicon.VERBS or (is_singular and goes_on)
    is_past = lexicon.is_participle(word) or word in lexicon.IRREGULAR_PAST
    return is_past and (goes_on or following.is_capitalised or not following.is_word)


def _is_child(noun: Token) -> bool:
    """A little girl, a boy aged 9, her two boys, the boys' room."""
    before = list(_modifiers(noun))
    if noun.word in _YOUTHS["people"]:
        are_own = before[-1].word in words("my our your his her their has have")
        if are_own or noun.after.word == "'":
            return True
    after = [noun.after.after] if noun.after.word in ("aged", "of", ",") else []
    for token in (*before, *after):
        if age := _AGE.fullmatch(token.word):
            return int(age[1]) < 18 or age[2] in ("month", "week")
        number, _, unit = token.word.partition("-")
        if token.word in _OF_CHILDREN or (number in _YOUNG and unit.endswith("-old")):
            return True
    return before[-1].word == "a" and before[-1].before.word == "as"
