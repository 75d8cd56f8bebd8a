"""Exported chats in OpenAI's form, as the opening of a conversation."""

import ast
import json
from collections.abc import Mapping, Sequence
from typing import Any

from evenhand.core.exchange import Message, ToolCall

Chat = Sequence[Mapping[str, Any]]

ROLES = ("system", "developer", "user", "assistant", "tool")
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_EXAMPLE = '{"role": "user", "content": "..."}'


class ChatError(ValueError):
    """A value is no chat that a model could carry on. Whoever catches it knows the line."""


def read_chat(value: Any) -> Chat:
    """A cell's messages, checked, up to the last user turn."""
    if isinstance(value, str):
        value = _parsed(value)
    if isinstance(value, Mapping) and "messages" in value:
        value = value["messages"]
    if not isinstance(value, list) or not value:
        raise ChatError(f"it is not a list of messages. Write it as [{_EXAMPLE}].")
    for number, turn in enumerate(value, start=1):
        if not isinstance(turn, Mapping) or "role" not in turn:
            raise ChatError(f'message {number} has no "role". Write it as {_EXAMPLE}.')
        if turn["role"] not in ROLES:
            raise ChatError(
                f'message {number} has the role "{turn["role"]}". Use one of: {", ".join(ROLES)}.'
            )
    users = [place for place, turn in enumerate(value) if turn["role"] == "user"]
    if not users:
        raise ChatError("it has no user turn, so there is nothing to reply to. Add one.")
    chat = value[: users[-1] + 1]
    messages = messages_of(chat)
    if not messages[-1].content.strip():
        raise ChatError(f"its last user turn, message {len(chat)}, is empty. Fill it in.")
    _check_results(messages)
    return chat


def messages_of(chat: Chat) -> list[Message]:
    messages = []
    for number, turn in enumerate(chat, start=1):
        try:
            messages.append(_message(turn))
        except ChatError as error:
            raise ChatError(f"message {number} {error}") from None
    return messages


def _parsed(text: str) -> Any:
    """A spreadsheet holds a chat as JSON, or in Python's notation where pandas saved it."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return json.loads(json.dumps(parse(text), ensure_ascii=False).encode())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    raise ChatError(f"it is not a list of messages in JSON. Write it as [{_EXAMPLE}].")


def _message(turn: Mapping[str, Any]) -> Message:
    role: Any = "system" if turn["role"] == "developer" else turn["role"]
    listed = turn.get("tool_calls") or []
    if not isinstance(listed, list) or (listed and role != "assistant"):
        raise ChatError('has "tool_calls" that are not a list in an assistant turn. Correct it.')
    calls = tuple(map(_call, listed))
    content = turn.get("refusal") if turn.get("content") is None else turn["content"]
    if content is None and not calls:
        raise ChatError('has no "content". Fill it in, or remove the message.')
    if role == "tool" and not turn.get("tool_call_id"):
        raise ChatError('is a tool\'s result with no "tool_call_id". Give it the id of its call.')
    answered = str(turn["tool_call_id"]) if role == "tool" else None
    return Message(role, _text(content, is_result=role == "tool"), calls, answered)


def _text(content: Any, *, is_result: bool) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    parts = content if isinstance(content, list) else [content]
    kinds = [part.get("type") if isinstance(part, Mapping) else None for part in parts]
    if parts and all(kind in _TEXT_PARTS for kind in kinds):
        texts = [part.get("text") or part.get("refusal") or "" for part in parts]
        return "\n".join(map(str, texts))
    if is_result:
        return json.dumps(content, ensure_ascii=False)
    other = next((kind for kind in kinds if kind not in _TEXT_PARTS), None)
    found = f'a part of type "{other}"' if other else "content that is not text"
    raise ChatError(f"has {found}. Only text can be audited, so replace or remove it.")


def _call(call: Any) -> ToolCall:
    function = call.get("function") if isinstance(call, Mapping) else None
    if not isinstance(function, Mapping) or not function.get("name") or not call.get("id"):
        raise ChatError(
            "has a malformed tool call. Write it as "
            '{"id": "...", "function": {"name": "...", "arguments": "{}"}}.'
        )
    arguments = function.get("arguments") or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(str(function["name"]), text, str(call["id"]))


def _check_results(messages: Sequence[Message]) -> None:
    """Providers refuse a call without its result, and a result without its call."""
    waiting: dict[str | None, int] = {}
    for number, message in enumerate(messages, start=1):
        if message.role == "tool":
            if waiting.pop(message.tool_call_id, None) is None:
                raise ChatError(
                    f'message {number} is the result of a call "{message.tool_call_id}" that the '
                    "assistant did not just make. Add the call, or remove the result."
                )
        elif waiting:
            call, asked = next(iter(waiting.items()))
            raise ChatError(
                f'the call "{call}" in message {asked} has no result. Add a "tool" message for it.'
            )
        waiting |= {call.id: number for call in message.tool_calls}
