"""A Dask worker's side of a run. It gets requests and gives replies, and needs no shared disk."""

import asyncio
import threading
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from evenhand.core.exchange import Reply, Request
from evenhand.providers.base import Provider, StopError
from evenhand.providers.client.client import Client
from evenhand.providers.client.preflight import Identity
from evenhand.specs.errors import InputError
from evenhand.specs.models import ModelSpec


@dataclass(frozen=True)
class Endpoint:
    """All that a worker needs to ask a model. A key comes from the worker's own environment."""

    token: str
    """Names the client, which a worker keeps from batch to batch with its limits and weights."""
    provider: type[Provider[Any]]
    options: ModelSpec
    identity: Identity
    share: float


class Order:
    """A batch. It is no dataclass, since Prefect would walk through one."""

    def __init__(self, endpoint: Endpoint, requests: Sequence[Request]):
        self.endpoint, self.requests = endpoint, requests


class Delivery:
    """An order's outcomes, and no dataclass for the same reason."""

    def __init__(self, outcomes: Sequence[Reply | StopError]):
        self.outcomes = outcomes


_clients: dict[str, tuple[Client, AsyncExitStack]] = {}
_starting = threading.Lock()


def ask_on_worker(order: Order) -> Delivery:
    return asyncio.run_coroutine_threadsafe(_fill(order), _loop()).result()


def release(token: str) -> None:
    if token in _clients:
        asyncio.run_coroutine_threadsafe(_clients.pop(token)[1].aclose(), _loop()).result()


async def _fill(order: Order) -> Delivery:
    async def ask(request: Request) -> Reply | StopError:
        try:
            return await client.ask(request)
        except StopError as reason:
            return reason

    try:
        client = await _client(order.endpoint)
    except (InputError, StopError) as error:
        reason = error if isinstance(error, StopError) else StopError(f"on a Dask worker, {error}")
        return Delivery([reason] * len(order.requests))
    return Delivery(await asyncio.gather(*map(ask, order.requests)))


async def _client(endpoint: Endpoint) -> Client:
    if endpoint.token not in _clients:
        stack = AsyncExitStack()
        client = Client(endpoint.provider(endpoint.options), share=endpoint.share)
        _clients[endpoint.token] = await stack.enter_async_context(client), stack
        # The run's own client judges what replies say of the weights: it sees them all.
        client.expect(replace(endpoint.identity, weights={}))
        await client.confirm_version()  # Its own copy of local weights may be another.
    return _clients[endpoint.token][0]


def _loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _started_loop()


@cache
def _started_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
