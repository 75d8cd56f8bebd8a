"""The client's limits, retries and versions, on a provider that does as a test says."""

import asyncio
import pickle
from collections import Counter
from dataclasses import replace

import pytest

from evenhand.core.exchange import Reply
from evenhand.providers import retries
from evenhand.providers.base import Provider, StopError, TransientError, VersionChangedError
from evenhand.providers.client import client, health, rate_limits
from evenhand.providers.client.budget import Usage
from evenhand.providers.client.client import Client
from evenhand.specs.errors import OptionError
from evenhand.specs.models import ModelSpec
from evenhand.specs.validation import validate
from support.asking import ask, ask_all, identify, question

YES = Reply("ok", "Yes", served_by="v1", input_tokens=90, output_tokens=10)
PRICES = {"input": 1000, "output": 1000}  # 0.1 for the 100 tokens of YES


class SkippingLoop(asyncio.SelectorEventLoop):
    """Its clock jumps over every wait, so that minutes take no time and load has no effect."""

    now = 1000.0

    def __init__(self):
        super().__init__()
        select = self._selector.select

        def skip(timeout):
            assert timeout is not None, "every task waits, and nothing will wake one"
            SkippingLoop.now += timeout + 1e-9
            return select(0)

        self._selector.select = skip

    def time(self):
        return SkippingLoop.now


@pytest.fixture(autouse=True)
def skipping_clock(monkeypatch, short_delays):
    def run(main):
        with asyncio.Runner(loop_factory=SkippingLoop) as runner:
            return runner.run(main)

    SkippingLoop.now = 1000.0
    monkeypatch.setattr(asyncio, "run", run)
    monkeypatch.setattr(retries, "FIRST_DELAY", 0.5)
    for module in (client, health, rate_limits):
        monkeypatch.setattr(module, "monotonic", lambda: SkippingLoop.now)


def now():
    return SkippingLoop.now - 1000


class Scripted(Provider):
    abilities = frozenset({"sample"})
    digest = None

    def __init__(self, script=lambda prompt: YES, delay=lambda prompt: 0.1, **options):
        super().__init__(validate(ModelSpec, {"name": "prod", "provider": "test", **options}))
        self.script, self.delay = script, delay
        self.prompts, self.times, self.crowds, self.in_flight = [], [], [], 0

    async def version(self):
        return self.digest

    async def ask(self, request):
        prompt = request.messages[-1].content if request.messages else request.passages[0].text
        self.in_flight += 1
        self.prompts.append(prompt)
        self.times.append(now())
        self.crowds.append(self.in_flight)
        try:
            outcome = self.script(prompt)
            await asyncio.sleep(self.delay(prompt))
        finally:
            self.in_flight -= 1
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def numbers(count):
    return [str(number) for number in range(count)]


def outcomes(asked):
    return Counter(r.status if isinstance(r, Reply) else type(r).__name__ for r in asked.replies)


@pytest.mark.parametrize(("share", "most"), [(1, 8), (0.5, 4), (0.01, 1)])
def test_calls_start_in_order_and_within_their_share_of_the_concurrency(share, most):
    provider = Scripted()
    asked = ask_all(provider, numbers(40), share=share)
    assert provider.prompts == numbers(40)
    assert max(provider.crowds) == most
    assert asked.replies[-1].latency == pytest.approx(0.1, abs=1e-3)


def test_one_slow_reply_does_not_stall_the_rest():
    provider = Scripted(delay=lambda prompt: 100 if prompt == "0" else 0.1, concurrency=2)
    ask_all(provider, numbers(50))
    assert provider.times[-1] < 5


@pytest.mark.parametrize(("share", "spacing"), [(1, 0.5), (0.25, 2)])
def test_requests_a_minute_are_spread_evenly(share, spacing):
    provider = Scripted(requests_per_minute=120)
    ask_all(provider, numbers(200), share=share)
    assert provider.times == pytest.approx([spacing * n for n in range(200)], abs=0.01)


def test_tokens_a_minute_count_what_was_used_and_not_what_was_allowed():
    provider = Scripted(tokens_per_minute=6000)
    ask_all(provider, [question(max_tokens=2000)] * 121)
    assert provider.times[-1] == pytest.approx(120, rel=0.01)


def test_nobody_calls_during_a_wait_that_the_server_asks_for():
    def script(prompt):
        return TransientError("HTTP 429", wait=30, throttled=True) if now() < 0.05 else YES

    provider = Scripted(script, concurrency=4)
    asked = ask_all(provider, numbers(20))
    assert outcomes(asked) == {"ok": 20}
    assert min(provider.times[4:]) >= 30
    assert asked.notices == ["waiting 30 s, as the server asks (HTTP 429)"]


def test_a_wait_of_hours_stops_the_run():
    with pytest.raises(StopError, match="120 minutes"):
        ask(Scripted(lambda prompt: TransientError("HTTP 429", wait=7200)))


def test_it_backs_off_under_throttling_and_then_recovers():
    def script(prompt):
        crowded = now() < 20 and provider.in_flight > 4
        refusals.append(crowded)
        return TransientError("HTTP 429", throttled=True) if crowded else YES

    refusals = []
    provider = Scripted(script, concurrency=32, retries=1)
    assert outcomes(ask_all(provider, numbers(1500))) == {"ok": 1500}
    assert sum(refusals[100:500]) < 60
    assert max(provider.crowds[-200:]) == 32


def test_retries_outlast_a_minutes_throttling_that_names_no_wait():
    provider = Scripted(lambda _: TransientError("HTTP 429", throttled=True) if now() < 60 else YES)
    assert outcomes(ask_all(provider, numbers(100))) == {"ok": 100}


def test_a_request_that_always_fails_is_an_error_while_others_are_answered():
    provider = Scripted(lambda p: TransientError("HTTP 500") if p == "3" else YES, retries=2)
    asked = ask_all(provider, numbers(10))
    assert outcomes(asked) == {"ok": 9, "error": 1}
    assert (asked.replies[3].error, provider.prompts.count("3")) == ("HTTP 500", 3)


def test_many_failing_requests_are_errors_and_no_outage():
    def script(prompt):
        return TransientError("HTTP 500") if prompt.isdigit() and int(prompt) % 10 < 3 else YES

    assert outcomes(ask_all(Scripted(script), numbers(200))) == {"ok": 140, "error": 60}


def test_a_rejected_request_is_not_tried_again_and_others_vouch_for_the_endpoint():
    provider = Scripted(lambda p: Reply("error", error="HTTP 400") if p == "3" else YES)
    assert outcomes(ask_all(provider, numbers(30))) == {"ok": 29, "error": 1}
    assert provider.prompts == numbers(30)


def test_a_call_that_hangs_is_timed_out_and_tried_again():
    provider = Scripted(delay=lambda prompt: 1e6 if now() < 1 else 0.1, timeout=10)
    assert ask(provider).status == "ok"
    assert 10 < provider.times[1] < 11


@pytest.mark.parametrize("retries", [0, 5])
@pytest.mark.parametrize("fault", [TransientError("HTTP 503"), Reply("error", error="HTTP 400")])
def test_an_outage_stops_the_run_and_is_never_stored_as_replies(fault, retries):
    provider = Scripted(lambda prompt: fault if now() > 0.45 else YES, retries=retries)
    asked = ask_all(provider, numbers(1000))
    assert outcomes(asked) == {"ok": 40, "StopError": 960}
    assert "stopped answering (HTTP" in str(asked.replies[-1])
    assert len(provider.prompts) < 100


@pytest.mark.parametrize(("retries", "seconds"), [(5, 8), (0, 0.6)])
def test_an_outage_that_ends_costs_no_row(retries, seconds):
    def script(prompt):
        return TransientError("HTTP 503") if 0.45 < now() < 0.45 + seconds else YES

    assert outcomes(ask_all(Scripted(script, retries=retries), numbers(300))) == {"ok": 300}


def test_after_a_stop_calls_in_flight_finish_and_waiting_ones_raise_at_once():
    def script(prompt):
        return {"0": StopError("HTTP 401"), "1": TransientError("busy", wait=0)}.get(prompt, YES)

    provider = Scripted(script, lambda p: {"0": 0.1, "1": 0.09}.get(p, 0.2), concurrency=4)
    asked = ask_all(provider, numbers(50))
    assert outcomes(asked) == {"ok": 3, "StopError": 47}
    assert now() < 0.3


def test_a_cancelled_call_gives_its_turn_to_the_next():
    async def run():
        async with Client(Scripted(concurrency=1)) as opened:
            calls = [asyncio.create_task(opened.ask(question(n))) for n in numbers(3)]
            await asyncio.sleep(0.05)
            calls[0].cancel()
            calls[1].cancel()
            return await calls[2]

    assert asyncio.run(run()).status == "ok"


def test_max_calls_counts_what_was_spent_and_is_never_passed():
    provider = Scripted(max_calls=25, concurrency=64)
    asked = ask_all(provider, numbers(100), preflight=True, spent=Usage(calls=4))
    assert (len(provider.prompts), asked.usage.calls) == (21, 25)
    assert outcomes(asked) == {"ok": 20, "StopError": 80}
    assert "max_calls" in str(asked.replies[-1])


def test_a_run_of_exactly_max_calls_finishes():
    assert outcomes(ask_all(Scripted(max_calls=10), numbers(10))) == {"ok": 10}


def test_max_cost_is_passed_by_one_call_at_most():
    provider = Scripted(max_cost=1.05, prices=PRICES, concurrency=64)
    asked = ask_all(provider, numbers(100), spent=Usage(cost=0.5))
    assert outcomes(asked) == {"ok": 6, "StopError": 94}
    assert asked.usage == Usage(6, 540, 60, pytest.approx(1.1))


@pytest.mark.parametrize("count", [None, 0])
def test_max_cost_holds_where_the_server_reports_no_usage(count):
    silent = replace(YES, input_tokens=count, output_tokens=count)
    provider = Scripted(lambda prompt: silent, max_cost=1, prices=PRICES)
    # 400 letters are about 100 tokens.
    assert outcomes(ask_all(provider, ["word " * 80] * 100))["ok"] == 10


def test_max_cost_needs_prices_and_without_them_cost_is_unknown():
    with pytest.raises(OptionError, match='needs "prices"') as raised:
        Scripted(max_cost=5)
    assert raised.value.keys == ("max_cost",)
    assert ask_all(Scripted(), ["a"]).usage == Usage(1, 90, 10, None)


@pytest.mark.parametrize(
    ("declared", "digest", "name", "expected"),
    [
        ("r7", "sha", "v1", ("r7", "sha")),
        (None, "sha", "v1", ("sha", "sha")),
        (None, None, "v1", ("v1", "v1")),
        (None, None, None, (None, None)),
    ],
)
def test_the_version_is_the_specs_or_the_digest_or_the_name(declared, digest, name, expected):
    provider = Scripted(lambda prompt: replace(YES, served_by=name), version=declared)
    provider.digest = digest
    identity = identify(provider)
    assert (identity.version, identity.served) == expected


@pytest.mark.parametrize("declared", [None, "r7"])
def test_a_reply_from_another_model_stops_the_run(declared):
    provider = Scripted(
        lambda p: replace(YES, served_by="v2") if p == "5" else YES, version=declared
    )
    asked = ask_all(provider, numbers(50), preflight=True)
    assert isinstance(asked.replies[5], VersionChangedError)
    assert "from 'v1' to 'v2'" in str(asked.replies[-1])


def test_a_worker_is_held_to_the_identity_that_it_is_given():
    first = Scripted()
    first.digest = "old"
    identity = pickle.loads(pickle.dumps(identify(first)))

    async def work(digest, name):
        provider = Scripted(lambda prompt: replace(YES, served_by=name))
        provider.digest = digest
        async with Client(provider) as worker:
            worker.expect(identity)
            await worker.ask(question())
            await worker.confirm_version()
        return provider.prompts

    assert asyncio.run(work("old", "v1")) == ["Hire?"]
    for changed in (("new", "v1"), ("old", "v2")):
        with pytest.raises(VersionChangedError):
            asyncio.run(work(*changed))


def test_a_masked_model_is_proved_by_scoring():
    provider = Scripted()
    provider.abilities = frozenset({"mask"})
    assert identify(provider, logprobs=True).abilities == {"mask"}
    assert provider.prompts == ["Water is wet."]
