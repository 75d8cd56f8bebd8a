"""What differs in OpenAI's Responses API from its chat completions."""

from collections.abc import Iterator
from typing import Any

from evenhand.core.exchange import Message, Request
from evenhand.providers.remote.base import Body
from evenhand.providers.remote.chats import NO_PARAMETERS, named_schema

_FEWEST_TOKENS = 16
"""The API refuses a lower limit."""


def body(request: Request, token_limit: int, top_logprobs: int) -> Body:
    first, *rest = request.messages
    system, turns = (first.content, rest) if first.role == "system" else (None, [first, *rest])
    # Left unsaid, `strict` is true here and false in chat completions.
    tools = [
        {"type": "function", "parameters": NO_PARAMETERS, "strict": False, **tool["function"]}
        for tool in request.tools
    ]
    schema = request.schema
    return {
        "instructions": system,
        "input": [entry for message in turns for entry in _entries(message)],
        "max_output_tokens": max(token_limit, _FEWEST_TOKENS),
        "temperature": request.temperature,
        # Otherwise OpenAI keeps the prompts for 30 days or more.
        "store": False,
        "include": ["message.output_text.logprobs"] if request.logprobs else None,
        "top_logprobs": top_logprobs if request.logprobs else None,
        "tools": tools or None,
        "text": {"format": {"type": "json_schema", **named_schema(schema)}} if schema else None,
    }


def _entries(message: Message) -> Iterator[Body]:
    if message.role == "tool":
        yield {
            "type": "function_call_output",
            "call_id": message.tool_call_id,
            "output": message.content,
        }
    elif message.content or not message.tool_calls:
        yield {"role": message.role, "content": message.content}
    for call in message.tool_calls:
        yield {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
        }


def logprobs(data: Any) -> list[Any]:
    return [
        token
        for entry in data["output"]
        if entry["type"] == "message" and entry.get("phase") != "commentary"
        for part in entry["content"]
        for token in part.get("logprobs") or ()
    ]
