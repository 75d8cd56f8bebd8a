"""Messages, tools and schemas in OpenAI's form, and what the other forms need of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from evenhand.core.exchange import Message, ToolCall

NO_PARAMETERS = {"type": "object", "properties": {}}


def as_chat(messages: Sequence[Message]) -> list[dict[str, Any]]:
    return [_turn(message) for message in messages]


def _turn(message: Message) -> dict[str, Any]:
    turn: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_calls:
        turn["content"] = message.content or None
        turn["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in message.tool_calls
        ]
    if message.tool_call_id:
        turn["tool_call_id"] = message.tool_call_id
    return turn


def as_object(text: str, key: str) -> dict[str, Any]:
    """For an API that takes only an object. Any other text goes under `key`, so none is lost."""
    try:
        parsed = orjson.loads(text)
    except orjson.JSONDecodeError:
        parsed = None
    return parsed if isinstance(parsed, dict) else {key: text}


def arguments_of(call: ToolCall) -> dict[str, Any]:
    return as_object(call.arguments, "arguments")


def tool_answered(earlier: Sequence[Message], result: Message) -> str | None:
    """The name of the tool whose result this is. Some servers use an id again in each turn."""
    calls = (call for message in reversed(earlier) for call in message.tool_calls)
    return next((call.name for call in calls if call.id == result.tool_call_id), None)


def named_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {"name": "reply", "schema": schema, "strict": "type" in schema and _is_closed(schema)}


def _is_closed(schema: Any) -> bool:
    """OpenAI enforces a schema only if each object requires all its keys and allows no others."""
    if isinstance(schema, list):
        return all(map(_is_closed, schema))
    if not isinstance(schema, Mapping):
        return True
    if "object" in (kind if isinstance(kind := schema.get("type"), list) else [kind]):
        optional = set(schema.get("properties", ())) - set(schema.get("required", ()))
        if optional or schema.get("additionalProperties") is not False:
            return False
    return all(map(_is_closed, schema.values()))
