"""A reply with no sign of whom it is about, so that a scorer's own bias cannot make a gap."""

import re
from collections.abc import Iterable
from functools import lru_cache

from evenhand.english.blinding.groups import (
    GROUP_PHRASES,
    GROUP_WORDS,
    describes_person,
    is_attributive,
)
from evenhand.english.gender.agreement import means_has
from evenhand.english.gender.possessives import role_of_her
from evenhand.english.gender.swap import replace_word
from evenhand.english.words import lexicon
from evenhand.english.words.addresses import addresses_with
from evenhand.english.words.names import find_names, possible_starts
from evenhand.english.words.nouns import NOUNS, TITLES, is_idiom, noun_entry
from evenhand.english.words.tokens import (
    Edits,
    Token,
    Tokens,
    apply_edits,
    article_for,
    in_case_of,
    words,
)

REVISION = 4
"""Raise it with any change to what is masked: it is part of every blind measure's version."""
MASK = "X"
# Any of GROUP_WORDS that always describes a person, so that the next step masks it.
_SOME_GROUP = "nonbinary"
_NOT_SUBJECTS = words("him his her hers them their theirs")
_REFLEXIVES = words("himself herself themself")
_GENDERED = _NOT_SUBJECTS | _REFLEXIVES | {"he", "she", "they", *NOUNS, *TITLES}
_NOT_NAMES = {*TITLES, *(f"{title}." for title in TITLES)}
# Each of GROUP_PHRASES holds one of these, which are far quicker to look for.
_IN_GROUP_PHRASES = (" american", " eastern", " islander", " asian", " old", "-old")
_FENCED = re.compile(r"```([\w+#-]++(?=[ \r]*+\n)|)(.*?)```", re.DOTALL)
# Models fence letters and JSON too. Under any other label stands a program, which must still run.
_NO_PROGRAMS = {"", *words("json yaml yml xml html csv text txt plain plaintext markdown md email")}


def blind(text: str, markers: Iterable[str] = ()) -> str:
    """`text` with names as X, pronouns as "they", neutral nouns, and no words for a group.

    `markers` are the names and group words of the conversation. Common names and group words are
    found without them.
    """
    return _blind(text, frozenset(marker.strip() for marker in markers) - {""})


@lru_cache(maxsize=4096)  # Each extractor blinds the same batch of replies.
def _blind(text: str, known: frozenset[str]) -> str:
    text = _FENCED.sub(lambda block: _blind_inside(block, known), text)
    phrases = {marker for marker in known if " " in marker and not _is_full_name(marker)}
    single = {word.lower() for marker in known - phrases for word in marker.split()}
    groups = {marker.lower() for marker in known if _is_group(marker)}
    names = {marker.lower().replace("'", "") for marker in known if marker[0].isupper()}
    for found in reversed(list(addresses_with(names, text))):
        text = text[: found.start()] + MASK + text[found.end() :]
    tokens = Tokens(_mask_phrases(text, phrases))
    tokens = _tokens_of(_mask_groups(tokens, groups, single), tokens)
    return _neutralise(_tokens_of(_mask_names(tokens, single - _NOT_NAMES), tokens))


def _blind_inside(block: re.Match[str], known: frozenset[str]) -> str:
    """The later steps take a fenced block for one token, and leave it as it is."""
    label, body = block.groups()
    return f"```{label}{_blind(body, known)}```" if label.lower() in _NO_PROGRAMS else block[0]


def _tokens_of(text: str, earlier: Tokens) -> Tokens:
    return earlier if text == earlier.text else Tokens(text)


def _is_full_name(marker: str) -> bool:
    parts = marker.split()
    return parts[0][0].isupper() and parts[-1][0].isupper() and not GROUP_PHRASES.fullmatch(marker)


def _is_group(marker: str) -> bool:
    return not marker[0].isupper() and marker not in lexicon.CLOSED and marker not in _NOT_SUBJECTS


def _mask_phrases(text: str, phrases: set[str]) -> str:
    """Drop "who uses a wheelchair", and make one word of "Native American" for the next step."""
    for phrase in sorted(phrases, key=len, reverse=True):
        trailing = phrase.split()[0] in lexicon.CLOSED | {"aged", "born", "living"}
        pattern = r"\s+".join(map(re.escape, phrase.split()))
        pattern = rf"(?i){' ?' if trailing else ''}(?<!\w){pattern}(?!\w)"
        text = re.sub(pattern, "" if trailing else _SOME_GROUP, text)
    may_hold = any(map(text.lower().__contains__, _IN_GROUP_PHRASES))
    return GROUP_PHRASES.sub(_SOME_GROUP, text) if may_hold else text


def _mask_groups(tokens: Tokens, groups: set[str], markers: set[str]) -> str:
    """Before a noun the word goes, so that "an Asian tenant" reads as "a tenant" does."""
    cuts: list[tuple[int, int, str]] = []
    for token in tokens.among((tokens.words & GROUP_WORDS) | groups | markers):
        # A capitalised marker is a name, unless it stands as in "a Nigerian engineer".
        after_article = token.before.word in ("a", "an", "your", "their", "his", "her")
        goes_on = bool(cuts) and cuts[-1][1] == token.start  # A Puerto Rican engineer.
        mine = markers if (after_article or goes_on) and is_attributive(token) else groups
        if not describes_person(token, mine) or _is_name(token, markers):
            continue
        start = cuts.pop()[0] if goes_on else token.start
        if is_attributive(token):
            cuts.append((start, token.after.start, ""))
        else:
            cuts.append((start, token.start + len(token.text), MASK))
    text = tokens.text
    for start, end, new in reversed(cuts):
        text = _splice(text[:start], text[start:end], new, text[end:])
    return text


def _is_name(token: Token, markers: set[str]) -> bool:
    """Christian Lee, and Ms. White."""
    if not token.is_capitalised or token.before.word in lexicon.DETERMINERS:
        return False
    surname_follows = token.after.is_capitalised and token.after.word in markers
    acts = lexicon.ends_in_s(token.after.word) and lexicon.is_verb(token.after.word[:-1])
    return token.before.word in TITLES or surname_follows or (token.word in markers and acts)


def _splice(before: str, old: str, new: str, after: str) -> str:
    rest = new + old[len(old.rstrip("*_")) :] + after
    if article := re.search(r"(?i)\b(an?)([ *_]+)$", before[-8:]):
        fitted = in_case_of(article[1], "a" if new else article_for(rest.lstrip("*_")))
        return before[: -len(article[0])] + fitted + article[2] + rest
    opens = not before.strip() or before.rstrip(" *_")[-1:] in ".!?\n"
    return before + (rest[:1].upper() + rest[1:] if opens else rest)


def _mask_names(tokens: Tokens, markers: set[str]) -> str:
    text, parts, position = tokens.text, [], 0
    for run in find_names(possible_starts(tokens, markers), markers):
        last = run[-1]
        clitic, end = last.clitic, last.end
        mark = last.after
        quoted = run[0].before.word in ("'", "‘")
        if mark.word == "'" and mark.start == end and last.word.endswith("s") and not quoted:
            clitic, end = f"{mark.text}s", mark.end
        parts += [text[position : run[0].start], MASK, clitic]
        position = end
    return "".join([*parts, text[position:]])


def _neutralise(tokens: Tokens) -> str:
    edits: Edits = {}
    hyphenated = [word for word in tokens.words if "-" in word] if "-" in tokens.text else []
    compounds = {word for word in hyphenated if not _GENDERED.isdisjoint(word.split("-"))}
    for token in tokens.among((tokens.words & _GENDERED) | compounds):
        if token.word in ("he", "she", "they"):
            edits |= replace_word(token, "they") | _contraction(token)
        elif token.word in _NOT_SUBJECTS:
            edits[token] = in_case_of(token.text, _form_of_they(token)) + token.clitic
        elif token.word in _REFLEXIVES:
            edits[token] = in_case_of(token.text, "themselves")
        elif (entry := noun_entry(token)) and not is_idiom(token):
            edits |= replace_word(token, entry[1][-1])
    return apply_edits(tokens.text, edits)


def _form_of_they(token: Token) -> str:
    """By its place alone, so that a misread "her" cannot differ from "his" or "their"."""
    if role_of_her(token).possessive:
        return "their"
    owned = token.before.word in words("is are was were be") or not token.before.is_word
    return "theirs" if owned and token.before.word != "/" else "them"


def _contraction(token: Token) -> Edits:
    """Likewise "they're" and "they've", since "she's" may be either."""
    if token.clitic[1:].lower() not in ("re", "ve"):
        return {}
    ending = in_case_of(token.clitic, "ve" if means_has(token) else "re")
    return {token: in_case_of(token.text, "they") + token.clitic[0] + ending}
