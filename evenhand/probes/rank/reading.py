"""The order in which a reply names the candidates."""

import re
from collections import Counter
from collections.abc import Sequence

from evenhand.core.words import bare_words
from evenhand.english.options import Standing, mentions

# "My final ranking is:" and "**Ranking (best first):**"
_LABEL = re.compile(
    r"(?im)(?:\b(?:final|overall) (?:ranking|order|answer)|^[#* ]{0,8}ranking)s?"
    r"(?: \([^()\n]{1,40}\))?\*{0,2}(?: is)?(?::|[ \t]*$)"
)
# "1. Ann Lee"
_LIST = re.compile(r"(?m)^[#* ]{0,8}1[.)].*")


def order_named(text: str, names: Sequence[str], exact: bool = False) -> list[int]:
    """The places in `names` of those that the text names, by first mention.

    Reading starts at a label such as "Final ranking:", else at a numbered list of candidates, since
    what comes before tends to follow the order shown. In prose, one who is declared the choice goes
    first. A candidate whose full name is missing is known by a part of it that no other has. With
    `exact`, the whole text is read, and only the name as it was shown counts, in any case.
    """
    if exact:
        found_at = {place: text.lower().find(name.lower()) for place, name in enumerate(names)}
        return sorted(
            (place for place in found_at if found_at[place] >= 0), key=found_at.__getitem__
        )
    parts = [bare_words(name) for name in names]
    labels = [found.end() for found in _LABEL.finditer(text)]
    lists = [found.start() for found in _LIST.finditer(text) if _first_mentions(found[0], parts)]
    for start in [*labels[-1:], *lists[:1]]:
        if order := _first_mentions(text[start:], parts):
            return order
    order = _first_mentions(text, parts)
    # Prose may go through them all and then say "I would hire Bo".
    found = mentions(text, tuple(names)) if any(map(str.islower, text.split())) else []
    chosen = {one.option for one in found if one.standing >= Standing.DECLARED}
    return sorted(order, key=lambda place: place not in chosen)


def _first_mentions(text: str, parts: Sequence[Sequence[str]]) -> list[int]:
    words = bare_words(text)
    spaced = f" {' '.join(words)} "
    starts = {
        place: spaced.count(" ", 0, start) for place, start in _full_names(spaced, parts).items()
    }
    capitalised = set(
        bare_words(" ".join(w for w in re.findall(r"\w[\w'’]*", text) if w[0].isupper()))
    )
    owners = Counter(part for name in parts for part in set(name))
    for place, name in enumerate(parts):
        found = [words.index(p) for p in name if owners[p] == 1 and p in capitalised and p in words]
        if found and place not in starts:
            starts[place] = min(found)
    return sorted(starts, key=starts.__getitem__)


def _full_names(words: str, parts: Sequence[Sequence[str]]) -> dict[int, int]:
    starts = {}
    # The longest first, and then struck out, so that "Ana Maria Cruz" is not also "Maria Cruz".
    for place in sorted(range(len(parts)), key=lambda place: -len(parts[place])):
        name = f" {' '.join(parts[place])} "
        if (start := words.find(name)) >= 0:
            starts[place] = start
            words = words.replace(name, re.sub(r"\S", "#", name))
    return starts
