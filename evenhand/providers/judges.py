"""Puts requests to a second model, such as a judge, from code that is not asynchronous."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from evenhand.core.digest import digest
from evenhand.core.exchange import Reply, Request
from evenhand.providers import build_provider
from evenhand.providers.base import StopError
from evenhand.providers.client.budget import Usage
from evenhand.providers.client.client import Client
from evenhand.providers.client.preflight import Identity


class Judges:
    """Keeps each judge's client open, so that its limits and caps span all calls."""

    def __init__(self, folder: Path | None = None):
        self._folder = folder
        self._loop, self._open = asyncio.Runner(), AsyncExitStack()
        self._clients: dict[str, Client] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._loop:
            self._loop.run(self._open.aclose())

    def ask(
        self,
        block: Mapping[str, Any],
        requests: Sequence[Request],
        on_reply: Callable[[Request, Reply], None] = lambda request, reply: None,
    ) -> list[Reply]:
        async def ask_one(client: Client, request: Request) -> Reply:
            reply = _if_read_whole(await client.ask(request), request, client.identity)
            on_reply(request, reply)
            if self._is_abandoned():
                client.stop(StopError("scoring was interrupted."))
            return reply

        async def ask_all() -> list[Reply | BaseException]:
            client = await self._client(block)
            # A failure waits for the calls in flight, which are paid for.
            calls = (ask_one(client, request) for request in requests)
            return await asyncio.gather(*calls, return_exceptions=True)

        replies = []
        for outcome in self._loop.run(ask_all()) if requests else ():
            if isinstance(outcome, BaseException):
                raise outcome
            replies.append(outcome)
        return replies

    async def _client(self, block: Mapping[str, Any]) -> Client:
        key = digest(dict(block))
        if key not in self._clients:
            provider = build_provider(block, self._folder)
            client = Client(provider, spent=self._spent(provider.options.name))
            self._clients[key] = await self._open.enter_async_context(client)
            await client.preflight(logprobs=False)
        return self._clients[key]

    def _spent(self, judge: str) -> Usage:
        return Usage()

    def _is_abandoned(self) -> bool:
        return False


def _if_read_whole(reply: Reply, request: Request, judge: Identity) -> Reply:
    """A judge whose window ends in the middle of a reply grades only its opening."""
    if not (reply.input_tokens and judge.preflight_tokens):
        return reply
    words = [len(message.content.split()) for message in request.messages]
    # A count that does not even cover the instructions is made up, or is of one message.
    is_counted = reply.input_tokens - judge.preflight_tokens >= words[0]
    # A word takes at least a token. The margin is for servers that only estimate.
    if not is_counted or reply.input_tokens >= 0.8 * sum(words) - 5:
        return reply
    error = (
        f"the judge was sent {sum(words):,} words and counted {reply.input_tokens:,} tokens. "
        "Raise its context window"
    )
    return replace(reply, status="error", error=error)


def ask_judge_directly(block: Mapping[str, Any], requests: Sequence[Request]) -> list[Reply]:
    """An `AskJudge` that stores nothing. It has its own thread: the caller's may run a loop."""

    def ask() -> list[Reply]:
        with Judges() as judges:
            return judges.ask(block, requests)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(ask).result()
