"""Puts requests to any provider: within its limits, with retries, and to one version only."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import count
from time import monotonic
from typing import Any, Self, TypeVar

from evenhand.core.digest import digest
from evenhand.core.exchange import Reply, Request
from evenhand.providers import retries
from evenhand.providers.base import (
    OversizeError,
    Provider,
    StopError,
    TransientError,
    VersionChangedError,
)
from evenhand.providers.client import weights
from evenhand.providers.client.budget import Budget, Tokens, Usage, most_tokens, used_tokens
from evenhand.providers.client.health import POLL_SECONDS, Health
from evenhand.providers.client.preflight import (
    ROOM_TO_THINK,
    Identity,
    is_mid_thought,
    preflight_request,
    why_no_logprobs,
)
from evenhand.providers.client.rate_limits import URGENT, Limiter
from evenhand.providers.retries import AdaptedError, UnreachableError

T = TypeVar("T")

_NOTHING = Usage()
_QUIET_SECONDS = 5
"""The least time between two notices of ordinary retries."""
_DEAD_SECONDS = 5
"""A server that never answered is given up on after this long, or after three attempts."""
_HOPELESS = 50
"""An application that fails this many calls before it answers one is given up on."""
_REPEATS = 3
"""An application may fail now and then, so one failed trial does not show that it is down."""


class Client:
    """One model's calls, from one event loop. Open it with `async with`.

    `share` is this client's part of the limits on concurrency and rates, where several workers
    use one endpoint. `spent` is what the run used before, and counts against the caps.
    `on_wait` is told, in a line for people, why calls are waiting.
    """

    def __init__(
        self,
        provider: Provider[Any],
        *,
        share: float = 1.0,
        spent: Usage = _NOTHING,
        on_wait: Callable[[str], None] | None = None,
    ):
        self.provider = provider
        self._options = options = provider.options
        self._notify = on_wait or (lambda message: None)
        self.budget = Budget(options, spent)
        self._limiter = Limiter(options, share, self.budget)
        self._health = Health(self._limiter, self._trial, options.retries, self._notify)
        self._reasoning_tokens: int = getattr(options, "reasoning_tokens", 0)
        self._tickets = count()
        self._identity: Identity | None = None
        self._name: str | None = None
        self._weights: weights.Weights = {}
        self._quiet_until = 0.0
        self._latest = Request()
        self._answered: Request | None = None

    async def __aenter__(self) -> Self:
        try:
            await self.provider.open()
        except BaseException:
            await self.provider.close()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._limiter.stop(StopError("the client is closed."))
        await self._health.close()
        await self.provider.close()

    @property
    def usage(self) -> Usage:
        """All that the run has used: `spent`, and this client's own calls."""
        return self.budget.usage

    @property
    def identity(self) -> Identity:
        """What the preflight found, with all that replies have said of the weights since."""
        assert self._identity, "there has been no preflight"
        return replace(self._identity, weights=self._weights)

    async def preflight(self, *, logprobs: bool, examples: Sequence[Request] = ()) -> Identity:
        """Prove the key and the model with one small call, and learn which version answers.

        A further call tries each set of tools and each schema in `examples`.
        """
        abilities, refusal, tokens = self.provider.abilities, None, None
        live = await self._insist(self._live_version)
        # A recording holds no reply to a trial call, and has no endpoint to prove.
        if self.provider.source != "replayed" and self.provider.takes_preflight:
            wanted = logprobs and "logprobs" in abilities
            request = preflight_request(abilities, logprobs=wanted)
            reply = await self._ask_now(request)
            if wanted and (refusal := await self._why_no_logprobs(request, reply)):
                abilities -= {"logprobs"}
            if wanted and reply.status == "error":
                reply = await self._insist(self._trial)
            if reply.status == "error":
                raise self.stop(StopError(f"the first call failed: {reply.error}"))
            if reply.status == "truncated" and reply.error:
                self._notify(f"the first call had {reply.error}")
            tokens = reply.input_tokens
            await self._check_tools_and_schemas(examples)
        served = live or self._name
        version = self._options.version or served
        self._identity = Identity(
            version,
            served,
            abilities,
            self._name,
            logprobs_refusal=refusal,
            preflight_tokens=tokens,
        )
        return self.identity

    async def _why_no_logprobs(self, request: Request, reply: Reply) -> str | None:
        if not is_mid_thought(reply):
            return why_no_logprobs(reply)
        longer = await self._ask_now(replace(request, max_tokens=ROOM_TO_THINK))
        return None if longer.status == "error" else why_no_logprobs(longer)

    async def _check_tools_and_schemas(self, examples: Sequence[Request]) -> None:
        forms = {digest([r.tools, r.schema]): r for r in examples if r.tools or r.schema}
        trial = preflight_request(self.provider.abilities)
        for form in forms.values():
            # Some servers fail on a call that the token limit cuts in two.
            asked = replace(trial, max_tokens=form.max_tokens, tools=form.tools, schema=form.schema)
            if not _is_answer(reply := await self._ask_now(asked)):
                given = " with ".join(
                    f"`{key}`" for key in ("tools", "schema") if getattr(form, key)
                )
                remedy = "Correct the probe, or use a model and a server that take it."
                raise self.stop(StopError(f"the server refuses {given} ({reply.error}). {remedy}"))

    def expect(self, identity: Identity) -> None:
        """Hold replies to what another client's preflight found."""
        self._identity, self._name, self._weights = identity, identity.name, identity.weights

    def notice(self, reply: Reply) -> None:
        """Take in what a reply says of its model, also one that came by another way."""
        self._name = self._name or reply.served_by
        if reply.served_by and reply.served_by != self._name:
            raise _changed(self._name, reply.served_by)
        self._weights = weights.with_reply(self._weights, reply)
        if len(versions := self._weights.get(weights.EXACT, ())) > 1:
            raise _changed(versions[0], versions[-1])

    async def confirm_version(self) -> None:
        """Raise VersionChangedError if the model that the run began with no longer answers."""
        live = await self._insist(self._live_version)
        if self._identity and live is not None and live != self._identity.served:
            raise self.stop(_changed(self._identity.served, live))
        for source, first in await self.await_weights(weights.first_of_several(self._weights)):
            raise self.stop(_changed(first, self._weights[source][-1]))

    async def await_weights(self, wanted: set[tuple[str, str]]) -> set[tuple[str, str]]:
        """Make trial calls until these weights have answered. Gives those that never did."""
        for _ in range(weights.TRIALS):
            if not wanted:
                break
            wanted = wanted - set((await self._insist(self._trial)).weights)
        return wanted

    async def ask(self, request: Request) -> Reply:
        """The reply, which is an `error` only if the endpoint answers other requests."""
        ticket, outages = next(self._tickets), self._health.outages
        reply, transient = await self._retry(request, ticket)
        if _is_answer(reply) or self.provider.source != "real":
            return reply
        await self._health.confirm()
        if transient and self._health.outages > outages:
            # Its retries went on an outage that has ended, so they showed nothing about it.
            reply, _ = await self._retry(request, ticket)
            if not _is_answer(reply):
                await self._health.confirm()
        return reply

    def stop(self, reason: StopError) -> StopError:
        """Let the calls in flight end, and refuse all others. Gives the reason back, to raise."""
        self._limiter.stop(reason)
        return reason

    async def sleep(self, seconds: float) -> None:
        """Raises StopError as soon as the client is stopped."""
        await self._limiter.sleep(seconds)

    async def _retry(self, request: Request, ticket: int) -> tuple[Reply, bool]:
        """The first reply, or else the last transient failure as one; and which it is."""
        used, answered_at = 0, self._health.answered_at
        while True:
            try:
                reply = await self._attempt(request, ticket)
            except TransientError as failure:
                self._health.failed()
                # Being throttled while others get through says nothing against a request.
                free = failure.throttled and self._health.answered_at > answered_at
                if not free and used >= self._options.retries:
                    return Reply("error", error=str(failure)), True
                answered_at = self._health.answered_at
                await self._back_off(failure, used)
                used += not free
            else:
                if not _is_answer(reply) and self.provider.source == "real":
                    self._health.failed()
                return reply, False

    async def _insist(self, call: Callable[[], Awaitable[T]]) -> T:
        """The result of a call that the run cannot do without."""
        attempt, began = 0, monotonic()
        while True:
            try:
                return await call()
            except TransientError as failure:
                dead = isinstance(failure, UnreachableError) and not self._health.answered_at
                late = attempt >= 2 or (attempt >= 1 and monotonic() - began > _DEAD_SECONDS)
                if attempt >= self._options.retries or (dead and late):
                    reason = f"the endpoint does not answer: {failure}. Check that it is up."
                    raise self.stop(StopError(reason)) from None
                await self._back_off(failure, attempt)
                attempt += 1

    async def _back_off(self, failure: TransientError, attempt: int) -> None:
        delay = retries.delay_after(failure, attempt)
        if monotonic() >= self._quiet_until:
            self._quiet_until = monotonic() + _QUIET_SECONDS
            self._notify(f"waiting {delay:.1f} s to retry ({failure})")
        await self._limiter.sleep(delay)

    async def _ask_now(self, request: Request) -> Reply:
        return await self._insist(lambda: self._attempt(request, URGENT))

    async def _trial(self) -> Reply:
        if self.provider.takes_preflight:
            return await self._attempt(preflight_request(self.provider.abilities), URGENT)
        return await self._repeat_a_request()

    async def _repeat_a_request(self) -> Reply:
        """One that was answered before. Until there is one, other requests get their chance."""
        while not self._answered and self._limiter.is_busy and self._health.streak < _HOPELESS:
            await self._limiter.sleep(POLL_SECONDS)
        for _ in range(_REPEATS):
            reply = await self._attempt(self._answered or self._latest, URGENT)
            if _is_answer(reply):
                return reply
        raise self.stop(StopError(f"every call fails:\n{reply.error}"))

    async def _live_version(self) -> str | None:
        return await self._in_time(self.provider.version())

    async def _attempt(self, request: Request, ticket: int) -> Reply:
        expected = most_tokens(request, self._reasoning_tokens)
        while True:
            try:
                return await self._call(request, ticket, expected)
            except AdaptedError as change:
                if change.args[0]:
                    self._notify(str(change))

    async def _call(self, request: Request, ticket: int, expected: Tokens) -> Reply:
        await self._limiter.enter(ticket, expected)
        reply, started, self._latest = None, monotonic(), request
        # The limiter learns the outcome before the turn ends, or the next call would slip past.
        try:
            reply = await self._in_time(self.provider.ask(request))
            if _is_answer(reply):
                self.notice(reply)
                self._answered = request
                self._health.answered(started)
                self._limiter.widen()
            return replace(reply, latency=monotonic() - started)
        except TransientError as failure:
            self._slow_down(failure, started)
            raise
        except OversizeError as error:
            return Reply("error", error=str(error))
        except StopError as reason:
            self._limiter.stop(reason)
            raise
        finally:
            self._limiter.leave(expected, used_tokens(reply, expected))

    async def _in_time(self, call: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._options.timeout):
                return await call
        except TimeoutError:
            seconds = self._options.timeout
            raise UnreachableError(f"no reply within the `timeout` of {seconds:g} s") from None

    def _slow_down(self, failure: TransientError, started: float) -> None:
        if failure.throttled:
            self._limiter.narrow(started)
        if not failure.wait:
            return
        if failure.wait > retries.LONGEST_WAIT:
            reason = f"the server asks for a wait of {failure.wait / 60:,.0f} minutes ({failure})."
            raise self.stop(StopError(f"{reason} Resume after that."))
        if monotonic() >= self._limiter.paused_until:
            self._notify(f"waiting {failure.wait:.3g} s, as the server asks ({failure})")
        self._limiter.pause(failure.wait)
        self._quiet_until = self._limiter.paused_until


def _is_answer(reply: Reply) -> bool:
    """A reply that ended for an unknown reason is of no use, but shows that the server is up."""
    return reply.status != "error" or reply.finish_reason is not None


def _changed(before: str | None, now: str) -> VersionChangedError:
    return VersionChangedError(
        f"the model's version changed in mid-run, from {before!r} to {now!r}. Start a new run."
    )
