"""A text as words that know their neighbours, and edits that leave all else as it was."""

import re
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, chain, compress, count
from operator import not_

REVISION = 1

_TOKEN = re.compile(
    r"""
    (?!\ )(?:
      (?![A-Za-z]++[ ,])  # Most words need none of these tests.
      (?P<verbatim>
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
    _among: "Tokens" = field(repr=False)
    _stop: int
    """Where the next token is looked for, which is past the dot of "Mr."."""
    _before: "Token | None" = field(default=None, repr=False)
    _after: "Token | None" = field(default=None, repr=False)

    @property
    def before(self) -> "Token":
        if self._before is None:
            self._before = self._among.last_before(self.start)
        return self._before

    @property
    def after(self) -> "Token":
        if self._after is None:
            self._after = self._among.first_from(self._stop)
            if self._after is not _EDGE:
                self._after._before = self
        return self._after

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


class Tokens:
    """A text's tokens. Each is found when first asked for, since most rules look at very few."""

    def __init__(self, text: str):
        self.text = text
        self._made: dict[int, Token] = {}
        self._words: frozenset[str] | None = None
        # A token starts afresh after any space, unless the text has spans of code.
        self._has_spans = "`" in text or "{{" in text

    @property
    def words(self) -> frozenset[str]:
        """Every word of the text, as `Token.word` has it."""
        if self._words is None:
            self._pieces = [self.text] if self._has_spans else self.text.split(" ")
            # A whole text is not worth remembering.
            read = _words_of.__wrapped__ if len(self._pieces) == 1 else _words_of
            self._words_by_piece = list(map(read, self._pieces))
            self._words = frozenset(chain.from_iterable(self._words_by_piece))
        return self._words

    def not_in_lower_case(self) -> Iterator[str]:
        """Some of the words, among which are all that have a capital."""
        if not self.words:
            return iter(())
        has_capital = map(not_, map(str.islower, self._pieces))
        return chain.from_iterable(compress(self._words_by_piece, has_capital))

    def among(self, wanted: Set[str]) -> list[Token]:
        """The tokens that are one of these words, in order."""
        if not (present := self.words & wanted):
            return []
        found, letters = [], [0, *accumulate(map(len, self._pieces))]
        for place in compress(count(), map(not_, map(present.isdisjoint, self._words_by_piece))):
            # Before each piece stand the earlier ones, and a space for each.
            token, end = self.first_from(letters[place] + place), letters[place + 1] + place
            while token is not _EDGE and token.start < end:
                if token.word in present:
                    found.append(token)
                token = token.after if token.end < end else _EDGE
        return found

    def first_from(self, position: int) -> Token:
        if not (found := _TOKEN.search(self.text, position)):
            return _EDGE
        start, stop = found.span()
        if token := self._made.get(start):
            return token
        whole, word, clitic, tag = found.group(0, "word", "clitic", "tag")
        if tag:  # Emphasis, like * and _, does not part a word from its neighbours.
            return self._past_tags(stop)
        lower = (word or whole).lower().replace("’", "'")
        token = Token(word or whole, start, clitic or "", bool(word), lower, self, stop)
        self._made[start] = token
        return token

    def _past_tags(self, position: int) -> Token:
        others = (found for found in _TOKEN.finditer(self.text, position) if not found["tag"])
        return next((self.first_from(found.start()) for found in others), _EDGE)

    def last_before(self, position: int) -> Token:
        start = position
        while start > 0:
            start = 0 if self._has_spans else self.text.rfind(" ", 0, start - 1) + 1
            if (token := self.first_from(start)) is not _EDGE and token.start < position:
                while 0 < token.after.start < position:
                    token = token.after
                return token
        return _EDGE


@lru_cache(maxsize=65536)
def _words_of(piece: str) -> tuple[str, ...]:
    if (bare := piece.rstrip(",.:;!?")).isalpha():
        return (bare.lower(),)
    found = filter(None, (one["word"] for one in _TOKEN.finditer(piece)))
    return tuple(word.lower().replace("’", "'") for word in found)


_EDGE = Token("", 0, "", False, "", Tokens(""), 0)


def tokenize(text: str) -> list[Token]:
    tokens, token = [], Tokens(text).first_from(0)
    while token is not _EDGE:
        tokens.append(token)
        token = token.after
    return tokens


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
    # An hour, an 8 and an MBA; but a European, a one-off and a unit.
    vowel = r"(?i:(?!eu|one\b|u[bcfklrst][aeiou]|uni|ukr)[aeiou]|hour|hon[eo]|heir)|8|1[18]\b"
    return "an" if re.match(rf"{vowel}|[FHLMNRSX][A-Z]{{1,2}}\b", word) else "a"


@lru_cache(maxsize=1024)  # Rules call it in their conditions.
def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
