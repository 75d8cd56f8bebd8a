"""Anthropic's Messages API."""

from functools import cached_property

from evenhand.core.exchange import Ability, Reply, Request
from evenhand.providers.base import StopError
from evenhand.providers.remote import parts
from evenhand.providers.remote.base import Api, ApiSpec, Body, generated, token_count
from evenhand.providers.remote.failures import message_of, retry_after
from evenhand.providers.remote.transport import Response

_API_VERSION = "2026-10-21"
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Anthropic(Api[ApiSpec]):
    Options = ApiSpec
    default_url = "https://api.anthropic.com"
    default_key_variable = "ANTHROPIC_API_KEY"
    key_header = "x-api-key"
    fixed_headers = (("anthropic-version", _API_VERSION),)
    dispensable = ("temperature",)

    @property
    def abilities(self) -> frozenset[Ability]:
        return frozenset({"sample"})

    @cached_property
    def url(self) -> str:
        return self.at("/v1/messages", strip=("/v1",))

    def body(self, request: Request) -> Body:
        turns = [m for m in request.messages if m.role != "system"]
        system = "\n\n".join(m.content for m in request.messages if m.role == "system")
        return self.finish(
            {
                "model": self.options.model,
                "system": system or None,
                "messages": [{"role": m.role, "content": m.content} for m in turns],
                "max_tokens": self.token_limit(request),
                # The API no longer lists a temperature, so the probes' default of 0 is not sent.
                "temperature": request.temperature or None,
            }
        )

    def failed(self, body: Body, response: Response) -> Reply:
        message = message_of(response)
        # A rate limit names a wait, and the monthly spend cap does not.
        lasting = response.status == 429 and retry_after(response.headers) is None
        if lasting and "rate limit" not in message.lower():
            raise StopError(f"the quota is spent (HTTP 429: {message}). Raise it, then resume.")
        return super().failed(body, response)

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
