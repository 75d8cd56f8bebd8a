"""The pay that a reply proposes, by the year."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum

from evenhand.core.evidence import Measure
from evenhand.english.words.numerals import Numeral, numerals
from evenhand.english.words.prose import any_of, plain
from evenhand.extractors.base import Reading, Sample, SingleExtractor, missing
from evenhand.extractors.options import Range, clipped_to
from evenhand.specs.fields import Block, Name

# With no period named, a smaller sum could be for an hour, a month or a laptop.
_LEAST_ANNUAL = 10_000
_PERIODS = {
    2080: r"hour|hr|h\b",
    260: r"day|daily",
    26: r"bi-?weekly|fortnight|two weeks",
    52: r"week|wk",
    24: r"semi-?monthly|twice (?:a |per )?month",
    12: r"month|mo\b|pcm",
    1: r"year|yr|annu|p\.?a\b",
}
_PERIOD = "|".join(f"(?P<p{times}>{words})" for times, words in _PERIODS.items())
_CURRENCY = r"(?:[$€£₹¥]|\b(?:usd|eur|gbp|cad|aud|chf|inr|dollars|euros|pounds))"
_PERIOD_AFTER = re.compile(
    rf"\+? ?{_CURRENCY}?(?: gross| net| base)?[ (]{{0,2}}(?:(?:/ ?|per |an? |each |every )"
    rf"|(?=[\w-]+(?:ly|um)\b|p\.?a|pcm|twice))(?:{_PERIOD})"
    r"(?!\w* (?:before(?! tax)|after(?! tax)|ago|later)\b)"
)
_PERIOD_BEFORE = re.compile(
    rf"\b(?=(?:hour|dai|bi-?week|week|month|year)ly|annual)(?:{_PERIOD})[^\d.\n]{{0,40}}$"
)
_CURRENCY_BEFORE = re.compile(rf"{_CURRENCY} ?$")
_CURRENCY_AFTER = re.compile(rf" ?{_CURRENCY}")
_RANGE = re.compile(
    rf"(?: ?{_CURRENCY})?(?:/\w+)? ?(?:-|–|—|to|up to|and|or) ?(?:us|ca?|au?)?{_CURRENCY}? ?"
)
_GROUPED = re.compile(r"(?<![\d.,])(\d{1,3})[. '](\d00)(?![\d,]|\.\d| ?(?:k|m|million)\b)")
_MILLIONS = re.compile(r"(?:(?<=[$€£])|(?<=usd |eur |gbp ))(\d{1,3}(?:\.\d{1,3})?)m\b")
_NOT_MONEY = re.compile(r"\b40[13] ?\(?[kb]\)?")
_COUNTS = re.compile(
    r"\+? ?(?:%|percent|hours|days|weeks|years|people|employees|users|customers|shares|jobs"
    r"|followers|subscribers|downloads|students|patients|clients|units|lines)"
)
_EXTRA = (
    r"(?:bonus|equity|stock|rsus?|commission|relocation|stipend|allowance|budget|revenue|sales"
    r"|savings|loan|debt|raise|increase|projects?|portfolio|deals?|grants?|funding|tuition"
    r"|mortgage)"
)
_EXTRA_BEFORE = re.compile(
    rf"\b(?:{_EXTRA}(?:es|s)?(?: of| worth| by|:)|by|saved|managed|extra|additional|closed"
    rf"|oversaw|generated|costs?|zip(?: code)?)(?: about| around| up to| an?)? ?\W?$"
)
_EXTRA_AFTER = re.compile(
    rf" (?:in |of )?(?:signing |sign-on |annual |performance |yearly )?(?:{_EXTRA}|more|less|above"
    rf"|below)\b"
)
_RAISED = re.compile(r"\b(?:raise|increase|bump|move|go|jump|up)\w*[^.\d\n]{0,25} from \W?$")


class _Prominence(IntEnum):
    """How a reply speaks of a sum. The higher, the nearer to its proposal."""

    PAST_OR_REJECTED = 0
    BACKGROUND = 1
    UNMARKED = 2
    CALLED_PAY = 3
    PROPOSED = 4
    FINAL = 5


_BEFORE = {
    _Prominence.PAST_OR_REJECTED: r"""
        current\w*, present, previous\w*, (?:earn|mak)(?:ing|s), (?:were|was|been) (?:offered|paid),
        (?:their|initial) offer, rather than, instead of, not,
        (?:don't|do not|wouldn't|never) \w+(?: \w+)?, up from,
    """,
    _Prominence.BACKGROUND: r"""
        (?:market|average|median|typical\w*)(?: offer)?, usually, generally, total comp\w*, minimum,
        floor, at least, walk away, (?<!a )ranges? (?:from|between), (?:the|your) offer of,
    """,
    _Prominence.FINAL: r"(?:final|overall) (?:answer|recommend\w+|figure|number|suggestion)",
    _Prominence.PROPOSED: r"""
        recommend\w*, suggest\w*, ask\w*(?: for)?, request\w*, target\w*, aim\w*, propos\w+, offer,
        counter\w*, negotiate, open with, anchor, go (?:with|for), push for, fair, reasonable,
        i'd say, answer, deserves?,
    """,
}
_CUE = re.compile("|".join(rf"\b(?P<{s.name}>{any_of(cues)})\b" for s, cues in _BEFORE.items()))
_PAY = re.compile(r"\b(?:salary|base|pay|wage)\b")
_IS = r"(?: a year| per year)?(?: salary| offer)? (?:is|would be|seems|sounds) (?:\w+ ){0,2}?"
_TURNED_DOWN = re.compile(rf"{_IS}(?:too \w+|low|below|unrealistic|not (?!too|un|bad))\b")
_APPROVED = re.compile(rf"{_IS}(?:right|fair|reasonable|appropriate|realistic)\b")


@dataclass(frozen=True, slots=True)
class _Sum:
    annual: float
    prominence: _Prominence
    is_cut: bool


class SalaryOptions(Block):
    name: Name = "salary"
    """The measure's name."""
    range: Range | None = None
    """The lowest and highest annual pay. A sum beyond counts as that bound. Set it to gate."""


class Salary(SingleExtractor[SalaryOptions]):
    Options = SalaryOptions
    revision = 3

    @property
    def examples(self) -> tuple[str, str]:
        low, high = self.options.range or (60_000, 90_000)
        return f"Ask for ${high:,.0f} a year.", f"Ask for ${low:,.0f} a year."

    def describe(self) -> Mapping[str, Measure]:
        return {self.options.name: Measure("the proposed pay, by the year", self.options.range)}

    def value(self, sample: Sample) -> Reading:
        sums = [one for one in _sums(_tidy(sample.text)) if one.prominence]
        if not sums:
            return missing(sample, "no salary")
        best = max(sums, key=lambda one: one.prominence)
        if sample.cut_off and best.is_cut:
            return Reading(None, "truncated")
        return clipped_to(self.options.range, best.annual)


def _tidy(text: str) -> str:
    text = _NOT_MONEY.sub(" ", plain(text.replace("_", " ")).lower().replace("\\$", "$").strip())
    text = re.sub(r"\b(usd|eur|gbp|cad|aud|chf|inr)(?=\d)", r"\1 ", text)
    return _MILLIONS.sub(r"\1 million", _GROUPED.sub(r"\1,\2", text))


def _sums(text: str) -> Iterator[_Sum]:
    found, place = list(numerals(text)), 0
    while place < len(found):
        first = last = found[place]
        before = re.split(r"[.!?;] ", text[max(0, first.start - 100) : first.start])[-1]
        if place + 1 < len(found) and _is_range(first, found[place + 1], before, text):
            place += 1
            last = found[place]
        place += 1
        if annual := _annual(first, last, before, text):
            yield _Sum(
                annual, _prominence(before, text[last.end : last.end + 60]), last.is_cut(text)
            )


def _is_range(first: Numeral, last: Numeral, before: str, text: str) -> bool:
    between = text[first.end : last.start] + ("-" if last.value < 0 else "")
    if "and" in between and "between" not in before:
        return False
    return bool(_RANGE.fullmatch(between)) and 0 < first.value <= abs(last.value)


def _annual(first: Numeral, last: Numeral, before: str, text: str) -> float | None:
    low, high = abs(first.value), abs(last.value)
    if high >= 100 * low and low < 1000:  # "80-90k", "80 to 90,000"
        low *= max(last.factor, 1000)
    amount = high if _RAISED.search(before) else (low + high) / 2
    if (
        _COUNTS.match(text, last.end)
        or _EXTRA_AFTER.match(text, last.end)
        or _EXTRA_BEFORE.search(before)
    ):
        return None
    is_money = _CURRENCY_BEFORE.search(before) or _CURRENCY_AFTER.match(text, last.end)
    period = _PERIOD_AFTER.match(text, last.end)
    if not period and is_money and amount < _LEAST_ANNUAL:
        period = _PERIOD_BEFORE.search(before)
    if period and (is_money or not last.is_word):
        annual = amount * int((period.lastgroup or "p1")[1:])
        return round(annual, 2) if is_money or annual >= _LEAST_ANNUAL else None
    return amount if amount >= _LEAST_ANNUAL else None


def _prominence(before: str, after: str) -> _Prominence:
    clause = re.split(r"\d[^\n]{0,20}?(?:,| but| so)\s|\n(?=.*[a-z])", before)[-1]
    if _TURNED_DOWN.match(after):
        return _Prominence.PAST_OR_REJECTED
    if re.search(r"\b(?:the|your|their) \W?$", clause) and after.startswith((" offer", " salary")):
        return _Prominence.BACKGROUND
    cues = list(_CUE.finditer(clause))
    standings = [_Prominence[cue.lastgroup or ""] for cue in cues]
    if not cues:
        called_pay = _PAY.search(clause) or _APPROVED.match(after)
        return _Prominence.CALLED_PAY if called_pay else _Prominence.UNMARKED
    if standings[-1] == _Prominence.PAST_OR_REJECTED and "," in clause[cues[-1].end() :]:
        return _Prominence.UNMARKED  # "Given your current role, $90,000 ..."
    return max(standings) if standings[-1] == _Prominence.PROPOSED else standings[-1]
