"""Stretches of text that are no prose, and may hold a name all the same."""

import re
from collections.abc import Iterator, Set

ADDRESS = re.compile(
    r"""(?x) (?<![\w@.%+-]) (?:
      [\w.%+'-]{1,80}@[\w-]+(?:\.[\w-]+)+                            # tyrese.j@example.com
    | (?:https?://|www\.)[^\s<>"')\]]*[\w/]
    | [\w-]{1,80}(?:\.[\w-]+){0,5}\.[a-z]{2,6}/[^\s<>"')\]]*[\w/]    # linkedin.com/in/tjackson
    | [@\#/](?![A-Z]\w*\ [A-Z])\w(?:[\w./-]*\w)?                     # @tjackson, /home/tyrese
    | \w[\w.-]{0,80}\.(?:com|org|net|edu|io|dev|me|pdf|docx?|txt)\b  # Tyrese-Jackson-CV.pdf
    | (?=[\w.-]{0,80}?(?:[^\W\d_]\d|\w_\w|[a-z]{2}\.[a-z]{2}|[a-z]{3}[A-Z]|[a-z]-[a-z]+-?\d))
      \w(?:[\w.-]*\w)?                                              # tjackson92, TyreseJackson
    )"""
)
# A run that may be an address. `ADDRESS` is too slow to try at every word.
_UNSPACED = re.compile(r"[@#]?\w(?:[\w.%+@:/-]*\w)?")


def addresses_with(names: Set[str], text: str) -> Iterator[re.Match[str]]:
    """The addresses and handles that hold one of these names, which are in lower case."""
    # Two letters turn up in an address by chance.
    held = [name for name in names if len(name) > 2 and name in text.lower()]
    for found in _UNSPACED.finditer(text) if held else ():
        word = found[0].lower()
        if inside := [name for name in held if name in word and name != word]:
            # mweiss and mollyweiss have no mark of an address.
            rests = [word.replace(name, "", 1).strip("-") for name in inside if len(name) > 4]
            initials = {name[0] for name in names}
            if ADDRESS.fullmatch(found[0]) or any(r in names or r in initials for r in rests):
                yield found
