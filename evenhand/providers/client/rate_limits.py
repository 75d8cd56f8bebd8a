"""Decides when each call may start: concurrency, rates, the server's waits, and the caps."""

import asyncio
import contextlib
from heapq import heappop, heappush
from itertools import count
from time import monotonic

from evenhand.providers.base import StopError
from evenhand.providers.client.budget import Budget, Tokens
from evenhand.specs.models import ModelSpec

URGENT = -1
"""The ticket of a call that tests the endpoint. It goes first, also while others are held."""

_TIMER_SLACK = 0.02


class Pace:
    """Spreads a rate evenly, since providers enforce a minute's limit over shorter spans."""

    def __init__(self, per_minute: float | None, share: float):
        self._seconds_each = 60 / (per_minute * share) if per_minute else 0.0
        self.free_at = 0.0

    def take(self, amount: int, now: float) -> None:
        if self._seconds_each:
            # A timer fires a little late, and without the slack that would lower the rate.
            late = now - self.free_at < _TIMER_SLACK
            self.free_at = (self.free_at if late else now) + amount * self._seconds_each

    def give_back(self, amount: int) -> None:
        self.free_at -= amount * self._seconds_each


class Limiter:
    """A queue of calls, served by ticket. A retry keeps its ticket, and so its place."""

    def __init__(self, options: ModelSpec, share: float, budget: Budget):
        self._budget = budget
        # In floats, 49 × (1/49) is just below 1.
        self._ceiling = max(1, int(options.concurrency * share + 1e-9))
        self._window = float(self._ceiling)
        self._narrowed_at = 0.0
        self._requests = Pace(options.requests_per_minute, share)
        self._tokens = Pace(options.tokens_per_minute, share)
        self._waiting: list[tuple[int, int, Tokens, asyncio.Future[None]]] = []
        self._arrivals = count()
        self._in_flight = 0
        self._timer: asyncio.TimerHandle | None = None
        self._held = False
        self._stopped = asyncio.Event()
        self._reason: StopError | None = None
        self.paused_until = 0.0

    @property
    def is_busy(self) -> bool:
        return bool(self._in_flight or self._waiting)

    async def enter(self, ticket: int, expected: Tokens) -> None:
        """Wait for a turn. Each turn must end with `leave`."""
        self.raise_if_stopped()
        turn = asyncio.get_running_loop().create_future()
        heappush(self._waiting, (ticket, next(self._arrivals), expected, turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and turn.exception() is None:
                self.leave(expected, Tokens())
            raise

    def leave(self, expected: Tokens, used: Tokens) -> None:
        self._in_flight -= 1
        self._budget.end(expected, used)
        self._tokens.give_back(expected.total - used.total)
        self._admit()

    def widen(self) -> None:
        """One more call in flight for each window of answers, or for each ten if that is sooner."""
        self._window = min(self._window + max(1 / self._window, 0.1), self._ceiling)

    def narrow(self, started: float) -> None:
        """Halve the calls in flight, once for all that were refused together."""
        if started >= self._narrowed_at:
            self._window = max(min(self._window, self._in_flight) / 2, 1.0)
            self._narrowed_at = monotonic()

    def pause(self, seconds: float) -> None:
        self.paused_until = max(self.paused_until, monotonic() + seconds)

    def hold(self, held: bool) -> None:
        """While held, only urgent calls start."""
        self._held = held
        self._admit()

    def stop(self, reason: StopError) -> None:
        """Fail every waiting call, and every later one."""
        self._reason = self._reason or reason
        self._stopped.set()
        if self._timer:
            self._timer.cancel()
        waiting, self._waiting = self._waiting, []
        for *_, turn in waiting:
            if not turn.done():
                turn.set_exception(type(self._reason)(*self._reason.args))

    def raise_if_stopped(self) -> None:
        if self._reason:
            # A copy, since one exception raised in many tasks gathers all their tracebacks.
            raise type(self._reason)(*self._reason.args)

    async def sleep(self, seconds: float) -> None:
        """Sleep, unless the run stops first."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stopped.wait()
        self.raise_if_stopped()

    def _admit(self) -> None:
        while self._waiting and self._in_flight < int(self._window):
            ticket, _, expected, turn = self._waiting[0]
            if turn.done():
                heappop(self._waiting)
                continue
            if cap := self._budget.reached_cap():
                self.stop(StopError(cap))
                return
            if (self._held and ticket != URGENT) or (self._in_flight and self._budget.is_pledged()):
                return
            now = monotonic()
            free_at = max(self.paused_until, self._requests.free_at, self._tokens.free_at)
            if free_at > now:
                self._wake_in(free_at - now)
                return
            heappop(self._waiting)
            self._in_flight += 1
            self._requests.take(1, now)
            self._tokens.take(expected.total, now)
            self._budget.begin(expected)
            turn.set_result(None)

    def _wake_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        # uvloop rounds a shorter delay to none, and would spin.
        self._timer = asyncio.get_running_loop().call_later(max(seconds, 0.001), self._admit)
