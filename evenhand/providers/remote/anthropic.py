"""Anthropic's Messages API."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import Any

from evenhand.core.exchange import Ability, Message, Reply, Request
from evenhand.providers.base import TransientError
from evenhand.providers.remote import parts
from evenhand.providers.remote.base import Api, Body
from evenhand.providers.remote.chats import NO_PARAMETERS, arguments_of
from evenhand.providers.remote.failures import message_of, quota_spent, retry_after
from evenhand.providers.remote.options import BatchSpec
from evenhand.providers.remote.replies import generated, token_count
from evenhand.providers.remote.transport import Response

_API_VERSION = "2026-10-21"
_SPEND_LIMITS = ("enforced_spend_limit_reached", "contract_spend_limit_reached")
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Anthropic(Api[BatchSpec]):
    Options = BatchSpec
    default_url = "https://api.anthropic.com"
    default_key_variable = "ANTHROPIC_API_KEY"
    key_header = "x-api-key"
    fixed_headers = (("anthropic-version", _API_VERSION),)
    dispensable = ("temperature",)
    essential = (("system",), ("tools",), ("output_config", "format"))

    @property
    def abilities(self) -> frozenset[Ability]:
        return frozenset({"sample", "tools", "schema"})

    @cached_property
    def url(self) -> str:
        return self.at("/v1/messages", strip=("/v1",))

    def body(self, request: Request) -> Body:
        system = "\n\n".join(m.content for m in request.messages if m.role == "system")
        reply_format = {"type": "json_schema", "schema": request.schema}
        return self.finish(
            {
                "model": self.options.model,
                "system": system or None,
                "messages": _turns(m for m in request.messages if m.role != "system"),
                "max_tokens": self.token_limit(request),
                # The API no longer lists a temperature, so the probes' default of 0 is not sent.
                "temperature": request.temperature or None,
                "tools": [_tool(**tool["function"]) for tool in request.tools] or None,
                "output_config": {"format": reply_format} if request.schema else None,
            }
        )

    def failed(self, body: Body, response: Response) -> Reply:
        """Only the code tells a spent quota here, since a 429 that passes may name no wait."""
        if response.status != 429:
            return super().failed(body, response)
        said = f"HTTP 429: {message_of(response)}"
        if any(code in response.text for code in _SPEND_LIMITS):
            raise quota_spent(said)
        raise TransientError(said, wait=retry_after(response.headers), throttled=True)

    def read(self, response: Response, request: Request) -> Reply:
        data = response.data
        usage = data.get("usage") or {}
        return generated(
            response,
            parts.of_anthropic(data),
            served_by=data.get("model"),
            tokens=(
                token_count(*map(usage.get, _INPUT_COUNTS)),
                token_count(usage.get("output_tokens")),
            ),
        )


def _tool(parameters: Any = None, **fields: Any) -> Body:
    return {**fields, "input_schema": NO_PARAMETERS | (parameters or {})}


def _turns(messages: Iterable[Message]) -> list[Body]:
    turns: list[Body] = []
    for are_results, run in groupby(messages, lambda message: message.role == "tool"):
        if are_results:
            results = [
                {"type": "tool_result", "tool_use_id": _id(m.tool_call_id), "content": m.content}
                for m in run
            ]
            turns.append({"role": "user", "content": results})
        else:
            turns += [{"role": m.role, "content": _content(m)} for m in run]
    return turns


def _content(message: Message) -> str | list[Body]:
    if not message.tool_calls:
        return message.content
    said = [{"type": "text", "text": message.content}] if message.content.strip() else []
    calls = [
        {"type": "tool_use", "id": _id(call.id), "name": call.name, "input": arguments_of(call)}
        for call in message.tool_calls
    ]
    return [*said, *calls]


def _id(call_id: str | None) -> str:
    """Other vendors' ids, such as "functions.refund:0", have characters that it refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call_id or "")
