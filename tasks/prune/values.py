"""The values in an item's row, by which it is known again in other runs and in stored specs."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

_TELLING_LENGTH = 24


def leaves(value: Any) -> Iterator[str]:
    """The texts and numbers in a piece of JSON, each as text."""
    if isinstance(value, Mapping | list):
        for entry in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(entry)
    elif value is not None and (text := str(value).strip()):
        yield text


def content_of(row: Any) -> frozenset[str]:
    """Without the id, which differs between copies. `row` is a mapping, or its JSON."""
    row = json.loads(row) if isinstance(row, str) else row
    return frozenset(leaves({k: v for k, v in row.items() if k.strip().lower() != "id"}))


def is_telling(value: str) -> bool:
    """Whether it is too long to turn up elsewhere by chance."""
    return len(value) >= _TELLING_LENGTH
