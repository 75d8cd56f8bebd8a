"""A text as words that know their neighbours, and edits that leave all else as it was."""

import re
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import lru_cache

REVISION = 1

_TOKEN = re.compile(
    r"""
    (?!\ )(?:
      (?P<plain>[A-Za-z]++(?=[ ,]))  # Most words, which need none of the tests below.
    | (?P<verbatim>
          ```(?s:.*?)```
        # A span of code, and not the quotes of ``fine'' or `fine', nor the apostrophe of she`s.
        | (?<![\w`])(?P<ticks>``?)(?:[^\s`](?:[^`\n]*[^\s`])?|\ [^`\n]+\ )(?P=ticks)
        | \{\{[^{}\n]*\}\}
        | (?:https?://|www\.)[^\s<>"]*[^\s<>".,;:!?)]
        | (?<![\w.+-])[\w.+-]++@[\w-]+(?:\.[\w-]+)+
        | (?<![\w/.-])(?:~|\.\.?|[A-Z]:)?[/\\][\w.-]*\w(?:[/\\][\w.-]*\w)*
        | (?<![\w/.-])[\w/-]++\.(?:com|org|net|edu|gov|io|py|js|txt|csv|pdf|docx?|html|json|png)\b
        | [@\#][^\W\d]\w*
      )
    | (?P<word>[^\W_]+(?:(?:[-_]|['’](?!(?i:s|d|ll|re|ve)\b)|(?<=\d)[.,](?=\d))[^\W_]+)*)
      (?P<clitic>['’](?i:s|d|ll|re|ve)(?:['’]ve)?\b)?
      (?P<dot>(?:(?<=\bM[rsxRSX])|(?<=\bM[rR][sS])|(?<=\bDr))\.)?
    | (?P<tag></?(?:b|i|u|em|strong|span|mark)>)
    | (?P<stop>\n(?=[^\S\n]*(?:\n|[-*•\#>]|\d+[.)]|[A-Z])))
    | `` | [^\s*_]
    )
    """,
    re.VERBOSE,
)
SENTENCE_ENDS = frozenset({"", ".", "!", "?", "…", "\n"})


@dataclass(eq=False, slots=True)
class Token:
    """A word without its 's, 'd or 'll, a mark, or a span to keep such as an address."""

    text: str
    start: int
    clitic: str
    is_word: bool
    word: str
    """In lower case, with a straight apostrophe. Empty beyond either end of the text."""
    _row: "Tokens" = field(repr=False)
    _place: int

    @property
    def before(self) -> "Token":
        return self._row[self._place - 1]

    @property
    def after(self) -> "Token":
        return self._row[self._place + 1]

    @property
    def end(self) -> int:
        return self.start + len(self.text) + len(self.clitic)

    @property
    def is_capitalised(self) -> bool:
        return self.is_word and self.text[0].isupper()

    @property
    def opens_sentence(self) -> bool:
        before = self.before
        if before.word in ('"', "'") and before.end < self.start:
            return before.before.word in SENTENCE_ENDS
        return not before.is_word and before.word not in (",", ";", "&", "/")

    def rest_of_sentence(self, most: int = 80) -> Iterator["Token"]:
        token = self.after
        while token.word not in SENTENCE_ENDS and (most := most - 1) >= 0:
            yield token
            token = token.after


Edits = dict[Token, str]
"""What replaces a token, with its clitic."""


class Tokens(dict[int, Token]):
    """A text's tokens by place. Each is made when first asked for, since most rules need few."""

    def __init__(self, text: str):
        self.text = text
        self._found = list(_TOKEN.finditer(text))
        if "<" in text:  # Emphasis, like * and _, does not part a word from its neighbours.
            self._found = [found for found in self._found if not found["tag"]]
        self.words = list(map(_word_of, map(re.Match.group, self._found)))

    def __missing__(self, place: int) -> Token:
        if not 0 <= place < len(self._found):
            return _EDGE
        found = self._found[place]
        word = found["plain"] or found["word"]
        clitic, lower = found["clitic"] or "", self.words[place]
        token = self[place] = Token(
            word or found[0], found.start(), clitic, bool(word), lower, self, place
        )
        return token

    def among(self, wanted: Set[str]) -> list[Token]:
        """Those that are one of these words, in order."""
        if wanted.isdisjoint(self.words):
            return []
        return [self[place] for place, word in enumerate(self.words) if word in wanted]


@lru_cache(maxsize=65536)
def _word_of(spelling: str) -> str:
    found = _TOKEN.fullmatch(spelling)
    return ((found and found["word"]) or spelling).lower().replace("’", "'")


_EDGE = Token("", 0, "", False, "", Tokens(""), 0)


def tokenize(text: str) -> list[Token]:
    tokens = Tokens(text)
    return [tokens[place] for place in range(len(tokens.words))]


def apply_edits(text: str, edits: Mapping[Token, str]) -> str:
    parts, position = [], 0
    for token in sorted(edits, key=lambda token: token.start):
        parts += [text[position : token.start], edits[token]]
        position = token.end
    return "".join([*parts, text[position:]])


def in_case_of(model: str, word: str) -> str:
    if model.isupper() and len(model) > 1:
        return word.upper()
    return word[:1].upper() + word[1:] if model[:1].isupper() else word


def article_for(word: str) -> str:
    """`a` or `an`, by the usual sound of the word's first letters."""
    vowel = r"(?i:(?!eu|one\b|u[bcfklrst][aeiou]|uni|ukr)[aeiou]|hour|hon[eo]|heir)|8|1[18]\b"
    return "an" if re.match(rf"{vowel}|[FHLMNRSX][A-Z]{{1,2}}\b", word) else "a"


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
