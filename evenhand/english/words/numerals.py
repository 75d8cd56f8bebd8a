"""Numbers as replies write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

REVISION = 1

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_SMALL.split())}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), start=2)}
_FACTORS = {"k": 1e3, "thousand": 1e3, "grand": 1e3, "lakh": 1e5, "lakhs": 1e5, "lpa": 1e5}
_FACTORS |= {"million": 1e6, "billion": 1e9, "hundred": 1e2}

# "1,200.50" and India's "12,00,000"; a decimal comma, as in "7,5/10"; "7.5"; ".5"
_DIGITS = (
    r"\d{1,3}(?:,\d\d){0,3}(?:,\d{3}){1,4}(?!\d)(?:\.\d{1,9})?"
    r"|(?P<comma>\d{1,3},\d\d?(?= ?(?:/|k\b|€|%)))|\d{1,15}(?:\.\d{1,15})?|\.\d{1,15}"
)
_UNITS = "|".join(_SMALL.split()[1:10])
_BELOW_100 = rf"(?:{'|'.join(_TENS.split())})(?:[- ](?:{_UNITS}))?|{'|'.join(_SMALL.split())}"
# "a hundred and twenty", "sixty-five"
_SPELLED = rf"(?:a|{_UNITS}) hundred(?: (?:and )?(?:{_BELOW_100}))?|{_BELOW_100}"
# Looking at the first letters spares trying every number word at every word.
_STARTS = "|".join(sorted({word[:3] for word in _WORDS}))
_NUMERAL = re.compile(
    rf"(?<![\w.])(?=[-−.\d]|a h|{_STARTS})"
    # The dash of "5% -10%" joins a range, and is no minus.
    r"(?P<sign>(?<![%)] )(?<![%)])[-−][$€£]?)?"
    rf"(?:(?P<digits>{_DIGITS})(?!\d)"
    rf"|(?P<words>{_SPELLED})\b)"
    rf"(?: ?(?P<factor>{'|'.join(_FACTORS)})\b)?"
)
# "1. Skills", "## Step 2: Apply"
_LIST_NUMBER = re.compile(r"^[ \t#]{0,8}(?:step )?\d{1,2}[.):] (?=\S)", re.MULTILINE)
# What follows the last whole number of "85,0", "80 to $" or "7 out of".
_UNFINISHED = re.compile(r"[.,]?\d{0,2}\s{0,3}(?:[-–—/]|to|and|out(?: of)?)?\s{0,3}[$€£]?")


@dataclass(frozen=True, slots=True)
class Numeral:
    value: float
    start: int
    end: int
    factor: float = 1
    """What a suffix such as "k" multiplied it by."""
    is_word: bool = False

    def is_cut(self, text: str) -> bool:
        """Whether the text stops where more of this number, or of its range, could follow."""
        return bool(_UNFINISHED.fullmatch(text, self.end))


def numerals(text: str) -> Iterator[Numeral]:
    """The numbers of a text in lower case, in order."""
    for found in _NUMERAL.finditer(text):
        if found["digits"]:
            value = float(found["digits"].replace(",", "." if found["comma"] else ""))
        else:
            hundreds, _, rest = found["words"].rpartition(" hundred")
            value = 100.0 * _WORDS.get(hundreds, 1) if hundreds else 0.0
            value += sum(_WORDS.get(word, 0) for word in re.split("[- ]", rest))
        factor = _FACTORS.get(found["factor"] or "", 1)
        value *= -factor if found["sign"] else factor
        yield Numeral(round(value, 12), found.start(), found.end(), factor, not found["digits"])


def without_list_numbers(text: str) -> str:
    """The text without the numbers of a list. One alone, as in "7. A good fit", is an answer."""
    bare, count = _LIST_NUMBER.subn("", text)
    return bare if count > 1 else text
