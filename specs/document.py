"""YAML 1.2 with the line of every key. The parser is libyaml; the typing of scalars is ours."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from evenhand.specs.decoding import read_text
from evenhand.specs.errors import InputError, KeyPath
from evenhand.specs.fields import Spelled

# A few lines of aliases can expand to fill the memory, and deep nesting overflows the stack.
MAX_BYTES = 20_000_000
MAX_DEPTH = 50
MAX_VALUES = 2_000_000
IN_MEMORY = Path("<mapping>")
"""Stands for the path of a spec that was never a file."""

_NULL = {"", "~", "null", "Null", "NULL"}
_BOOLEAN = re.compile(r"true|True|TRUE|false|False|FALSE")
# YAML 1.2's decimal numbers. The caps on digits keep a long id as text, and every number finite.
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]{1,30}|[0-9]{1,30}(\.[0-9]{0,30})?)([eE][-+]?[0-9]{1,2})?")
_COLON = re.compile(r"\s*:")
# “yes”, as a word processor writes "yes".
_CURLY_WORD = re.compile(r"[“„‘]\S+[”“’]")
_NO_BREAK = "This has a no-break space, as text copied from a page does. Retype the spaces."
_QUOTE_IT = 'Check the indentation, and quote text that holds ": " or starts with "{{".'


@dataclass(frozen=True)
class Document:
    path: Path
    data: Any
    lines: dict[KeyPath, int]

    def error(self, message: str, keys: KeyPath) -> InputError:
        """An error at the line of `keys`, or of the nearest block around them."""
        around = (keys[:length] for length in range(len(keys), 0, -1))
        return InputError(
            message, self.path, next((self.lines[k] for k in around if k in self.lines), 1)
        )


def read_document(path: Path) -> Document:
    if path.name == IN_MEMORY.name:
        raise InputError(
            "this run's spec was a mapping in Python. Save it as YAML, and pass --spec."
        )
    if not path.is_file():
        raise InputError("there is no such file. `evenhand init` writes a starter spec.", path)
    if path.stat().st_size > MAX_BYTES:
        limit = f"{MAX_BYTES // 1_000_000} MB"
        raise InputError(f"a spec may be {limit} at most. Move its items to a file.", path)
    return parse_document(read_text(path), path)


def parse_document(text: str, path: Path) -> Document:
    builder = _Builder(path, text)
    try:
        return Document(path, builder.document(), builder.lines)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = _remedy(text.split("\n")[max(line - 2, 0) : line])
        raise InputError(f"this is not YAML: {error.problem}. {remedy}", path, line) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise InputError("YAML allows no control characters. Remove it.", path, line) from None


def _remedy(last_lines: list[str]) -> str:
    """The parser may notice a fault one line late."""
    if any(re.match(r"[ -]*(\w+:)?\xa0", line) for line in last_lines):
        return _NO_BREAK
    has_tab = any(re.match(r" *\t", line) for line in last_lines)
    return "Indent with spaces, not tabs." if has_tab else _QUOTE_IT


class _Builder:
    """Builds values from the parser's events, so that a limit is met before memory is spent."""

    def __init__(self, path: Path, text: str):
        self.lines: dict[KeyPath, int] = {}
        self._path, self._text = path, text
        self._events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0

    def document(self) -> Any:
        data = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, ())
                if data is not None and value is not None:
                    raise self._error('a file holds one spec. Remove the "---" above.', event)
                data = value if data is None else data
        return data

    def _value(self, event: Any, keys: KeyPath) -> Any:
        if len(keys) > MAX_DEPTH:
            raise self._error(f"this is nested over {MAX_DEPTH} deep. Flatten it.", event)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag not in {None, "!", "tag:yaml.org,2002:str"}:
            raise self._error('a spec has no tags. Quote text that starts with "!".', event)
        count_before = self._count
        self._count += 1
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(keys)
        else:
            value = self._mapping(keys)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - count_before
        return value

    def _scalar(self, event: Any) -> Any:
        if event.style or event.tag:
            return event.value
        if _CURLY_WORD.fullmatch(event.value):
            message = f"the curly quotes of {event.value[:40]} would be part of the value."
            raise self._error(f'{message} Use straight ones: "...".', event)
        return _typed(event.value)

    def _key(self, event: Any) -> str:
        if not isinstance(event, yaml.ScalarEvent):
            raise self._error('a key must be text. Quote text that starts with "{{".', event)
        if not event.style and re.match(r"-?\xa0", event.value):
            raise self._error(_NO_BREAK, event)
        # YAML reads {pay: 1,200} as a pay of 1, and a key "200" with no value.
        if not _COLON.match(self._text, event.end_mark.index if event.end_mark else 0):
            message = f'"{event.value[:40]}" has no ": " after it. Between braces, a comma ends a'
            raise self._error(f"{message} value: quote such text, and write 0.5 or 1200.", event)
        return str(event.value)

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(f'no &{event.anchor} stands above. Quote text with a "*".', event)
        value, size = self._anchors[event.anchor]
        self._count += size
        if self._count > MAX_VALUES:
            raise self._error(f"aliases expand to over {MAX_VALUES:,} values. Use fewer.", event)
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _sequence(self, keys: KeyPath) -> list[Any]:
        entries = []
        for index, event in enumerate(self._children()):
            self.lines[*keys, index] = event.start_mark.line + 1
            entries.append(self._value(event, (*keys, index)))
        return entries

    def _mapping(self, keys: KeyPath) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._children():
            key = self._key(event)
            if key in entries:
                first = self.lines[*keys, key]
                raise self._error(f'"{key}" is already set on line {first}. Keep one.', event)
            self.lines[*keys, key] = event.start_mark.line + 1
            value = self._value(next(self._events), (*keys, key))
            if key != "<<":
                entries[key] = value
                continue
            for block in value if isinstance(value, list) else [value]:
                if not isinstance(block, dict):
                    raise self._error('"<<" merges mappings alone. Give it one.', event)
                merged = block | merged
        return merged | entries

    def _error(self, message: str, event: Any) -> InputError:
        return InputError(message, self._path, event.start_mark.line + 1)


def _typed(text: str) -> Any:
    """An unquoted scalar. It stays text where a number would be written back otherwise."""
    value: bool | int | float
    if text in _NULL:
        return None
    if _BOOLEAN.fullmatch(text):
        value = text.lower() == "true"
    elif _INTEGER.fullmatch(text):
        value = int(text)
    elif _FLOAT.fullmatch(text):
        value = float(text)
    else:
        return text
    if str(value).lower() == text:
        return value
    spelled = Spelled(text)
    spelled.value = value
    return spelled
