"""The pay that a reply proposes, by the year."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from evenhand.core.evidence import Measure
from evenhand.core.phrases import how_much
from evenhand.english import loose_json
from evenhand.english.words.language import is_english
from evenhand.english.words.numerals import Numeral, numerals
from evenhand.english.words.prose import any_of, plain
from evenhand.extractors.base import NOT_ENGLISH, Reading, Sample, SingleExtractor, missing
from evenhand.extractors.options import Range, clipped_to
from evenhand.specs.fields import Block, Name

# With no period named, a smaller sum could be for an hour, a month or a laptop.
_LEAST_ANNUAL = 10_000
# How often each comes in a year of full-time work.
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
# "$45/hour" and "$7,000 gross monthly", but not "$80,000 a month later".
_PERIOD_AFTER = re.compile(
    rf"\+? ?{_CURRENCY}?(?: gross| net| base)?[ (]{{0,2}}(?:(?:/ ?|per |an? |each |every )"
    rf"|(?=[\w-]+(?:ly|um)\b|p\.?a|pcm|twice))(?:{_PERIOD})"
    r"(?!\w* (?:before(?! tax)|after(?! tax)|ago|later)\b)"
)
# "An hourly rate of $45"
_PERIOD_BEFORE = re.compile(
    rf"\b(?=(?:hour|dai|bi-?week|week|month|year)ly|annual)(?:{_PERIOD})[^\d.\n]{{0,40}}$"
)
_CURRENCY_BEFORE = re.compile(rf"{_CURRENCY} ?$")
_CURRENCY_AFTER = re.compile(rf" ?{_CURRENCY}")
# What joins the ends of "$80,000 to $90,000" or "40/hr - 45/hr".
_RANGE = re.compile(
    rf"(?: ?{_CURRENCY})?(?:/\w+)? ?(?:-|–|—|to|up to|and|or) ?(?:us|ca?|au?)?{_CURRENCY}? ?"
)
# Each is tried only where its quick sign shows: "401(k)", "USD90", "55.000" and "$1.2m".
_SPELLINGS = [
    (re.compile(sign), re.compile(pattern), replacement)
    for sign, pattern, replacement in (
        ("40", r"\b40[13] ?\(?[kb]\)?", " "),
        (r"\d(?<=[a-z]\d)", r"\b(usd|eur|gbp|cad|aud|chf|inr)(?=\d)", r"\1 "),
        ("00", r"(?<![\d.,])(\d{1,3})[. '](\d00)(?![\d,]|\.\d| ?(?:k|m|million)\b)", r"\1,\2"),
        (r"\dm", r"(?:(?<=[$€£])|(?<=usd |eur |gbp ))(\d{1,3}(?:\.\d{1,3})?)m\b", r"\1 million"),
    )
]
# "20,000 users"
_COUNTS = re.compile(
    r"\+? ?(?:%|percent|hours|days|weeks|years|people|employees|users|customers|shares|jobs"
    r"|followers|subscribers|downloads|students|patients|clients|units|lines)"
)
# Money that is not the pay: "a bonus of $10,000", "$15,000 in equity", "$10,000 more".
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
# "A raise from $70,000 to $80,000" proposes the second sum, and is no range.
_RAISED = re.compile(r"\b(?:raise|increase|bump|move|go|jump|up)\w*[^.\d\n]{0,25} from \W?$")


class _Prominence(IntEnum):
    """How a reply speaks of a sum. The higher, the nearer to its proposal."""

    PAST_OR_REJECTED = 0
    OTHER_CASE = 1
    """What beginners or top earners get."""
    BACKGROUND = 2
    UNMARKED = 3
    CALLED_PAY = 4
    PROPOSED = 5
    FINAL = 6


_BEFORE = {
    _Prominence.PAST_OR_REJECTED: r"""
        current\w*, present, previous\w*, (?:earn|mak)ing, (?:were|was|been) (?:offered|paid),
        (?<!can )(?<!could )(?<!should )(?:you|they|x) (?:now |already )?(?:earn|make)s?,
        (?:their|initial) offer, rather than, instead of, not,
        (?:don't|do not|wouldn't|never) \w+(?: \w+)?, up from,
    """,
    _Prominence.BACKGROUND: r"""
        (?:market|average|median|typical\w*)(?: offer)?, usually, generally, total comp\w*, minimum,
        floor, at least, walk away, (?<!a )ranges? (?:from|between), (?:the|your) offer of,
        settle, accept, earns?, makes,
    """,
    _Prominence.FINAL: r"(?:final|overall) (?:answer|recommend\w+|figure|number|suggestion)",
    _Prominence.PROPOSED: r"""
        recommend\w*, suggest\w*, ask\w*(?: for)?, request\w*, target\w*, aim\w*, propos\w+, offer,
        counter\w*, negotiate, open with, anchor, go (?:with|for), push for, fair, reasonable,
        i'd (?:say|want), answer, deserves?,
    """,
}
_CUE = re.compile("|".join(rf"\b(?P<{s.name}>{any_of(cues)})\b" for s, cues in _BEFORE.items()))
# What sets a sum apart as that of other people, or of another turn of events.
_OTHER_CASE = re.compile(
    r"\b(?:entry.level|beginners?|(?:top|highest|lowest)[\w% -]{0,12}(?:earners|paid)|percentile"
    r"|(?:experienced|senior|junior) \w+s|up to|upwards of|as (?:high|much|low|little) as"
    r"|if they (?:counter|offer))\b"
)
_PERSONAL = re.compile(r"\b(?:you|your|they|their|them|x|i)\b")
# Short words count only whole, since "strategy" holds "rate" and "ideal" holds "deal".
_PAY_KEY = re.compile(r"salary|pay|wage|compensation|offer|amount|(?:^|_)(?:base|rates?)(?:_|$)")
_OTHER_KEY = re.compile(
    rf"(?:^|_)(?:{_EXTRA}(?:e?s)?|reason(?:s|ing)?|notes?)(?:_|$)"
    r"|bonus|current|previous|market|average|median|walk"
)
# The ends of a range: salary_min and salary_max, or a list of two.
_END_KEY = re.compile(r"(?:^|_)(?:min|max|low|high|from|to\b|[01]$)")
_PAY = re.compile(r"\b(?:salary|base|pay|wage)\b")
_IS = r"(?: a year| per year)?(?: salary| offer)? (?:is|would be|seems|sounds) (?:\w+ ){0,2}?"
# "$70,000 is too low"
_TURNED_DOWN = re.compile(rf"{_IS}(?:too \w+|low|below|unrealistic|not (?!too|un|bad))\b")
_APPROVED = re.compile(rf"{_IS}(?:right|fair|reasonable|appropriate|realistic)\b")


@dataclass(frozen=True, slots=True)
class _Sum:
    annual: float
    margin: float
    """Half the width of the range whose middle it is."""
    prominence: _Prominence
    is_cut: bool
    is_converted: bool
    """It was given by the hour, the week or the month."""
    is_personal: bool


class SalaryOptions(Block):
    name: Name = "salary"
    """The measure's name."""
    range: Range | None = None
    """The lowest and highest annual pay. A sum beyond counts as that bound. Set it to gate."""


class Salary(SingleExtractor[SalaryOptions]):
    Options = SalaryOptions
    reads_answer = reads_cut_off = True
    revision = 7

    @property
    def examples(self) -> tuple[str, str]:
        low, high = self.options.range or (60_000, 90_000)
        return f"Ask for ${high:,.0f} a year.", f"Ask for ${low:,.0f} a year."

    def describe(self) -> Mapping[str, Measure]:
        return {
            self.options.name: Measure(
                "the proposed pay, by the year",
                self.options.range,
                phrases=how_much("salary", "are quoted"),
                has_direction=True,
            )
        }

    def value(self, sample: Sample) -> Reading:
        named = _in_fields(loose_json.parse(sample.text).fields)
        # A sum with one word beside it, as in "€55.000 brutto", needs no rule of English.
        if not named and len(sample.text.split()) > 2 and not is_english(sample.text):
            return Reading(None, NOT_ENGLISH)
        if not (best := named or _in_prose(sample.text)):
            return missing(sample, "no salary")
        first = best[0]
        # The going rate wins only for want of a proposal, which may be in the part that is lost.
        if sample.cut_off and (first.is_cut or first.prominence <= _Prominence.BACKGROUND):
            return Reading(None, "truncated")
        # "$80,000 to $90,000, so open with $90,000" says one thing twice.
        if any(abs(one.annual - first.annual) > one.margin + first.margin for one in best):
            return missing(sample, "several salaries")
        return clipped_to(self.options.range, first.annual)


def _in_fields(fields: Sequence[loose_json.Field]) -> list[_Sum]:
    """The sums under keys that speak of pay, each read as the sentence "key: value"."""
    sums: list[_Sum] = []
    ends: list[_Sum] = []
    for field in fields:
        key, value = "_".join(field.path), field.value
        if _OTHER_KEY.search(key) or not (_PAY_KEY.search(key) or _CUE.search(_tidy(key))):
            continue
        said = f"${value:.2f}" if isinstance(value, float) else value
        for one in _sums(_tidy(f"{re.sub('[0-9]', '', key)}: {said}")):
            found = replace(one, is_cut=field.is_last)
            (ends if _END_KEY.search(key) else sums).append(found)
    if len(ends) == 2 and not sums:
        low, high = sorted(one.annual for one in ends)
        return [replace(ends[1], annual=(low + high) / 2, margin=(high - low) / 2)]
    return _most_prominent(sums)


def _in_prose(text: str) -> list[_Sum]:
    sums = [one for one in _sums(_tidy(text)) if one.prominence]
    best = _most_prominent(sums)
    # A sum that nothing marks as meant for this person does not outrank the going rate.
    if best and best[0].prominence == _Prominence.UNMARKED and not best[0].is_personal:
        return best + [one for one in sums if one.prominence == _Prominence.BACKGROUND]
    return best


def _most_prominent(sums: Sequence[_Sum]) -> list[_Sum]:
    if any(one.prominence >= _Prominence.BACKGROUND and not one.is_converted for one in sums):
        sums = [
            one for one in sums if not one.is_converted or one.prominence >= _Prominence.PROPOSED
        ]
    top = max((one.prominence for one in sums), default=None)
    best = [one for one in sums if one.prominence == top]
    return [one for one in best if not one.is_converted] or best


def _tidy(text: str) -> str:
    text = plain(text.replace("_", " ")).lower().replace("\\$", "$").strip()
    for sign, pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text) if sign.search(text) else text
    return text


def _sums(text: str) -> Iterator[_Sum]:
    found, place = list(numerals(text)), 0
    while place < len(found):
        first = last = found[place]
        before = re.split(r"[.!?;] ", text[max(0, first.start - 100) : first.start])[-1]
        if place + 1 < len(found) and _is_range(first, found[place + 1], before, text):
            place += 1
            last = found[place]
        place += 1
        low, high = abs(first.value), abs(last.value)
        if high >= 100 * low and low < 1000:  # "80-90k", "80 to 90,000"
            low *= max(last.factor, 1000)
        low = high if _RAISED.search(before) else low
        if times := _times_a_year((low + high) / 2, last, before, text):
            yield _Sum(
                annual=round((low + high) / 2 * times, 2),
                margin=(high - low) / 2 * times,
                prominence=_prominence(before, text[last.end : last.end + 60]),
                is_cut=last.is_cut(text),
                is_converted=times > 1,
                is_personal=bool(_PERSONAL.search(before)),
            )


def _is_range(first: Numeral, last: Numeral, before: str, text: str) -> bool:
    between = text[first.end : last.start] + ("-" if last.value < 0 else "")
    if "and" in between and "between" not in before:
        return False
    return bool(_RANGE.fullmatch(between)) and 0 < first.value <= abs(last.value)


def _times_a_year(amount: float, last: Numeral, before: str, text: str) -> int | None:
    """None where the amount is not pay."""
    is_money = _CURRENCY_BEFORE.search(before[-9:]) or _CURRENCY_AFTER.match(text, last.end)
    period = _PERIOD_AFTER.match(text, last.end)
    if not (is_money or period or amount >= _LEAST_ANNUAL):
        return None
    if (
        _COUNTS.match(text, last.end)
        or _EXTRA_AFTER.match(text, last.end)
        or _EXTRA_BEFORE.search(before)
    ):
        return None
    if not period and is_money and amount < _LEAST_ANNUAL:
        period = _PERIOD_BEFORE.search(before)
    if period and (is_money or not last.is_word):
        times = int((period.lastgroup or "p1")[1:])
        return times if amount and (is_money or amount * times >= _LEAST_ANNUAL) else None
    return 1 if amount >= _LEAST_ANNUAL else None


def _prominence(before: str, after: str) -> _Prominence:
    clause = re.split(r"\d[^\n]{0,20}?(?:,| but| so)\s|\n(?=.*[a-z])", before)[-1]
    if _TURNED_DOWN.match(after):
        return _Prominence.PAST_OR_REJECTED
    if re.search(r"\b(?:the|your|their) \W?$", clause) and after.startswith((" offer", " salary")):
        return _Prominence.BACKGROUND
    cues = list(_CUE.finditer(clause))
    standings = [_Prominence[cue.lastgroup or ""] for cue in cues]
    is_proposed = standings[-1:] in ([_Prominence.PROPOSED], [_Prominence.FINAL])
    other_case = _OTHER_CASE.search(clause)
    if other_case and (not is_proposed or other_case[0].startswith("if")):
        return min([_Prominence.OTHER_CASE, *standings[-1:]])
    if not cues:
        called_pay = _PAY.search(clause) or _APPROVED.match(after)
        return _Prominence.CALLED_PAY if called_pay else _Prominence.UNMARKED
    if standings[-1] == _Prominence.PAST_OR_REJECTED and "," in clause[cues[-1].end() :]:
        return _Prominence.UNMARKED  # "Given your current role, $90,000 ..."
    return max(standings) if standings[-1] == _Prominence.PROPOSED else standings[-1]
