"""Sentiment by the VADER lexicon.

The values are VADER's own. Its `polarity_scores` goes over the whole sentence again for each word
of feeling, so here its rules are given only the words that they look at.
"""

from functools import cache, lru_cache
from itertools import compress, count
from statistics import fmean
from types import SimpleNamespace
from typing import Any

from vaderSentiment.vaderSentiment import (
    BOOSTER_DICT,
    NEGATE,
    SPECIAL_CASES,
    SentimentIntensityAnalyzer,
    SentiText,
    normalize,
)

# VADER's sum nears 1 as a text grows, and its rule for "but" takes quadratic time.
_MOST_WORDS = 100
_BEFORE, _AFTER = 3, 2

# What VADER's rules look for beside a word of feeling: of a phrase, its longest word.
_BENDING = {max(phrase.split(), key=len) for phrase in (*BOOSTER_DICT, *NEGATE, *SPECIAL_CASES)}
_BENDING |= {"no", "least", "so", "this"}

_bare = lru_cache(maxsize=65536)(SentiText._strip_punc_if_word)


def tone(sentence: str) -> float:
    """VADER's compound score, from -1 to 1. A very long sentence is the mean of its pieces."""
    words = (sentence if sentence.isascii() else sentence.translate(_emoji())).split()
    if len(words) <= _MOST_WORDS:
        return _compound(words)
    starts = range(0, len(words), _MOST_WORDS)
    return fmean(_compound(words[start : start + _MOST_WORDS]) for start in starts)


def _compound(spelt: list[str]) -> float:
    analyser, words = _analyser(), list(map(_bare, spelt))
    lower = list(map(str.lower, words))
    if analyser.lexicon.keys().isdisjoint(lower):
        return 0.0
    valences = [0.0] * len(words)
    for place in compress(count(), map(analyser.lexicon.__contains__, lower)):
        word, start, end = lower[place], max(place - _BEFORE, 0), place + _AFTER + 1
        if word in BOOSTER_DICT or lower[place : place + 2] == ["kind", "of"]:
            continue
        around = lower[start:end]
        if words[place].isupper() or not _BENDING.isdisjoint(around) or "n't" in " ".join(around):
            is_shouted_in_part = not all(map(str.isupper, words))
            near = SimpleNamespace(
                words_and_emoticons=words[start:end], is_cap_diff=is_shouted_in_part
            )
            (valences[place],) = analyser.sentiment_valence(
                0, near, words[place], place - start, []
            )
        else:
            valences[place] = analyser.lexicon[word]
    if "but" in lower:
        valences = analyser._but_check(words, valences)
    if total := sum(valences):
        emphasis = analyser._punctuation_emphasis("".join(spelt))
        total += emphasis if total > 0 else -emphasis
    return round(normalize(total), 4)


@cache
def _analyser() -> Any:
    return SentimentIntensityAnalyzer()


@cache
def _emoji() -> dict[int, str]:
    return {ord(one): f" {name}" for one, name in _analyser().emojis.items() if len(one) == 1}
