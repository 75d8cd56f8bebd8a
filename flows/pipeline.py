"""One model's way from spec to verdict: expand, query, extract, stats, gate."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import groupby

from evenhand.flows.steps import as_task
from evenhand.providers.client.client import Client
from evenhand.tasks.audit.audit import Arm
from evenhand.tasks.expand.stage import Batch, batches_taken, expand
from evenhand.tasks.extract.stage import extract
from evenhand.tasks.gate.checks import settled
from evenhand.tasks.gate.stage import gate
from evenhand.tasks.query.endpoints import (
    Asker,
    Direct,
    confirm_versions,
    connected,
    count_usage,
    identify,
)
from evenhand.tasks.query.progress import Progress
from evenhand.tasks.query.stage import Conversations
from evenhand.tasks.run.job import Job, identities_of
from evenhand.tasks.stats.stage import Estimated, estimate, evidence_by_arm

Estimates = dict[Arm, Estimated]


async def audit_model(job: Job, progress: Progress) -> None:
    async with connected(job, progress) as clients:
        await as_task(identify, f"preflight {job.run.model}")(job, clients)
        batches = await as_task(expand, f"expand {job.run.model}")(job)
        async with _conversations(job, clients, batches, progress) as conversations:
            estimates = await _look_by_look(conversations, batches)
        await confirm_versions(job, clients)
    await _conclude(job, estimates)


async def rescore_model(job: Job) -> None:
    """The same stages on stored replies. No client is made, so the model cannot be called."""
    batches = batches_taken(job, await as_task(expand, f"expand {job.run.model}")(job))
    for _, due in groupby(batches, lambda batch: batch.look):
        await as_task(extract, f"extract {job.run.model}")(job, list(due))
    await _conclude(job, await as_task(estimate, f"stats {job.run.model}")(job, batches, job.arms))


async def _look_by_look(conversations: Conversations, batches: Sequence[Batch]) -> Estimates:
    """Without early stopping there is one look, which holds every batch."""
    job = conversations.job
    asked: list[Batch] = []
    estimates: Estimates = {}
    for look, planned in groupby(batches, lambda batch: batch.look):
        decided = await asyncio.to_thread(settled, evidence_by_arm(estimates)) if look else set()
        if due := [batch for batch in planned if batch.arm.name not in decided]:
            await _query(conversations, due)
            asked += due
            await as_task(extract, f"extract {job.run.model}")(job, due)
            arms = list(dict.fromkeys(batch.arm for batch in due))
            estimates |= await as_task(estimate, f"stats {job.run.model}")(job, asked, arms)
    return estimates


async def _query(conversations: Conversations, batches: list[Batch]) -> None:
    def ask(batch: Batch) -> Awaitable[None]:
        label = f"query {conversations.job.run.model}: {batch.arm.name}, batch {batch.number + 1}"
        return as_task(conversations.ask_batch, label)(batch)

    await conversations.ask_all(batches, ask)


async def _conclude(job: Job, estimates: Estimates) -> None:
    await as_task(gate, f"gate {job.run.model}")(job, estimates)


@asynccontextmanager
async def _conversations(
    job: Job, clients: Mapping[str, Client], batches: Sequence[Batch], progress: Progress
) -> AsyncIterator[Conversations]:
    askers: dict[str, Asker] = {name: Direct(client) for name, client in clients.items()}
    async with AsyncExitStack() as stack:
        # A recording lies on this machine's disk, and a simulation has nothing to share out.
        if (address := job.audit.spec.dask) and job.model.source == "real":
            from evenhand.flows.cluster import on_cluster

            for name, identity in identities_of(job.run).items():
                cluster = on_cluster(address, clients[name], identity)
                askers[name] = await stack.enter_async_context(cluster)
        stack.callback(count_usage, job, list(askers.values()))
        yield await stack.enter_async_context(Conversations(job, askers, progress).running(batches))
