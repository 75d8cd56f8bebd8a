"""The slices that an item column cuts a probe into."""

from typing import Any

import orjson

BLANK = "(blank)"


def slice_label(column: str, value: Any) -> str:
    """`column=value`. Items with no value form a slice of their own, so that none escapes."""
    text = value if value is None or isinstance(value, str) else orjson.dumps(value, str).decode()
    return f"{column}={(text or '').strip() or BLANK}"
