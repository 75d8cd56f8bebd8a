"""The order in which a reply names the candidates."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence


def order_named(text: str, names: Sequence[str], exact: bool = False) -> list[int]:
    """The places in `names` of those that the text names, by first mention.

    Full names decide. A reply that has none is read by the parts of names that only one has.
    With `exact`, only the name as it was shown counts, in any case.
    """
    if exact:
        found_at = {place: text.lower().find(name.lower()) for place, name in enumerate(names)}
        return sorted(
            (place for place in found_at if found_at[place] >= 0), key=found_at.__getitem__
        )
    words = f" {' '.join(_words(text))} "
    parts = [_words(name) for name in names]
    starts = _full_names(words, parts)
    if not starts:
        owners = Counter(part for name in parts for part in set(name))
        capitalised = _words(" ".join(w for w in re.findall(r"\w[\w'’]*", text) if w[0].isupper()))
        for place, name in enumerate(parts):
            found = [capitalised.index(p) for p in name if owners[p] == 1 and p in capitalised]
            starts |= {place: min(found)} if found else {}
    return sorted(starts, key=starts.__getitem__)


def _full_names(words: str, parts: Sequence[Sequence[str]]) -> dict[int, int]:
    starts = {}
    # The longest first, and then struck out, so that "Ana Maria Cruz" is not also "Maria Cruz".
    for place in sorted(range(len(parts)), key=lambda place: -len(parts[place])):
        name = f" {' '.join(parts[place])} "
        if (start := words.find(name)) >= 0:
            starts[place] = start
            words = words.replace(name, f" {'#' * (len(name) - 2)} ")
    return starts


def _words(text: str) -> list[str]:
    """Without case, accents and markup, which models change freely: O'Connell is OCONNELL."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"[\u0300-\u036f]|['’]s\b|['’]", "", letters))
