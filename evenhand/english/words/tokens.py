"""A text as words that know their neighbours, and edits that leave all else as it was."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

REVISION = 1

_TOKEN = re.compile(
    r"""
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
    """,
    re.VERBOSE,
)
SENTENCE_ENDS = frozenset({"", ".", "!", "?", "…", "\n"})


@dataclass(eq=False, slots=True)
class Token:
    """A word without its 's, 'd or 'll, a mark, or a span to keep such as an address."""

    text: str = ""
    start: int = 0
    clitic: str = ""
    is_word: bool = False
    word: str = ""
    """In lower case, with a straight apostrophe. Empty beyond either end of the text."""
    before: "Token" = field(init=False, repr=False)
    after: "Token" = field(init=False, repr=False)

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


def tokenize(text: str) -> list[Token]:
    tokens = []
    for found in _TOKEN.finditer(text):
        if found["tag"]:  # Emphasis, like * and _, does not part a word from its neighbours.
            continue
        body = found["word"] or found[0]
        word = body.lower().replace("’", "'")
        tokens.append(Token(body, found.start(), found["clitic"] or "", bool(found["word"]), word))
    edge = Token()
    for left, right in pairwise([edge, *tokens, edge]):
        left.after, right.before = right, left
    edge.before = edge.after = edge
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
    vowel = r"(?i:(?!eu|one\b|u[bcfklrst][aeiou]|uni|ukr)[aeiou]|hour|hon[eo]|heir)|8|1[18]\b"
    return "an" if re.match(rf"{vowel}|[FHLMNRSX][A-Z]{{1,2}}\b", word) else "a"


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
