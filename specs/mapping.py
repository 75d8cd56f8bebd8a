"""A spec that Python hands over as a mapping, which may hold functions and data frames."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from evenhand.specs.document import IN_MEMORY, MAX_DEPTH, Document
from evenhand.specs.errors import InputError, KeyPath


@dataclass
class GivenFunction:
    """Its one field is what gets stored and hashed. The code counts in the model's version."""

    function: str

    def __init__(self, given: Callable[..., Any]):
        self.function = getattr(given, "__name__", "function")
        self._given = given

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._given(*arguments, **named)

    @property
    def unwrapped(self) -> Callable[..., Any]:
        return self._given


def remembered(call: Any) -> Any:
    """A stand-in for a `GivenFunction` that was stored. Comparing runs needs only its name."""
    if not (isinstance(call, dict) and call.keys() == {"function"}):
        return call

    def gone(text: str) -> None:
        raise LookupError("this function was only in memory")

    gone.__name__ = str(call["function"])
    return gone


class _MappingDocument(Document):
    def error(self, message: str, keys: KeyPath) -> InputError:
        return _error(message, keys)


def read_mapping(spec: Mapping[str, Any]) -> Document:
    """A copy, in the values that YAML would give. Its paths are relative to the working folder."""
    return _MappingDocument(IN_MEMORY, _plain(spec, ()), {})


def _error(message: str, keys: KeyPath) -> InputError:
    return InputError(message, "spec" + "".join(f"[{key!r}]" for key in keys))


def _plain(value: Any, keys: KeyPath) -> Any:
    if len(keys) > MAX_DEPTH:
        raise _error(f"this is nested over {MAX_DEPTH} deep. Flatten it.", keys[:4])
    if (rows := _rows_of(value, keys)) is not None:
        value = rows
    elif hasattr(value, "tolist"):  # NumPy's arrays and numbers.
        value = value.tolist()
    match value:
        case Enum():
            return _plain(value.value, keys)
        case float() if math.isnan(value) and "items" in keys:  # How pandas leaves a cell blank.
            return None
        case None | str() | int() | float():
            return value
        case Mapping():
            return {str(key): _plain(entry, (*keys, str(key))) for key, entry in value.items()}
        case list() | tuple() | range():
            return [_plain(entry, (*keys, index)) for index, entry in enumerate(value)]
        case PurePath() | date() | time() | Decimal() | UUID():
            return str(value)
    if callable(value) and keys[-1] == "call":
        return GivenFunction(value)
    if callable(value) and keys[-1] == "function":
        return {"call": GivenFunction(value)}
    if callable(value) and keys[-2:-1] == ("extract",):
        return {"function": {"call": GivenFunction(value)}}
    raise _error(
        f"a spec cannot hold a {type(value).__name__} here. Give text, a number, a list or a "
        "mapping. A function goes in `call` or `extract`, and a data frame in `items`.",
        keys,
    )


def _rows_of(frame: Any, keys: KeyPath) -> list[dict[Any, Any]] | None:
    """Told by its methods, so that no library is imported to ask."""
    kind = type(frame)
    if hasattr(kind, "collect_schema") and hasattr(kind, "lazy"):  # polars
        return frame.lazy().collect().to_dicts()
    if hasattr(kind, "to_pylist"):  # Arrow
        return frame.to_pylist()
    if not hasattr(kind, "itertuples"):
        return None
    if any(name not in (None, *frame.columns) for name in frame.index.names):
        frame = frame.reset_index()
    if not frame.columns.is_unique:
        raise _error("two columns of this data frame have one name. Rename one.", keys)
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
