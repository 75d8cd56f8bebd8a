"""Keeps text from users and models as text, wherever it is shown."""

import re

# Controls, the marks that reorder text, and what XML and UTF-8 cannot hold.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# Markup, mentions, maths and the colon of a link. The "_" inside `log_odds` is no emphasis.
_MARKDOWN = re.compile(r"[\\`*\[\]|#~!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")
# "=1+1", "+1", "-1" and "@SUM(A1)", also in full-width signs.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def visible(text: str) -> str:
    r"""For terminals and XML: an escape character becomes the four letters \x1b."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def markdown_text(text: str) -> str:
    """One line of Markdown that renders as `text`."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", " ".join(visible(text).split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def spreadsheet_text(text: str) -> str:
    """A cell that a spreadsheet will not run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text
