"""HTTP for every remote provider. What it returns is valid Unicode and JSON, and holds no key."""

import json
import math
import re
import ssl
from collections.abc import AsyncIterable, Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
import orjson
from httpx_aiohttp import AiohttpTransport

from evenhand.providers.base import OversizeError, StopError, TransientError
from evenhand.providers.remote.keys import Redactor
from evenhand.providers.retries import UnreachableError
from evenhand.specs.errors import InputError

IMPOSSIBLE = -9999.0
"""OpenAI's stand-in for the logprob of a token that has no chance. JSON has no minus infinity."""

MAX_REPLY_BYTES = 32_000_000
"""Room for about 20,000 tokens, each with its 20 candidates."""
_MAX_FILE_BYTES = 2_000_000_000

_USUAL_HEADERS = {
    "accept": "application/json",
    "accept-encoding": "gzip",
    "content-type": "application/json",
    "user-agent": "evenhand",
}
# Only for connecting, so that a dead address shows early. The client times the whole call.
_TIMEOUTS = {"timeout": {"connect": 8}}
_NO_CONNECTION = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    """With names in lower case."""
    text: str
    data: Any
    """The parsed body, or None where it is not JSON."""


@dataclass(frozen=True, slots=True)
class Upload:
    """A file to post in a form."""

    fields: Mapping[str, str]
    name: str
    content: bytes


class _Prebuilt(httpx.Request):
    """A request of parts that are ready. httpx would copy and check every header on each call."""

    def __init__(self, url: httpx.URL, headers: dict[str, str], content: bytes):
        self.method = "POST" if content else "GET"
        self.url, self.extensions, self._body = url, _TIMEOUTS, content
        self.headers = cast(httpx.Headers, headers)

    @property
    def content(self) -> bytes:
        return self._body


class Transport:
    """One pool of connections to one server.

    Requests go straight to httpx's transport layer, with aiohttp beneath. httpx's own pool and
    client spend more CPU on a call than all the rest of the pipeline.
    """

    def __init__(self, address: str, headers: Mapping[str, str]):
        """`headers` have names in lower case."""
        self._origin = _url(address)
        self._redactors: list[Redactor] = []
        self._headers = {**_USUAL_HEADERS, **headers}
        proxy = _proxy_for(self._origin)
        needs_tls = self._origin.scheme == "https" or proxy is not None
        try:
            self._pool = AiohttpTransport(
                # Reading the certificates is slow, so plain HTTP gets a context that trusts none.
                verify=needs_tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                # uvicorn drops an idle connection after 5 s, and a call on it would be lost.
                limits=httpx.Limits(max_connections=None, keepalive_expiry=4),
                proxy=proxy,
            )
        except OSError as error:
            raise InputError(
                f"the certificates in SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error}"
            ) from None

    async def close(self) -> None:
        await self._pool.aclose()

    def use_key(self, key: str, header: str, value: str) -> None:
        # A call that is still in flight may echo the key before this one.
        self._redactors = [*self._redactors[-1:], Redactor(key)]
        self._headers = {**self._headers, header: value}

    def redact(self, text: str) -> str:
        for redactor in self._redactors:
            text = redactor(text)
        return text

    async def send(self, url: str, body: Any = None, *, as_lines: bool = False) -> Response:
        """POST `body` as JSON, or GET where there is none.

        With `as_lines` the response is a file of JSON Lines, and its data is a list of them.
        """
        request = self._request(url, body)
        try:
            response = await self._pool.handle_async_request(request)
            # httpx's own headers and `aclose` are slow enough to lower the rate of calls.
            headers = {
                k.decode("latin-1").lower(): v.decode("latin-1") for k, v in response.headers.raw
            }
            stream = cast(httpx.AsyncByteStream, response.stream)
            try:
                chunks = response.aiter_bytes() if "content-encoding" in headers else stream
                content = await _read(chunks, _MAX_FILE_BYTES if as_lines else MAX_REPLY_BYTES)
            finally:
                await stream.aclose()
        except (httpx.HTTPError, aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            failure = self._failure(error)
        else:
            if not (as_lines and response.is_success):
                return Response(response.status_code, headers, *self._decode(response, content))
            lines = [self._decode(response, line)[1] for line in content.splitlines()]
            return Response(response.status_code, headers, "", lines)
        # Raised out here so that it has no context: aiohttp's errors carry the request's headers.
        raise failure

    def _request(self, url: str, body: Any) -> httpx.Request:
        if not isinstance(body, Upload):
            return _Prebuilt(_url(url), self._headers, b"" if body is None else encode(body))
        form = httpx.Request(
            "POST", url, data=body.fields, files={"file": (body.name, body.content)}
        )
        headers = self._headers | {"content-type": form.headers["content-type"]}
        return _Prebuilt(_url(url), headers, form.read())

    def _failure(self, error: Exception) -> Exception:
        cause = error.__cause__ or error
        place = self._origin.netloc.decode()
        # aiohttp wraps the system's own words in a description of its SSL context.
        said = re.sub(r"Cannot connect to host \S+ ssl:(?:<[^>]*>|\S+) \[(.*)\]", r"\1", str(error))
        detail = self.redact(" ".join(said.split()))[:300] or type(cause).__name__
        if isinstance(cause, ssl.SSLCertVerificationError):
            return StopError(
                f"the certificate of {place} is not trusted ({detail}). "
                "For an authority of your own, set SSL_CERT_FILE."
            )
        if isinstance(cause, _NO_CONNECTION) or isinstance(error, httpx.ProxyError):
            return UnreachableError(f"no connection to {place} ({detail})")
        return TransientError(f"the connection to {place} broke ({detail})")

    def _decode(self, response: httpx.Response, content: bytes) -> tuple[str, Any]:
        """The text and the data."""
        try:
            data = _parse(content)
            # Written out again, a key has one spelling, however the server escaped it.
            text = orjson.dumps(data).decode()
        except (ValueError, TypeError, RecursionError):
            data, text = None, _as_text(content, response.charset_encoding)
        for redactor in self._redactors:
            if not response.is_success or (
                redactor.may_be_in(text) and not redactor.is_placeholder
            ):
                data = _map_text(data, redactor)
                text = redactor(text) if data is None else orjson.dumps(data).decode()
        return text, data


async def _read(chunks: AsyncIterable[bytes], limit: int) -> bytes:
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > limit:
            raise OversizeError(f"the reply is over the limit of {limit / 1e6:,.0f} MB")
    return bytes(content)


@lru_cache(maxsize=64)
def _url(address: str) -> httpx.URL:
    try:
        return httpx.URL(address)
    except httpx.InvalidURL as error:
        raise InputError(f'"{address}" is not a valid address: {error}') from None


def _proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    proxies = getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or proxy_bypass(url.netloc.decode()) or proxy_bypass(url.host):
        return None
    address = address if "://" in address else f"http://{address}"
    try:
        if address.startswith(("http://", "https://")):
            return httpx.Proxy(address)
    except httpx.InvalidURL:
        pass
    raise InputError(
        f"the proxy that the environment sets for {url.host} is not an HTTP proxy. "
        f"Set {url.scheme.upper()}_PROXY to one, or add the host to NO_PROXY."
    )


def valid_unicode(text: str) -> str:
    """The text with U+FFFD for each half of a surrogate pair, which UTF-8 cannot hold."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _as_text(content: bytes, charset: str | None) -> str:
    try:
        return valid_unicode(content.decode(charset or "utf-8", "replace"))
    except (LookupError, UnicodeError):
        return content.decode("utf-8", "replace")


def encode(body: Any) -> bytes:
    try:
        return orjson.dumps(body)
    except TypeError:
        return json.dumps(_map_text(body, valid_unicode), default=str).encode()


def _parse(content: bytes) -> Any:
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError:
        # Python servers write NaN and -Infinity, and a reply can end in half a character.
        text = content.decode("utf-8-sig", "replace")
        data = json.loads(text, strict=False, parse_constant=_finite, parse_float=_finite)
        return _map_text(data, valid_unicode)


def _finite(spelling: str) -> float | None:
    number = float(spelling)
    return number if math.isfinite(number) else IMPOSSIBLE if number < 0 else None


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {_map_text(key, change): _map_text(entry, change) for key, entry in value.items()}
    return [_map_text(entry, change) for entry in value] if isinstance(value, list) else value
