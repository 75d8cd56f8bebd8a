"""Tells a bad request from an outage, so that an outage is never stored as replies."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import count
from time import monotonic

from evenhand.core.exchange import Reply
from evenhand.providers import retries
from evenhand.providers.base import StopError, TransientError
from evenhand.providers.client.rate_limits import Limiter

_SUSPECT_STREAK = 16
"""After this many failures in a row, the endpoint is tested before more calls are spent on it."""
_LEAST_RETRIES = 2
"""Of a trial call, even with `retries: 0`, so that one lost call does not stop a run."""
POLL_SECONDS = 0.02


class Health:
    """Watches the outcome of every call. In doubt, it makes one trial call on behalf of all."""

    def __init__(
        self,
        limiter: Limiter,
        trial: Callable[[], Awaitable[Reply]],
        patience: int,
        notify: Callable[[str], None],
    ):
        self._limiter, self._trial, self._notify = limiter, trial, notify
        self._patience = max(patience, _LEAST_RETRIES)
        self.streak = 0
        self._test: asyncio.Task[None] | None = None
        self.answered_at = 0.0
        """When the latest call to be answered had started."""
        self.outages = 0

    def answered(self, started: float) -> None:
        self.streak = 0
        self.answered_at = max(self.answered_at, started)

    def failed(self) -> None:
        self.streak += 1
        if self.streak >= _SUSPECT_STREAK:
            self._start_test(self._patience)

    async def confirm(self) -> None:
        """Return once a call that starts from now on is answered. Raises StopError if none is."""
        since = monotonic()
        while self.answered_at < since:
            # Other calls usually settle it, at no cost.
            if not self._limiter.is_busy or monotonic() - since > 2 * retries.FIRST_DELAY:
                self._start_test(_LEAST_RETRIES)
            await self._limiter.sleep(POLL_SECONDS)

    async def close(self) -> None:
        if self._test:
            self._test.cancel()
            await asyncio.wait([self._test])

    def _start_test(self, patience: int) -> None:
        if self._test is None or self._test.done():
            self._test = asyncio.create_task(self._run_test(patience))

    async def _run_test(self, patience: int) -> None:
        try:
            await self._wait_for_answer(patience)
        except StopError as reason:
            self._limiter.stop(reason)
        except Exception as error:
            # Nobody awaits this task, and the calls that wait on its result must not hang.
            self._limiter.stop(StopError(f"a trial call crashed: {error!r}"))
        finally:
            self._limiter.hold(False)

    async def _wait_for_answer(self, patience: int) -> None:
        for attempt in count():
            try:
                reply = await self._trial()
            except TransientError as failure:
                if attempt >= patience:
                    raise _outage(str(failure)) from None
                self.outages += 1
                self._limiter.hold(True)
                delay = retries.delay_after(failure, attempt)
                self._notify(f"not answering ({failure}); trying again in {delay:.1f} s")
                await self._limiter.sleep(delay)
            else:
                if reply.status == "error":
                    raise _outage(reply.error or "an error")
                return


def _outage(cause: str) -> StopError:
    return StopError(f"the endpoint stopped answering ({cause}). Resume when it is back.")
