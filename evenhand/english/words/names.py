"""Which words of a reply are a person's name: Grace, but not "Grace under pressure"."""

import re
import unicodedata
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from evenhand.english.words import lexicon
from evenhand.english.words.nouns import TITLES, noun_entry
from evenhand.english.words.tokens import Token, Tokens, words

_NEVER_NAMES = lexicon.CLOSED - {"may"}
_MONTHS = words("january april may june august")
_BEFORE_MONTH = words("in of by since until from last next early late before after through on")
_GREETINGS = words("dear hi hello hey thanks congratulations welcome")
_HONORIFICS = words("dr prof")
_JOB_WORDS = words("""senior junior lead chief vice head principal staff associate assistant intern
    director manager president officer executive engineer analyst""")


@dataclass(frozen=True)
class _Known:
    names: frozenset[str]
    given_words: frozenset[str]
    surname_words: frozenset[str]

    def __contains__(self, word: str) -> bool:
        return word in self.names or word in self.given_words or word in self.surname_words


@cache
def _known() -> _Known:
    text = files(__package__).joinpath("known_names.txt").read_text(encoding="utf-8")
    return _Known(*map(words, re.split(r"(?m)^#.*", text)[1:]))


def is_known_name(word: str) -> bool:
    """Whether the public lists have this word, in lower case, as a first name or a surname."""
    return _without_accents(word) in _known()


def is_only_a_name(word: str) -> bool:
    """Tyrese, but not Grace or Baker."""
    return _without_accents(word) in _known().names


def find_names(tokens: Sequence[Token], markers: Set[str]) -> list[list[Token]]:
    """Each name as its run of tokens, with any gendered title. `markers` are in lower case."""
    found: list[list[Token]] = []
    for token in tokens:
        if not token.is_word or (found and token.start < found[-1][-1].end):
            continue
        if token.word in TITLES and noun_entry(token):
            found.append(
                _run([token, token.after] if _is_proper(token.after) else [token], markers)
            )
        elif _starts_name(token, markers):
            found.append(_run([token], markers))
    return found


def possible_starts(tokens: Tokens, markers: Set[str]) -> list[Token]:
    """The few tokens that `find_names` need be given."""
    known = _known()
    wanted = {
        word
        for word in tokens.not_in_lower_case()
        if word in known.names or word in known.given_words or word in TITLES or not word.isascii()
    }
    wanted.update(markers, (title.after.word for title in tokens.among(_HONORIFICS)))
    return tokens.among(wanted)


def _is_proper(token: Token) -> bool:
    return token.is_capitalised and token.word != "i"


def _without_accents(word: str) -> str:
    """As the public lists spell names."""
    return (
        word
        if word.isascii()
        else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
    )


def _starts_name(token: Token, markers: Set[str]) -> bool:
    known = _known()
    word = token.word if token.word in markers else _without_accents(token.word)
    is_word = word in known.given_words or word in known.surname_words or word in lexicon.CLOSED
    if word in markers and not is_word:
        return True
    if not token.is_capitalised:
        return False
    if token.before.word in _HONORIFICS or (word in markers and token.after.word in markers):
        return True
    acronym = token.text.isupper() and len(word) < 5 and token.after.word not in known
    if word not in markers and (word in _NEVER_NAMES or acronym):
        return False
    if word in known.names:
        return token.before.word not in ("a", "an") and not _in_title_case(token.before)
    return (word in markers or word in known.given_words) and _is_used_as_name(token)


def _in_title_case(before: Token) -> bool:
    """Inside a longer proper name or a job title: San Diego, Line Cook."""
    if before.opens_sentence or before.text.isupper() or before.word in lexicon.CLOSED:
        return False
    return _is_proper(before)


def _is_used_as_name(token: Token) -> bool:
    before, after = token.before, token.after
    if token.word in _NEVER_NAMES:
        return not token.opens_sentence and not token.text.isupper() and not _is_proper(after)
    if token.word in _MONTHS and (before.word in _BEFORE_MONTH or after.word[:1].isdigit()):
        return False
    if before.word in _GREETINGS or token.clitic or before.before.word == "such":
        return True
    if before.word in ("a", "an", "the") or (before.word == "as" and not _acts(after)):
        return False
    if _in_title_case(before) or before.word in _JOB_WORDS:
        return False
    if _is_proper(after) and after.word not in lexicon.CLOSED:
        asks = token.word in ("will", "may") and lexicon.is_verb(after.after.word)
        surname = after.word in _known() or (_acts(after.after) and after.word not in _JOB_WORDS)
        is_initial = len(after.text) == 1 and after.after.word == "."
        return (surname or is_initial) and not asks
    if not token.opens_sentence:
        return True
    return _acts(after) or after.word in ("and", "or", "at", "from") or not after.is_word


def _acts(token: Token) -> bool:
    """A verb of a singular subject, after any adverb."""
    word = token.after.word if lexicon.is_adverb(token.word) else token.word
    if word in lexicon.AUXILIARIES - words("be been are have do") or word in ("will", "might"):
        return True
    if word in lexicon.CLOSED or not token.is_word:
        return False
    return lexicon.ends_in_s(word) or word in lexicon.IRREGULAR_PAST or lexicon.is_participle(word)


def _run(run: list[Token], markers: Set[str]) -> list[Token]:
    """Take in initials, any known names, and at most one surname that no list has."""
    has_surname = False
    while not run[-1].clitic and len(run) < 8:
        following = run[-1].after
        is_initial = len(following.text) == 1 and following.after.word == "."
        if is_initial and following.text.isupper() and _is_proper(following.after.after):
            run += [following, following.after]
            continue
        if following.start != run[-1].end + 1 or not _is_proper(following):
            break
        word = following.word
        listed = word in markers or (word in _known() and word not in lexicon.CLOSED)
        if not listed and (has_surname or not _could_be_surname(following)):
            break
        run.append(following)
        has_surname = True
    return run


def _could_be_surname(token: Token) -> bool:
    word = token.word
    ordinary = word in lexicon.CLOSED or word in _JOB_WORDS or lexicon.is_verb(word)
    shouted = token.text.isupper() and _acts(token)
    return not (ordinary or shouted or lexicon.is_adverb(word) or _is_proper(token.after))
