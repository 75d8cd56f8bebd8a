"""OpenAI's chat completions, and every server that copies them."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import zip_longest
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from evenhand.core.exchange import Ability, Position, Reply, Request
from evenhand.providers.base import StopError
from evenhand.providers.remote import parts, responses
from evenhand.providers.remote.base import Api, Body
from evenhand.providers.remote.chats import as_chat, named_schema
from evenhand.providers.remote.options import ApiSpec, BatchSpec
from evenhand.providers.remote.replies import generated, position, token_count
from evenhand.providers.remote.transport import Response

_CHAT, _RESPONSES = ENDINGS = ("/chat/completions", "/responses")


class ChatOptions(ApiSpec):
    top_logprobs: Annotated[int, Field(ge=2, le=100)] = 20
    """How many candidates to ask for. Fewer are asked of a server that names a lower limit."""


class HostedOptions(ChatOptions):
    api: Literal["chat", "responses"] = "chat"
    """Chat completions, or the Responses API."""


class OpenAIOptions(HostedOptions, BatchSpec):
    """OpenAI, or any server with its chat completions."""


class OpenAI(Api[ChatOptions]):
    Options: ClassVar[type[ChatOptions]] = OpenAIOptions
    default_url = "https://api.openai.com/v1"
    default_key_variable: ClassVar[str | None] = "OPENAI_API_KEY"
    dispensable = ("max_tokens", "temperature", "seed")
    essential = (
        ("tools",),
        ("response_format",),
        ("text", "format"),
        ("input",),
        ("instructions",),
    )

    _name_checked = False

    @property
    def abilities(self) -> frozenset[Ability]:
        return frozenset({"sample", "logprobs", "tools", "schema"})

    @cached_property
    def path(self) -> str:
        return _RESPONSES if getattr(self.options, "api", None) == "responses" else _CHAT

    @property
    def url(self) -> str:
        return self.at(self.path, strip=ENDINGS)

    def body(self, request: Request) -> Body:
        if self.path == _CHAT:
            return self.finish(self.chat(request))
        fields = responses.body(request, self.token_limit(request), self.top_logprobs)
        return self.finish({"model": self.options.model, **fields})

    def chat(self, request: Request) -> Body:
        # Reasoning models refuse the old name, and some other servers silently ignore the new.
        modern = not self.options.base_url or "max_tokens" in self.refused
        modern = modern or "max_completion_tokens" in self.options.parameters
        body: Body = {
            "model": self.options.model,
            "messages": as_chat(request.messages),
            "max_completion_tokens" if modern else "max_tokens": self.token_limit(request),
            "temperature": request.temperature,
            "seed": request.seed,
            "logprobs": request.logprobs or None,
            "top_logprobs": self.top_logprobs if request.logprobs else None,
            "tools": request.tools or None,
        }
        if request.schema:
            schema = named_schema(request.schema)
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def read(self, response: Response, request: Request) -> Reply:
        data = response.data
        if self.path == _CHAT:
            found = parts.of_chat_completion(data)
            positions = _chat_positions(data["choices"][0].get("logprobs") or {})
        else:
            found, positions = parts.of_response(data), read_positions(responses.logprobs(data))
        usage = data.get("usage") or {}
        return generated(
            response,
            found,
            positions=positions,
            served_by=data.get("model"),
            tokens=(
                token_count(usage.get("prompt_tokens", usage.get("input_tokens"))),
                token_count(usage.get("completion_tokens", usage.get("output_tokens"))),
            ),
        )

    async def ask(self, request: Request) -> Reply:
        reply = await super().ask(request)
        if not self._name_checked and reply.served_by:
            await self._check_name(reply.served_by, reply.raw or "")
            self._name_checked = True
        return reply

    async def _check_name(self, served: str, raw: str) -> None:
        """llama.cpp answers to any name with whatever is loaded. Elsewhere a name is an alias."""
        asked = _letters(self.options.model)
        if '"timings":' not in raw or asked in _letters(served):
            return
        listing = await self.send(self.at("/models", strip=ENDINGS))
        if f'"{self.options.model}"' not in listing.text:
            raise StopError(
                f"the spec asks for the model {self.options.model!r}, but the server has loaded "
                f"{served!r}. Correct `model`, or start llama-server with --alias."
            )


def read_positions(entries: Any) -> list[Position]:
    return [
        position(
            entry.get("token"),
            entry.get("logprob"),
            _candidates(entry.get("top_logprobs")),
        )
        for entry in entries or ()
    ]


def _chat_positions(logprobs: Any) -> list[Position]:
    if logprobs.get("content") or not logprobs.get("tokens"):
        return read_positions(logprobs.get("content"))
    # Together gives three lists side by side.
    tops = logprobs.get("top_logprobs") or []
    tops = [tops] if isinstance(tops, dict) else tops
    return [
        position(token, logprob, _candidates(top))
        for token, logprob, top in zip_longest(logprobs["tokens"], logprobs["token_logprobs"], tops)
    ]


def _candidates(top: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(top, dict):
        return sorted(top.items(), key=lambda candidate: -(candidate[1] or 0))
    return [(candidate.get("token"), candidate.get("logprob")) for candidate in top or ()]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
