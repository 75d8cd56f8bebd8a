"""A key's type in words, and a value as a spec would spell it."""

import json
import re
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from .markdown import listed

_NOUNS = {
    "string": "text",
    "integer": "whole number",
    "boolean": "`true` or `false`",
    "array": "list",
    "object": "mapping",
}
_BOUNDS = {
    "minimum": "from {:,}",
    "exclusiveMinimum": "above {:,}",
    "maximum": "at most {:,}",
    "exclusiveMaximum": "below {:,}",
}


def as_typed(value: Any) -> str:
    plain = to_jsonable_python(value)
    if isinstance(plain, dict):
        entries = (f"{key}: {as_typed(entry)}" for key, entry in plain.items())
        return f"{{{', '.join(entries)}}}"
    if isinstance(plain, list):
        return f"[{', '.join(map(as_typed, plain))}]"
    is_bare = isinstance(plain, str) and re.fullmatch(r"[\w.-]+", plain)
    return plain if is_bare else json.dumps(plain, ensure_ascii=False)


def in_words(schema: Mapping[str, Any]) -> str:
    """The type that a JSON Schema allows, one level deep. A key's meaning tells the rest."""
    choices = (f"{_noun(one)}{_detail(one)}" for one in _choices(schema))
    return listed(sorted(dict.fromkeys(choices), key=lambda words: words.startswith("list")))


def _choices(schema: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    if "anyOf" not in schema:
        return [] if schema.get("type") == "null" else [schema]
    return [one for choice in schema["anyOf"] for one in _choices(choice)]


def _noun(schema: Mapping[str, Any]) -> str:
    if values := schema.get("enum", [schema["const"]] if "const" in schema else None):
        return listed([f"`{as_typed(value)}`" for value in values])
    if "prefixItems" in schema:
        return f"[{', '.join(map(_noun, schema['prefixItems']))}]"
    if schema.get("format") == "path":
        return "file"
    kind = schema.get("type", "object" if "$ref" in schema else "anything")
    # `Text` has several types, since it also takes what YAML reads as a number or a truth value.
    return "text" if isinstance(kind, list) else _NOUNS.get(kind, kind)


def _detail(schema: Mapping[str, Any]) -> str:
    """A number's bounds, or what a list or a mapping holds."""
    entries = schema.get("items", schema.get("additionalProperties"))
    if isinstance(entries, dict) and entries:
        nouns = dict.fromkeys(map(_noun, _choices(entries)))
        return f" of {listed([noun if '`' in noun else f'{noun}s' for noun in nouns])}"
    if {"minimum", "maximum"} <= schema.keys():
        return f" from {schema['minimum']:,} to {schema['maximum']:,}"
    bounds = [words.format(schema[key]) for key, words in _BOUNDS.items() if key in schema]
    return f" {' and '.join(bounds)}".rstrip()
