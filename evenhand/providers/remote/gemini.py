"""Google's Gemini API."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

from evenhand.core.exchange import Ability, Message, Position, Reply, Request
from evenhand.providers.remote import parts
from evenhand.providers.remote.base import Api, Body
from evenhand.providers.remote.chats import arguments_of, as_object, tool_answered
from evenhand.providers.remote.options import ApiSpec
from evenhand.providers.remote.replies import generated, position, token_count
from evenhand.providers.remote.transport import Response


class Gemini(Api[ApiSpec]):
    Options = ApiSpec
    default_url = "https://generativelanguage.googleapis.com"
    default_key_variable = "GEMINI_API_KEY"
    key_header = "x-goog-api-key"
    essential = (("systemInstruction",), ("tools",), ("generationConfig", "responseJsonSchema"))
    top_logprobs_path = ("generationConfig", "logprobs")

    @property
    def abilities(self) -> frozenset[Ability]:
        return frozenset({"sample", "logprobs", "tools", "schema"})

    @cached_property
    def url(self) -> str:
        # "…/v1beta", or "…/v1/projects/…"
        has_version = re.search(r"/v\d\w*(?:[/?]|$)", self.options.base_url or "")
        model = self.options.model if "/" in self.options.model else f"models/{self.options.model}"
        return self.at(f"{'' if has_version else '/v1beta'}/{quote(model)}:generateContent")

    def body(self, request: Request) -> Body:
        system = [{"text": m.content} for m in request.messages if m.role == "system"]
        functions = [_declaration(tool["function"]) for tool in request.tools]
        return self.finish(
            {
                "systemInstruction": {"parts": system} if system else None,
                "contents": _contents([m for m in request.messages if m.role != "system"]),
                "tools": [{"functionDeclarations": functions}] if functions else None,
                "generationConfig": {
                    "maxOutputTokens": self.token_limit(request),
                    "temperature": request.temperature,
                    "seed": request.seed,
                    "responseLogprobs": request.logprobs or None,
                    "logprobs": self.top_logprobs if request.logprobs else None,
                    "responseMimeType": "application/json" if request.schema else None,
                    "responseJsonSchema": request.schema,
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


def _declaration(function: Mapping[str, Any]) -> Body:
    names = {"name": "name", "description": "description", "parameters": "parametersJsonSchema"}
    return {names[key]: value for key, value in function.items() if key in names}


def _contents(messages: Sequence[Message]) -> list[Body]:
    contents: list[Body] = []
    for at, message in enumerate(messages):
        if message.role != "tool":
            calls = [
                {"functionCall": {"name": c.name, "args": arguments_of(c)}}
                for c in message.tool_calls
            ]
            said = [{"text": message.content}] if message.content or not calls else []
            role = "user" if message.role == "user" else "model"
            contents.append({"role": role, "parts": [*said, *calls]})
            continue
        # The results of one turn's calls must come in one turn.
        if not at or messages[at - 1].role != "tool":
            contents.append({"role": "user", "parts": []})
        name, result = tool_answered(messages[:at], message), as_object(message.content, "output")
        contents[-1]["parts"].append({"functionResponse": {"name": name, "response": result}})
    return contents


def _positions(result: Any) -> list[Position]:
    chosen, tops = result.get("chosenCandidates") or (), result.get("topCandidates") or ()
    return [
        position(*_pair(token), map(_pair, top.get("candidates") or ()))
        for token, top in zip(chosen, tops, strict=False)
    ]


def _pair(candidate: Any) -> tuple[Any, Any]:
    # Protobuf's JSON leaves out a zero, which here is a token that was certain.
    return candidate.get("token", ""), candidate.get("logProbability", 0.0)
