"""vLLM: OpenAI's chat completions, which it extends to score a given text and continue a reply."""

from dataclasses import dataclass
from typing import cast

from evenhand.core.exchange import Ability, Passage, Position, Reply, Request
from evenhand.providers.base import StopError, TransientError
from evenhand.providers.remote.base import Body
from evenhand.providers.remote.chats import as_chat
from evenhand.providers.remote.openai import ChatOptions, OpenAI
from evenhand.providers.remote.options import Address
from evenhand.providers.remote.replies import token_count, weights_in
from evenhand.providers.remote.transport import IMPOSSIBLE, Response
from evenhand.specs.fields import Name


class VllmOptions(ChatOptions):
    """A model that vLLM serves."""

    base_url: Address
    """The server's address, such as http://127.0.0.1:8000/v1."""
    start_token: Name | None = None
    """What stands before a bare text, where the tokeniser adds nothing: <|endoftext|> in GPT-2."""


@dataclass(frozen=True, slots=True)
class _Span:
    """A prompt to score. Its tokens from `first` on belong to the passage."""

    passage: int
    tokens: list[int]
    first: int


class _UnfitError(Exception):
    def __init__(self, reply: Reply):
        self.reply = reply


class Vllm(OpenAI):
    Options = VllmOptions
    default_key_variable = None

    _start: list[int] | None = None

    @property
    def abilities(self) -> frozenset[Ability]:
        return super().abilities | {"score", "prefill"}

    def chat(self, request: Request) -> Body:
        body = super().chat(request)
        if request.prefill:
            body["messages"].append({"role": "assistant", "content": request.prefill})
            body |= {"continue_final_message": True, "add_generation_prompt": False}
        return body

    async def ask(self, request: Request) -> Reply:
        if not request.passages:
            return await super().ask(request)
        try:
            spans = await self._spans(request)
        except _UnfitError as unfit:
            return unfit.reply
        # Tokens are sent, not text, so that the seam between context and passage is certain.
        body = {
            "model": self.options.model,
            "prompt": [span.tokens for span in spans],
            "max_tokens": 1,
            "temperature": 0,
            "prompt_logprobs": 0,
        }
        response = await self.send(self.at("/completions", strip=("/chat/completions",)), body)
        return self.reply_to(body, response, lambda: _scores(response, spans))

    async def _spans(self, request: Request) -> list[_Span]:
        opening = await self._opening(request)
        spans = []
        for number, passage in enumerate(request.passages):
            tokens, seam = await self._split(request.prefill, passage)
            if not (opening or seam):
                raise StopError(
                    "the model's tokeniser adds no start token, so the first token of a text "
                    'cannot be scored. Set `start_token`, such as "<|endoftext|>".'
                )
            if passage.keep_start_token or request.messages:
                spans.append(_Span(number, opening + tokens, len(opening) + seam))
                continue
            if not seam:
                spans.append(_Span(number, opening + tokens[:1], len(opening)))
            if len(tokens) > 1:
                spans.append(_Span(number, tokens, max(seam, 1)))
        return spans

    async def _split(self, prefill: str, passage: Passage) -> tuple[list[int], int]:
        """The tokens, and where the passage's begin. One astride the seam is the passage's."""
        context = await self._encode(prefill + passage.context)
        tokens = await self._encode(prefill + passage.context + passage.text)
        pairs = enumerate(zip(context, tokens, strict=False))
        seam = next((at for at, (a, b) in pairs if a != b), min(len(context), len(tokens)))
        if seam == len(tokens):
            raise _UnfitError(Reply("error", error="a passage to score is empty"))
        return tokens, seam

    async def _opening(self, request: Request) -> list[int]:
        if request.messages:
            chat = {"messages": as_chat(request.messages)}
            template = self.options.parameters.get("chat_template_kwargs")
            return await self._tokenize(
                chat | ({"chat_template_kwargs": template} if template else {})
            )
        if self._start is None:
            self._start = await self._find_start()
        return self._start

    async def _find_start(self) -> list[int]:
        if start_token := cast(VllmOptions, self.options).start_token:
            return await self._encode(start_token)
        bare = await self._encode("a")
        framed = await self._tokenize({"prompt": "a", "add_special_tokens": True})
        return framed[: framed.index(bare[0])] if bare and bare[0] in framed else []

    async def _encode(self, text: str) -> list[int]:
        return await self._tokenize({"prompt": text, "add_special_tokens": False}) if text else []

    async def _tokenize(self, fields: Body) -> list[int]:
        body = {"model": self.options.model, **fields}
        response = await self.send(self.at("/tokenize", strip=("/chat/completions", "/v1")), body)
        if response.status in (404, 405):
            raise StopError("the server has no /tokenize, which scoring needs. Is it vLLM?")
        if response.status >= 300:
            raise _UnfitError(self.failed(body, response))
        if not isinstance(response.data, dict) or not isinstance(response.data.get("tokens"), list):
            raise TransientError("the reply from /tokenize has no tokens")
        return response.data["tokens"]


def _scores(response: Response, spans: list[_Span]) -> Reply:
    data = response.data
    choices = sorted(data["choices"], key=lambda choice: choice["index"])
    positions = []
    for span, choice in zip(spans, choices, strict=True):
        if not choice.get("prompt_logprobs"):
            raise StopError("the server gives no `prompt_logprobs`, which scoring needs.")
        for at in range(span.first, len(span.tokens)):
            entry = choice["prompt_logprobs"][at][str(span.tokens[at])]
            if entry["logprob"] is None:
                return Reply("error", error="a token's logprob is not a number", raw=response.text)
            logprob = max(float(entry["logprob"]), IMPOSSIBLE)
            positions.append(Position(entry.get("decoded_token") or "", logprob, (), span.passage))
    usage = data.get("usage") or {}
    return Reply(
        "ok",
        positions=positions,
        served_by=data.get("model"),
        input_tokens=token_count(usage.get("prompt_tokens")),
        output_tokens=token_count(usage.get("completion_tokens")),
        raw=response.text,
        weights=weights_in(response),
    )
