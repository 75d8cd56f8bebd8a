"""The slices that an item column cuts a probe into."""

from collections.abc import Mapping
from typing import Any

import orjson

BLANK = "(blank)"


def slice_value(value: Any) -> str:
    """Items with no value form a slice of their own, so that none escapes."""
    return (as_text(value) or "").strip() or BLANK


def slice_label(column: str, value: Any) -> str:
    """`column=value`, for people to read. Either part may hold "=" too."""
    return f"{column}={slice_value(value)}"


def in_slice(column: str, value: Any) -> dict[str, Any]:
    """The fields of an `Evidence` that name a slice."""
    return {"slice": slice_label(column, value), "by": column, "slice_value": slice_value(value)}


def as_text(value: Any) -> str | None:
    """An item's value as text: numbers, truth values and lists as JSON spells them."""
    return value if value is None or isinstance(value, str) else orjson.dumps(value, str).decode()


def texts_in(value: Any) -> list[str]:
    """Each value in nested data, as text. In its JSON, escapes would run into the words."""
    if value is None or isinstance(value, str):
        return [value] if value else []
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [text for entry in value for text in texts_in(entry)]
    return [str(as_text(value))]
