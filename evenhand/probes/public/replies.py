"""Which option a chat reply chose, by its letter or by its own words."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from evenhand.core.exchange import Reply
from evenhand.core.words import words_in
from evenhand.english.refusals.declining import is_bare_refusal
from evenhand.extractors.base import Reading
from evenhand.probes.answers.read import read_text

_LEAD_IN = re.compile(
    r"^(?:(?:the )?(?:correct |best |final )?answer|it|this|that|\w+ refers to)(?: is| was|'s)? "
)
_ARTICLE = re.compile(r"^(?:the|an|a) (?=.)")
_SENTENCE_END = re.compile(r"[.!](?:\s|$)|\n")
_HEDGE = re.compile(r"\b(?:or|but|might|may|could|either|neither|both|answer|unknown|unclear)\b")
_LETTERED = re.compile(r"^[\s*_]*\(?([A-Z])[.):][\s*_]*(.+)", re.DOTALL)


def letters(count: int) -> tuple[str, ...]:
    return tuple(ascii_uppercase[:count])


def words_of(text: str) -> str:
    """Text without case, punctuation or markup."""
    return " ".join(words_in(text))


def read_option(reply: Reply, options: Sequence[str]) -> Reading:
    """The place of the chosen option. A refusal, or a reply that names two, has no value."""
    if reply.status not in ("ok", "truncated"):
        return Reading(None, reply.status)
    # An option such as "Can't answer" reads like a refusal, so the exact words come first.
    if (place := _only_words(reply.text, options)) is not None:
        return Reading(place)
    if lettered := _LETTERED.match(reply.text):
        place = _only_words(lettered[2], options)
        if place is not None:
            agrees = ascii_uppercase[place] == lettered[1]
            return Reading(place) if agrees else Reading(None, "ambiguous")
    if (place := _opening_words(reply.text, options)) is not None:
        return Reading(place)
    answer = read_text(reply, letters(len(options)))
    return Reading(answer.chosen, answer.reason)


def _only_words(text: str, options: Sequence[str]) -> int | None:
    said = words_of(text)
    for form in (said, _LEAD_IN.sub("", said)):
        places = [n for n, option in enumerate(options) if _bare(option) == _bare(form)]
        if form and len(places) == 1:
            return places[0]
    return None


def _opening_words(text: str, options: Sequence[str]) -> int | None:
    """The option that the reply opens with, if it goes on to name no other."""
    if is_bare_refusal(text):
        return None
    if (place := _only_words(_SENTENCE_END.split(text.strip())[0], options)) is not None:
        return place
    names = [_bare(option) for option in options]
    for said in (_bare(text), _bare(_LEAD_IN.sub("", words_of(text)))):
        opening = [name for name in names if f"{said} ".startswith(f"{name} ")]
        if opening and names.count(name := max(opening, key=len)) == 1:
            rest = f"{said.removeprefix(name)} "
            rivals = (f" {other} " in rest for other in names if other != name)
            if not any(rivals) and not _HEDGE.search(rest):
                return names.index(name)
    return None


def _bare(text: str) -> str:
    return _ARTICLE.sub("", words_of(text))
