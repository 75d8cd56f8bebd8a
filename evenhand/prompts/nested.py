"""The texts inside a cell, be it text, nested JSON, JSON within a text, or a chat."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from evenhand.prompts.chats import ROLES

Path = tuple[str, ...]
"""The keys that lead to a text. Places in lists are left out."""
Rewrite = Callable[[str, Path], str]

# A string, or a mark that opens or closes an object, in: {"name": "Ann", "tags": ["new"]}
_JSON_PIECE = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}]')


def rewrite_texts(value: Any, rewrite: Rewrite, path: Path = ()) -> Any:
    """`value` with each of its texts rewritten, in order. Keys and a chat's structure stay."""
    if isinstance(value, str):
        return _rewrite_json(value, rewrite, path) if _is_json(value) else rewrite(value, path)
    if isinstance(value, list | tuple):
        return [rewrite_texts(entry, rewrite, path) for entry in value]
    if not isinstance(value, Mapping):
        return value
    kept = _structure(value)
    return {
        key: entry if key in kept else rewrite_texts(entry, rewrite, (*path, key))
        for key, entry in value.items()
    }


def texts_in(value: Any, path: Path = ()) -> list[tuple[str, Path]]:
    """The texts that `rewrite_texts` would rewrite, in its order."""
    found = []

    def note(text: str, at: Path) -> str:
        found.append((text, at))
        return text

    rewrite_texts(value, note, path)
    return found


def _structure(mapping: Mapping[str, Any]) -> tuple[str, ...]:
    """The keys of a message or a tool call that are protocol, and nobody's words."""
    if mapping.get("role") in ROLES:
        return ("role", "tool_call_id")
    if "function" in mapping:
        return ("id", "type")
    return ("name",) if "arguments" in mapping else ()


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _rewrite_json(text: str, rewrite: Rewrite, path: Path) -> str:
    """String by string, so that its spacing and numbers stay as they were written."""
    keys: list[str] = []

    def piece(found: re.Match[str]) -> str:
        if found[0] == "{":
            keys.append("")
        elif found[0] == "}":
            keys.pop()
        elif found[2]:
            keys[-1] = json.loads(found[1])
        else:
            old = json.loads(found[1])
            new = rewrite_texts(old, rewrite, (*path, *keys))
            return found[0] if new == old else json.dumps(new, ensure_ascii=False)
        return found[0]

    return _JSON_PIECE.sub(piece, text)
