"""OpenAI's chat completions, and every server that copies them."""

import re
from functools import cached_property
from typing import Annotated, Any, ClassVar

from pydantic import Field

from evenhand.core.exchange import Ability, Position, Reply, Request
from evenhand.providers.base import StopError
from evenhand.providers.remote import parts
from evenhand.providers.remote.base import Api, ApiSpec, Body, generated, position, token_count
from evenhand.providers.remote.transport import Response


class OpenAIOptions(ApiSpec):
    """OpenAI, or any server with its chat completions."""

    top_logprobs: Annotated[int, Field(ge=2, le=100)] = 20
    """How many candidates to ask for. Some servers allow only 5."""


class OpenAI(Api[OpenAIOptions]):
    Options: ClassVar[type[OpenAIOptions]] = OpenAIOptions
    default_url = "https://api.openai.com/v1"
    default_key_variable: ClassVar[str | None] = "OPENAI_API_KEY"
    dispensable = ("max_tokens", "temperature", "seed")

    _name_checked = False

    @property
    def abilities(self) -> frozenset[Ability]:
        return frozenset({"sample", "logprobs"})

    @cached_property
    def url(self) -> str:
        return self.at("/chat/completions")

    def body(self, request: Request) -> Body:
        return self.finish(self.chat(request))

    def chat(self, request: Request) -> Body:
        # Reasoning models refuse the old name, and some other servers silently ignore the new.
        modern = not self.options.base_url or "max_tokens" in self.refused
        modern = modern or "max_completion_tokens" in self.options.parameters
        return {
            "model": self.options.model,
            "messages": [{"role": m.role, "content": m.content} for m in request.messages],
            "max_completion_tokens" if modern else "max_tokens": self.token_limit(request),
            "temperature": request.temperature,
            "seed": request.seed,
            "logprobs": request.logprobs or None,
            "top_logprobs": self.options.top_logprobs if request.logprobs else None,
        }

    def read(self, response: Response, request: Request) -> Reply:
        data = response.data
        usage = data.get("usage") or {}
        return generated(
            response,
            parts.of_chat_completion(data),
            positions=read_positions((data["choices"][0].get("logprobs") or {}).get("content")),
            served_by=data.get("model"),
            tokens=(
                token_count(usage.get("prompt_tokens")),
                token_count(usage.get("completion_tokens")),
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
        listing = await self.send(self.at("/models", strip=("/chat/completions",)))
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
            [(top.get("token"), top.get("logprob")) for top in entry.get("top_logprobs") or ()],
        )
        for entry in entries or ()
    ]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
