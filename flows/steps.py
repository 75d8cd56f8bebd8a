"""Runs a stage as a Prefect task."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cache
from inspect import iscoroutinefunction
from typing import Any, ParamSpec, TypeVar, overload

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
T = TypeVar("T")


@overload
def as_task(stage: Callable[P, Awaitable[T]], label: str) -> Callable[P, Awaitable[T]]: ...
@overload
def as_task(stage: Callable[P, T], label: str) -> Callable[P, Awaitable[T]]: ...
def as_task(stage: Callable[..., Any], label: str) -> Callable[..., Awaitable[Any]]:
    """`stage` as a task run named `label`. A plain function gets a thread, so that replies flow.

    Arguments and results pass Prefect by: it would walk every item in them, and could store them.
    """

    async def call(*args: Any, **kwargs: Any) -> Any:
        results = []

        async def work() -> None:
            if iscoroutinefunction(stage):
                results.append(await stage(*args, **kwargs))
            else:
                results.append(await asyncio.to_thread(stage, *args, **kwargs))

        await _task_named(stage.__name__)(work, label)
        return results[0]

    return call


@cache
def _task_named(name: str) -> Task[..., Any]:
    @task(name=name, task_run_name="{label}", cache_policy=NO_CACHE, persist_result=False)
    async def run(work: Callable[[], Awaitable[None]], label: str) -> None:
        await work()

    return run
