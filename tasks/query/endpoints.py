"""Connects to a model's endpoints, learns which version answers, and counts what is spent."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import polars as pl

from evenhand.core.exchange import Reply, Request
from evenhand.providers.base import StopError
from evenhand.providers.client.budget import Usage
from evenhand.providers.client.client import Client
from evenhand.providers.client.preflight import Identity
from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import Arm, Model
from evenhand.tasks.query.progress import Progress
from evenhand.tasks.query.rows import stored_usage
from evenhand.tasks.run.job import Job, describe_version, identities_of, same_version
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.schema import RESPONSES

_WAITING_TO_RETRY = 256
"""Further places, since a conversation holds its own while it waits."""
_ARM_KEYS = {"probe": pl.String, "condition": pl.String}


class Call(NamedTuple):
    """A request's place in its run, which is the same after a resume."""

    id: str
    item: str


class Asker(Protocol):
    """Answers requests, from this process, from a cluster or through a batch API."""

    @property
    def capacity(self) -> int:
        """How many conversations keep it busy."""

    @property
    def usage(self) -> Usage: ...

    async def ask(self, request: Request, call: Call) -> Reply: ...

    def stop(self, reason: StopError) -> None:
        """Refuse the requests that are still waiting."""


@dataclass(frozen=True)
class Direct:
    """Asks from this process."""

    client: Client

    @property
    def capacity(self) -> int:
        return self.client.provider.options.concurrency + _WAITING_TO_RETRY

    @property
    def usage(self) -> Usage:
        return self.client.usage

    async def ask(self, request: Request, call: Call) -> Reply:
        return await self.client.ask(request)

    def stop(self, reason: StopError) -> None:
        self.client.stop(reason)


@asynccontextmanager
async def connected(job: Job, progress: Progress) -> AsyncIterator[dict[str, Client]]:
    """A client for each endpoint, which counts the calls before a resume against its caps."""
    say = partial(progress.say, job.run.model)
    async with AsyncExitStack() as stack:
        yield {
            name: await stack.enter_async_context(
                Client(provider, spent=_spent(job, name), on_wait=say)
            )
            for name, provider in job.model.providers.items()
        }


async def identify(job: Job, clients: Mapping[str, Client]) -> None:
    """Make the preflight calls. A resumed run must find the version that it began with."""
    found = {}
    for name, client in clients.items():
        examples = _first_requests(job, name)
        wanted = any(request.logprobs for request in examples)
        found[name] = await client.preflight(logprobs=wanted, examples=examples)
    if not (before := identities_of(job.run)):
        job.adopt(found)
        return
    for name, client in clients.items():
        # A load balancer may have sent the preflight to a deployment that the run has not met.
        if name in before and not before[name].is_same_model(found[name]):
            await client.await_weights({(s, seen[0]) for s, seen in before[name].weights.items()})
    _check_same_version(job, {name: client.identity for name, client in clients.items()})
    for name, client in clients.items():
        client.expect(before[name])


async def confirm_versions(job: Job, clients: Mapping[str, Client]) -> None:
    """The model must have held still. Each deployment that answered goes on the run's record."""
    for client in clients.values():
        await client.confirm_version()
    if (found := {name: c.identity for name, c in clients.items()}) != identities_of(job.run):
        job.adopt(found)


async def confirm_finished(jobs: Sequence[Job]) -> None:
    """A resumed run speaks for all its models, also for those that had finished."""
    for job in jobs:
        try:
            _check_same_version(job, await live_identities(job.model))
        except StopError as reason:
            raise InputError(
                f'the live version of "{job.run.model}" is not known: {reason}'
            ) from None


def _check_same_version(job: Job, found: Mapping[str, Identity]) -> None:
    before = identities_of(job.run)
    if not same_version(before, found):
        raise InputError(
            f'run {job.run.run_id} of "{job.run.model}" began on {describe_version(before)}, '
            f"and version {describe_version(found)} is live now. Leave out --resume for a new run."
        )


async def live_identities(model: Model) -> dict[str, Identity]:
    """What answers at each of the model's endpoints now, by one small call to each."""
    found = {}
    for name, provider in model.providers.items():
        async with Client(provider) as client:
            found[name] = await client.preflight(logprobs=False)
    return found


def count_usage(job: Job, askers: Sequence[Asker]) -> None:
    """Put the totals on the run, for its next record. What no endpoint reports stays null."""
    usages = [asker.usage for asker in askers]
    totals: dict[str, Any] = {}
    for name in ("calls", "input_tokens", "output_tokens", "cost"):
        known = [value for usage in usages if (value := getattr(usage, name)) is not None]
        totals[name] = sum(known) if known else None
    job.run = replace(job.run, **totals)


def _arms_at(job: Job, endpoint: str) -> list[Arm]:
    return [arm for arm in job.arms if arm.setup.endpoint_name == endpoint]


def _first_requests(job: Job, endpoint: str) -> list[Request]:
    return [
        request
        for arm in _arms_at(job, endpoint)
        for conversation in arm.probe.conversations(job.items(arm)[0])
        if (request := arm.probe.request(conversation, ()))
    ]


def _spent(job: Job, endpoint: str) -> Usage:
    """Counted from the replies, since a killed run had no chance to write its totals."""
    arms = pl.LazyFrame([arm.keys for arm in _arms_at(job, endpoint)], schema=_ARM_KEYS)
    responses = scan(job.warehouse, RESPONSES, job.run.stem).join(arms, on=list(_ARM_KEYS))
    counted, run = stored_usage(responses), job.run
    # Totals that were written also hold retries and trial calls, but are of all endpoints.
    if len(job.model.providers) > 1:
        return counted
    return Usage(
        max(counted.calls, run.calls or 0),
        max(counted.input_tokens, run.input_tokens or 0),
        max(counted.output_tokens, run.output_tokens or 0),
    )
