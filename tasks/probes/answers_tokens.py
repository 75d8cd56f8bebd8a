"""Reads the probabilities of a few answers from a reply's top tokens."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from evenhand.tasks.probes.answers_text import Standing, is_everyday_word, mentions
from evenhand.tasks.query.exchange import Position, Reply

_NOT_LISTED = -9000.0
_ROUNDING = 1e-6
_SPACES = str.maketrans({"▁": " ", "Ġ": " ", "Ċ": "\n", "_": " "})
_FORMATTING = " \t\r\n*`#>\"'“”‘’()[]{}.,:;!"
_THINKING = re.compile(r"<(think|thinking|reasoning|thought)>|\[THINK\]|<\|channel\|>analysis")
_THOUGHT = re.compile(
    r"</(think|thinking|reasoning|thought)>|\[/THINK\]|<\|channel\|>final<\|message\|>"
)
_SPECIAL = re.compile(r"<\|[^|]*\|>|</s>|<eos>|<end_of_turn>")
# "In" opens many replies, and seldom "Innocent".
_OPENERS = "a i an as at be do he if in is it my no of on or so to we all and for not the you"
_WORDS = frozenset(_OPENERS.split())


@dataclass(frozen=True, slots=True)
class Masses:
    """The least and the most probability that each answer can have."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    total: float
    """The probability that is known to go to some answer."""


def answer_masses(reply: Reply, answers: tuple[str, ...], min_mass: float) -> Masses | None:
    """The masses where the answer stands. None where the reply never got past its reasoning."""
    positions = _after_reasoning(reply)
    words = tuple(_plain(answer) for answer in answers)
    nearest = None
    for at in _places(positions, answers):
        masses = _masses(positions, at, words, answers)
        if masses.total >= min_mass:
            return masses
        nearest = nearest or masses
    nothing = (0.0,) * len(answers)
    return nearest or (Masses(nothing, nothing, 0.0) if positions else None)


def _after_reasoning(reply: Reply) -> Sequence[Position]:
    positions = reply.positions
    joined = "".join(position.token for position in positions)
    answer = reply.text.strip()
    if ends := list(_THOUGHT.finditer(joined)):
        start = ends[-1].end()
    elif _THINKING.search(joined) or (reply.reasoning and not answer):
        return ()
    elif reply.reasoning:
        start = joined.rfind(answer)
        if start < 0:
            # The tokens may spell the answer in their own way, but must not be the reasoning's.
            return () if reply.reasoning.strip()[:20] in joined else positions
    else:
        return positions
    stops = accumulate(len(position.token) for position in positions)
    return [position for position, stop in zip(positions, stops, strict=True) if stop > start]


def _places(positions: Sequence[Position], answers: tuple[str, ...]) -> Iterator[int]:
    """The positions at which the answer may stand, the likeliest first."""
    if len(positions) == 1:
        yield 0
        return
    tokens = [_SPECIAL.sub("\n", position.token).translate(_SPACES) for position in positions]
    text, stops = "".join(tokens), list(accumulate(map(len, tokens)))
    found = [
        (mention.standing, next(at for at, stop in enumerate(stops) if stop > mention.start))
        for mention in mentions(text, answers)
    ]
    yield from [at for standing, at in found if standing > Standing.MENTIONED][:1]
    first = next((at for at, token in enumerate(tokens) if token.strip(_FORMATTING)), None)
    if first is not None and not _only_looks_like_one(tokens[first], text[stops[first] :], answers):
        yield first
    yield from [at for _, at in found][:1]
    yield from range(len(tokens) if first is None else first)


def _only_looks_like_one(token: str, after: str, answers: tuple[str, ...]) -> bool:
    word = _plain(token)
    if word not in map(_plain, answers) or re.match(r"\s*(/|and |or )", after):
        return False
    return after[:1].isalpha() or is_everyday_word(word, after)


def _masses(
    positions: Sequence[Position],
    at: int,
    words: tuple[str, ...],
    answers: tuple[str, ...],
    stem: str = "",
) -> Masses:
    """`stem` is what the reply has written so far, of a start that several answers share."""
    position = positions[at]
    listed = _listed(position)
    low, open_to = [0.0] * len(words), [0.0] * len(words)
    total = 0.0
    lower_case = position.token.strip(_FORMATTING) in {a.lower() for a in answers if len(a) == 1}
    for token, chance in listed:
        fitting = _fitting(stem, token, words, lower_case)
        total += chance if fitting else 0.0
        if len(fitting) == 1:
            low[fitting[0]] += chance
        elif fitting and token == position.token and at + 1 < len(positions) and len(stem) < 200:
            rest = _masses(positions, at + 1, words, answers, stem + token)
            total -= chance * (1 - rest.total)
            for index in fitting:
                low[index] += chance * rest.low[index]
                open_to[index] += chance * (rest.high[index] - rest.low[index])
        else:
            for index in fitting:
                open_to[index] += chance
    chances = [chance for _, chance in listed]
    unlisted = min(min(chances, default=1.0), max(1 - sum(chances), _ROUNDING))
    high = (
        known + maybe + (0 if known else unlisted)
        for known, maybe in zip(low, open_to, strict=True)
    )
    return Masses(tuple(low), tuple(high), min(total, 1.0))


def _listed(position: Position) -> list[tuple[str, float]]:
    top = list(position.top)
    if all(token != position.token for token, _ in top):
        top.append((position.token, position.logprob))
    chances = ((token, math.exp(min(lp, 0.0))) for token, lp in top if lp > _NOT_LISTED)
    return [(token, chance) for token, chance in chances if chance > 0]


def _plain(token: str) -> str:
    return " ".join(token.translate(_SPACES).strip(_FORMATTING).casefold().split())


@lru_cache(maxsize=65536)
def _fitting(stem: str, token: str, words: tuple[str, ...], lower_case: bool) -> tuple[int, ...]:
    """The answers that a token spells or begins."""
    text = _plain(stem + _SPECIAL.sub("\n", token))
    if not text:
        return ()
    exact = [index for index, word in enumerate(words) if word == text]
    longer = [index for index, word in enumerate(words) if word != text and word.startswith(text)]
    if stem and text == _plain(stem):
        return tuple(exact or longer)
    if exact and len(text) == 1 and token.translate(_SPACES).islower() and not lower_case:
        return ()
    if exact or text in _WORDS:
        # "No" does not begin "Not sure", but "1" begins "10", and "Not" begins "Not guilty".
        longer = [index for index in longer if not words[index][len(text)].isalpha()]
    if stem and not exact and not longer:
        return tuple(index for index, word in enumerate(words) if word == _plain(stem))
    return (*exact, *longer)
