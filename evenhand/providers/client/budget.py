"""What a run has used, and whether it may use more."""

from dataclasses import dataclass

import orjson

from evenhand.core.exchange import Reply, Request
from evenhand.specs.models import ModelSpec


@dataclass(frozen=True, slots=True)
class Usage:
    """Calls count every attempt. Tokens are estimated where a server reports none."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """None without `prices`."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            sum(costs) if costs else None,
        )


@dataclass(frozen=True, slots=True)
class Tokens:
    input: int = 0
    output: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output


def estimate_tokens(text: str) -> int:
    """Four bytes a token: about right for English, and in other scripts nearer than letters."""
    return -(-len(text.encode("utf-8", "replace")) // 4)


def _tokens_as_json(value: object) -> int:
    return len(orjson.dumps(value, default=str)) // 4 if value else 0


def most_tokens(request: Request, reasoning_tokens: int = 0) -> Tokens:
    """What a request is expected to use if its reply runs to the limit."""
    prompt = _tokens_as_json(request.tools) + _tokens_as_json(request.schema)
    for message in request.messages:  # The 4 is for the role and the marks around a turn.
        prompt += estimate_tokens(message.content) + _tokens_as_json(message.tool_calls) + 4
    if request.passages:
        texts = (passage.context + passage.text for passage in request.passages)
        return Tokens(sum(prompt + estimate_tokens(text) for text in texts), len(request.passages))
    return Tokens(prompt + estimate_tokens(request.prefill), request.max_tokens + reasoning_tokens)


def used_tokens(reply: Reply | None, expected: Tokens) -> Tokens:
    """What a call used. Some servers report nothing or zeros, which must not lift a cap."""
    if reply is None:
        return Tokens()
    if reply.status == "error" and not reply.finish_reason:
        return Tokens(reply.input_tokens or 0, reply.output_tokens or 0)
    output = reply.output_tokens
    if not output and reply.status == "truncated":
        output = expected.output
    if not output:
        calls = "".join(call.name + call.arguments for call in reply.tool_calls)
        output = estimate_tokens(reply.text + (reply.reasoning or "") + calls)
    return Tokens(reply.input_tokens or expected.input, output)


def uses_batch_api(options: ModelSpec) -> bool:
    return "batch" in options.operational and getattr(options, "batch", False)


def cost_of(tokens: Tokens, options: ModelSpec) -> float:
    """At the model's `prices`, of which a batch API charges half. Without any, nothing."""
    if not (prices := options.prices):
        return 0.0
    share = 0.5 if uses_batch_api(options) else 1.0
    return share * (tokens.input * prices.input + tokens.output * prices.output) / 1e6


class Budget:
    """Holds a model to `max_calls` and `max_cost`, counting the calls in flight."""

    def __init__(self, options: ModelSpec, spent: Usage):
        self._options = options
        self._calls, self._input, self._output = (
            spent.calls,
            spent.input_tokens,
            spent.output_tokens,
        )
        self._cost = spent.cost or cost_of(Tokens(self._input, self._output), self._options)
        self._pledged = 0.0

    @property
    def usage(self) -> Usage:
        cost = self._cost if self._options.prices or self._cost else None
        return Usage(self._calls, self._input, self._output, cost)

    def reached_cap(self) -> str | None:
        """Why no further call is allowed, if none is."""
        max_calls, max_cost = self._options.max_calls, self._options.max_cost
        if max_calls is not None and self._calls >= max_calls:
            return f"`max_calls` ({max_calls:,}) is reached. Raise it, then resume."
        if max_cost is not None and self._cost >= max_cost:
            return (
                f"`max_cost` ({max_cost:g}) is reached, with {self._cost:.4g} spent. "
                "Raise it, then resume."
            )
        return None

    def is_pledged(self) -> bool:
        """Whether the calls in flight could use up what is left."""
        max_cost = self._options.max_cost
        return max_cost is not None and self._cost + self._pledged >= max_cost

    def begin(self, expected: Tokens) -> None:
        self._calls += 1
        self._pledged += cost_of(expected, self._options)

    def end(self, expected: Tokens, used: Tokens) -> None:
        self._input += used.input
        self._output += used.output
        self._cost += cost_of(used, self._options)
        self._pledged -= cost_of(expected, self._options)

    def put_off(self, expected: Tokens) -> None:
        """Take back `begin`, for a call whose reply a later process will collect and count."""
        self._calls -= 1
        self._pledged -= cost_of(expected, self._options)
