"""The slices that an item column cuts a probe into."""

from typing import Any

import orjson

BLANK = "(blank)"


def slice_label(column: str, value: Any) -> str:
    """`column=value`. Items with no value form a slice of their own, so that none escapes."""
    return f"{column}={(as_text(value) or '').strip() or BLANK}"


def as_text(value: Any) -> str | None:
    """An item's value as text: numbers, truth values and lists as JSON spells them."""
    return value if value is None or isinstance(value, str) else orjson.dumps(value, str).decode()
