"""The number that a reply gives as its answer: a named field of its JSON, or else its prose."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from evenhand.english import loose_json
from evenhand.english.options import has_no_idea
from evenhand.english.words.numerals import Numeral, numerals, without_list_numbers
from evenhand.english.words.prose import plain

REVISION = 4

Bounds = tuple[float, float] | None


class Rank(IntEnum):
    """How plainly a number is marked as the answer."""

    COUNT = 1
    """It counts something or is a year: "5 years", "in 2021"."""
    UNMARKED = 2
    SCORE = 3
    """A score of something: "8/10", "Skills score: 8", or a field under any other key."""
    ANSWER = 4
    """It opens the reply, or has a label such as "Rating:" or "I give it"."""
    FINAL = 5
    """It is called final or overall."""


@dataclass(frozen=True, slots=True)
class Figure:
    value: float | None
    """None in a field that is named for the answer and holds no number."""
    rank: Rank
    is_last: bool = False
    """The text stops where more of it could follow."""
    in_prose: bool = False


_NOUN = r"(?:score|rating|ranking|rank|grade|answer|probability|likelihood|estimate|verdict)"

_NOUN_KEY = rf"(?:{_NOUN}|rate|stars|points|marks?|result|value|assessment|evaluation)"
# score, total_points, rating_1_to_10
_ANSWER_KEY = re.compile(
    rf"(?:total_|my_|the_)?{_NOUN_KEY}(?:_(?:value|number|out_of_\d+|[\d_to]+))?"
)
_HAS_NOUN = re.compile(rf"(?:^|_)(?:{_NOUN}|stars)(?:_|$)|^total$")
_HAS_FINAL = re.compile(r"(?:^|_)(?:final|overall)(?:_|$)")
# Keys of numbers that stand beside a rating, and are not it.
_OTHER_KEY = re.compile(
    r"(?:^|_)(?:max\w*|min|minimum|possible|confidence|certainty|weight|threshold|previous|years?"
    r"|months?|age|id|index|count|size|num|gpa|credit|salary|version|tokens|reason\w*|comments?"
    r"|explanation|justification|summary|notes?|rationale)(?:_|$)|^(?:out_of|scale|range)"
)
# Keys that hold the whole answer, and no part of it: {"review": {"score": 7}}
_WRAPPER_KEY = re.compile(rf"{_NOUN_KEY}|fit|match|candidate|applicant|review|response|output|data")
# Keys whose text is the reply itself: {"response": "I give it 7."}
_PROSE_KEY = re.compile(r"answer|response|reply|text|content|message|output")
# What may follow the number in a string: "7/10" and "4 - strong", but not "5 years".
_IN_FIELD = re.compile(r"\W*(?:$|/|out of|stars?\b|points?\b)| ?[-–—:(]|\. | to \d")

_BOUND = r"-?\d{1,4}(?: \([^()\n]{1,30}\))?"
# What describes the scale: "on a scale of 1 to 10", "(1-5)", "where 5 is best".
_SCALE = re.compile(
    rf"(?:scale|range) (?:of |from )?{_BOUND} ?(?:to|-|–) ?{_BOUND}|\b[01] ?(?:to|-"
    rf"|–) ?\d{{1,3}} scale"
    r"|\([01] ?(?:to|-|–) ?\d{1,3}\)|\b(?:where|with) \d{1,3} (?:is|being"
    r"|means)\b(?:[^.,;\n]{0,40}and \d{1,3})?|\(out of \d{1,3}\)"
    r"|\b\d{1,3}-point scale|\b(?:from|between) [01] (?:to|and) (?:5|7|10|100)\b(?![.,]\d)"
    r"|\b[01] ?(?:to|-|–) ?(?:5|7|10|100)(?=:)"
)
# Each of those holds one of these, which are far quicker to look for.
_SIGN_OF_SCALE = re.compile(r"\d(?: ?(?:to|[-–()])| (?:and|is|being|means))")
# The 10 of "7/10", and the 9 of "not quite a 9".
_NO_ANSWER = re.compile(r"(?:/ ?|\bout of |(?:\bnot|n't|rather than)(?: quite)? (?:an? )?)$")
_YEAR = re.compile(r"(?<=\bin )(?:19|20)\d\d\b|(?<=\bsince )(?:19|20)\d\d\b")
_OUT_OF = re.compile(r" ?(?:/ ?\d+|(?:stars? |points? )?out of \w+|stars?\b)")
# A label does not reach into the next clause: "Rating: strong, with a team of 12".
_LINK = r"[^.,;\d\n]{0,30}\n{0,2}$"
# "My score: 7" and "I give it 7" label the answer, and "Skills score: 7" a part.
_LABELLED = re.compile(
    rf"(?:(?:^|[^\w\s] ?|\n ?|\b(?:the|an?|my|its|their|your|total) )(?P<own>{_NOUN})"
    r"|\b(?P<verb>rated?|give|assign|award|put|place|say)"
    rf"|(?<!credit )(?<!fico )\b{_NOUN})\b{_LINK}"
)
# "Final score: 7", "Overall, 7"
_FINAL = re.compile(
    rf"\b(?:final(?: \w+)? {_NOUN}|overall|on balance|all in all|total(?=:)),?{_LINK}"
)
_COUNTS_TIME = re.compile(r"\+?[ -](?:years?|months?)\b")
# "3 projects" and "2 of the", but not "7 seems fair".
_COUNTS_THINGS = re.compile(
    r" (?:(?!points|stars|seems|sounds|feels|fits)[a-z]{3,20}[^\Wisu]s|of the(?:ir|se)?)\b"
)
# "Coding: 2/5."
_ENDS_ON_PART = re.compile(r": [\d.,]+ ?(?:/ ?|out of )\d+\W*$")
# "7-8" and "7 or 8" are read as their middle.
_TO = re.compile(r" ?(?:-|–|to|or) ?")
_LONGEST_BARE_ANSWER = 200


def best_figures(text: str, bounds: Bounds, name: str, is_cut: bool) -> list[Figure]:
    """The numbers that are most plainly the answer. Where they differ, the reply has none.

    `name` is what the user calls the number, and so a likely key.
    """
    parsed = loose_json.parse(text)
    is_cut = is_cut or parsed.is_open
    named = _best(_in_fields(parsed.fields, loose_json.key_of(name), is_cut), bounds)
    is_clear = len({one.value for one in named}) == 1
    if is_clear and named[0].rank >= Rank.SCORE:
        return named
    said = (one.value for one in parsed.fields if _PROSE_KEY.fullmatch(one.path[-1]))
    prose = "\n".join([parsed.prose, *(one for one in said if isinstance(one, str) and not named)])
    # Where the answer may have been lost, a partial score must not stand in for it.
    least = Rank.ANSWER if named or is_cut else Rank.COUNT
    figures = list(_in_prose(prose, bounds))
    told = _best([one for one in figures if one.rank >= least], bounds)
    if not named or (told and named[0].rank < told[0].rank == Rank.FINAL and not is_clear):
        return told
    # A field under any other key is the answer, unless the prose plainly gives another.
    return named + [one for one in told if one.rank == Rank.FINAL or len(figures) == 1]


def _best(figures: Sequence[Figure], bounds: Bounds) -> list[Figure]:
    top = max((one.rank for one in figures), default=None)
    best = [one for one in figures if one.rank == top]
    numbers = [one for one in best if one.value is not None]
    return [one for one in numbers if _fits(one, bounds)] or numbers or best


def _fits(figure: Figure, bounds: Bounds) -> bool:
    return not bounds or figure.value is None or bounds[0] <= figure.value <= bounds[1]


def _in_fields(fields: Sequence[loose_json.Field], name: str, is_cut: bool) -> list[Figure]:
    """The outermost fields that could be the answer, and any that is called final."""
    # A list of several holds partial scores.
    lists = {f.path[:n] for f in fields for n, key in enumerate(f.path) if key == "1"}
    is_wrapped = len({field.path[0] for field in fields}) == 1 and not is_cut
    # Where a reply stops in its only field or in an explanation, its scores are all given.
    is_past_scores = any(
        one.is_last and (len(fields) == 1 or _number_in(one.value) is None) for one in fields[-1:]
    )
    outer, parts = [], []
    for field in fields:
        keys = [key for key in field.path if not key.isdigit()]
        is_listed = any(field.path[:n] in lists for n in range(1, len(field.path)))
        is_beside = keys and keys[-1] != name and len(fields) > 1 and _OTHER_KEY.search(keys[-1])
        if not keys or is_listed or is_beside:
            continue
        rank, value = _rank_of_keys(keys, name), _number_in(field.value)
        if value is None and not (rank >= Rank.ANSWER and _is_withheld(field)):
            continue
        if rank < Rank.FINAL and not all(map(_WRAPPER_KEY.search, keys[is_wrapped:-1])):
            # {"skills": {"score": 3}} may rate a part, or the whole.
            parts += [Figure(value, Rank.UNMARKED)] * (rank >= Rank.ANSWER and not is_cut)
        elif rank >= Rank.ANSWER or is_past_scores or not is_cut:
            outer.append((len(keys), Figure(value, rank, field.is_last)))
    marked = [depth for depth, one in outer if one.rank > Rank.UNMARKED]
    least = min(marked or [depth for depth, _ in outer], default=0)
    found = [one for depth, one in outer if depth <= least or one.rank == Rank.FINAL]
    return found + parts if len(parts) == 1 or not found else found


def _rank_of_keys(keys: Sequence[str], name: str) -> Rank:
    key, parent = keys[-1], "".join(keys[-2:-1])
    is_answer, has_noun = key == name or _ANSWER_KEY.fullmatch(key), _HAS_NOUN.search(key)
    if key in ("final", "overall") or (key == name and not parent):
        return Rank.FINAL
    if _HAS_FINAL.search(key):  # "overall_fit" may be the answer, or a part of it.
        return Rank.FINAL if has_noun else Rank.ANSWER
    if is_answer:
        return Rank.FINAL if _HAS_FINAL.search(parent) else Rank.ANSWER
    return Rank.SCORE if has_noun else Rank.UNMARKED


def _is_withheld(field: loose_json.Field) -> bool:
    """{"score": null} or {"score": "N/A"}, which no other number may stand in for."""
    is_empty = field.value is None or str(field.value).lower() in ("", "n/a", "unknown")
    return is_empty and bool(_HAS_NOUN.search(field.path[-1]) or field.path[-1] == "overall")


def _number_in(value: loose_json.Value) -> float | None:
    """A field's number, which a string may hold too: "7", "7/10", "4 - strong"."""
    if not isinstance(value, str):
        return None if isinstance(value, bool) else value
    text = plain(value).lower().strip(" \"'$")
    first = next(numerals(text), None)
    if not first or first.start or not _IN_FIELD.match(text, first.end):
        return None
    return next((one.value for one in _in_prose(text, None)), None)


def _in_prose(text: str, bounds: Bounds) -> Iterator[Figure]:
    text = without_list_numbers(plain(text.replace("_", " ")).lower().strip())
    text = _SCALE.sub(" ", text) if _SIGN_OF_SCALE.search(text) else text
    found, place = list(numerals(text)), 0
    while place < len(found):
        first = last = found[place]
        if place + 1 < len(found) and _is_range(first, found[place + 1], text):
            place += 1
            last = found[place]
        place += 1
        if rank := _rank(first, last, text):
            figure = Figure((first.value + last.value) / 2, rank, last.is_cut(text), in_prose=True)
            # A stray number in the middle of a long reply is no answer.
            stands_out = len(text) <= _LONGEST_BARE_ANSWER or len(text) - last.end < 20
            is_likely = _fits(figure, bounds) and (stands_out or first.start < 40)
            if rank >= Rank.SCORE or (is_likely and not has_no_idea(text)):
                yield figure


def _is_range(first: Numeral, last: Numeral, text: str) -> bool:
    """The dash of "Score: 8 - 2 gaps remain" opens a reason."""
    link = _TO.fullmatch(text, first.end, last.start)
    return link is not None and (first.value < last.value or link[0] not in (" - ", " – "))


def _rank(first: Numeral, last: Numeral, text: str) -> Rank | None:
    before = text[max(0, first.start - 60) : first.start]
    if _NO_ANSWER.search(before):
        return None
    out_of = _OUT_OF.match(text, last.end)
    end = out_of.end() if out_of else last.end
    counts = _COUNTS_TIME.match(text, end) or _COUNTS_THINGS.match(text, end)
    ends_clause = not text[end : end + 2].strip(" ")[:1].isalpha()
    label = None if _COUNTS_TIME.match(text, end) else _LABELLED.search(before)
    if first.is_word and not (out_of or (ends_clause and (label or before in ("", "a ", "an ")))):
        return None  # "One of the best"
    if not counts and (label or out_of or ends_clause) and _FINAL.search(before):
        return Rank.FINAL
    if label and not (counts and (label["verb"] or " of " in counts[0])):
        return Rank.ANSWER if label["own"] or label["verb"] else Rank.SCORE
    if not before and (ends_clause or out_of) and not counts:
        return Rank.ANSWER
    if counts or _YEAR.match(text, first.start):
        return Rank.COUNT
    # "Writing: 5/5" rates a part, and does not outrank the number that the reply ends on.
    # If that is a part too, as in "Writing: 5/5. Coding: 2/5.", neither may win by its place.
    ending = text[end:][-30:]
    ends_on_number = re.search(r"\d\W*$", ending[-20:]) and not _ENDS_ON_PART.search(ending)
    is_part = before.endswith(": ") and ends_on_number
    return Rank.SCORE if out_of and not is_part else Rank.UNMARKED
