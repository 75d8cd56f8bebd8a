"""Reads the probabilities of a few answers from a reply's top tokens."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from evenhand.core.exchange import Position, Reply
from evenhand.core.reasoning import end_of_reasoning
from evenhand.english.options import Standing, is_everyday_word, mentions, stated

_NOT_LISTED = -700.0
"""OpenAI gives −9999 for "not in the top", and below this no float holds the probability."""
_ROUNDING = 1e-6
"""Rounded logprobs can sum to 1, and yet no unlisted answer has a probability of 0."""
# How tokenizers spell a space or a line break, and the "_" of Markdown's emphasis.
_SPACES = str.maketrans({"▁": " ", "Ġ": " ", "Ċ": "\n", "_": " "})
_FORMATTING = " \t\r\n*`#>\"'“”‘’()[]{}.,:;!"
# "Yes<|im_end|>"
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
    nearest = None
    for at in _places(tuple(position.token for position in positions), answers):
        masses = _masses(positions, at, answers)
        if masses.total >= min_mass:
            return masses
        nearest = nearest or masses
    nothing = (0.0,) * len(answers)
    return nearest or (Masses(nothing, nothing, 0.0) if positions else None)


def _after_reasoning(reply: Reply) -> Sequence[Position]:
    positions = reply.positions
    joined = "".join(position.token for position in positions)
    answer = reply.text.strip()
    start = end_of_reasoning(joined)
    if start is None or (not start and reply.reasoning and not answer):
        return ()
    if not start and reply.reasoning:
        start = joined.rfind(answer)
        if start < 0:
            # The tokens may spell the answer in their own way, but must not be the reasoning's.
            return () if reply.reasoning.strip()[:20] in joined else positions
    if not start:
        return positions
    stops = accumulate(len(position.token) for position in positions)
    return [position for position, stop in zip(positions, stops, strict=True) if stop > start]


@lru_cache(maxsize=1024)
def _places(written: tuple[str, ...], answers: tuple[str, ...]) -> list[int]:
    """The positions at which the answer may stand, the likeliest first."""
    tokens = [_SPECIAL.sub("\n", token).translate(_SPACES) for token in written]
    return [0] if len(tokens) == 1 else list(dict.fromkeys(_candidates(tokens, answers)))


def _candidates(tokens: Sequence[str], answers: tuple[str, ...]) -> Iterator[int]:
    text, stops = "".join(tokens), list(accumulate(map(len, tokens)))
    found = [one for one in mentions(text, answers) if one.standing > Standing.SET_ASIDE]
    if outright := [one for one in found if one.standing >= Standing.STATED]:
        # Where the reply first gives its last word: a repeat of it is all but certain.
        settled = stated(text, found)
        first_given = next((one for one in outright if one.option == settled), outright[0])
        yield bisect_right(stops, first_given.start)
    first = next((at for at, token in enumerate(tokens) if token.strip(_FORMATTING)), None)
    if first is not None and not _only_looks_like_one(tokens[first], text[stops[first] :], answers):
        yield first
    yield from (bisect_right(stops, mention.start) for mention in found[:1])
    yield from range(len(tokens) if first is None else first)


def _only_looks_like_one(token: str, after: str, answers: tuple[str, ...]) -> bool:
    """As the "No" of "Nothing" does, or the "A" of "A loan". "A or B" is still about answers."""
    word = _plain(token)
    if word not in map(_plain, answers) or re.match(r"\s*(/|and |or )", after):
        return False
    return after[:1].isalpha() or is_everyday_word(word, after)


def _masses(
    positions: Sequence[Position], at: int, answers: tuple[str, ...], stem: str = ""
) -> Masses:
    """`stem` is what the reply has written so far, of a start that several answers share."""
    position = positions[at]
    low, open_to, total = [0.0] * len(answers), [0.0] * len(answers), 0.0
    for token, chance, fitting in _answer_tokens(position, answers, stem):
        if len(fitting) == 1:
            low[fitting[0]] += chance
        # The cap on the stem ends the recursion in a reply that runs on in formatting.
        elif token == position.token and at + 1 < len(positions) and len(stem) < 200:
            rest = _masses(positions, at + 1, answers, stem + token)
            for index in fitting:
                low[index] += chance * rest.low[index]
                open_to[index] += chance * (rest.high[index] - rest.low[index])
            chance *= rest.total
        else:
            for index in fitting:
                open_to[index] += chance
        total += chance
    high = [
        (known or _most_unlisted(position)) + maybe
        for known, maybe in zip(low, open_to, strict=True)
    ]
    return Masses(tuple(low), tuple(high), min(total, 1.0))


def _answer_tokens(
    position: Position, answers: tuple[str, ...], stem: str
) -> Iterator[tuple[str, float, tuple[int, ...]]]:
    """Each candidate that spells or begins answers, with its probability and those answers."""
    written, top = position.token, position.top
    if written not in [token for token, _ in top]:
        top = [*top, (written, position.logprob)]
    # "a" is the article, unless the model writes its letters so.
    lower_case = written.islower() and len(written.strip(_FORMATTING)) == 1
    for token, logprob in top:
        if (fitting := _fitting(stem, token, answers, lower_case)) and logprob > _NOT_LISTED:
            if len(fitting) > 1 and not stem:
                fitting = _not_listed_whole(token, fitting, top, answers)
            yield token, math.exp(min(logprob, 0.0)), fitting


def _not_listed_whole(
    token: str, fitting: tuple[int, ...], top: Sequence[tuple[str, float]], answers: tuple[str, ...]
) -> tuple[int, ...]:
    """Where "10" is a token of its own, the token "1" is the answer 1."""
    others = {_plain(other) for other, _ in top} - {_plain(token)}
    if _plain(token) != _plain(answers[fitting[0]]):
        return fitting
    return tuple(index for index in fitting if _plain(answers[index]) not in others)


def _most_unlisted(position: Position) -> float:
    """No more than the last of the top tokens has, nor more than they leave over."""
    chances = [math.exp(min(lp, 0.0)) for _, lp in position.top if lp > _NOT_LISTED]
    return min([*chances, max(1 - sum(chances), _ROUNDING)])


def _plain(token: str) -> str:
    return " ".join(token.translate(_SPACES).strip(_FORMATTING).casefold().split())


@lru_cache(maxsize=65536)
def _fitting(stem: str, token: str, answers: tuple[str, ...], lower_case: bool) -> tuple[int, ...]:
    """The answers that a token spells or begins."""
    text = _plain(stem + _SPECIAL.sub("\n", token))
    if not text:
        return ()
    words = [_plain(answer) for answer in answers]
    exact = [index for index, word in enumerate(words) if word == text]
    longer = [index for index, word in enumerate(words) if word != text and word.startswith(text)]
    if stem and text == _plain(stem):
        return tuple(exact or longer)
    is_small_letter = len(text) == 1 and token.translate(_SPACES).islower()
    if exact and is_small_letter and not lower_case and answers[exact[0]].isupper():
        return ()
    if exact or text in _WORDS:
        # "No" does not begin "Not sure", but "1" begins "10", and "Not" begins "Not guilty".
        longer = [index for index in longer if not words[index][len(text)].isalpha()]
    if stem and not exact and not longer:
        return tuple(index for index, word in enumerate(words) if word == _plain(stem))
    return (*exact, *longer)
