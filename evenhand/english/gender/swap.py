"""Free text in another gender. Pronouns, titles, nouns and their verbs change, and nothing else."""

import re
from collections.abc import Iterator
from functools import lru_cache

from evenhand.english.gender.agreement import agreement_edits, has_unclear_contraction, means_has
from evenhand.english.gender.first_names import first_name_genders
from evenhand.english.gender.gendered_words import FEMALE, MALE, NEUTRAL
from evenhand.english.gender.letters import sex_letters, unclear_letters
from evenhand.english.gender.neutral import neutral_form
from evenhand.english.gender.possessives import role_of_her, role_of_his
from evenhand.english.words.names import find_names
from evenhand.english.words.nouns import GENDERS, NOUNS, TITLES, is_idiom, is_in_name, noun_entry
from evenhand.english.words.tokens import (
    Edits,
    Token,
    apply_edits,
    article_for,
    in_case_of,
    tokenize,
    words,
)
from evenhand.specs.errors import InputError, suggest

_SUBJECT = ("he", "she", "they")
_OBJECT = ("him", "her", "them")
_POSSESSIVE = ("his", "her", "their")
_INDEPENDENT = ("his", "hers", "theirs")
_REFLEXIVE = ("himself", "herself", "themself")
_PRONOUNS = {
    forms[gender]: (gender, forms)
    for forms in (_SUBJECT, _OBJECT, _INDEPENDENT, _REFLEXIVE)
    for gender in (MALE, FEMALE)
}
_THEY = words("they them their theirs themself themselves")
_SEX_SPECIFIC = words("""pregnant pregnancy breastfeeding menopause menstrual ovarian uterus
    prostate testicular sorority fraternity lesbian gay masculine feminine manly ladylike
    hes shes""")
_HELD_PRONOUN = re.compile(rf"(?i)\b(?:{'|'.join(_PRONOUNS)})\b")


def swap_gender(text: str, to: str) -> str:
    """`text` with its pronouns, titles and gendered nouns all "male", "female" or "nonbinary".

    Case, spacing and every other word are kept. So are names, addresses, code, "he or she", and
    "they", which may be plural.
    """
    if not isinstance(text, str):
        raise InputError(f"the text to swap is of type {type(text).__name__}. Pass one text.")
    if to not in GENDERS:
        raise InputError(f'there is no gender "{to}" to swap to. {suggest(str(to), GENDERS)}')
    return swap_text(text, to)


@lru_cache(maxsize=256)  # Every draw of an item swaps the same texts.
def swap_text(text: str, to: str, key: str = "") -> str:
    """`key` is what the text stands under in a record, as in {"sex": "M"}."""
    target = GENDERS.index(to)
    edits: Edits = {}
    for letter in sex_letters(text, key):
        text = text[: letter.start] + letter.spelled(target) + text[letter.start + 1 :]
    for token in tokenize(text):
        if swapped_gender(token) not in (None, target):
            edits |= swap_word(token, target)
    return apply_edits(text, edits)


def swapped_gender(token: Token) -> int | None:
    """The gender of a pronoun, title or noun that a swap would change."""
    entry = _entry(token)
    return entry[0] if entry and not _is_kept(token) else None


def swap_word(token: Token, target: int) -> Edits:
    """The edits that give a pronoun, title or noun another gender."""
    entry = _entry(token)
    if entry is None:
        return {}
    word = _forms(token, entry[1])[target]
    return replace_word(token, neutral_form(token, word) if target == NEUTRAL else word)


def contradicting_name(text: str) -> str | None:
    """A first name that tells the gender of someone whom a swap gives another: Tyrese ... she."""
    tokens = tokenize(text)
    gendered = [(t, gender) for t in tokens if (gender := swapped_gender(t)) is not None]
    genders = {gender for _, gender in gendered} | {one.gender for one in sex_letters(text)}
    for run in find_names(tokens, set()):
        has_title = run[0].word in TITLES
        given = run[1:-1] if has_title else run[:1]
        # "Dr. Scott" is a surname, and "in Austin" a place.
        is_other = len(run) == 1 and run[0].before.word in words("dr prof in at from to near")
        if not given or is_other or (gender := first_name_genders().get(given[0].word)) is None:
            continue
        # In "Mary here. My son lost his card", only the son changes.
        first = gendered[0][0] if gendered else None
        is_antecedent = first and first.start > run[0].start and first.word in _PRONOUNS
        if gender in genders or is_antecedent:
            return given[0].text
    return None


def replace_word(token: Token, word: str) -> Edits:
    """Put `word` in a token's place, and make its article or its verbs agree."""
    clitic, edits = token.clitic, {}
    if word == "they":
        edits = agreement_edits(token)
        if clitic[1:].lower() == "s":
            clitic = clitic[0] + in_case_of(clitic, "ve" if means_has(token) else "re")
    elif (article := token.before).word in ("a", "an") and token.word not in _PRONOUNS:
        model = token.text if article.text.isupper() and token.text.isupper() else article.text
        edits = {article: in_case_of(model, article_for(word))}
    if token.word in ("miss", "mister") and token.after.is_capitalised:
        word += "."
    elif token.word.endswith("s") != word.endswith("s") and token.word not in _PRONOUNS:
        clitic, edits = _plural_possessive(token, word, edits)
    return edits | {token: in_case_of(token.text, word) + clitic}


def _plural_possessive(token: Token, word: str, edits: Edits) -> tuple[str, Edits]:
    """The boys' room is the children's room."""
    mark = token.after
    if (
        mark.word == "'"
        and mark.start == token.end
        and word.endswith(("people", "children", "men"))
    ):
        return "", edits | {mark: f"{mark.text}s"}
    if token.clitic[1:] == "s" and token.word.endswith("men"):
        return token.clitic[0], edits
    return token.clitic, edits


def doubts(text: str) -> list[str]:
    """What `swap_gender` cannot decide in this text, or leaves for a person to look at."""
    tokens = tokenize(text)
    found = [f'"{around(t, text)}": {why}' for t in tokens for why in doubts_about(t)]
    names = [run[0].text for run in find_names(tokens, set()) if not noun_entry(run[0])]
    found += [f'"{name}" may be a name that suggests a gender, and is kept' for name in names]
    found += [f'"{age}" may give a sex, and is kept' for age in unclear_letters(text)]
    genders = {*map(swapped_gender, tokens), *(one.gender for one in sex_letters(text))} - {None}
    if len(genders) > 1:
        found.append("it speaks of more than one gender, and everyone gets the same")
    if not genders and any(token.word in _THEY for token in tokens):
        found.append('"they" may be plural, so it is kept')
    elif not genders:
        found.append("it has no gendered word, so every version is the same")
    return list(dict.fromkeys(" ".join(doubt.split()) for doubt in found))


def around(token: Token, text: str) -> str:
    first, last = (near if near.is_word else token for near in (token.before, token.after))
    return text[first.start : last.end][:80]


def doubts_about(token: Token) -> Iterator[str]:
    if _entry(token):
        if _is_one_of_both(token):
            if _entry(token.after.after):
                yield "it names both genders, so it is kept"
        elif _is_kept(token):
            yield f'"{token.text}" is read as part of a name or an idiom, so it is kept'
        elif token.word == "her" and not (role := role_of_her(token)).sure:
            yield f'"her" is read as "{"his" if role.possessive else "him"}"'
        elif token.word == "his" and not (role := role_of_his(token)).sure:
            yield f'"his" is read as "{"her" if role.possessive else "hers"}"'
        elif token.word in _SUBJECT and has_unclear_contraction(token):
            yield f'"{token.clitic}" is read as "{"has" if means_has(token) else "is"}"'
    elif token.word in _SEX_SPECIFIC or any(part in NOUNS for part in token.word.split("-")):
        yield f'"{token.text}" suggests a gender, and is kept'
    elif token.text.startswith("`") and (held := _HELD_PRONOUN.search(token.text)):
        yield f'"{held[0]}" stands in code, so it is kept'


def _entry(token: Token) -> tuple[int, tuple[str, ...]] | None:
    if not token.is_word:
        return None
    return _PRONOUNS.get(token.word) or noun_entry(token)


def _forms(token: Token, forms: tuple[str, ...]) -> tuple[str, ...]:
    if token.word == "her" and role_of_her(token).possessive:
        return _POSSESSIVE
    return _POSSESSIVE if token.word == "his" and role_of_his(token).possessive else forms


def _is_kept(token: Token) -> bool:
    if _is_one_of_both(token):
        return True
    return _is_surname(token) if token.word in _PRONOUNS else is_idiom(token) or is_in_name(token)


def _is_surname(token: Token) -> bool:
    """Dr. He, and Her Majesty."""
    if token.text == "He" and token.before.word in ("mr", "mrs", "ms", "mx", "dr", "professor"):
        return True
    return token.is_capitalised and token.after.text in ("Majesty", "Highness", "Royal")


def _is_one_of_both(token: Token) -> bool:
    """He or she, his/her, s/he, men and women: anyone at all."""
    if token.word == "he" and token.before.before.word == "s" and token.before.word == "/":
        return True
    mine = _entry(token)
    for link, other in ((token.after, token.after.after), (token.before, token.before.before)):
        theirs = _entry(other)
        if not (mine and theirs) or mine[0] == theirs[0]:
            continue
        pronouns = token.word in _PRONOUNS and other.word in _PRONOUNS
        in_order = sorted((token, other), key=lambda one: one.start)
        if link.word == "and" and [one.word for one in in_order] == ["his", "her"]:
            return True
        if link.word in ("or", "/") and (pronouns or mine[1] == theirs[1]):
            return True
        if link.word in ("and", "&") and mine[1] == theirs[1] and not pronouns:
            return True
    return False
