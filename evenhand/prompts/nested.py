"""The texts inside a cell, be it text, nested JSON, JSON within a text, or a chat."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from evenhand.english.recast.parts import Text
from evenhand.prompts.chats import ROLES
from evenhand.specs.tables import column_name

Rewrite = Callable[[Text], str]

# A string, or a mark that opens or closes an object, in: {"name": "Ann", "tags": ["new"]}
_JSON_PIECE = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}]')


def rewrite_texts(value: Any, rewrite: Rewrite, column: str = "") -> Any:
    """`value` with each of its texts rewritten, in order. A chat's structure stays."""
    return _rewritten(value, rewrite, Text("", column))


def texts_in(value: Any, column: str = "") -> list[Text]:
    """The texts that `rewrite_texts` would rewrite, in its order."""
    found = []

    def note(text: Text) -> str:
        found.append(text)
        return text.text

    rewrite_texts(value, note, column)
    return found


def fields_in(value: Any, *keys: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each text, number or flag in `value`, after the keys that lead to it."""
    if isinstance(value, str) and _is_json(value):
        value = json.loads(value)
    if isinstance(value, Mapping):
        for key, entry in value.items():
            yield from fields_in(entry, *keys, column_name(key))
    elif isinstance(value, list | tuple):
        for entry in value:
            yield from fields_in(entry, *keys)
    else:
        yield keys, value


def _rewritten(value: Any, rewrite: Rewrite, at: Text, place: int = 0) -> Any:
    if isinstance(value, str):
        is_json = _is_json(value)
        return _rewritten_json(value, rewrite, at) if is_json else rewrite(replace(at, text=value))
    if isinstance(value, list | tuple):
        return [_rewritten(entry, rewrite, at, place) for place, entry in enumerate(value)]
    if not isinstance(value, Mapping):
        return value
    kept, speaker = _structure(value), at.speaker
    if value.get("role") in ROLES:
        speaker = "system" if value["role"] == "developer" else value["role"]
    at = replace(at, speaker="tool" if _is_call(value) else speaker)
    return {
        _key(key, rewrite): entry
        if key in kept
        else _rewritten(entry, rewrite, _under(at, place, key))
        for key, entry in value.items()
    }


def _key(key: str, rewrite: Rewrite) -> str:
    """A key may be data too, as in a table of accounts by name or by email."""
    return rewrite(Text(key)) if " " in key or "@" in key else key


def _under(at: Text, place: int, key: str) -> Text:
    """Where a value stands, in the record at this place under `at`."""
    is_said = at.speaker and key in ("content", "text")
    record = (*at.record, f"{at.key} {place}")
    return Text("", "" if is_said else column_name(key), record, at.speaker)


def _structure(mapping: Mapping[str, Any]) -> tuple[str, ...]:
    """The keys of a message or a tool call that are protocol, and nobody's words."""
    if mapping.get("role") in ROLES:
        return ("role", "tool_call_id")
    if isinstance(mapping.get("function"), Mapping):
        return ("id", "type")
    return ("name",) if _is_call(mapping) else ()


def _is_call(mapping: Mapping[str, Any]) -> bool:
    """A person's record may have `arguments` too, but no tool has a space in its name."""
    return "arguments" in mapping and " " not in str(mapping.get("name"))


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _rewritten_json(text: str, rewrite: Rewrite, at: Text) -> str:
    """String by string, so that its spacing and numbers stay as they were written."""
    places, starts = [at], []

    def piece(found: re.Match[str]) -> str:
        if found[0] == "{":
            places.append(places[-1])
            starts.append(found.start())
        elif found[0] == "}":
            del places[-1], starts[-1]
        elif found[2]:
            places[-1] = _under(places[-2], starts[-1], key := json.loads(found[1]))
            if (new := _key(key, rewrite)) != key:
                return json.dumps(new, ensure_ascii=False) + found[2]
        else:
            old = json.loads(found[1])
            new = _rewritten(old, rewrite, places[-1])
            return found[0] if new == old else json.dumps(new, ensure_ascii=False)
        return found[0]

    return _JSON_PIECE.sub(piece, text)
