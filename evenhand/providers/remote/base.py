"""What the providers that speak HTTP share: the key, sending, and parameters that are refused."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from evenhand.core.exchange import Reply, Request
from evenhand.providers.base import Provider, StopError, TransientError
from evenhand.providers.remote import keys
from evenhand.providers.remote.failures import fewer_logprobs, message_of, outcome_of
from evenhand.providers.remote.options import ApiSpec, RemoteSpec
from evenhand.providers.remote.parts import ODD_SHAPE, holds_a_call
from evenhand.providers.remote.transport import Response, Transport, Upload
from evenhand.providers.retries import AdaptedError
from evenhand.specs.errors import InputError

Body = dict[str, Any]

_SCHEMAS = ("response_format", "format", "responseJsonSchema")
_ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls", "toolConfig")
# "Unsupported parameter: 'max_tokens' is not supported with this model", "Unknown name \"seed\""
_UNSUPPORTED = re.compile(
    r"unsupported|not support|not (?:permitted|allowed)|unrecognized|unknown (?:name|field|param)"
    r"|extra_forbidden|deprecated|may only be set",
    re.IGNORECASE,
)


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
    """Fields that a probe fills, and `parameters` must not. A system prompt may hold the marker."""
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
                    "probe's own. Remove one of the two."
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
