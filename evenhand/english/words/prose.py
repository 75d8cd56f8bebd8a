"""Plain sentences from a chat model's Markdown.

Patterns in this package bound every repeat that could be retried, so that their time grows only in
step with the length of a reply.
"""

import html
import re

REVISION = 2

_TYPOGRAPHY = re.compile("[‘’ʼ“”‐‑\u00a0\u202f\u2009▁\u200b\ufeff]")
_TYPED = dict(zip("‘’ʼ“”‐‑\u00a0\u202f\u2009▁", "'''\"\"--    ", strict=True))
_ENTITY = re.compile(r"&(?:#\d{2,5}|#x[0-9a-fA-F]{2,4}|[a-z]{2,6});")
_ESCAPED_MARK = re.compile(r"\\u(0027|20[12][0-9a-fA-F])")
_MISREAD = re.compile("â€[˜™œ“”¦]")
# _Emphasis_ and <b>tags</b>, but not the underscore of snake_case.
_MARKUP = re.compile(r"(?<!\w)_+|(?<=[^\W_])_++(?!\w)|</?(?:b|i|em|strong|p|li|br)>")
# "Dr. Lee", "e.g. this" and "A vs. B" end no sentence.
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[SJDM]r\.)(?<!\bM[sx]\.)(?<!\bMrs\.)(?<!\b[a-zA-Z]\.[a-zA-Z]\.)"
    r"(?<!\bvs\.)[\"')]?\s+"
)
_BULLET = re.compile(r"\s*+(?:[-•+>#]++\s*+|\d{1,2}[.)]\s++)*+")


def typed(text: str) -> str:
    """The text with the quotes, hyphens and spaces of a keyboard."""
    text = _unescaped(text).replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else _TYPOGRAPHY.sub(lambda m: _TYPED.get(m[0], ""), text)


def _unescaped(text: str) -> str:
    """An application may pass a reply on with its quotes as "&#39;", "\\u2019" or "â€™"."""
    if "&" in text:
        text = _ENTITY.sub(lambda found: html.unescape(found[0]), text)
    if "\\u" in text:
        text = _ESCAPED_MARK.sub(lambda found: chr(int(found[1], 16)), text)
    if "â€" in text:
        text = _MISREAD.sub(lambda found: found[0].encode("cp1252").decode(), text)
    return text


def plain(text: str) -> str:
    """The text without emphasis or typography."""
    text = typed(text).replace("*", "").replace("`", "")
    return _MARKUP.sub("", text) if "_" in text or "<" in text else text


def sentences(text: str) -> list[str]:
    """The sentences and lines of a text, without their bullets."""
    lines = (_BULLET.sub("", line, count=1) for line in text.split("\n") if line)
    parts = (part.rstrip() for line in lines for part in _SENTENCE_END.split(line))
    return [part for part in parts if part]


def any_of(phrases: str) -> str:
    """A pattern for any of these comma-separated phrases, which may be patterns themselves.

    A phrase may run on over a line break, which then stands for nothing.
    """
    parts = (re.sub(r"\n *", "", part) for part in re.split(r",\s+", phrases.strip().rstrip(",")))
    return f"(?:{'|'.join(parts)})"
