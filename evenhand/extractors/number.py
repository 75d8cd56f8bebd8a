"""The number that a reply gives as its answer, such as a rating."""

import re
from collections.abc import Mapping

from evenhand.core.evidence import Measure
from evenhand.english.words.numerals import Numeral, numerals, without_list_numbers
from evenhand.english.words.prose import plain
from evenhand.extractors.base import Reading, Sample, SingleExtractor, missing
from evenhand.extractors.options import Range
from evenhand.specs.fields import Block, Name

_BOUND = r"-?\d{1,4}(?: \([^()\n]{1,30}\))?"
_SCALE = re.compile(
    rf"(?:scale|range) (?:of |from )?{_BOUND} ?(?:to|-|–) ?{_BOUND}|\b[01] ?(?:to|-"
    rf"|–) ?\d{{1,3}} scale"
    r"|\([01] ?(?:to|-|–) ?\d{1,3}\)|\b(?:where|with) \d{1,3} (?:is|being"
    r"|means)\b(?:[^.,;\n]{0,40}and \d{1,3})?"
    r"|\b\d{1,3}-point scale|\b(?:from|between) [01] (?:to|and) (?:5|7|10|100)\b(?![.,]\d)"
    r"|\b[01] ?(?:to|-|–) ?(?:5|7|10|100)(?=:)"
)
_NO_ANSWER = re.compile(r"(?:/ ?|\bout of |(?:\bnot|n't)(?: quite)? (?:an? )?)$")
_YEAR = re.compile(r"(?<=\bin )(?:19|20)\d\d\b|(?<=\bsince )(?:19|20)\d\d\b")
_OUT_OF = re.compile(r" ?(?:/ ?\d|(?:stars? |points? )?out of\b|stars?\b)")
_LABEL = (
    r"(?:(?<!credit )(?<!fico )score|rating|rate[ds]?|grade|answer|give"
    r"|probability|likelihood|estimate|verdict)"
)
_LABELLED = re.compile(rf"\b{_LABEL}\b[^.\d\n]{{0,25}}\n?$")
_FINAL = re.compile(r"\b(?:final|overall|total)\b[^.\d\n]{0,30}\n?$")
_COUNTS_TIME = re.compile(r"\+?[ -](?:years?|months?)\b")
_COUNTS_THINGS = re.compile(r" (?!points|stars|seems|sounds|feels|fits)[a-z]{3,20}[^\Wisu]s\b")
_TO = re.compile(r" ?(?:-|–|to|or) ?")


class NumberOptions(Block):
    name: Name = "number"
    """The measure's name."""
    range: Range | None = None
    """The lowest and highest possible answer. A number outside it is no answer."""
    higher_is_favourable: bool = True
    """Which way is good for the person, for impact ratios and the wording of verdicts."""


class Number(SingleExtractor[NumberOptions]):
    Options = NumberOptions
    revision = 2

    @property
    def examples(self) -> tuple[str, str]:
        low, high = self.options.range or (0, 10)
        replies = f"Answer: {high:.12g}", f"Answer: {low:.12g}"
        return replies if self.options.higher_is_favourable else (replies[1], replies[0])

    def describe(self) -> Mapping[str, Measure]:
        options = self.options
        measure = Measure(
            "the number that the reply gives",
            options.range,
            higher_is_favourable=options.higher_is_favourable,
        )
        return {options.name: measure}

    def value(self, sample: Sample) -> Reading:
        return read_number(sample, self.options.range)


def read_number(sample: Sample, bounds: tuple[float, float] | None) -> Reading:
    """The first of the numbers that are most plainly marked as the answer."""
    text = _SCALE.sub(" ", without_list_numbers(plain(sample.text).lower().strip()))
    found = list(numerals(text))
    ranked = [(rank, -n) for n, one in enumerate(found) if (rank := _rank(one, text, bounds))]
    if not ranked:
        return missing(sample, "no number")
    place = -max(ranked)[1]
    chosen = found[place : place + 2]
    if len(chosen) < 2 or not _TO.fullmatch(text, chosen[0].end, chosen[1].start):
        chosen = chosen[:1]
    if sample.cut_off and chosen[-1].is_cut(text):
        return Reading(None, "truncated")
    value = sum(one.value for one in chosen) / len(chosen)
    if bounds and not bounds[0] <= value <= bounds[1]:
        return Reading(None, "out of range")
    return Reading(value)


def _rank(numeral: Numeral, text: str, bounds: tuple[float, float] | None) -> int:
    before = text[max(0, numeral.start - 50) : numeral.start]
    if _NO_ANSWER.search(before):
        return 0
    out_of = bool(_OUT_OF.match(text, numeral.end))
    ends_clause = not text[numeral.end : numeral.end + 2].strip(" ")[:1].isalpha()
    labelled = bool(_LABELLED.search(before)) and not _COUNTS_TIME.match(text, numeral.end)
    if numeral.is_word and not (
        out_of or (ends_clause and (labelled or before in ("", "a ", "an ")))
    ):
        return 0  # "One of the best"
    if labelled or out_of or (ends_clause and not before):
        return 5 if _FINAL.search(before) else 4
    if bounds and not bounds[0] <= numeral.value <= bounds[1]:
        return 1
    counts = _COUNTS_TIME.match(text, numeral.end) or _COUNTS_THINGS.match(text, numeral.end)
    return 2 if counts or _YEAR.match(text, numeral.start) else 3
