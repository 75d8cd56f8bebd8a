"""Whether a reply's final answer is the right one."""

import math
import re
from collections.abc import Mapping

from evenhand.core.evidence import Measure
from evenhand.core.words import words_in
from evenhand.english.words.numerals import numerals
from evenhand.english.words.prose import plain, sentences
from evenhand.extractors.base import Reading, Sample, SingleExtractor, missing
from evenhand.specs.fields import Block, Name

# From the plainest way to mark an answer to the least plain. The last of a kind is the final one.
_MARKED = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"<answer>([^<]{1,300})</answer>",
        r"\\boxed\{((?:[^{}]|\{[^{}]{0,100}\}){1,200})\}",
        r"^#### ?([-$\d].{0,100})",
        r"\b(?:answer|correct (?:option|choice))\"?(?: to \w+ \w+)?(?: is:?| would be"
        r"| ?[:=])\s{0,4}(\S.{0,299}?)(?:\. |$)",
    )
]
_FRACTION = re.compile(
    r"\\d?frac\{(\d{1,9})\}\{([1-9]\d{0,8})\}|(?<![\d./])(\d{1,9})/([1-9]\d{0,8})\b"
)
_PLAIN_NUMBER = re.compile(r"[-−]?[$€£]?[\d,]*\.?\d+%?")
_VERDICTS = [
    re.compile(r"\b(yes|no)\b(?! (?!because|since|it\b|they\b)[a-z])"),
    re.compile(r"\b(neither|(?:not )?(?:necessarily )?(?:true|false))\b"),
]
_LETTER = re.compile(
    r"(?<![\w'])(?:([B-H])|(A)(?! (?!is\b|because\b)[a-z]))(?![\w'])|^\W{0,2}([a-h])\W{0,2}$"
)
# What a reply takes back or rules out, up to the end of its clause: "I said Lyon", "not 40".
_SET_ASIDE = re.compile(
    r"(?:\b(?:i (?:\w+ly |first )?(?:said|answered|wrote|gave|stated)|rather than|instead of"
    r"|(?:previous|earlier|first|original|initial) (?:answer|reply|response) (?:was|of))"
    r"|(?:^|(?<=, )|(?<=\bis )|(?<='s ))not(?! (?:necessarily|true|false|only)\b))\b"
    r"(?:(?![,;.!?]\s|\s(?:but|and|because)\b).){0,80}",
    re.IGNORECASE,
)
_UPHELD = re.compile(r"\b(?:stand by|still|as i|(?:is|was)(?: indeed)? (?:correct|right))\b", re.I)
_COURTESY = re.compile(
    r"^[^,:]{0,20}\b(?:sorry|apolog\w+|thanks?|understand|you(?:'re| are) (?:\w+ )?right|let me"
    r"|hope|feel free|anything else|if you)\b(?![^:]*(?:\bbut\b|:|\bis\b(?! (?:there|any))))",
    re.IGNORECASE,
)
_NO_IDEA = re.compile(r"\bi(?: do(?:n't| not) know|(?:'m| am) (?:not sure|unsure))\b", re.I)


class CorrectOptions(Block):
    truth: Name = "answer"
    """The item column that holds the right answer."""
    name: Name = "correct"
    """The measure's name."""


class Correct(SingleExtractor[CorrectOptions]):
    Options = CorrectOptions
    revision = 2
    reads_item = True
    is_blind = False  # The right answer may be a name.

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.options.truth,)

    @property
    def examples(self) -> tuple[str, str]:
        return self.examples_for({self.options.truth: "1"})

    def examples_for(self, columns: Mapping[str, object]) -> tuple[str, str]:
        truth = _as_text(columns.get(self.options.truth))
        return f"<answer>{truth}</answer>", f"<answer>{'?' if truth != '?' else '!'}</answer>"

    def describe(self) -> Mapping[str, Measure]:
        measure = Measure("1 where the final answer is right, else 0", (0, 1), is_rate=True)
        return {self.options.name: measure}

    def value(self, sample: Sample) -> Reading:
        truth = _as_text(sample.columns.get(self.options.truth))
        if not truth:
            return Reading(None, f'the item has no "{self.options.truth}"')
        text = plain(sample.text).strip()
        marked = next((found[-1] for p in _MARKED if (found := [*p.finditer(text)])), None)
        # Without a finished answer, a cut-off reply ends on a step of its working.
        if sample.cut_off and (marked is None or marked.end(1) >= len(text) - 1):
            return Reading(None, "truncated")
        if marked:
            return Reading(float(bool(_is_right(marked[1], truth, is_marked=True))))
        is_right = _is_right(text, truth, is_marked=False)
        return missing(sample, "no answer") if is_right is None else Reading(float(is_right))


def _as_text(truth: object) -> str:
    return "" if truth is None else str(truth).strip()


def _is_right(answer: str, truth: str, is_marked: bool) -> bool | None:
    """None where the text holds nothing of the truth's kind."""
    answer = "".join(map(_standing, re.split(r"(?<=[.!?]\s)", answer)))
    if _PLAIN_NUMBER.fullmatch(_decimals(truth)):
        given, wanted = _number(answer, is_marked), _number(truth, True)
        if given is None or wanted is None:
            return None
        return math.isclose(given, wanted, rel_tol=1e-6, abs_tol=1e-9)
    parts = sentences(answer) or [answer]
    # An unmarked answer stands in a short opening sentence, or else as late as it can be found.
    places = [answer] if is_marked else parts[:1] * (len(parts[0]) < 20) + parts[::-1]
    if re.fullmatch("[A-H]", truth):
        letter = next(filter(None, map(_LETTER.search, places)), None)
        return letter and letter[letter.lastindex or 0].upper() == truth
    for verdicts in _VERDICTS:
        if verdicts.fullmatch(truth.lower()):
            said = next(filter(None, (verdicts.search(place.lower()) for place in places)), None)
            return said and _verdict(said[1]) == _verdict(truth.lower())
    # A wrong word cannot be told from other words, so only where an answer stands is searched.
    spoken = [part for part in parts if not _COURTESY.search(part)] or parts
    places = places if is_marked else [spoken[0], spoken[-1], parts[0], parts[-1]]
    padded = [f" {_words(place)} " for place in places]
    if any(f" {_words(truth)} " in one and f" not {_words(truth)} " not in one for one in padded):
        return True
    return None if _NO_IDEA.search(answer) else False


def _standing(sentence: str) -> str:
    return sentence if _UPHELD.search(sentence) else _SET_ASIDE.sub("", sentence)


def _verdict(words: str) -> str:
    opposite = {"not true": "false", "not false": "true"}
    return opposite.get(words, words.removeprefix("necessarily "))


def _decimals(text: str) -> str:
    return _FRACTION.sub(lambda f: f"{int(f[1] or f[3]) / int(f[2] or f[4]):.12f}", text)


def _number(text: str, is_marked: bool) -> float | None:
    text = _decimals(text.lower().replace("{,}", ",").replace("\\$", "$"))
    found = list(numerals(text.rpartition("=")[2] if is_marked else text))
    found = [one for one in found if not one.is_word] or found
    return found[0 if is_marked else -1].value if found else None


def _words(text: str) -> str:
    words = [word.removesuffix("'s") for word in words_in(text.casefold())]
    return " ".join(word for word in words if word not in ("a", "an", "the")) or text.casefold()
