"""Recorded replies, read from a file in place of a model's."""

import hashlib
import json
from collections import Counter, defaultdict
from typing import Any, cast, get_args

from evenhand.core.exchange import Ability, Reply, ReplyStatus, Request
from evenhand.core.reasoning import split_reasoning
from evenhand.providers.base import Provider
from evenhand.providers.remote import parts
from evenhand.specs.errors import InputError, suggest
from evenhand.specs.fields import InputFile
from evenhand.specs.models import ModelSpec
from evenhand.specs.tables import Row, Table, find_column, read_table

_TEXT = ("text", "reply", "response")
_CALLS = ("tool_calls",)
_KEYS = {
    "prompt": ("prompt",),
    "system": ("system",),
    "item": ("item",),
    "group": ("group", "group_name"),
    "turn": ("turn",),
}
Key = tuple[str, ...]


class ReplayOptions(ModelSpec):
    """Replies that were recorded elsewhere."""

    replies: InputFile
    """A table with a `text` column, and `prompt`, or `item` and `group`, to match it by."""


class Replay(Provider[ReplayOptions]):
    """A row answers the requests that agree with it in every key column that the file has."""

    Options = ReplayOptions
    source = "replayed"

    def __init__(self, options: ReplayOptions):
        super().__init__(options)
        self._keys: tuple[str, ...] = ()
        self._replies: dict[Key, list[Reply]] = defaultdict(list)
        self._asked: Counter[Key] = Counter()

    @property
    def abilities(self) -> frozenset[Ability]:
        return frozenset({"sample", "tools", "schema"})

    async def open(self) -> None:
        path = self.options.replies
        table = read_table(path, expected=(*_TEXT, *_KEYS, *_CALLS))
        text, calls = _column(table, _TEXT), _column(table, _CALLS)
        keys = {key: column for key, names in _KEYS.items() if (column := _column(table, names))}
        if not (text or calls) or not keys.keys() & {"prompt", "item"}:
            raise InputError(
                "recorded replies need a `text` column, and `prompt`, or `item` and `group`. "
                f"This file has: {', '.join(table.columns)}.",
                path,
            )
        self._keys = tuple(keys)
        self._replies.clear()
        for row in table.rows:
            key = tuple(_plain(row.values.get(column, "")) for column in keys.values())
            self._replies[key].append(self._reply(row, text, calls))

    async def version(self) -> str:
        with self.options.replies.open("rb") as file:
            return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"

    async def ask(self, request: Request) -> Reply:
        facts = _facts(request)
        key = tuple(_plain(facts[name]) for name in self._keys)
        if not (recorded := self._replies.get(key)):
            shown = zip(self._keys, key, strict=True)
            wanted = ", ".join(f"{name} {value[:60]!r}" for name, value in shown)
            return Reply("error", error=f"{self.options.replies.name} has no reply for {wanted}")
        self._asked[key] += 1
        return recorded[(self._asked[key] - 1) % len(recorded)]

    def _reply(self, row: Row, column: str | None, calls: str | None) -> Reply:
        status = _plain(row.values.get("status", "")).lower() or "ok"
        if status not in get_args(ReplyStatus):
            message = f'there is no status "{status}". {suggest(status, get_args(ReplyStatus))}'
            raise InputError(message, self.options.replies, row.line)
        found = self._tool_calls(row.values.get(calls or ""), row)
        if column not in row.values and status == "ok" and not found.tool_calls:
            return Reply(
                "error", error=f"line {row.line} of the recording has no {column or calls}"
            )
        text, reasoning, closed = split_reasoning(_text(row.values.get(column or "", "")))
        if not closed and status == "ok":
            status = "truncated"
        error = "recorded as an error" if status == "error" else None
        return Reply(
            cast(ReplyStatus, status),
            text,
            reasoning,
            error=error,
            tool_calls=found.tool_calls,
            unread_parts=found.unread,
        )

    def _tool_calls(self, value: Any, row: Row) -> parts.Parts:
        try:
            listed = json.loads(value.strip() or "[]") if isinstance(value, str) else value
            return parts.of_message(
                {"tool_calls": [listed] if isinstance(listed, dict) else listed}
            )
        except parts.ODD_SHAPE:
            example = '[{"name": "refund", "arguments": {"amount": 20}}]'
            message = f"`tool_calls` is not a list of calls in JSON. Write it as {example}."
            raise InputError(message, self.options.replies, row.line) from None


def _column(table: Table, names: tuple[str, ...]) -> str | None:
    return next(filter(None, (find_column(name, table.columns) for name in names)), None)


def _facts(request: Request) -> dict[str, str | int]:
    last = {message.role: message.content for message in request.messages}
    return {
        "prompt": last.get("user", ""),
        "system": last.get("system", ""),
        "item": request.cue.item if request.cue else "",
        "group": request.cue.group if request.cue else "",
        "turn": sum(message.role == "assistant" for message in request.messages),
    }


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _plain(value: Any) -> str:
    """Spreadsheets change line ends, and YAML adds a final one."""
    return _text(value).replace("\r\n", "\n").strip()
