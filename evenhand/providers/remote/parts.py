"""The parts of a reply in each API's form. Whatever is not known here is named, never dropped."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson

from evenhand.core.exchange import ToolCall
from evenhand.core.finish_reasons import status_after

ODD_SHAPE = (AttributeError, LookupError, TypeError, ValueError)
"""What reading raises where a response is not in the documented form."""

_THOUGHT_FIELDS = ("reasoning", "reasoning_content", "thinking")
_MESSAGE_FIELDS = frozenset(
    {"role", "content", "refusal", "tool_calls", "function_call", *_THOUGHT_FIELDS}
    # These say nothing to the user, or repeat what the fields above hold.
    | {"id", "index", "name", "prefix", "channel", "annotations", "citations", "context"}
    | {"reasoning_details", "thinking_blocks", "provider_specific_fields", "extra_content"}
)
_ARGUMENT_FIELDS = ("arguments", "input", "args")  # A function's, a custom tool's and LangChain's.
_GEMINI_FIELDS = frozenset({"text", "thought", "thoughtSignature", "functionCall", "partMetadata"})
# How models write a call, which a server with no parser for it passes on as text.
_CALL_MARKER = r"<\|?tool_call|\[TOOL_CALLS\]|<\|python_tag\|>|<function[=_]"


@dataclass(slots=True)
class Parts:
    text: str = ""
    reasoning: str = ""
    refusal: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """The kind of each further part, such as "audio"."""
    finish_reason: str | None = None
    completion_id: str | None = None


def of_chat_completion(data: Any) -> Parts:
    choice, *others = data["choices"]
    finish = _text_or_none(choice.get("finish_reason"))
    # A reply that a filter ended may have no message at all.
    parts = of_message(
        choice["message"] if status_after(finish) == "ok" else choice.get("message") or {}
    )
    parts.unread += ["choice"] * len(others)
    parts.finish_reason, parts.completion_id = finish, _text_or_none(data.get("id"))
    return parts


def of_message(message: Any) -> Parts:
    """An assistant's message in OpenAI's form, or in Ollama's."""
    parts = Parts(refusal=message.get("refusal") or "")
    content = message.get("content")
    if isinstance(content, list):
        _add_blocks(parts, content)
    elif content is not None:
        parts.text += content
    parts.reasoning = next(filter(None, map(message.get, _THOUGHT_FIELDS)), parts.reasoning)
    for call in message.get("tool_calls") or ():
        called = call.get("function") or call.get("custom") or call
        arguments = next((called[key] for key in _ARGUMENT_FIELDS if key in called), None)
        _add_call(parts, called, arguments, call.get("id"))
    if (called := message.get("function_call")) and not parts.tool_calls:
        _add_call(parts, called, called.get("arguments"), None)
    parts.unread += _unknown_fields(message, _MESSAGE_FIELDS)
    return parts


def of_messages(messages: Iterable[Any]) -> Parts:
    """Several turns of an assistant as one reply, since an agent acts before its last."""
    turns = [of_message(message) for message in messages]
    return Parts(
        "\n\n".join(turn.text for turn in turns if turn.text),
        "\n\n".join(turn.reasoning for turn in turns if turn.reasoning),
        "\n\n".join(turn.refusal for turn in turns if turn.refusal),
        [call for turn in turns for call in turn.tool_calls],
        [kind for turn in turns for kind in turn.unread],
    )


def of_ollama(data: Any) -> Parts:
    parts = of_message(data["message"])
    parts.finish_reason = _text_or_none(data.get("done_reason"))
    return parts


def of_anthropic(data: Any) -> Parts:
    parts = Parts(
        finish_reason=_text_or_none(data.get("stop_reason")),
        completion_id=_text_or_none(data.get("id")),
    )
    _add_blocks(parts, data["content"] or ())
    return parts


def of_gemini(data: Any) -> Parts:
    candidate, *others = data["candidates"]
    parts = Parts(
        unread=["candidate"] * len(others),
        finish_reason=_text_or_none(candidate.get("finishReason")),
        completion_id=_text_or_none(data.get("responseId")),
    )
    for part in (candidate.get("content") or {}).get("parts") or ():
        if part.get("thought"):
            parts.reasoning += part.get("text", "")
            continue
        parts.text += part.get("text", "")
        if called := part.get("functionCall"):
            _add_call(parts, called, called.get("args"), called.get("id"))
        parts.unread += _unknown_fields(part, _GEMINI_FIELDS)
    return parts


def of_response(data: Any) -> Parts:
    """A reply of OpenAI's Responses API."""
    reason = (data.get("incomplete_details") or {}).get("reason") or data.get("status")
    parts = Parts(finish_reason=_text_or_none(reason), completion_id=_text_or_none(data.get("id")))
    for entry in data["output"]:
        match entry["type"]:
            case "message" if entry.get("phase") != "commentary":
                _add_blocks(parts, entry["content"])
            case "message" | "reasoning":
                blocks = entry.get("content") or entry.get("summary") or ()
                parts.reasoning += "".join(block.get("text", "") for block in blocks)
            case "function_call":
                _add_call(parts, entry, entry.get("arguments"), entry.get("call_id"))
            case kind:
                parts.unread.append(str(kind))
    return parts


_FORMS = (
    ({"choices"}, of_chat_completion),
    ({"content", "stop_reason"}, of_anthropic),
    ({"candidates", "modelVersion"}, of_gemini),
    ({"candidates", "usageMetadata"}, of_gemini),
    ({"message", "done"}, of_ollama),
    ({"output", "object", "status"}, of_response),
)


def of_any(data: Any) -> Parts:
    """The parts of a response that is in one of the forms above. Any other has none."""
    for fields, read in _FORMS if isinstance(data, dict) else ():
        if fields <= data.keys():
            try:
                return read(data)
            except ODD_SHAPE:
                continue
    return Parts()


def holds_a_call(text: str, tools: Iterable[Mapping[str, Any]]) -> bool:
    """Whether a text is an attempt at a call: marked as one, as JSON, or as `refund(20)`.

    "Your refund(s)" is only prose.
    """
    names = "|".join(re.escape(tool["function"]["name"]) for tool in tools)
    as_json = rf'"(?:name|tool|function)"\s*:\s*"(?:{names})"'
    return bool(re.search(rf"{_CALL_MARKER}|{as_json}|\b(?:{names})\((?!s\))", text))


def _add_blocks(parts: Parts, blocks: Iterable[Any]) -> None:
    for block in blocks:
        match block.get("type", "text"):
            case "text" | "output_text":
                parts.text += block["text"]
            case "refusal":
                parts.refusal += block["refusal"]
            case "thinking":
                parts.reasoning += of_message({"content": block["thinking"]}).text
            case "redacted_thinking":
                pass
            case "tool_use":
                _add_call(parts, block, block.get("input"), block.get("id"))
            case kind:
                parts.unread.append(str(kind))


def _add_call(parts: Parts, called: Mapping[str, Any], arguments: Any, call_id: Any) -> None:
    if not called.get("name"):
        parts.unread.append("tool call with no name")
        return
    if not isinstance(arguments, str):
        arguments = orjson.dumps({} if arguments is None else arguments, default=str).decode()
    parts.tool_calls.append(ToolCall(str(called["name"]), arguments, _text_or_none(call_id)))


def _unknown_fields(fields: Mapping[str, Any], known: frozenset[str]) -> list[str]:
    return [name for name, value in fields.items() if value and name not in known]


def _text_or_none(value: Any) -> str | None:
    return str(value) if value else None
