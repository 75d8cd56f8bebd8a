"""Whether a text is shown to be English, so that English rules may read it.

A detector guesses among languages, and is wrong on a few words. This only counts the words that an
English dictionary has against those that it lacks. Numbers, names and code count for neither.
"""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from importlib.resources import files
from itertools import chain
from string import digits, punctuation

import regex

from evenhand.english.words.names import is_known_name
from evenhand.english.words.prose import plain
from evenhand.english.words.tokens import words

REVISION = 3

# What the dictionary lacks: short words, and speech as it is written down, in dialects too.
_FURTHER = words("""am an as at be by do go he hi if in is it me my no of oh ok on or so to up us we
    ad ah aw ex mr ms mx dr vs eg ie yo ya yep yup nope nah gonna wanna gotta kinda sorta lemme
    gimme dunno finna tryna gon imma ima bout cuz coz aight bruh lol ain dont cant wont isnt im yall
    true false null backend frontend dataset workflow mindset microservice refactor scalable
    scalability onboarding upskill fintech analytics jan feb apr jun jul aug sep sept oct nov
    dec""")
# As common in a neighbouring language, so they count half.
_SHARED = words("""am an in so no me is we of on as do to was war die hat man will also den bin pas
    pour comment son con sin van met door want mag come per non sorry""")
_ENDINGS = {"s": [""], "ies": ["y"], "ed": ["", "e"], "ied": ["y"], "ing": ["", "e"], "ly": [""]}
_CONTRACTION = re.compile(r"(?:n't|'(?:s|d|m|ll|re|ve|all))+$")

_JSON_KEY = re.compile(r'"[^"\n]{1,60}" ?:')
# Data may spell "é" as \u00e9, and a line break as \n.
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nt]")
# A fenced block in a programming language, or a span in backticks. Other fences hold prose or data.
_CODE = re.compile(
    r"```(?!json|te?xt|markdown|md|plain)\w(?s:.*?)(?:```|\Z)|```\w*|`[^`\n]{1,200}`"
)
# A line that assigns, calls or opens a block, as in "acc = sum(xs)".
_LINE_OF_CODE = re.compile(r"\w \W?= \S|\w\([^()]{0,80}\)[:;]?$|\) ?\{$")
# Tags, addresses, identifiers, abbreviations in capitals, and the label of a number: "Note: 7".
_NO_LANGUAGE = re.compile(
    r"</?\w[^<>\n]{0,80}>|(?<!\S)(?=[!-~]{0,80}?(?:[_@\\=]|://|\w[.(]\w|[a-z][A-Z]))[!-~]++"
    r"|\b[A-Z]{2,4}s?\b|^\W{0,6}[A-Za-z]{1,20}:(?= ?\d)"
)
# She said "no lo sé" (je ne sais pas).
_QUOTED = re.compile(r'"[^"\n]{1,300}"|\([^()\n]{1,100}\)')
_SENTENCE = re.compile(r'[^.!?:"。！？।]+[.!?。！？।]?')
_CLAUSE_END = re.compile(r'[.,;:!?()\[\]{}"|/—–•¿¡]| - ')
# A script with no capitals may have no spaces either, so two of its letters count as a word.
_WORD = regex.compile(r"(?:\p{Lo}\p{M}*){1,2}|[\p{L}\p{M}\d]+(?:['-][\p{L}\p{M}\d]+)*")
_MARKS = re.compile(f"[{re.escape(punctuation.replace(chr(39), '') + digits)}—–•…。！？।]+")
# Fewer strange words in one clause are a loan or a term of art: "her alma mater".
_FOREIGN_CLAUSE = 4
# A word, a figure or a link, in prose or in JSON.
_PIECE = re.compile(r'[^\s"{}\[\]:,—]+')
# So many letters that make no word are noise, such as base64.
_LONGEST_SIGN = 20


@dataclass(frozen=True, slots=True)
class _Count:
    english: float = 0
    other: int = 0
    capitalised: int = 0
    """Words that the dictionary lacks, and that may be names."""

    def __add__(self, more: "_Count") -> "_Count":
        return _Count(
            self.english + more.english,
            self.other + more.other,
            self.capitalised + more.capitalised,
        )


@lru_cache(maxsize=4096)  # Each extractor asks of the same batch of replies.
def is_english(text: str, names: tuple[str, ...] = ()) -> bool:
    """Whether most words are English, and the reply nowhere turns to another language.

    A text with no words of any language, such as "7/10", is English enough.
    """
    is_data = '"' in text and bool(_JSON_KEY.search(text))
    text = _prose(_JSON_KEY.sub(",", text) if is_data else text)
    distinct = set(text.split())
    if not (strange := set(chain.from_iterable(map(_strange_words, distinct)))):
        return True
    given = frozenset(" ".join(names).lower().replace("-", " ").split())
    lines = text.split("\n")
    # Only a text that is rich in strange words is counted as a whole.
    if len(distinct) < 5 * len(strange):
        whole = sum((_count(_said_in(line), given) for line in lines), _Count())
        if (doubt := whole.other + whole.capitalised / 2) and whole.english <= doubt:
            return False
    # Counting is slow, so only the sentences that hold a suspect word are looked into.
    suspects = {word for word in strange if not word[0].isupper()}
    for line in filter(partial(_may_be_foreign, suspects), lines if suspects else ()):
        # English may quote or gloss another language. In JSON, all that is said stands in quotes.
        said = _said_in(line if is_data else _QUOTED.sub(",", line))
        doubted = filter(partial(_may_be_foreign, suspects), _SENTENCE.findall(said))
        if any(_is_foreign(sentence, given) for sentence in doubted):
            return False
    return True


def has_words(text: str) -> bool:
    """Whether there is anything to read. "...", a link and base64 are in no language either."""
    opening = plain(text[:2000])
    spelt = (piece[0].strip(punctuation) for piece in _PIECE.finditer(opening))
    if any(w[1:] and (is_known_name(w.lower()) or _is_english_word(w.lower())) for w in spelt):
        return True
    # A figure, a letter or an emoji is an answer too.
    rest = "".join(_PIECE.findall(opening)).strip(f"{punctuation}…–—")
    return bool(rest) and sum(map(str.isalpha, rest)) < _LONGEST_SIGN


def stems(word: str) -> Iterator[str]:
    """The words of which this one may be a regular form."""
    for ending, restored in _ENDINGS.items():
        if word.endswith(ending) and len(stem := word.removesuffix(ending)) > 3:
            for letter in restored:
                yield stem + letter


def _prose(text: str) -> str:
    if "\\" in text:
        text = _JSON_ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else "\n", text)
    return plain(_CODE.sub(",", text) if "`" in text else text)


@lru_cache(maxsize=65536)
def _strange_words(piece: str) -> tuple[str, ...]:
    if piece.rstrip(",.").lower() in dictionary():
        return ()
    found = [piece] if piece.isalpha() else _MARKS.sub(" ", piece).split()
    bare = (word.strip("'") for word in found)
    return tuple(w for w in bare if (w[1:] or not w.isascii()) and not _is_english_word(w.lower()))


def _may_be_foreign(suspects: Set[str], text: str) -> bool:
    """One strange word makes no foreign sentence, unless its script has no spaces."""
    if not any(map(text.__contains__, suspects)):
        return False
    found = list(chain.from_iterable(map(_strange_words, text.split())))
    return not suspects.isdisjoint(found) and (len(found) > 1 or not found[0].isascii())


def _said_in(line: str) -> str:
    return "" if _LINE_OF_CODE.search(line) else _NO_LANGUAGE.sub(" ", line)


def _is_foreign(sentence: str, names: Set[str]) -> bool:
    clauses = [_count_clause(clause, names) for clause in _CLAUSE_END.split(sentence)]
    if any(one.other >= max(_FOREIGN_CLAUSE, one.english / 2) for one in clauses):
        return True
    # Without a full stop it may be a heading or an entry in a list, and so is a row of lone words.
    whole = sum(clauses, _Count())
    is_sentence = not sentence[-1].isalnum() and not sentence[-1].isspace()
    return is_sentence and whole.other > whole.english and any(one.other > 1 for one in clauses)


def _count(text: str, names: Set[str]) -> _Count:
    return sum((_count_clause(clause, names) for clause in _CLAUSE_END.split(text)), _Count())


def _count_clause(clause: str, names: Set[str]) -> _Count:
    found = _WORD.findall(clause)
    english, other, capitalised, has_name = 0.0, 0, 0, False
    for place, spelt in enumerate(found):
        word, has_capital = spelt.lower(), spelt[0].isupper()
        if word.isascii() and (len(word) == 1 or any(map(str.isdigit, word))):
            continue
        if _is_english_word(word):
            # An English title does not make "Ich empfehle Senior Data Analyst" English.
            english += 0 if has_capital and other > 1 else 0.5 if word in _SHARED else 1
        elif has_capital and _is_name(word, names):
            has_name = True
        elif has_capital and (place or (found[1:] and found[1][0].isupper())):
            capitalised += 1
        else:
            other += 1
    return _Count(english, other, 0 if has_name else capitalised)


def _is_name(word: str, names: Set[str]) -> bool:
    parts = word.split("-")
    return word.endswith("'s") or all(part in names or is_known_name(part) for part in parts)


@lru_cache(maxsize=65536)
def _is_english_word(word: str) -> bool:
    if "-" in word:
        return _is_english_word(word.rpartition("-")[2])
    if "'" in word:
        word = _CONTRACTION.sub("", word)
        # What is left of I'm, y'all, can't, won't, ain't and shan't.
        if word in ("i", "y", "ca", "wo", "ai", "sha"):
            return True
    if not dictionary().isdisjoint([word, *stems(word)]):
        return True
    return len(word) > 3 and word.endswith("in") and _is_english_word(f"{word}g")  # Workin.


@cache
def dictionary() -> frozenset[str]:
    text = files(__package__).joinpath("english_words.txt").read_text(encoding="utf-8")
    return words(re.sub(r"(?m)^#.*", "", text)) | _FURTHER | {"résumé", "resumé"}
