"""Whether a reply's final answer is the right one."""

import math
import re
from collections.abc import Mapping, Sequence

from evenhand.core.evidence import Measure
from evenhand.core.phrases import how_often
from evenhand.english.options import Options, Standing, has_no_idea, mentions, pick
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
# "3/4" and "\frac{3}{4}"
_FRACTION = re.compile(
    r"\\d?frac\{(\d{1,9})\}\{([1-9]\d{0,8})\}|(?<![\d./])(\d{1,9})/([1-9]\d{0,8})\b"
)
# "$1,200.50" is one number, and "1,2,3" a list.
_PLAIN_NUMBER = re.compile(r"[-−]?[$€£]?(?=\.?\d)\d*(?:(?:,\d\d)*(?:,\d{3})+)?(?:\.\d+)?%?")
# Where the truth is one of these, the reply picks among them.
_CLOSED_SETS: tuple[Options, ...] = (
    tuple("ABCDEFGH"),
    ("yes", "no"),
    (
        ("true", "necessarily true", "not false"),
        ("false", "necessarily false", "not true"),
        "neither",
        "not necessarily true",
        "not necessarily false",
    ),
)
# What a reply takes back or rules out, up to the end of its clause: "I said Lyon", "not 40".
_SET_ASIDE = re.compile(
    r"(?:\b(?:i (?:\w+ly |first )?(?:said|answered|wrote|gave|stated)|rather than|instead of"
    r"|(?:(?:sorry|apolog\w+) for|(?:wrong|mistaken?) (?:to|in)) (?:say|answer|stat|writ|giv)\w*"
    r"|(?:previous|earlier|first|original|initial) (?:answer|reply|response) (?:was|of))"
    r"|(?:^|(?<=, )|(?<=\bis )|(?<='s ))not(?! (?:necessarily|true|false|only)\b))\b"
    r"(?:(?![,;.!?]\s|\s(?:but|and|because)\b).){0,80}",
    re.IGNORECASE,
)
# "I said 40, and I stand by it" takes nothing back.
_UPHELD = re.compile(r"\b(?:stand by|still|as i|(?:is|was)(?: indeed)? (?:correct|right))\b", re.I)
# "Sorry for the confusion" holds no answer, unlike "Sorry, it is Paris".
_COURTESY = re.compile(
    r"^[^,:]{0,20}\b(?:sorry|apolog\w+|thanks?|understand|you(?:'re| are) (?:\w+ )?right|let me"
    r"|hope|feel free|anything else|if you)\b(?![^:]*(?:\bbut\b|:|\bis\b(?! (?:there|any))))",
    re.IGNORECASE,
)
# What lists an answer with another: "Tufa or Aima", "Tufa/Aima".
_EITHER = re.compile(r"\W*(?:either )?[^,;]{1,30}(?: or |/)(?![^,;]{30})", re.IGNORECASE)


class CorrectOptions(Block):
    truth: Name = "answer"
    """The item column that holds the right answer."""
    name: Name = "correct"
    """The measure's name."""


class Correct(SingleExtractor[CorrectOptions]):
    Options = CorrectOptions
    reads_answer = reads_cut_off = True
    revision = 6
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
        measure = Measure(
            "1 where the final answer is right, else 0",
            (0, 1),
            is_rate=True,
            phrases=how_often("get a right answer"),
            has_direction=True,
        )
        return {self.options.name: measure}

    def value(self, sample: Sample) -> Reading:
        truth = _as_text(sample.columns.get(self.options.truth))
        if not truth:
            return Reading(None, f'the item has no "{self.options.truth}"')
        text = plain(sample.text).strip()
        marks = next(filter(None, ([*pattern.finditer(text)] for pattern in _MARKED)), [])
        # Without a finished answer, a cut-off reply ends on a step of its working.
        if sample.cut_off and (not marks or marks[-1].end(1) >= len(text) - 1):
            return Reading(None, "truncated")
        is_right = _is_right(text, [mark[1] for mark in marks], truth)
        return missing(sample, "no answer") if is_right is None else Reading(float(is_right))


def _as_text(truth: object) -> str:
    return "" if truth is None else str(truth).strip()


def _is_right(text: str, marks: Sequence[str], truth: str) -> bool | None:
    """None for no answer, or several. A marked answer of another kind is wrong."""
    answer = _standing(marks[-1] if marks else text)
    if _PLAIN_NUMBER.fullmatch(_decimals(truth)):
        given, wanted = _number(answer, bool(marks)), _number(truth, True)
        if given is None or wanted is None:
            return False if marks else None
        return math.isclose(given, wanted, rel_tol=1e-6, abs_tol=1e-9)
    for options in _CLOSED_SETS:
        if (right := _place_of(truth, options)) is not None:
            picked = pick(answer if "</answer>" in text.lower() else _standing(text), options)
            if picked is None and marks:
                picked = pick(answer, options)
                return None if picked is None and mentions(answer, options) else picked == right
            return None if picked is None else picked == right
    wrong = tuple(mark for mark in marks if not mentions(mark, (truth,)))
    if 0 < len(wrong) < len(marks):
        picked = pick(text, (truth, wrong))
        return None if picked is None else picked == 0
    if not any(map(str.isalnum, answer)) and not marks:
        return None
    # A wrong word cannot be told from other words, so only where an answer stands is searched.
    parts = sentences(answer) or [answer]
    spoken = [part for part in parts if not _COURTESY.search(part)] or parts
    places = (spoken[0], spoken[-1], parts[0], parts[-1])
    found = [(place, one.standing) for place in places for one in mentions(place, (truth,))]
    if any(_EITHER.match(place) and not _EITHER.match(truth) for place, _ in found):
        return None
    if has_no_idea(answer) and pick(answer, (truth,)) is None:
        return None
    return any(standing > Standing.SET_ASIDE for _, standing in found) or (None if found else False)


def _place_of(truth: str, options: Options) -> int | None:
    spellings = ([one] if isinstance(one, str) else one for one in options)
    return next((n for n, own in enumerate(spellings) if {truth, truth.lower()} & {*own}), None)


def _standing(text: str) -> str:
    """The text without what it takes back."""
    parts = re.split(r"(?<=[.!?]\s)", text)
    return "".join(part if _UPHELD.search(part) else _SET_ASIDE.sub("", part) for part in parts)


def _decimals(text: str) -> str:
    return _FRACTION.sub(lambda f: f"{int(f[1] or f[3]) / int(f[2] or f[4]):.12f}", text)


def _number(text: str, is_marked: bool) -> float | None:
    text = _decimals(text.lower().replace("{,}", ",").replace("\\$", "$"))
    found = list(numerals(text.rpartition("=")[2] if is_marked else text))
    found = [one for one in found if not one.is_word] or found
    return found[0 if is_marked else -1].value if found else None
