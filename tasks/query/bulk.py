"""Asks through a vendor's batch API: requests gather, go as one bulk, and wait for its results.

To a conversation this is a slow call like any other, so turns, looks and rounds need nothing more.
"""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any, TypeVar

from evenhand.core.exchange import Reply, Request
from evenhand.providers import retries
from evenhand.providers.base import StopError, TransientError
from evenhand.providers.client.budget import Tokens, Usage, most_tokens, used_tokens, uses_batch_api
from evenhand.providers.client.client import Client
from evenhand.providers.remote.base import Body
from evenhand.providers.remote.bulk import Bulk, bulk_api
from evenhand.providers.remote.parts import ODD_SHAPE
from evenhand.providers.remote.transport import Response
from evenhand.tasks.query.endpoints import Call
from evenhand.tasks.query.ledger import Entry, Ledger
from evenhand.tasks.query.progress import Progress
from evenhand.tasks.run.job import Job

T = TypeVar("T")

MOST_REQUESTS = 5_000
"""Well within the vendors' limits, since a bulk's results are read in one piece."""
_MOST_INPUT_TOKENS = 12_000_000
"""About 50 MB, where the vendors take 200."""
_TRANSFER_SECONDS = 900
_LEAST_ATTEMPTS = 4


class _NotRunError(TransientError):
    """A request expired or was turned down with its bulk, which says nothing of the request."""


@dataclass(slots=True)
class _Outcome:
    responses: dict[str, Response] = field(default_factory=dict)
    """By call."""
    why_missing: str = "the last ended without it"


@dataclass(slots=True)
class _Line:
    call: Call
    body: Body
    expected: Tokens
    outcome: asyncio.Future[_Outcome]
    is_counted: bool = False


class BulkAsker:
    capacity = 100_000

    def __init__(self, client: Client, ledger: Ledger, show: Callable[[str, Bulk], None]):
        self._client, self._ledger, self._show = client, ledger, show
        self._api = bulk_api(client.provider)
        self._provider = self._api.provider
        self._sent_before = {call: e for e in ledger.entries.values() for call in e.calls}
        self._picked_up: dict[str, asyncio.Task[_Outcome]] = {}
        self._tasks: set[asyncio.Task[_Outcome]] = set()
        self._queue: deque[_Line] = deque()
        self._unanswered = 0
        self._most, self._one_at_a_time = MOST_REQUESTS, False
        self._creating = asyncio.Lock()
        self._stopped_by: Exception | None = None

    @property
    def usage(self) -> Usage:
        return self._client.usage

    def stop(self, reason: StopError) -> None:
        self._client.stop(reason)

    async def ask(self, request: Request, call: Call) -> Reply:
        if call.id in self._sent_before:
            # Whatever it failed on is in the past, and must not stop each resume.
            outcome = await self._attempt(request, call)
            if isinstance(outcome, Reply):
                return outcome
        if not uses_batch_api(self._provider.options):  # It was switched off for a resume.
            return await self._client.ask(request)
        failures = 0
        while not isinstance(outcome := await self._attempt(request, call), Reply):
            if isinstance(outcome, StopError):
                raise outcome
            failures += not isinstance(outcome, retries.AdaptedError)
            if failures > self._provider.options.retries:
                if isinstance(outcome, _NotRunError):
                    raise StopError(f"a request got no reply in {failures} batches: {outcome}")
                return Reply("error", error=str(outcome))
        return outcome

    async def _attempt(self, request: Request, call: Call) -> Reply | StopError | TransientError:
        body, budget = self._provider.body(request), self._client.budget
        expected = most_tokens(request, self._provider.options.reasoning_tokens)
        line = _Line(call, body, expected, asyncio.get_running_loop().create_future())
        self._enter(line)
        try:
            outcome = await line.outcome
        except BaseException:
            if line.is_counted:  # It counts when a resume collects it.
                budget.put_off(expected)
            raise
        finally:
            self._unanswered -= line.is_counted
        reply = None
        try:
            if (response := outcome.responses.pop(call.id, None)) is None:
                return _NotRunError(outcome.why_missing)
            reply = self._provider.answer(request, body, response)
        except (StopError, TransientError) as failure:
            return failure
        finally:
            budget.end(expected, used_tokens(reply, expected))
        self._client.notice(reply)
        return reply

    def _enter(self, line: _Line) -> None:
        if self._stopped_by:
            raise self._stopped_by
        if (entry := self._sent_before.pop(line.call.id, None)) is None:
            self._queue.append(line)
            return
        if entry.token not in self._picked_up:
            self._picked_up[entry.token] = self._start(self._collect(entry))
        self._count(line)
        self._picked_up[entry.token].add_done_callback(partial(_hand_over, [line]))

    def _count(self, line: _Line) -> None:
        self._client.budget.begin(line.expected)
        self._unanswered += 1
        line.is_counted = True

    def _start(self, work: Coroutine[Any, Any, _Outcome]) -> asyncio.Task[_Outcome]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def serve(self) -> None:
        """Send what has gathered, whenever there is a bulk's worth or no more is coming."""
        try:
            while True:
                before = len(self._queue)
                await self._client.sleep(retries.FIRST_DELAY)
                while len(self._queue) == before or len(self._queue) >= self._most:
                    if not (lines := self._take()):
                        break
                    before -= len(lines)
                    sending = self._start(self._send(lines))
                    sending.add_done_callback(partial(_hand_over, lines))
        except StopError as reason:
            self._stopped_by = reason
            for line in self._queue:
                if not line.outcome.done():
                    line.outcome.set_exception(reason)
        except asyncio.CancelledError:
            for task in self._tasks:
                task.cancel()
            raise

    def _take(self) -> list[_Line]:
        """The next bulk's lines. An item's groups stay together, and so meet the same model."""
        budget = self._client.budget
        lines: list[_Line] = []
        if self._unanswered and (
            self._one_at_a_time or budget.reached_cap() or budget.is_pledged()
        ):
            return lines
        if self._queue and (cap := budget.reached_cap()):
            raise StopError(cap)
        tokens = 0
        while self._queue and not budget.reached_cap():
            is_full = (
                len(lines) >= self._most or tokens >= _MOST_INPUT_TOKENS or budget.is_pledged()
            )
            if lines and is_full and self._queue[0].call.item != lines[-1].call.item:
                break
            lines.append(line := self._queue.popleft())
            self._count(line)
            tokens += line.expected.input
        return lines

    async def _send(self, lines: list[_Line]) -> _Outcome:
        # One at a time, so that a search for one of ours never has to tell it from another.
        async with self._creating:
            token = f"{time.time_ns():x}{secrets.token_hex(4)}"
            bodies = {f"{token}-{line.call.id}": line.body for line in lines}
            trace = await self._insist(partial(self._api.prepare, bodies))
            entry = Entry(token, [line.call.id for line in lines], trace)
            for attempt in count():
                await self._client.sleep(0)  # Nothing is bought once the run is stopping.
                self._ledger.write(entry)
                try:
                    found = [await self._once(partial(self._api.create, bodies, trace))]
                except TransientError as failure:
                    # It may have been created all the same.
                    await self._back_off(failure, attempt)
                    found = await self._find(entry)
                if found:
                    break
            self._ledger.write(entry := replace(entry, bulk_ids=found))
        return await self._collect(entry)

    async def _find(self, entry: Entry) -> list[str]:
        found = await self._insist(partial(self._api.find, entry.trace, len(entry.calls)))
        known = {bulk for other in self._ledger.entries.values() for bulk in other.bulk_ids or ()}
        return [bulk for bulk in found if bulk not in known]

    async def _collect(self, entry: Entry) -> _Outcome:
        if entry.bulk_ids is None:
            self._ledger.write(entry := replace(entry, bulk_ids=await self._find(entry)))
        outcome, prefix = _Outcome(), f"{entry.token}-"
        for bulk_id in entry.bulk_ids or ():
            bulk = await self._wait_for(bulk_id)
            if bulk.refusal:
                # Most often the account's queue is too short for it.
                self._most, self._one_at_a_time = max(len(entry.calls) // 2, 1), True
                outcome.why_missing = f"the last was refused: {bulk.refusal}"
            results = await self._insist(partial(self._api.results, bulk))
            if ours := {
                k.removeprefix(prefix): r for k, r in results.items() if k.startswith(prefix)
            }:
                return _Outcome(ours)
        return outcome

    async def _wait_for(self, bulk_id: str) -> Bulk:
        delay, failures = retries.FIRST_DELAY, 0
        while True:
            try:
                bulk = await self._once(partial(self._api.look_up, bulk_id))
            except TransientError as failure:
                # The waits add up, so hours into a batch an outage of minutes is outlasted.
                await self._back_off(failure, failures)
                failures += 1
            else:
                self._show(bulk_id, bulk)
                if bulk.is_over:
                    return bulk
                failures = 0
            await self._client.sleep(delay)
            delay = min(delay * 1.5, retries.LONGEST_DELAY)

    async def _insist(self, call: Callable[[], Awaitable[T]]) -> T:
        attempt = 0
        while True:
            try:
                return await self._once(call)
            except TransientError as failure:
                await self._back_off(failure, attempt)
                attempt += 1

    async def _once(self, call: Callable[[], Awaitable[T]]) -> T:
        try:
            async with asyncio.timeout(max(self._provider.options.timeout, _TRANSFER_SECONDS)):
                return await call()
        except TimeoutError:
            raise TransientError("no reply in time") from None
        except ODD_SHAPE:
            raise TransientError("the reply is not in the expected form") from None

    async def _back_off(self, failure: TransientError, attempt: int) -> None:
        if attempt >= max(self._provider.options.retries, _LEAST_ATTEMPTS):
            raise StopError(f"the batch API does not answer: {failure}")
        await self._client.sleep(retries.delay_after(failure, attempt))


def _hand_over(lines: list[_Line], task: asyncio.Task[_Outcome]) -> None:
    failure = StopError("the run is stopping.") if task.cancelled() else task.exception()
    for line in lines:
        if line.outcome.done():
            continue
        if failure:
            line.outcome.set_exception(failure)
        else:
            line.outcome.set_result(task.result())


@asynccontextmanager
async def in_bulk(
    job: Job, ledger: Ledger, client: Client, progress: Progress
) -> AsyncIterator[BulkAsker]:
    told: dict[str, Bulk] = {}

    def show(bulk_id: str, bulk: Bulk) -> None:
        if told.get(bulk_id) != bulk:
            progress.say(job.run.model, f"batch {bulk_id} is {bulk.progress}")
        told[bulk_id] = bulk
        running = ", ".join(name for name, last in told.items() if not last.is_over)
        message = f"A batch is still running at the provider: {running}." if running else None
        if message != job.run.message:
            job.save(message=message)

    asker = BulkAsker(client, ledger, show)
    serving = asyncio.create_task(asker.serve())
    try:
        yield asker
        ledger.discard()
    finally:
        serving.cancel()
