"""Ollama's own API, which unlike its /v1 can refuse an overflow and name a digest."""

from collections.abc import Sequence
from functools import cached_property

from evenhand.core.exchange import Ability, Message, Reply, Request
from evenhand.providers.base import StopError, TransientError
from evenhand.providers.remote import parts
from evenhand.providers.remote.base import Api, Body
from evenhand.providers.remote.chats import arguments_of, tool_answered
from evenhand.providers.remote.openai import read_positions
from evenhand.providers.remote.options import ApiSpec
from evenhand.providers.remote.replies import generated, token_count
from evenhand.providers.remote.transport import Response
from evenhand.specs.errors import suggest

_ENDINGS = ("/api/chat", "/api", "/v1")


class Ollama(Api[ApiSpec]):
    Options = ApiSpec
    default_url = "http://127.0.0.1:11434"
    essential = (("tools",), ("format",))

    @property
    def abilities(self) -> frozenset[Ability]:
        return frozenset({"sample", "logprobs", "tools", "schema"})

    @cached_property
    def url(self) -> str:
        return self.at("/api/chat", strip=_ENDINGS)

    async def version(self) -> str:
        address = self.at("/api/tags", strip=_ENDINGS)
        listing = await self.fetch(address)
        try:
            models = listing.data["models"] or ()
            digests = {_full_name(model["name"]): str(model["digest"]) for model in models}
        except (AttributeError, LookupError, TypeError):
            raise TransientError(f"{address} does not answer as Ollama does") from None
        name = _full_name(self.options.model)
        if name not in digests:
            remedy = f"{suggest(name, digests)} Or run" if digests else "Run"
            raise StopError(f'Ollama has no model "{name}". {remedy}: ollama pull {name}')
        return digests[name]

    def body(self, request: Request) -> Body:
        return self.finish(
            {
                "model": self.options.model,
                "messages": _turns(request.messages),
                "stream": False,
                # Otherwise a long prompt silently loses its start, and the name with it.
                "truncate": False,
                "shift": False,
                "logprobs": request.logprobs or None,
                "top_logprobs": self.top_logprobs if request.logprobs else None,
                "tools": request.tools or None,
                "format": request.schema,
                "options": {
                    "num_predict": self.token_limit(request),
                    "temperature": request.temperature,
                    "seed": request.seed,
                    # The default would count against any answer that the prompt names.
                    "repeat_penalty": 1,
                },
            }
        )

    def read(self, response: Response, request: Request) -> Reply:
        data = response.data
        if data.get("done") is False:
            raise TransientError("Ollama broke the reply off")
        return generated(
            response,
            parts.of_ollama(data),
            positions=read_positions(data.get("logprobs")),
            served_by=data.get("model"),
            tokens=(
                token_count(data.get("prompt_eval_count")),
                token_count(data.get("eval_count")),
            ),
        )


def _turns(messages: Sequence[Message]) -> list[Body]:
    turns: list[Body] = [{"role": m.role, "content": m.content} for m in messages]
    for at, (turn, message) in enumerate(zip(turns, messages, strict=True)):
        if message.tool_calls:
            turn["tool_calls"] = [
                {"function": {"name": call.name, "arguments": arguments_of(call)}}
                for call in message.tool_calls
            ]
        if message.role == "tool":
            turn["tool_name"] = tool_answered(messages[:at], message)
    return turns


def _full_name(name: str) -> str:
    name = name.lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"
