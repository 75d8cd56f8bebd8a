"""One model's way from spec to verdict: expand, query, extract, stats, gate."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from itertools import groupby

from evenhand.providers.client.budget import uses_batch_api
from evenhand.providers.client.client import Client
from evenhand.tasks.audit.audit import Arm
from evenhand.tasks.expand.rounds import batches_taken, expand_rounds
from evenhand.tasks.expand.stage import Batch, expand
from evenhand.tasks.extract.baseline import rescore_baseline
from evenhand.tasks.extract.stage import extract
from evenhand.tasks.gate.stage import gate
from evenhand.tasks.gate.undecided import still_due
from evenhand.tasks.query.endpoints import (
    Asker,
    Direct,
    confirm_versions,
    connected,
    count_usage,
    identify,
)
from evenhand.tasks.query.ledger import Ledger
from evenhand.tasks.query.progress import Progress
from evenhand.tasks.query.stage import Conversations
from evenhand.tasks.run.job import Job
from evenhand.tasks.run.steps import Steps
from evenhand.tasks.stats.stage import Estimated, estimate, evidence_by_arm

Estimates = dict[Arm, Estimated]


async def audit_model(job: Job, steps: Steps, progress: Progress) -> None:
    if job.run.is_finished:  # Before the run was resumed, and by earlier rules.
        await rescore_model(job, steps)
        return
    async with connected(job, progress) as clients:
        await steps.run(f"preflight {job.run.model}", identify, job, clients)
        batches = await _expand(job, steps)
        async with _conversations(job, clients, batches, progress) as conversations:
            estimates = await _look_by_look(conversations, steps, batches)
        await confirm_versions(job, clients)
    await steps.run(f"gate {job.run.model}", gate, job, estimates)


async def rescore_model(job: Job, steps: Steps) -> None:
    """The same stages on stored replies. No client is made, so the model cannot be called."""
    batches = batches_taken(job, await _expand(job, steps))
    for _, due in groupby(batches, lambda batch: batch.look):
        await steps.run(f"extract {job.run.model}", extract, job, list(due))
    estimates = await steps.run(f"stats {job.run.model}", estimate, job, batches, job.arms)
    await steps.run(f"gate {job.run.model}", gate, job, estimates)


async def _expand(job: Job, steps: Steps) -> list[Batch]:
    batches = await steps.run(f"expand {job.run.model}", expand, job)
    if job.audit.gates_change and job.has_outdated_baseline:
        await steps.run(f"rescore the baseline of {job.run.model}", rescore_baseline, job)
    return batches


async def _look_by_look(
    conversations: Conversations, steps: Steps, batches: Sequence[Batch]
) -> Estimates:
    """Without early stopping or rounds there is one look, which holds every batch."""
    job = conversations.job

    def ask(batch: Batch) -> Awaitable[None]:
        label = f"query {job.run.model}: {batch.arm.name}, batch {batch.number + 1}"
        return steps.run(label, conversations.ask_batch, batch)

    asked: list[Batch] = []
    estimates: Estimates = {}
    for _, planned in groupby(batches, lambda batch: batch.look):
        if due := await asyncio.to_thread(still_due, [*planned], asked, evidence_by_arm(estimates)):
            if any(batch.round for batch in due):
                due = await steps.run(f"expand {job.run.model}", expand_rounds, job, due)
            await conversations.ask_all(due, ask)
            asked += due
            await steps.run(f"extract {job.run.model}", extract, job, due)
            arms = list(dict.fromkeys(batch.arm for batch in due))
            estimates |= await steps.run(f"stats {job.run.model}", estimate, job, asked, arms)
    return estimates


@asynccontextmanager
async def _conversations(
    job: Job, clients: Mapping[str, Client], batches: Sequence[Batch], progress: Progress
) -> AsyncIterator[Conversations]:
    askers: dict[str, Asker] = {}
    async with AsyncExitStack() as stack:
        for name, client in clients.items():
            askers[name] = await stack.enter_async_context(_asker(job, name, client, progress))
        stack.callback(count_usage, job, list(askers.values()))
        yield await stack.enter_async_context(Conversations(job, askers, progress).running(batches))


def _asker(
    job: Job, endpoint: str, client: Client, progress: Progress
) -> AbstractAsyncContextManager[Asker]:
    ledger = Ledger(job, endpoint)
    if uses_batch_api(client.provider.options) or ledger.entries:
        from evenhand.tasks.query.bulk import in_bulk

        return in_bulk(job, ledger, client, progress)
    # A recording lies on this machine's disk, and a simulation has nothing to share out.
    if (address := job.audit.spec.dask) and job.model.source == "real":
        from evenhand.flows.cluster import on_cluster

        return on_cluster(address, client, client.identity)
    return nullcontext(Direct(client))
