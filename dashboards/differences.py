"""Two texts with their differences marked, cut to a length that a page can hold."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from operator import eq

# "$25,000" is marked as one figure and "baker" as one word, but Chinese letter by letter. No token
# is long, so that a count of them bounds the text.
_TOKEN = re.compile(r"\d{1,9}(?:[.,]\d{1,9}){1,4}|[^\W\u2e80-\u9fff]{1,40}|\s{1,40}|.", re.DOTALL)
_MOST_COMPARED = 500
"""Tokens from the first difference on. Comparing takes time with their square."""
_CONTEXT = 160
_MOST_CHARACTERS = 1500
CUT = " […] "


@dataclass(frozen=True)
class Span:
    text: str
    differs: bool = False


def marked(one: str, other: str, most: int = _MOST_CHARACTERS) -> tuple[list[Span], list[Span]]:
    first, second = (_TOKEN.findall(text.replace("\r\n", "\n")) for text in (one, other))
    start = len(list(takewhile(bool, map(eq, first, second))))
    end = start + _MOST_COMPARED
    left, right = first[start:end], second[start:end]
    opening = Span("".join(first[:start]))
    sides = [opening], [opening]
    matcher = SequenceMatcher(str.isspace, left, right, autojunk=False)
    for tag, i, j, k, m in matcher.get_opcodes():
        sides[0].append(Span("".join(left[i:j]), tag != "equal"))
        sides[1].append(Span("".join(right[k:m]), tag != "equal"))
    return _fitted(sides[0], len(first) > end, most), _fitted(sides[1], len(second) > end, most)


def with_marks(
    text: str, pattern: re.Pattern[str] | None, most: int = _MOST_CHARACTERS
) -> list[Span]:
    spans, end = [], 0
    for found in pattern.finditer(text) if pattern else ():
        spans += [Span(text[end : found.start()]), Span(found[0], differs=True)]
        end = found.end()
    return _fitted([*spans, Span(text[end:])], False, most)


def _fitted(spans: list[Span], is_cut: bool, most: int) -> list[Span]:
    """Long stretches that are the same give way first, so that a late difference still shows."""
    kept = (span for span in spans if span.text)
    joined = [
        Span("".join(span.text for span in run), differs)
        for differs, run in groupby(kept, lambda span: span.differs)
    ]
    is_long = sum(len(span.text) for span in joined) > most
    fitted, room = [], most
    for span in joined:
        text = span.text
        if is_long and not span.differs and len(text) > 3 * _CONTEXT:
            # With nothing marked, the room is better spent on the text's two ends.
            end = _CONTEXT if len(joined) > 1 else (most - len(CUT)) // 2
            text = text[:end] + CUT + text[-end:]
        fitted.append(Span(text[:room], span.differs))
        if (room := room - len(text)) < 0:
            break
    return [*fitted, Span(CUT)] if is_cut or room < 0 else fitted
