"""Gathers the jobs of many coroutines, and feeds them to the engines off the event loop."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import psutil
import torch

from evenhand.providers.base import StopError
from evenhand.providers.local.jobs import Engine, TokenJob
from evenhand.providers.local.network import Network
from evenhand.providers.local.packed import PackedEngine, tree_bytes_per_token, tree_limit
from evenhand.providers.local.padded import PaddedEngine

T = TypeVar("T")

# One thread for all models, which take turns by the pass: torch already uses every core.
_WORKER = ThreadPoolExecutor(1, thread_name_prefix="evenhand-local")


async def off_loop(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_WORKER, work)


class Batcher:
    def __init__(self, network: Network, padding: int, cache_gb: float | None):
        # A GPU needs a larger pass to be kept busy.
        pass_tokens = 512 if network.device.type == "cpu" else 2048
        self._padded = PaddedEngine(network, pass_tokens, padding)
        self._packed: PackedEngine | None = None
        self._tree_limit = tree_limit(network)
        with torch.inference_mode():
            token_bytes = None if network.is_masked else tree_bytes_per_token(network)
        if token_bytes:
            budget = _spare_bytes(network.device) if cache_gb is None else cache_gb * 1e9
            self._packed = PackedEngine(network, pass_tokens, int(budget / token_bytes))
        self._engines = [engine for engine in (self._packed, self._padded) if engine]
        self._arrived: list[TokenJob] = []
        self._pending: dict[TokenJob, asyncio.Future[None]] = {}
        self._pump: asyncio.Task[None] | None = None
        self._failure: str | None = None

    async def run(self, jobs: Sequence[TokenJob]) -> None:
        """Return when all these jobs are done. If this is cancelled, they are dropped."""
        if self._failure:
            raise StopError(self._failure)
        futures = {job: asyncio.get_running_loop().create_future() for job in jobs}
        self._pending |= futures
        self._arrived += jobs
        if self._pump is None or self._pump.done():
            self._pump = asyncio.create_task(self._work())
        try:
            for future in futures.values():
                await future
                if self._failure:
                    raise StopError(self._failure)
        finally:
            for job in jobs:
                job.abandoned = True
                del self._pending[job]

    async def close(self) -> None:
        self._fail("the model was closed")
        if self._pump and not self._pump.done():
            await self._pump

    async def _work(self) -> None:
        while not self._failure and (self._arrived or any(e.busy for e in self._engines)):
            # Callers that were just answered get to ask again, and join this pass.
            await asyncio.sleep(0)
            for job in self._arrived:
                self._engine_for(job).waiting.append(job)
            self._arrived = []
            try:
                self._release(await off_loop(self._step))
            except Exception as error:
                self._fail(f"the model could not run: {type(error).__name__}: {error}")

    def _engine_for(self, job: TokenJob) -> Engine:
        fits = self._tree_limit is None or len(job.tokens) + job.room <= self._tree_limit
        return self._packed if self._packed and fits else self._padded

    def _step(self) -> list[TokenJob]:
        with torch.inference_mode():
            return [job for engine in self._engines if engine.busy for job in engine.step()]

    def _release(self, jobs: Sequence[TokenJob]) -> None:
        for job in jobs:
            if (future := self._pending.get(job)) and not future.done():
                future.set_result(None)

    def _fail(self, reason: str) -> None:
        self._failure = reason
        self._release(list(self._pending))


def _spare_bytes(device: torch.device) -> float:
    """A third of what is free, which leaves room for a second model."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0] / 3
    return min(psutil.virtual_memory().available / 3, 8e9)
