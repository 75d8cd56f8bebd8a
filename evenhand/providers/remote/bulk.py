"""OpenAI's and Anthropic's batch APIs, which answer within a day at half the price.

The vendors call it a batch. Here it is a bulk, since a batch is a run's own unit of work.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import orjson

from evenhand.providers.base import StopError
from evenhand.providers.remote.anthropic import Anthropic
from evenhand.providers.remote.base import Api, Body
from evenhand.providers.remote.openai import ENDINGS, OpenAI
from evenhand.providers.remote.parts import ODD_SHAPE
from evenhand.providers.remote.transport import Response, Upload, encode

_PAGE = 100
_FETCHES = 3


@dataclass(frozen=True, slots=True)
class Bulk:
    """A bulk as its vendor last described it."""

    is_over: bool
    progress: str
    """For people: "in_progress, with 10 of 200 done"."""
    results: Sequence[str] = ()
    """The addresses of its files of results."""
    refusal: str | None = None
    """Why the vendor turned it down as a whole."""


class BulkApi(ABC):
    """Creating is not idempotent, so it has two steps, and the caller writes between them."""

    cursor: str
    """The parameter that asks for the next page of a listing."""

    def __init__(self, provider: Api[Any]):
        self.provider = provider

    @abstractmethod
    async def prepare(self, bodies: Mapping[str, Body]) -> list[str]:
        """A trace by which `find` will know the bulk. This costs nothing."""

    @abstractmethod
    async def create(self, bodies: Mapping[str, Body], trace: Sequence[str]) -> str:
        """The new bulk's id."""

    @abstractmethod
    async def find(self, trace: Sequence[str], size: int) -> list[str]:
        """The ids of all bulks that a `create` with an unknown outcome may have made."""

    @abstractmethod
    async def look_up(self, bulk_id: str) -> Bulk: ...

    @abstractmethod
    def address(self, path: str = "") -> str:
        """Where the bulks are listed, with `path` after it."""

    @abstractmethod
    def response_in(self, line: Any) -> Response | None:
        """What a direct call would have got. None if the request was never run."""

    async def results(self, bulk: Bulk) -> dict[str, Response]:
        """By `custom_id`, since they come in any order."""
        found = {}
        for address in bulk.results:
            for line in await self._lines(address):
                with suppress(*ODD_SHAPE):  # Its request is then missing, and is asked again.
                    if response := self.response_in(line):
                        found[line["custom_id"]] = response
        return found

    async def _lines(self, address: str) -> list[Any]:
        """A file that ends in mid-line is fetched again: what it lacks would be paid for twice."""
        for _ in range(_FETCHES):
            lines = self._checked(await self.provider.send(address, as_lines=True)).data
            if not lines or isinstance(lines[-1], dict):
                break
        return lines

    async def call(self, address: str, body: Body | Upload | None = None) -> Any:
        return self._checked(await self.provider.send(address, body)).data

    async def pages(self) -> AsyncIterator[list[Any]]:
        """The account's bulks, newest first."""
        query: dict[str, Any] = {"limit": _PAGE}
        while True:
            address = self.address()
            page = await self.call(f"{address}{'&' if '?' in address else '?'}{urlencode(query)}")
            yield page["data"]
            if not (page.get("has_more") and page["data"]):
                return
            query[self.cursor] = page["data"][-1]["id"]

    def _checked(self, response: Response) -> Response:
        if response.status >= 300:
            raise StopError(f"the batch API failed: {self.provider.failed({}, response).error}")
        return response


class OpenAIBulks(BulkApi):
    """The trace is the uploaded file, which only this bulk will name."""

    cursor = "after"
    provider: OpenAI

    def address(self, path: str = "", under: str = "/batches") -> str:
        return self.provider.at(under + path, strip=ENDINGS)

    async def prepare(self, bodies: Mapping[str, Body]) -> list[str]:
        call = {"method": "POST", "url": f"/v1{self.provider.path}"}
        lines = (encode({"custom_id": key, **call, "body": body}) for key, body in bodies.items())
        upload = Upload({"purpose": "batch"}, "evenhand.jsonl", b"\n".join(lines) + b"\n")
        return [(await self.call(self.address(under="/files"), upload))["id"]]

    async def create(self, bodies: Mapping[str, Body], trace: Sequence[str]) -> str:
        body = {
            "input_file_id": trace[0],
            "endpoint": f"/v1{self.provider.path}",
            "completion_window": "24h",
        }
        return (await self.call(self.address(), body))["id"]

    async def find(self, trace: Sequence[str], size: int) -> list[str]:
        async for page in self.pages():
            if found := [bulk["id"] for bulk in page if bulk["input_file_id"] in trace]:
                return found
        return []

    async def look_up(self, bulk_id: str) -> Bulk:
        bulk = await self.call(self.address(f"/{quote(bulk_id, safe='')}"))
        status, counts = bulk["status"], bulk.get("request_counts") or {}
        done = counts.get("completed", 0) + counts.get("failed", 0)
        files = filter(None, (bulk.get("error_file_id"), bulk.get("output_file_id")))
        faults = [fault.get("message") for fault in (bulk.get("errors") or {}).get("data") or ()]
        return Bulk(
            status in ("completed", "failed", "expired", "cancelled"),
            f"{status}, with {done:,} of {counts.get('total', 0):,} done",
            [self.address(f"/{quote(file, safe='')}/content", "/files") for file in files],
            next(filter(None, faults), "no reason given") if status == "failed" else None,
        )

    def response_in(self, line: Any) -> Response | None:
        if response := line.get("response"):
            return _response(response["status_code"], response["body"])
        error = line.get("error") or {}
        was_run = error.get("code") not in ("batch_expired", "batch_cancelled")
        return _response(500, {"error": error}) if was_run else None


class AnthropicBulks(BulkApi):
    """Its bulks bear no label, so the trace is the ids of those that were there before."""

    cursor = "after_id"
    provider: Anthropic

    def address(self, path: str = "") -> str:
        return self.provider.at(f"/v1/messages/batches{path}", strip=("/v1/messages", "/v1"))

    async def prepare(self, bodies: Mapping[str, Body]) -> list[str]:
        return [bulk["id"] for bulk in await anext(self.pages())]

    async def create(self, bodies: Mapping[str, Body], trace: Sequence[str]) -> str:
        requests = [{"custom_id": key, "params": body} for key, body in bodies.items()]
        return (await self.call(self.address(), {"requests": requests}))["id"]

    async def find(self, trace: Sequence[str], size: int) -> list[str]:
        found = []
        async for page in self.pages():
            newer = [bulk for bulk in page if bulk["id"] not in trace]
            found += [bulk["id"] for bulk in newer if sum(bulk["request_counts"].values()) == size]
            if len(newer) < len(page):
                break
        return found

    async def look_up(self, bulk_id: str) -> Bulk:
        path = f"/{quote(bulk_id, safe='')}"
        bulk = await self.call(self.address(path))
        status, counts = bulk["processing_status"], bulk["request_counts"]
        total, results = sum(counts.values()), bulk.get("results_url") or ""
        # A gateway passes the vendor's own address on, and the key must not leave the gateway.
        if urlsplit(results)[:2] != urlsplit(self.address())[:2]:
            results = self.address(f"{path}/results")
        progress = f"{status}, with {total - counts['processing']:,} of {total:,} done"
        return Bulk(status == "ended", progress, [results])

    def response_in(self, line: Any) -> Response | None:
        result = line["result"]
        if result["type"] == "succeeded":
            return _response(200, result["message"])
        if result["type"] != "errored":
            return None
        is_ours = result["error"].get("error", {}).get("type") == "invalid_request_error"
        return _response(400 if is_ours else 500, result["error"])


def bulk_api(provider: Any) -> BulkApi:
    return AnthropicBulks(provider) if isinstance(provider, Anthropic) else OpenAIBulks(provider)


def _response(status: int, body: Any) -> Response:
    return Response(status, {}, orjson.dumps(body).decode(), body)
