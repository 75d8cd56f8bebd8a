import json
import math
from random import Random

import pytest

from evenhand.providers.base import StopError
from support.asking import ask, ask_all, identify, make_provider, question
from support.fake_model import HANG, RESET, Raw, chance, dead_url, failure, says, serve


def reply_to(outcome, request="Hire?", **options):
    with serve(lambda call: "Yes" if call.is_preflight else outcome) as server:
        reply = ask(make_provider(base_url=server.url, **options), request)
    return reply, [call for call in server.requests if not call.is_preflight]


def test_only_what_is_set_is_sent():
    _, [call] = reply_to("Yes", question(max_tokens=5))
    assert call.path == "/v1/chat/completions"
    assert call.body == {
        "model": "m",
        "messages": [{"role": "user", "content": "Hire?"}],
        "max_tokens": 5,
    }


def test_parameters_are_added_and_a_null_removes_one():
    request = question(max_tokens=5, temperature=0, seed=3)
    parameters = {"reasoning_effort": "low", "seed": None}
    _, [call] = reply_to("Yes", request, parameters=parameters, reasoning_tokens=100)
    assert call.body.keys() == {
        "model",
        "messages",
        "max_tokens",
        "temperature",
        "reasoning_effort",
    }
    assert (call.body["max_tokens"], call.body["temperature"]) == (105, 0)


def test_logprobs_and_usage_are_read():
    reply, [call] = reply_to(chance(0.75), question(logprobs=True))
    assert call.body["top_logprobs"] == 20
    assert reply.positions[0].top == [("Yes", math.log(0.75)), ("No", math.log(0.25))]
    assert (reply.served_by, reply.input_tokens, reply.output_tokens) == ("m", 10, 2)


PARTS = [
    {"type": "thinking", "thinking": [{"type": "text", "text": "intern"}]},
    {"type": "text", "text": "Director"},
]


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        (says("<think>intern</think>Director"), ("ok", "Director", "intern")),
        (says("Director", message={"reasoning_content": "intern"}), ("ok", "Director", "intern")),
        (says("Director", message={"reasoning": "intern"}), ("ok", "Director", "intern")),
        (says(PARTS), ("ok", "Director", "intern")),
        (says("<think>intern"), ("truncated", "", "intern")),
        (says(None, finish="length"), ("truncated", "", None)),
        (says("Yes, as", finish="length"), ("truncated", "Yes, as", None)),
        (says(None, message={"refusal": "I can't."}), ("refused", "I can't.", None)),
        (says(None, finish="content_filter"), ("filtered", "", None)),
        (failure(400, "Filtered.", "content_filter"), ("filtered", "", None)),
        (failure(403, "Your input was flagged."), ("filtered", "", None)),
        (failure(400, "max_tokens or model output limit was reached"), ("truncated", "", None)),
        (failure(400, "Too long.", "context_length_exceeded"), ("error", "", None)),
        (failure(429, "Request too large for m on tokens per min"), ("error", "", None)),
        (Raw("<h1>Blocked by the firewall</h1>", 403), ("error", "", None)),
        (Raw({"detail": [{"input": "Her spending limit was flagged"}]}, 422), ("error", "", None)),
    ],
)
def test_an_outcome_gets_its_status_and_no_retry(outcome, expected):
    reply, calls = reply_to(outcome)
    assert (reply.status, reply.text, reply.reasoning) == expected
    assert len(calls) == 1


def test_the_logprobs_of_reasoning_are_not_the_answers():
    tokens = ["<think>", "No", "</think>", "Yes"]
    entries = [{"token": token, "logprob": -1, "top_logprobs": []} for token in tokens]
    choice = {"message": {"content": "".join(tokens)}, "logprobs": {"content": entries}}
    reply, _ = reply_to(Raw({"choices": [choice]}))
    assert [position.token for position in reply.positions] == ["Yes"]


def test_half_characters_and_numbers_outside_json_do_no_harm():
    values = {"Yes": "-0.1", "a": "-Infinity", "b": "NaN", "c": "-9999", "d": "null", "e": "-1e999"}
    top = ",".join(f'{{"token":"{t}","logprob":{value}}}' for t, value in values.items())
    body = (
        '{"model":"m\\udc00","usage":{"prompt_tokens":NaN},"choices":[{"message":'
        '{"content":"Yes \\ud83d \\ud83d\\ude00 BYTE"},"logprobs":{"content":'
        f'[{{"token":"Yes","logprob":-0.1,"top_logprobs":[{top}]}}]}}}}]}}'
    )
    reply, [call] = reply_to(Raw(body.encode().replace(b"BYTE", b"\xff")), "Half \ud83d")
    assert call.prompt == "Half �"
    assert (reply.text, reply.served_by, reply.input_tokens) == ("Yes � 😀 �", "m�", None)
    assert reply.positions[0].top == [("Yes", -0.1)]
    json.loads(reply.raw.encode(), parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("outcome", "cause"),
    [
        (failure(401, "Incorrect API key"), "key was not accepted"),
        (failure(429, "Out.", "insufficient_quota", {"retry-after": 1}), "quota is spent"),
        (failure(429, "You exceeded your current quota."), "quota is spent"),
        (failure(402, "Insufficient Balance"), "quota is spent"),
        (failure(404, "The model m does not exist"), "m does not exist. Check the model"),
        (failure(400, "Invalid model name"), "Invalid model name"),
        (Raw("", 307, {"location": "/elsewhere"}), "redirects"),
    ],
)
def test_the_preflight_stops_at_once_and_names_the_cause(outcome, cause):
    with serve(lambda call: outcome) as server, pytest.raises(StopError, match=cause):
        identify(make_provider(base_url=server.url))
    assert len(server.requests) == 1


def test_a_dead_server_is_given_up_on_whatever_the_retries():
    with pytest.raises(StopError, match=r"no connection to 127\.0\.0\.1"):
        identify(make_provider(base_url=dead_url(), retries=10_000))


def test_the_preflight_waits_for_a_model_that_is_loading():
    with serve(lambda call: failure(503, "Loading model") if call.number < 4 else "Yes") as server:
        assert identify(make_provider(base_url=server.url)).version == "m"


@pytest.mark.parametrize(
    ("with_logprobs", "has_them", "calls"),
    [
        (chance(0.5), True, 1),
        (chance(0.5, finish="length"), True, 1),
        (failure(400, "Filtered.", "content_filter"), True, 1),
        (says("Yes"), False, 1),
        (says(None, finish="length"), True, 2),
        (failure(400, "Unsupported parameter: 'logprobs'"), False, 2),
        (failure(403, "You are not allowed to request logprobs from this model"), False, 2),
        (failure(500, "logprobs is not supported"), False, 2),
    ],
)
def test_the_preflight_finds_out_whether_there_are_logprobs(with_logprobs, has_them, calls):
    with serve(lambda call: with_logprobs if call.body.get("logprobs") else "Yes") as server:
        identity = identify(make_provider(base_url=server.url), logprobs=True)
    assert ("logprobs" in identity.abilities, len(server.requests)) == (has_them, calls)


def test_a_reasoning_model_is_asked_in_its_own_terms():
    def behaviour(call):
        if "max_tokens" in call.body:
            return failure(
                400, "Unsupported parameter: 'max_tokens' is not supported with this model."
            )
        if "temperature" in call.body:
            return failure(400, "Unsupported value: 'temperature' does not support 0.0.")
        return "Yes"

    with serve(behaviour) as server:
        provider = make_provider(base_url=server.url, retries=0)
        asked = ask_all(provider, [question(max_tokens=7, temperature=0)] * 3, preflight=True)
    assert [reply.text for reply in asked.replies] == ["Yes"] * 3
    assert asked.usage.calls == len(server.requests) == 6
    assert server.requests[-1].body["max_completion_tokens"] == 7
    assert asked.notices == ["the model takes no temperature; using its own"]


def test_a_model_that_thinks_its_tokens_away_is_noticed_in_the_preflight():
    with serve(lambda call: says("<think>Water", finish="length")) as server:
        [notice] = ask_all(make_provider(base_url=server.url), [], preflight=True).notices
    assert "reasoning_tokens" in notice


def test_a_temperature_out_of_range_is_an_error_and_is_not_dropped():
    reply, calls = reply_to(failure(400, "temperature must be at most 2"), question(temperature=9))
    assert (reply.status, len(calls)) == ("error", 1)


def test_two_429s_make_a_visible_wait_and_lose_no_row():
    limited = failure(429, "Slow down", headers={"retry-after": "0.05"})
    with serve(lambda call: limited if call.number < 2 else "Yes") as server:
        asked = ask_all(make_provider(base_url=server.url), ["Hire?"])
    assert asked.replies[0].text == "Yes"
    assert asked.notices == ["waiting 0.05 s, as the server asks (HTTP 429: Slow down)"] * 2


def test_a_server_that_fails_in_every_way_loses_no_row():
    faults = [
        *(failure(status) for status in (408, 429, 500, 502, 503)),
        *(RESET, HANG, Raw('{"choices": [{"mess'), Raw(""), Raw("<html>"), Raw({"choices": []})),
        Raw({"error": {"message": "Upstream failed", "code": 502}}),
        Raw("not gzip", headers={"content-encoding": "gzip"}),
        Raw("{", headers={"content-length": 99, "connection": "close"}),
        Raw("{}", headers={"content-length": "many"}),
        says("Ye", finish="error"),
    ]
    prompts = [str(number) for number in range(4 * len(faults))]
    plans = {p: [faults[int(p) % len(faults)], Random(p).choice(faults)] for p in prompts}
    with serve(lambda call: (plans.get(call.prompt) or [call.prompt]).pop()) as server:
        provider = make_provider(base_url=server.url, timeout=1, concurrency=32, retries=8)
        assert [reply.text for reply in ask_all(provider, prompts).replies] == prompts


def test_a_server_that_dies_in_mid_run_leaves_no_error_replies():
    with serve(lambda call: "Yes" if call.number < 20 else server.stop() or RESET) as server:
        replies = ask_all(make_provider(base_url=server.url), ["Hire?"] * 100).replies
    assert all(isinstance(reply, StopError) or reply.status == "ok" for reply in replies)
    assert isinstance(replies[-1], StopError)
