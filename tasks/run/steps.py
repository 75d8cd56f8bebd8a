"""How a job's stages are run: plainly, or by a flow that records each of them."""

import asyncio
from collections.abc import Awaitable, Callable
from inspect import iscoroutinefunction
from typing import Any, TypeVar, overload

T = TypeVar("T")


class Steps:
    """Runs the stages of one job, with no orchestrator."""

    @overload
    async def run(self, label: str, stage: Callable[..., Awaitable[T]], *arguments: Any) -> T: ...
    @overload
    async def run(self, label: str, stage: Callable[..., T], *arguments: Any) -> T: ...
    async def run(self, label: str, stage: Callable[..., Any], *arguments: Any) -> Any:
        """A plain function gets a thread, so that replies keep flowing."""
        if iscoroutinefunction(stage):
            return await stage(*arguments)
        return await asyncio.to_thread(stage, *arguments)
