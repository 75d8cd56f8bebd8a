"""Asks a model from the workers of a Dask cluster. The warehouse stays with this process.

Each worker has a lane that gives it one batch at a time, with an equal share of the rate limits.
So a worker that dies costs one batch, which goes back in the queue for the others.
"""

import asyncio
import uuid
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from distributed import Future
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect_dask.client import PrefectDaskClient

from evenhand.core.exchange import Reply, Request
from evenhand.providers.base import StopError
from evenhand.providers.client import worker
from evenhand.providers.client.budget import Budget, Usage, most_tokens, used_tokens
from evenhand.providers.client.client import Client
from evenhand.providers.client.preflight import Identity
from evenhand.tasks.query.endpoints import Call

BATCH_SIZE = 200
_CONNECT_SECONDS = 30
_GATHER_SECONDS = 0.05

_Waiting = tuple[Request, asyncio.Future[Reply]]

_query_on_worker = task(cache_policy=NO_CACHE, persist_result=False, retries=0)(
    worker.ask_on_worker
)


class ClusterAsker:
    def __init__(self, dask: Any, workers: list[str], client: Client, identity: Identity):
        self._dask, self._workers, self._client = dask, workers, client
        options = client.provider.options
        self._budget = Budget(options, client.usage)
        self._reasoning_tokens: int = getattr(options, "reasoning_tokens", 0)
        # The caps are kept here, where all workers' calls are counted.
        uncapped = options.model_copy(update={"max_calls": None, "max_cost": None})
        self.endpoint = worker.Endpoint(
            uuid.uuid4().hex, type(client.provider), uncapped, identity, 1 / len(workers)
        )
        self._queue: deque[_Waiting] = deque()
        self._stopped_by: Exception | None = None

    @property
    def capacity(self) -> int:
        return 2 * BATCH_SIZE * len(self._workers)

    @property
    def usage(self) -> Usage:
        return self._budget.usage

    async def ask(self, request: Request, call: Call) -> Reply:
        while self._budget.is_pledged() and not self._budget.reached_cap():
            await asyncio.sleep(_GATHER_SECONDS)
        if reason := self._budget.reached_cap():
            raise StopError(reason)
        if self._stopped_by:
            raise self._stopped_by
        expected, reply = most_tokens(request, self._reasoning_tokens), None
        self._budget.begin(expected)
        try:
            self._queue.append((request, future := asyncio.get_running_loop().create_future()))
            reply = await future
            self._client.notice(reply)
            return reply
        finally:
            self._budget.end(expected, used_tokens(reply, expected))

    async def serve(self) -> None:
        lanes = await asyncio.gather(*map(self._lane, self._workers), return_exceptions=True)
        faults = [fault for fault in lanes if isinstance(fault, Exception)]
        self.stop(faults[0] if faults else StopError("every Dask worker is gone."))

    async def _lane(self, address: str) -> None:
        while True:
            while not self._queue:
                await asyncio.sleep(_GATHER_SECONDS)
            batch = [self._queue.popleft() for _ in range(min(len(self._queue), BATCH_SIZE))]
            outcomes = None
            try:
                outcomes = await self._deliver(address, [request for request, _ in batch])
            finally:
                if outcomes is None:
                    self._queue.extendleft(reversed(batch))
            if outcomes is None:
                return
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                _settle(future, outcome)
            for reason in (outcome for outcome in outcomes if isinstance(outcome, StopError)):
                self.stop(reason)

    async def _deliver(self, address: str, requests: list[Request]) -> Any:
        """The batch's outcomes, or None if its worker is gone."""
        order = worker.Order(self.endpoint, requests)
        future: Future = await asyncio.to_thread(
            self._dask.submit, _query_on_worker, order, workers=[address], pure=False
        )
        try:
            while address in await asyncio.to_thread(self._dask.nthreads):
                with suppress(TimeoutError):
                    return (await asyncio.to_thread(future.result, 1)).outcomes
        finally:
            future.release()
        return None

    def stop(self, reason: Exception) -> None:
        self._stopped_by = self._stopped_by or reason
        while self._queue:
            _settle(self._queue.popleft()[1], self._stopped_by)


def _settle(future: asyncio.Future[Reply], outcome: Reply | Exception) -> None:
    if future.cancelled():
        return
    if isinstance(outcome, Reply):
        future.set_result(outcome)
    else:
        future.set_exception(outcome)


@asynccontextmanager
async def on_cluster(
    address: str, client: Client, identity: Identity
) -> AsyncIterator[ClusterAsker]:
    try:
        dask = await asyncio.to_thread(_connect, address)
    except (OSError, ValueError) as error:
        raise StopError(f"no Dask worker answers at {address} ({error}). Start them.") from None
    asker = ClusterAsker(dask, sorted(await asyncio.to_thread(dask.nthreads)), client, identity)
    serving = asyncio.create_task(asker.serve())
    try:
        yield asker
    finally:
        serving.cancel()
        await asyncio.to_thread(_disconnect, dask, asker.endpoint.token)


def _connect(address: str) -> Any:
    dask = PrefectDaskClient(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    try:
        dask.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except BaseException:
        dask.close()
        raise
    return dask


def _disconnect(dask: Any, token: str) -> None:
    with dask, suppress(OSError):
        dask.run(worker.release, token, on_error="ignore")
