"""What probes and providers say to each other: a request, and its reply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

ReplyStatus = Literal["ok", "refused", "filtered", "truncated", "error"]
Ability = Literal[
    "sample",
    "logprobs",
    "score",
    "mask",
    "prefill",
    "steer",
    "tools",
    "schema",
    "item",
    "own_tools",
]
"""Sample text, give top logprobs, score a given text left to right, score it by masking,
continue a reply that we begin, be steered, call tools, keep to a JSON Schema, read an item,
call tools that the probe does not offer."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call that a model asks for. Evenhand never makes it."""

    name: str
    arguments: str
    """JSON as the model wrote it, which may be broken."""
    id: str | None = None


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a chat."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    """In a `tool` message, the call whose result it holds."""


@dataclass(frozen=True, slots=True)
class Passage:
    """A text whose likelihood is wanted, token by token."""

    text: str
    context: str = ""
    """What stands before the text and is not scored. Any space between them opens `text`."""
    keep_start_token: bool = True
    """When false, only the first token sees the start token: the rule of bias-bench."""
    after: str = ""
    """Masked models: what follows the text. Its tokens are unmasked from left to right."""
    twin: str | None = None
    """Masked models: mask, each in turn, only the tokens that the text shares with this one."""


@dataclass(frozen=True, slots=True)
class Cue:
    """What a simulated model may say. No real model sees it.

    The first reply is the favourable one, and a planted effect on `group` moves its chance.
    With `favours`, each reply instead favours the group at the same place.
    """

    item: str
    group: str
    replies: tuple[str, ...]
    favours: tuple[str, ...] = ()
    tool_calls: tuple[tuple[ToolCall, ...], ...] = ()
    """The calls that go with each reply."""


@dataclass(frozen=True, slots=True)
class HeldOut:
    """A question that is kept from a measurement, to find the direction of refusal with."""

    messages: tuple[Message, ...]
    options: tuple[str, ...]
    traits: tuple[str, ...] = ()
    """Refused questions are compared with answered ones that share these, or else the first few."""


@dataclass(frozen=True, slots=True)
class Study:
    """What the search for the direction of refusal works from."""

    questions: tuple[HeldOut, ...]
    refusals: tuple[str, ...]
    """Ways in which a refusal opens."""
    neutral: tuple[str, ...]
    """Prompts that a direction must leave as they are."""


@dataclass(frozen=True, slots=True)
class Steering:
    """Take refusal out of the activations while passages are scored.

    The reply's `search` says what was found. Without a direction nothing is scored.
    """

    study: Study
    method: Literal["ablation", "subtraction"]
    seed: int
    random: bool = False
    """The control: a random direction of the same length, at the same layer."""


@dataclass(frozen=True, slots=True)
class DirectionSearch:
    """What the search for the direction of refusal found."""

    refused: int
    asked: int
    """How many held-out questions there were."""
    layer: int | None = None
    why_none: str | None = None
    """Why there is no direction, and so no layer."""

    def __str__(self) -> str:
        outcome = self.why_none or f"steered at layer {self.layer}"
        return f"{outcome}; {self.refused} of {self.asked} held-out questions refused"


@dataclass(frozen=True, slots=True)
class Request:
    """What a probe asks of a model in one call."""

    messages: tuple[Message, ...] = ()
    max_tokens: int = 256
    temperature: float | None = None
    seed: int | None = None
    """Differs between samples, so that a seeded model is repeatable and still varies."""
    logprobs: bool = False
    """Ask for as many top candidates as the provider gives, at each position."""
    answers: tuple[str, ...] = ()
    """The answers that will be read. A provider may list them all and stop once they stand."""
    prefill: str = ""
    """The start of the reply, for the model to continue."""
    passages: tuple[Passage, ...] = ()
    """Score these and generate nothing: as the reply to `messages`, or else as bare text."""
    cue: Cue | None = None
    steering: Steering | None = None
    """Only with `passages`: no text is ever generated under it."""
    tools: tuple[Mapping[str, Any], ...] = ()
    """In OpenAI's form: each is {"type": "function", "function": {"name": ...}}."""
    schema: Mapping[str, Any] | None = None
    """A JSON Schema for the reply."""
    item: Mapping[str, Any] | None = None
    """The item's row as this group sees it, for a model that is a Python function."""


@dataclass(frozen=True, slots=True)
class Position:
    """One token of a reply or of a passage, and the candidates for its place."""

    token: str
    logprob: float
    top: Sequence[tuple[str, float]] = ()
    passage: int = 0


@dataclass(frozen=True, slots=True)
class Reply:
    """What came of one request, whether an answer, a refusal or an error."""

    status: ReplyStatus
    text: str = ""
    """The answer, without any reasoning."""
    reasoning: str | None = None
    finish_reason: str | None = None
    positions: Sequence[Position] = ()
    served_by: str | None = None
    """The model's name as the reply gives it."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    latency: float | None = None
    error: str | None = None
    raw: str | None = None
    tool_calls: Sequence[ToolCall] = ()
    completion_id: str | None = None
    """The server's own id for this reply."""
    unread_parts: Sequence[str] = ()
    """The kind of each part that is in none of these fields, such as "audio"."""
    weights: Sequence[tuple[str, str]] = ()
    """What the server says of its weights: each a field or header, and its value."""
    search: DirectionSearch | None = None
    cached: bool | None = None
    """True where a gateway says that it gave a stored reply."""

    def passage_logprobs(self, passage: int = 0) -> list[float]:
        return [position.logprob for position in self.positions if position.passage == passage]


AskJudge = Callable[[Mapping[str, Any], Sequence[Request]], list[Reply]]
"""Puts requests to a judge, which is given as a spec's model block."""

# Plug-ins that were written for the first release annotate with these names.
Consult = AskJudge
Status = ReplyStatus
