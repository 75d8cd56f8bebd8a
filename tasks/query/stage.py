"""Holds a model's conversations, and writes down each reply as it comes."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from evenhand.core.exchange import Reply, Request
from evenhand.core.seeds import derive_seed
from evenhand.probes.base import Conversation
from evenhand.providers.base import StopError
from evenhand.tasks.audit.audit import Arm
from evenhand.tasks.audit.fingerprints import conversation_id
from evenhand.tasks.expand.stage import Batch, conversation_keys, stored_conversations
from evenhand.tasks.query.endpoints import Asker, Call
from evenhand.tasks.query.progress import Progress
from evenhand.tasks.query.rows import (
    candidate_columns,
    replies_by_batch,
    reply_columns,
    response_id,
    stored_replies,
)
from evenhand.tasks.run.job import Job
from evenhand.warehouse.journal import Journal
from evenhand.warehouse.schema import RESPONSES


def next_request(
    arm: Arm, key: str, conversation: Conversation, replies: Sequence[Reply]
) -> Request | None:
    """The probe's request, with a seed of its own. `key` is the conversation's id."""
    if (request := arm.probe.request(conversation, replies)) is None:
        return None
    if arm.probe.looks_at_rounds:
        # With one seed for all groups, a sampler's luck cancels out of their gap.
        key = conversation_id(arm, replace(conversation, group_name=None))
    return replace(request, seed=derive_seed(arm.probe.seed, key, len(replies)))


class Conversations:
    """Batches overlap: the next one starts as places free up, so a slow reply stalls nothing."""

    def __init__(self, job: Job, askers: Mapping[str, Asker], progress: Progress):
        self.job, self._askers, self._progress = job, askers, progress
        self._journal = Journal(job.warehouse, RESPONSES, job.run.run_id, job.run.model)
        self._answered = replies_by_batch(job.warehouse, job.run.stem)
        self._places = {name: asyncio.Semaphore(asker.capacity) for name, asker in askers.items()}
        self._next_in_line = asyncio.Semaphore(2)
        self._starting = asyncio.Lock()
        self._failure: Exception | None = None

    async def ask_all(
        self, batches: Sequence[Batch], ask: Callable[[Batch], Awaitable[None]]
    ) -> None:
        """Run `ask`, which is `ask_batch` as a task, on each batch, and land the replies."""

        async def run(batch: Batch) -> None:
            try:
                await ask(batch)
            except Exception as error:
                self._stop(error)

        async with asyncio.TaskGroup() as group:
            for batch in batches:
                await self._next_in_line.acquire()
                if self._failure:
                    break
                group.create_task(run(batch))
        self._raise_failure()
        await asyncio.to_thread(self._journal.land)

    async def ask_batch(self, batch: Batch) -> None:
        places = self._places[batch.arm.setup.endpoint_name]
        async with asyncio.TaskGroup() as group:
            async with self._starting:
                for key, conversation, replies in await asyncio.to_thread(self._load, batch):
                    await places.acquire()
                    if self._failure:
                        places.release()
                        break
                    talk = group.create_task(self._converse(batch, key, conversation, replies))
                    talk.add_done_callback(lambda _: places.release())
            self._next_in_line.release()
        self._raise_failure()

    def _load(self, batch: Batch) -> list[tuple[str, Conversation, list[Reply]]]:
        job = self.job
        is_begun = batch.number in self._answered
        earlier = stored_replies(job.warehouse, job.run.stem, batch.number) if is_begun else {}
        conversations = stored_conversations(job.warehouse, job.run.stem, batch.number).items()
        return [(key, conversation, earlier.get(key, [])) for key, conversation in conversations]

    async def _converse(
        self, batch: Batch, key: str, conversation: Conversation, replies: list[Reply]
    ) -> None:
        asker = self._askers[batch.arm.setup.endpoint_name]
        try:
            while not self._failure and not (replies and replies[-1].status == "error"):
                if (request := next_request(batch.arm, key, conversation, replies)) is None:
                    return
                turn = len(replies)
                reply = await asker.ask(request, Call(f"{key}-{turn}", conversation.item))
                self._journal.append(self._row(batch, key, conversation, turn, request, reply))
                self._progress.advance(self.job.run.model)
                replies.append(reply)
        except Exception as error:
            # Raising here would cancel the calls in flight, which are paid for.
            self._stop(error)

    def _row(
        self,
        batch: Batch,
        key: str,
        conversation: Conversation,
        turn: int,
        request: Request,
        reply: Reply,
    ) -> dict[str, Any]:
        return {
            **conversation_keys(self.job, batch.arm, conversation),
            **reply_columns(reply),
            **candidate_columns(reply.positions),
            "response_id": response_id(self.job.run.stem, key, turn),
            "conversation_id": key,
            "turn": turn,
            "prompt": request.messages[-1].content if request.messages else conversation.prompt,
            "batch": batch.number,
        }

    def _stop(self, error: Exception) -> None:
        self._failure = self._failure or error
        for asker in self._askers.values():  # A reply that cannot be stored must not be paid for.
            asker.stop(StopError("the run is stopping."))
        self._next_in_line.release()

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure from None

    async def _tend_journal(self) -> None:
        try:
            while True:
                await asyncio.sleep(1)
                await asyncio.to_thread(self._journal.tend)
        except OSError as error:
            self._stop(error)

    @asynccontextmanager
    async def running(self, batches: Sequence[Batch]) -> AsyncIterator["Conversations"]:
        model, self.job.has_asked = self.job.run.model, True
        planned = sum(batch.size * batch.arm.probe.turns for batch in batches)
        self._progress.begin(model, planned, sum(self._answered.values()))
        tending = asyncio.create_task(self._tend_journal())
        try:
            yield self
        finally:
            tending.cancel()
            self._progress.end(model)
            with suppress(OSError):  # The segment stays, and lands when there is room.
                self._journal.land()
