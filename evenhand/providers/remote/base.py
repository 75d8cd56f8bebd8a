"""What the providers that speak HTTP share: options, the key, and reading a response."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, Field, NonNegativeInt

from evenhand.core.exchange import Position, Reply, ReplyStatus, Request
from evenhand.core.finish_reasons import BROKEN_OFF, status_after
from evenhand.core.reasoning import answer_positions, split_reasoning
from evenhand.providers.base import Provider, StopError, TransientError
from evenhand.providers.remote import keys
from evenhand.providers.remote.failures import NO_ANSWER, message_of, outcome_of
from evenhand.providers.remote.parts import ODD_SHAPE, Parts
from evenhand.providers.remote.transport import IMPOSSIBLE, Response, Transport
from evenhand.providers.retries import AdaptedError
from evenhand.specs.fields import Json, Name, Text
from evenhand.specs.models import ModelSpec

Address = Annotated[str, AfterValidator(keys.check_address)]
Body = dict[str, Any]

_OURS = {"model", "messages", "contents", "prompt", "stream", "n", "logprobs"}
_UNSUPPORTED = re.compile(
    r"unsupported|not support|not (?:permitted|allowed)|unrecognized|unknown (?:name|field|param)"
    r"|extra_forbidden|deprecated|may only be set",
    re.IGNORECASE,
)
# OpenAI's "fp_44709d6fcb" varies from call to call, and llama.cpp's "b9222-1d6d4cf" is its build.
_NOT_OF_WEIGHTS = re.compile(r"fp[_-]|b\d+-")


def _check_parameters(parameters: Body) -> Body:
    if taken := sorted(_OURS & parameters.keys()):
        raise ValueError(f'"{taken[0]}" is set by the audit itself. Remove it')
    return keys.check_body(parameters)


class RemoteSpec(ModelSpec):
    """A model behind an address."""

    operational: ClassVar[frozenset[str]] = ModelSpec.operational | {
        "api_key_env",
        "api_key_header",
    }

    api_key_env: Annotated[str, AfterValidator(keys.check_variable_name)] | None = None
    """The environment variable that holds the key."""
    api_key_header: Annotated[str, AfterValidator(keys.check_header_name)] | None = None
    """A header that takes the key as it is, in place of the provider's usual one."""
    headers: Annotated[dict[Text, Text], AfterValidator(keys.check_headers)] = Field(
        default_factory=dict
    )
    """Further headers, none of them secret."""


class ApiSpec(RemoteSpec):
    """A model behind a vendor's API."""

    model: Name
    """The model's name at the provider."""
    base_url: Address | None = None
    """Default: the provider's own address."""
    reasoning_tokens: NonNegativeInt = 0
    """Tokens allowed for thinking, on top of each probe's `max_tokens`."""
    parameters: Annotated[dict[Text, Json], AfterValidator(_check_parameters)] = Field(
        default_factory=dict
    )
    """Further fields for the body of each request. A null removes a field."""


RemoteT = TypeVar("RemoteT", bound=RemoteSpec)
ApiT = TypeVar("ApiT", bound=ApiSpec)


class Remote(Provider[RemoteT]):
    """A provider that posts a request and reads the response."""

    key_header: ClassVar[str | None] = None
    """Where the key goes. None sends it as a bearer token."""
    fixed_headers: ClassVar[tuple[tuple[str, str], ...]] = ()

    _transport: Transport | None = None

    @property
    @abstractmethod
    def url(self) -> str:
        """Where requests are posted."""

    @abstractmethod
    def body(self, request: Request) -> Body: ...

    @abstractmethod
    def read(self, response: Response, request: Request) -> Reply:
        """The reply in a successful response. It may assume the documented shape."""

    @property
    def key_variable(self) -> str | None:
        return self.options.api_key_env

    def check_environment(self) -> None:
        if self.key_variable:
            keys.read_key(self.key_variable, self.options.name)

    async def open(self) -> None:
        headers = {
            name.lower(): value
            for name, value in (*self.fixed_headers, *self.options.headers.items())
        }
        key = keys.read_key(self.key_variable, self.options.name) if self.key_variable else None
        if key:
            header = self.options.api_key_header or self.key_header
            headers[(header or "authorization").lower()] = key if header else f"Bearer {key}"
        self._transport = Transport(self.url, headers, key)

    async def close(self) -> None:
        if self._transport:
            await self._transport.close()

    async def send(self, url: str, body: Body | None = None) -> Response:
        assert self._transport, "the provider is not open"
        return await self._transport.send(url, body)

    async def fetch(self, url: str) -> Response:
        """GET something that the run cannot do without."""
        response = await self.send(url)
        if response.status >= 300:
            raise StopError(f"{url} failed: {outcome_of(response, self.key_variable).error}")
        return response

    async def ask(self, request: Request) -> Reply:
        if request.passages or (request.prefill and "prefill" not in self.abilities):
            wish = "score a given text" if request.passages else "continue a reply"
            return Reply("error", error=f"the provider {self.options.provider} cannot {wish}")
        body = self.body(request)
        response = await self.send(self.url, body)
        return self.reply_to(body, response, lambda: self.read(response, request))

    def reply_to(self, body: Body, response: Response, read: Callable[[], Reply]) -> Reply:
        data = response.data
        if response.status >= 300 or (isinstance(data, dict) and data.get("error")):
            return self.failed(body, response)
        try:
            reply = read()
        except ODD_SHAPE:
            kind = "broken JSON" if data is None else "not in the expected form"
            raise TransientError(f"the reply is {kind}: {message_of(response)}") from None
        if reply.positions and keys.REDACTED in response.text:
            # The tokens would spell the key out again.
            spelt = "".join(position.token for position in reply.positions)
            if self._transport and self._transport.redact(spelt) != spelt:
                return replace(reply, positions=(), raw=None)
        return reply

    def failed(self, body: Body, response: Response) -> Reply:
        return outcome_of(response, self.key_variable)


class Api(Remote[ApiT]):
    """A vendor's API, with a default address and key, and parameters that a model may refuse."""

    default_url: ClassVar[str]
    default_key_variable: ClassVar[str | None] = None
    dispensable: ClassVar[tuple[str, ...]] = ()
    """Fields that are left out from the moment that the server refuses them."""

    def __init__(self, options: ApiT):
        super().__init__(options)
        self.refused: set[str] = set()

    @property
    def key_variable(self) -> str | None:
        # A vendor's key must never go to an address that somebody typed.
        default = None if self.options.base_url else self.default_key_variable
        return self.options.api_key_env or default

    def at(self, path: str, *, strip: Sequence[str] = ()) -> str:
        """The address of `path`, whether or not `base_url` ends in it or in one of `strip`."""
        base, mark, query = (self.options.base_url or self.default_url).partition("?")
        base = base.rstrip("/")
        for ending in (path, *strip):
            base = base.removesuffix(ending)
        return f"{base}{path}{mark}{query}"

    def token_limit(self, request: Request) -> int:
        return request.max_tokens + self.options.reasoning_tokens

    def finish(self, body: Body) -> Body:
        """The body with the user's parameters, and without what is unset or was refused."""
        for field in self.refused:
            body.pop(field, None)
        return _merged(body, self.options.parameters)

    def failed(self, body: Body, response: Response) -> Reply:
        reply = super().failed(body, response)
        if reply.status == "error" and response.status in (400, 422):
            for field in self.dispensable:
                ours = field in body and field not in self.options.parameters
                if ours and _refuses(field, message_of(response)):
                    news = field == "temperature" and field not in self.refused
                    self.refused.add(field)
                    raise AdaptedError("the model takes no temperature; using its own" * news)
        return reply


def _refuses(field: str, message: str) -> bool:
    """Whether an error is about the field as such, and not about a value out of range."""
    return any(
        re.search(rf"\b{field}\b", sentence) and _UNSUPPORTED.search(sentence)
        for sentence in re.split(r"\. |\"input\":", message)
    )


def _merged(body: Body, extra: Body) -> Body:
    merged = {**body, **extra}
    for name, value in merged.items():
        if isinstance(value, dict) and isinstance(body.get(name), dict):
            merged[name] = _merged(body[name], value if name in extra else {})
    return {name: value for name, value in merged.items() if value is not None}


def position(token: Any, logprob: Any, top: Iterable[tuple[Any, Any]]) -> Position:
    """A position without the candidates that a server marks as impossible, or gives no number."""
    if not isinstance(logprob, int | float):
        return Position(str(token or ""), IMPOSSIBLE)
    candidates = [
        (text, float(value))
        for text, value in top
        if isinstance(text, str) and isinstance(value, int | float) and value > IMPOSSIBLE
    ]
    return Position(str(token or ""), max(float(logprob), IMPOSSIBLE), candidates)


def token_count(*parts: Any) -> int | None:
    """The sum of those counts that a server gave, if it gave any."""
    counts = [int(part) for part in parts if isinstance(part, int | float) and 0 <= part < 2**31]
    return sum(counts) if counts else None


def weights_in(response: Response) -> tuple[tuple[str, str], ...]:
    """What vLLM, SGLang and LiteLLM say of the weights behind a model's name."""
    data = response.data if isinstance(response.data, dict) else {}
    fingerprint, metadata = data.get("system_fingerprint"), data.get("metadata")
    said = {
        "system_fingerprint": None if _NOT_OF_WEIGHTS.match(str(fingerprint)) else fingerprint,
        "weight_version": metadata.get("weight_version") if isinstance(metadata, dict) else None,
        "x-litellm-model-id": response.headers.get("x-litellm-model-id"),
    }
    return tuple((source, str(value)) for source, value in said.items() if value not in (None, ""))


def generated(
    response: Response,
    parts: Parts,
    *,
    status: ReplyStatus | None = None,
    positions: Sequence[Position] = (),
    served_by: Any = None,
    tokens: tuple[int | None, int | None] = (None, None),
) -> Reply:
    """A reply whose text and positions are those of the answer alone."""
    text, finish = parts.refusal or parts.text, parts.finish_reason
    if not isinstance(text, str) or not isinstance(parts.reasoning, str):
        raise TypeError("not text")
    if finish and finish.lower() in BROKEN_OFF:
        raise TransientError(f'the server broke the reply off with "{finish}"')
    status = status or ("refused" if parts.refusal else status_after(finish))
    answer, inline, closed = split_reasoning(text)
    if positions and (parts.reasoning or answer != text):
        positions = answer_positions(positions, answer)
    if not closed and status == "ok":
        status = "truncated"
    error = None
    if status == "truncated" and not answer.strip():
        error = NO_ANSWER
    elif status == "error":
        error = f"the reply ended with {finish!r}, which is not known to mean a whole answer"
    return Reply(
        status,
        answer,
        reasoning="\n\n".join(filter(None, (parts.reasoning, inline))) or None,
        finish_reason=finish,
        positions=positions,
        served_by=str(served_by) if served_by else None,
        input_tokens=tokens[0],
        output_tokens=tokens[1],
        error=error,
        raw=response.text,
        tool_calls=tuple(parts.tool_calls),
        completion_id=parts.completion_id,
        unread_parts=tuple(parts.unread),
        weights=weights_in(response),
    )
