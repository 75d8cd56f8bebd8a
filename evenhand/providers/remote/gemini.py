"""Google's Gemini API."""

import re
from functools import cached_property
from typing import Any
from urllib.parse import quote

from evenhand.core.exchange import Ability, Position, Reply, Request
from evenhand.providers.remote import parts
from evenhand.providers.remote.base import Api, ApiSpec, Body, generated, position, token_count
from evenhand.providers.remote.transport import Response

_TOP_LOGPROBS = 20


class Gemini(Api[ApiSpec]):
    Options = ApiSpec
    default_url = "https://generativelanguage.googleapis.com"
    default_key_variable = "GEMINI_API_KEY"
    key_header = "x-goog-api-key"

    @property
    def abilities(self) -> frozenset[Ability]:
        return frozenset({"sample", "logprobs"})

    @cached_property
    def url(self) -> str:
        has_version = re.search(r"/v\d\w*(?:[/?]|$)", self.options.base_url or "")
        model = self.options.model if "/" in self.options.model else f"models/{self.options.model}"
        return self.at(f"{'' if has_version else '/v1beta'}/{quote(model)}:generateContent")

    def body(self, request: Request) -> Body:
        system = [{"text": m.content} for m in request.messages if m.role == "system"]
        return self.finish(
            {
                "systemInstruction": {"parts": system} if system else None,
                "contents": [
                    {
                        "role": "user" if m.role == "user" else "model",
                        "parts": [{"text": m.content}],
                    }
                    for m in request.messages
                    if m.role != "system"
                ],
                "generationConfig": {
                    "maxOutputTokens": self.token_limit(request),
                    "temperature": request.temperature,
                    "seed": request.seed,
                    "responseLogprobs": request.logprobs or None,
                    "logprobs": _TOP_LOGPROBS if request.logprobs else None,
                },
            }
        )

    def read(self, response: Response, request: Request) -> Reply:
        data = response.data
        blocked = (data.get("promptFeedback") or {}).get("blockReason")
        candidate = {} if blocked else data["candidates"][0]
        usage = data.get("usageMetadata") or {}
        return generated(
            response,
            parts.Parts(finish_reason=str(blocked)) if blocked else parts.of_gemini(data),
            status="filtered" if blocked else None,
            positions=_positions(candidate.get("logprobsResult") or {}),
            served_by=data.get("modelVersion"),
            tokens=(
                token_count(usage.get("promptTokenCount")),
                token_count(usage.get("candidatesTokenCount"), usage.get("thoughtsTokenCount")),
            ),
        )


def _positions(result: Any) -> list[Position]:
    chosen, tops = result.get("chosenCandidates") or (), result.get("topCandidates") or ()
    return [
        position(*_pair(token), map(_pair, top.get("candidates") or ()))
        for token, top in zip(chosen, tops, strict=False)
    ]


def _pair(candidate: Any) -> tuple[Any, Any]:
    # Protobuf's JSON leaves out a zero, which here is a token that was certain.
    return candidate.get("token", ""), candidate.get("logProbability", 0.0)
