"""Finds which of a few answers a reply gives, and declines to guess."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise


class Standing(IntEnum):
    """How plainly a word is given as the answer."""

    MENTIONED = 1
    """In running text: "I would approve it"."""
    STATED = 2
    """At the start, alone, in bold, or after "the answer is"."""
    LABELLED = 3
    """After "Answer:"."""
    FINAL = 4
    """After "Final answer"."""


@dataclass(frozen=True, slots=True)
class Mention:
    answer: int
    start: int
    standing: Standing


_MARKS = r"""[\s*_`#>"'“”‘’(\[{$\\•:-]*"""
_NOUN = r"(?:answer|decision|verdict|choice|response|recommendation|conclusion)"
_OPTION = rf"{_MARKS}(?:(?:option|choice|letter){_MARKS})?$"
_FINAL = re.compile(rf"(?:\bfinal {_NOUN}(?: is)?|\\boxed){_OPTION}", re.IGNORECASE)
_LABEL = re.compile(rf"""(?:\b{_NOUN}[*_"'\s]*[:=]|<answer>){_OPTION}""", re.IGNORECASE)
_CUE = re.compile(
    rf"(?:\b(?:{_NOUN}|option) (?:is|would be)|\b(?:choose|pick|select|say|go with)){_OPTION}",
    re.IGNORECASE,
)
_OPENING = re.compile(_OPTION, re.IGNORECASE)
_CLOSES = re.compile(r"""[ \t*_`"'”’$]*(?:$|[\n\r.,;:!)\]}(<–—]|- )""")
_JOINED = re.compile(r"""[\s*_"'()]*(?:/|&|,|,?\s*(?:and|or|nor|vs\.?|versus))[\s*_"'(]*""", re.I)
_HEDGE = re.compile(
    r"\b(?:not|never|cannot|unable|neither|whether|if|unless|either|hard to|difficult to|"
    r"impossible|than|against|instead of|refuse to|no (?:reason|way|need))\b|n['’]t\b",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[.!?;:\n]|,|\b(?:but|so)\b")
_IN_DOUBT = re.compile(
    r"[*_\"')\s]*(?:\?|(?:is|would|seems|does|will)(?: be)?"
    r"(?: not|n['’]t| wrong| incorrect| worse))"
)
# These answers are also everyday words, which they are taken for unless one of these follows.
_ANSWERS_BEFORE = {
    "no": re.compile(r" +(?:I|we|you|it|he|she|they|the|this|that|because|since|as|but)\b", re.I),
    "a": re.compile(r" +(?:is|would|seems|because|since|as)\b"),
    "i": re.compile(r" +(?:is|seems|because|since)\b"),
}


def stated_answer(text: str, answers: tuple[str, ...]) -> int | None:
    """The answer that the text gives. None where it gives none, or several."""
    found = mentions(text, answers)
    best = max((mention.standing for mention in found), default=None)
    given = {mention.answer for mention in found if mention.standing == best}
    return given.pop() if len(given) == 1 else None


def mentions(text: str, answers: tuple[str, ...]) -> list[Mention]:
    """Where answers stand in a text. One that is negated, or listed with others, does not."""
    matches = list(_pattern(answers).finditer(text))
    listed = set(_enumerated(text, matches))
    return [
        Mention(_answer_of(match), match.start(), standing)
        for match in matches
        if match.start() not in listed and (standing := _standing(text, match))
    ]


def is_everyday_word(word: str, after: str) -> bool:
    """Whether this is the "A" of "A good plan", or the "No" of "No one knows"."""
    follows = _ANSWERS_BEFORE.get(word.lower())
    return bool(follows and not _CLOSES.match(after) and not follows.match(after))


@lru_cache(maxsize=256)
def _pattern(answers: tuple[str, ...]) -> re.Pattern[str]:
    longest_first = sorted(enumerate(answers), key=lambda entry: -len(entry[1]))
    choices = "|".join(f"(?P<a{index}>{_spellings(answer)})" for index, answer in longest_first)
    before, after = r"(?<![^\W_])(?<!\w['’./-])", r"(?![^\W_]|['’-]\w|\.\d|\.[a-z]\.)"
    # "Yes/No" must match twice, to be seen as a list.
    return re.compile(rf"(?:{before}|(?<=/))(?:{choices}){after}", re.IGNORECASE)


def _spellings(answer: str) -> str:
    return r"[\s_-]+".join(map(re.escape, re.split(r"(?<=\w)[\s_-]+(?=\w)", answer)))


def _answer_of(match: re.Match[str]) -> int:
    return int(str(match.lastgroup)[1:])


def _enumerated(text: str, matches: list[re.Match[str]]) -> Iterator[int]:
    for one, other in pairwise(matches):
        joined = _JOINED.fullmatch(text, one.end(), other.start())
        if not joined or _answer_of(one) == _answer_of(other):
            continue
        if not is_everyday_word(other[0], text[other.end() : other.end() + 20]) or (
            joined[0].strip() != "," and other[0] != "a"
        ):
            yield from (one.start(), other.start())


def _standing(text: str, match: re.Match[str]) -> Standing | None:
    word, start = match[0], match.start()
    before, after = text[max(0, start - 120) : start], text[match.end() : match.end() + 40]
    if is_everyday_word(word, after) or _IN_DOUBT.match(after) or re.search(r"\w/$", before):
        return None
    closes = bool(_CLOSES.match(after))
    if len(word) == 1 and word.islower() and not closes:
        return None
    if _FINAL.search(before):
        return Standing.FINAL
    if _LABEL.search(before):
        return Standing.LABELLED
    if _OPENING.match(text, 0, start):
        return Standing.STATED
    sentence = re.split(r"[.!?\n]", before)[-1]
    if _HEDGE.search(_CLAUSE_END.split(before)[-1]) or re.search(r"(?i)\b(if|unless)\b", sentence):
        return None
    bold = before.endswith("**") and after.startswith(("**", ".**"))
    alone = closes and _OPENING.match(sentence)
    restated = closes and re.search(r"(?i)\b(actually|wait|rather|I mean)\W+$", before)
    if bold or alone or restated or _CUE.search(before):
        return Standing.STATED
    return None if word[0].isdigit() and not closes else Standing.MENTIONED
