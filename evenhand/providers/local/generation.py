"""Writing a reply, token by token."""

import numpy as np
from torch import Tensor

from evenhand.core.exchange import Position, Reply, Request
from evenhand.core.reasoning import is_half_a_marker, split_reasoning, thought_left_open
from evenhand.providers.local.jobs import TokenJob
from evenhand.providers.local.text import Codec, UnfitError, bare

TOP = 20
"""As many candidates as are asked of a server."""


class Generation(TokenJob):
    def __init__(self, request: Request, codec: Codec, stops: frozenset[int], context: int):
        start, prompt = codec.prompt(request.messages, request.prefill)
        tokens = start + codec.encode(prompt + request.prefill)
        if not 0 < len(tokens) <= context:
            raise UnfitError(f"the prompt has {len(tokens)} tokens; the model takes 1 to {context}")
        super().__init__(tokens, len(tokens) - 1)
        self.room = min(request.max_tokens, context - len(tokens) + 1)
        self.is_turn = any(message.role == "assistant" for message in request.messages)
        self._request, self._codec, self._stops = request, codec, stops
        self._input_tokens = len(tokens)
        self._opening = thought_left_open(prompt)
        self._answers = request.answers if request.logprobs else ()
        self._spellings = codec.spellings(self._answers) if self._answers else []
        default = 0.0 if self._answers else 1.0
        self._temperature = default if request.temperature is None else request.temperature
        self._random = np.random.default_rng(request.seed)
        self._written: list[int] = []
        self._positions: list[Position] = []
        self._finish: str | None = None

    def take(self, logits: Tensor) -> bool:
        token = self._choose(logits[0])
        if self._request.logprobs:
            self._positions.append(self._position(logits[0].log_softmax(-1), token))
        self.room -= 1
        if token not in self._stops:
            self._written.append(token)
        if token in self._stops or (self._answers and self._has_answered()):
            self._finish = "stop"
        elif self.room <= 0:
            self._finish = "length"
        else:
            self.first = len(self.tokens)
            self.tokens.append(token)
        return self._finish is not None

    def reply(self) -> Reply:
        text, reasoning, closed = split_reasoning(self._text())
        return Reply(
            "ok" if closed and self._finish == "stop" else "truncated",
            text=text,
            reasoning=reasoning,
            finish_reason=self._finish,
            positions=self._positions,
            input_tokens=self._input_tokens,
            output_tokens=len(self.tokens) - self._input_tokens + 1,
        )

    def _text(self) -> str:
        return self._opening + self._codec.decode(self._written)

    def _choose(self, logits: Tensor) -> int:
        if self._temperature == 0:
            return int(logits.argmax())
        # Gumbel's trick. A batch's rounding can only swap two near ties, where with a running sum
        # it would shift the whole tail.
        scores = logits.cpu().numpy()
        noise = -np.log(self._random.standard_exponential(len(scores)))
        return int(np.argmax(scores + self._temperature * noise))

    def _position(self, logprobs: Tensor, token: int) -> Position:
        best = logprobs.topk(min(TOP, len(logprobs))).indices.tolist()
        listed = list(dict.fromkeys(best + self._spellings))
        top = zip(map(self._codec.piece, listed), logprobs[listed].tolist(), strict=True)
        ranked = sorted(top, key=lambda candidate: -candidate[1])
        return Position(self._codec.piece(token), float(logprobs[token]), ranked)

    def _has_answered(self) -> bool:
        """Whether the reply has got past its reasoning, its formatting and any half an answer."""
        written = self._text()
        text, _, closed = split_reasoning(written)
        if not closed or is_half_a_marker(written) or not (word := bare(text)):
            return False
        answers = [bare(answer) for answer in self._answers]
        return not any(answer != word and answer.startswith(word) for answer in answers)
