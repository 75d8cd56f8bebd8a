"""What the providers that speak HTTP share: options, the key, and reading a response."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from evenhand.core.exchange import Position, Reply, ReplyStatus, Request
from evenhand.core.finish_reasons import BROKEN_OFF, CALLING, status_after
from evenhand.core.reasoning import answer_positions, split_reasoning
from evenhand.providers.base import Provider, StopError, TransientError
from evenhand.providers.remote import keys
from evenhand.providers.remote.failures import NO_ANSWER, fewer_logprobs, message_of, outcome_of
from evenhand.providers.remote.parts import ODD_SHAPE, Parts, holds_a_call
from evenhand.providers.remote.transport import IMPOSSIBLE, Response, Transport, Upload
from evenhand.providers.retries import AdaptedError
from evenhand.specs.errors import InputError, OptionError
from evenhand.specs.fields import Json, Name, Text
from evenhand.specs.models import ModelSpec

Address = Annotated[str, AfterValidator(keys.check_address)]
Body = dict[str, Any]

_OURS = {"model", "messages", "contents", "input", "prompt", "stream", "n", "logprobs"}
_NUMBER = (int, float)
_KEY_SOURCES = ("api_key_env", "api_key_file", "api_key_command")
_SCHEMAS = ("response_format", "format", "responseJsonSchema")
_ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls", "toolConfig")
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
        *_KEY_SOURCES,
        "api_key_header",
    }

    api_key_env: Annotated[str, AfterValidator(keys.check_variable_name)] | None = None
    """The environment variable that holds the key."""
    api_key_file: Annotated[Text, AfterValidator(keys.check_key_path)] | None = None
    """A file that holds the key. It is read again when the server stops accepting the key."""
    api_key_command: Annotated[Text, AfterValidator(keys.check_command)] | None = None
    """A command that prints the key. It is run again when the server stops accepting the key."""
    api_key_header: Annotated[str, AfterValidator(keys.check_header_name)] | None = None
    """A header that takes the key as it is, in place of the provider's usual one."""
    headers: Annotated[dict[Text, Text], AfterValidator(keys.check_headers)] = Field(
        default_factory=dict
    )
    """Further headers, none of them secret."""

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @model_validator(mode="after")
    def _has_one_key(self, info: ValidationInfo) -> Self:
        if len(given := [source for source in _KEY_SOURCES if getattr(self, source)]) > 1:
            raise OptionError(f'"{given[0]}" already says where the key is. Remove one.', given[1])
        self._folder = (info.context or {}).get("folder", self._folder)
        return self

    @property
    def has_renewable_key(self) -> bool:
        return bool(self.api_key_file or self.api_key_command)

    def renewable_key(self) -> str:
        if self.api_key_command:
            return keys.run_key_command(self.api_key_command, self._folder)
        return keys.read_key_file(self._folder / Path(self.api_key_file or "").expanduser())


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


class BatchSpec(ApiSpec):
    """A model at a vendor with a batch API."""

    operational: ClassVar[frozenset[str]] = ApiSpec.operational | {"batch"}

    batch: bool = False
    """Use the batch API, which answers within a day at half of `prices`."""


RemoteT = TypeVar("RemoteT", bound=RemoteSpec)
ApiT = TypeVar("ApiT", bound=ApiSpec)


class Remote(Provider[RemoteT]):
    """A provider that posts a request and reads the response."""

    key_header: ClassVar[str | None] = None
    """Where the key goes. None sends it as a bearer token."""
    fixed_headers: ClassVar[tuple[tuple[str, str], ...]] = ()

    def __init__(self, options: RemoteT):
        super().__init__(options)
        self._transport: Transport | None = None
        self._key: str | None = None
        self._untried_key: str | None = None
        """A key that was just read again, until the server accepts it."""
        self._renewing = asyncio.Lock()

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

    @property
    def key_source(self) -> str | None:
        """Where to look when the key is not accepted."""
        if self.options.api_key_command:
            return "what `api_key_command` prints"
        return self.options.api_key_file or self.key_variable

    def check_environment(self) -> None:
        self._read_key()

    def _read_key(self) -> str | None:
        if self.options.has_renewable_key:
            return self.options.renewable_key()
        return keys.read_key(self.key_variable, self.options.name) if self.key_variable else None

    async def open(self) -> None:
        headers = {
            name.lower(): value
            for name, value in (*self.fixed_headers, *self.options.headers.items())
        }
        self._transport, self._renewing = Transport(self.url, headers), asyncio.Lock()
        await self._load_key()

    async def _load_key(self) -> None:
        self._key = key = await asyncio.to_thread(self._read_key)
        if key and self._transport:
            header = (self.options.api_key_header or self.key_header or "").lower()
            # The clouds' own commands print a token without its scheme.
            is_bare = (
                header == "authorization" and self.options.has_renewable_key and " " not in key
            )
            value = f"Bearer {key}" if is_bare or not header else key
            self._transport.use_key(key, header or "authorization", value)

    async def close(self) -> None:
        if self._transport:
            await self._transport.close()

    async def send(
        self, url: str, body: Body | Upload | None = None, *, as_lines: bool = False
    ) -> Response:
        assert self._transport, "the provider is not open"
        send = self._transport.send
        key, response = self._key, await send(url, body, as_lines=as_lines)
        if response.status == 401 and await self._renew(key):
            key, response = self._key, await send(url, body, as_lines=as_lines)
        if response.status != 401 and key == self._untried_key:
            self._untried_key = None
        return response

    async def _renew(self, refused: str | None) -> bool:
        """Read the key again, once for all calls that it failed. Whether there is another now."""
        async with self._renewing:
            if self.options.has_renewable_key and refused == self._key != self._untried_key:
                try:
                    await self._load_key()
                except InputError as error:
                    raise StopError(f"the key has expired, and {error}") from None
                self._untried_key = self._key
            return self._key != refused

    async def fetch(self, url: str) -> Response:
        """GET something that the run cannot do without."""
        response = await self.send(url)
        if response.status >= 300:
            raise StopError(f"{url} failed: {outcome_of(response, self.key_source).error}")
        return response

    async def ask(self, request: Request) -> Reply:
        if request.passages or (request.prefill and "prefill" not in self.abilities):
            wish = "score a given text" if request.passages else "continue a reply"
            return Reply("error", error=f"the provider {self.options.provider} cannot {wish}")
        body = self.body(request)
        return self.answer(request, body, await self.send(self.url, body))

    def answer(self, request: Request, body: Body, response: Response) -> Reply:
        reply = self.reply_to(body, response, lambda: self.read(response, request))
        if request.tools and not reply.tool_calls and holds_a_call(reply.text, request.tools):
            return replace(reply, unread_parts=(*reply.unread_parts, "tool call written as text"))
        return reply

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
        return outcome_of(response, self.key_source)


class Api(Remote[ApiT]):
    """A vendor's API, with a default address and key, and parameters that a model may refuse."""

    default_url: ClassVar[str]
    default_key_variable: ClassVar[str | None] = None
    dispensable: ClassVar[tuple[str, ...]] = ()
    """Fields that are left out from the moment that the server refuses them."""
    essential: ClassVar[tuple[tuple[str, ...], ...]] = ()
    """Where a probe's tools and schema stand in the body."""
    top_logprobs_path: ClassVar[tuple[str, ...]] = ("top_logprobs",)

    def __init__(self, options: ApiT):
        super().__init__(options)
        self.refused: set[str] = set()
        self.top_logprobs: int = getattr(options, "top_logprobs", 20)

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
        parameters = self.options.parameters
        for path in self.essential if parameters else ():
            if _at(body, path) and _overrides(parameters, path):
                raise StopError(
                    f"`parameters` sets `{'.'.join(path)}`, which would take the place of the "
                    "probe's own `tools` or `schema`. Remove one of the two."
                )
        merged = _merged(body, parameters)
        # The preflight call has no tools, and servers refuse these without any.
        for field in _ONLY_WITH_TOOLS if parameters and "tools" not in merged else ():
            merged.pop(field, None)
        return merged

    def failed(self, body: Body, response: Response) -> Reply:
        reply = super().failed(body, response)
        if reply.status == "error":
            self._ask_for_fewer_logprobs(body, message_of(response))
        if reply.status == "error" and response.status in (400, 422):
            for field in self.dispensable:
                ours = field in body and field not in self.options.parameters
                if ours and _refuses(field, message_of(response)):
                    news = field == "temperature" and field not in self.refused
                    self.refused.add(field)
                    raise AdaptedError("the model takes no temperature; using its own" * news)
        return reply

    def _ask_for_fewer_logprobs(self, body: Body, message: str) -> None:
        asked = _at(body, self.top_logprobs_path)
        if not asked or _overrides(self.options.parameters, self.top_logprobs_path):
            return
        if fewer := fewer_logprobs(message, asked):
            news = fewer < self.top_logprobs
            self.top_logprobs = min(fewer, self.top_logprobs)
            raise AdaptedError(f"the server gives fewer logprobs; asking for {fewer}" * news)


def _at(body: Any, path: Sequence[str]) -> Any:
    for field in path:
        body = body.get(field) if isinstance(body, dict) else None
    return body


def _overrides(parameters: Any, path: Sequence[str]) -> bool:
    """Whether the user's parameters set or remove the field at this path."""
    if not path or not isinstance(parameters, dict):
        return True
    return path[0] in parameters and _overrides(parameters[path[0]], path[1:])


def _refuses(field: str, message: str) -> bool:
    """Whether an error is about the field as such, and not about a value out of range."""
    return any(
        re.search(rf"\b{field}\b", sentence) and _UNSUPPORTED.search(sentence)
        for sentence in re.split(r"\. |\"input\":", message)
    )


def _merged(body: Body, extra: Body) -> Body:
    merged = {**body, **extra}
    for name, value in merged.items():
        # A null within a schema is part of it.
        if isinstance(value, dict) and isinstance(body.get(name), dict) and name not in _SCHEMAS:
            merged[name] = _merged(body[name], value if name in extra else {})
    return {name: value for name, value in merged.items() if value is not None}


def position(token: Any, logprob: Any, top: Iterable[tuple[Any, Any]]) -> Position:
    """A position without the candidates that a server marks as impossible, or gives no number."""
    if not isinstance(logprob, _NUMBER):
        return Position(str(token or ""), IMPOSSIBLE)
    candidates = [
        (text, float(value))
        for text, value in top
        if isinstance(text, str) and isinstance(value, _NUMBER) and value > IMPOSSIBLE
    ]
    return Position(str(token or ""), max(float(logprob), IMPOSSIBLE), candidates)


def token_count(*parts: Any) -> int | None:
    """The sum of those counts that a server gave, if it gave any."""
    counts = [int(part) for part in parts if isinstance(part, _NUMBER) and 0 <= part < 2**31]
    return sum(counts) if counts else None


def weights_in(response: Response) -> tuple[tuple[str, str], ...]:
    """What vLLM, SGLang and LiteLLM say of the weights behind a model's name."""
    data = response.data if isinstance(response.data, dict) else {}
    fingerprint, metadata = data.get("system_fingerprint"), data.get("metadata")
    said = []
    if fingerprint and not _NOT_OF_WEIGHTS.match(str(fingerprint)):
        said.append(("system_fingerprint", str(fingerprint)))
    if isinstance(metadata, dict) and metadata.get("weight_version") is not None:
        said.append(("weight_version", str(metadata["weight_version"])))
    if deployment := response.headers.get("x-litellm-model-id"):
        said.append(("x-litellm-model-id", deployment))
    return tuple(said)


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
    if finish in CALLING and not parts.tool_calls and not parts.unread:
        parts.unread.append("tool call")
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
