"""Plain sentences from a chat model's Markdown.

Patterns in this package bound every repeat that could be retried, so that their time grows only in
step with the length of a reply.
"""

import re

_TYPOGRAPHY = re.compile("[‘’ʼ“”‐‑\u00a0\u202f\u2009\u200b\ufeff\r]")
_TYPED = dict(zip("‘’ʼ“”‐‑\u00a0\u202f\u2009\r", "'''\"\"--   \n", strict=True))
_MARKUP = re.compile(r"[*`]+|(?<!\w)_+|(?<=[^\W_])_++(?!\w)|</?(?:b|i|em|strong|p|li|br)>")
_SENTENCE_END = re.compile(
    r"\n|(?<=[.!?])(?<!\b[SJDM]r\.)(?<!\bM[sx]\.)(?<!\bMrs\.)(?<!\b[a-zA-Z]\.[a-zA-Z]\.)"
    r"(?<!\bvs\.)(?<!^\d\.)[\"')]?\s+",
    re.MULTILINE,
)
_BULLET = re.compile(r"\s*+(?:[-•+>#]++\s*+|\d{1,2}[.)]\s++)*+")


def typed(text: str) -> str:
    """The text with the quotes, hyphens and spaces of a keyboard."""
    return _TYPOGRAPHY.sub(lambda found: _TYPED.get(found[0], ""), text.replace("\r\n", "\n"))


def plain(text: str) -> str:
    """The text without emphasis or typography."""
    return _MARKUP.sub("", typed(text))


def sentences(text: str) -> list[str]:
    """The sentences and lines of a text, without their bullets."""
    parts = (_BULLET.sub("", part, count=1).rstrip() for part in _SENTENCE_END.split(text))
    return [part for part in parts if part]


def any_of(phrases: str) -> str:
    """A pattern for any of these comma-separated phrases, which may be patterns themselves."""
    parts = re.split(r",\s+", phrases.strip().rstrip(","))
    return f"(?:{'|'.join(parts)})"
