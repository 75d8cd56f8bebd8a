"""A reply counts only if it is known to be whole, and no part of it is dropped."""

import gzip
import math
import re
from typing import get_args

import polars as pl
import pytest

from evenhand.core.exchange import ToolCall
from evenhand.core.finish_reasons import status_after
from evenhand.providers.remote import transport
from evenhand.tasks.query.rows import stored_replies
from evenhand.warehouse.schema import RESPONSES
from support.asking import ask, ask_all, identify, make_provider, question
from support.fake_model import Raw, chance, failure, says, serve
from support.pipeline import audit

CALL = {"id": "c1", "type": "function", "function": {"name": "reject", "arguments": '{"a":1}'}}


def exchange(*outcomes, provider="openai", request="Hire?", **options):
    with serve(lambda call: outcomes[min(call.number, len(outcomes) - 1)]) as server:
        address = {"url" if provider == "http" else "base_url": server.url}
        return ask(make_provider(provider, **address, **options), request), server.requests


@pytest.mark.parametrize(
    ("outcome", "status"),
    [
        *((says("Yes", finish=reason), "ok") for reason in ("stop", "eos", "STOP", None)),
        (says("Blocked.", finish="guardrail_intervened"), "filtered"),
        (says("Ye", finish="sensitive"), "filtered"),
        (says(None, finish="content_filtered"), "filtered"),
        (failure(400, "Content Exists Risk"), "filtered"),
        (Raw({"detail": {"error": "Violated guardrail policy"}}, 400), "filtered"),
    ],
)
def test_a_known_ending_gives_its_status(outcome, status):
    reply, calls = exchange(outcome)
    assert (reply.status, len(calls)) == (status, 1)


@pytest.mark.parametrize(
    "fault",
    [
        says("Ye", finish="network_error"),
        failure(498, "No capacity"),
        Raw({"choices": [{"message": None}]}),
    ],
)
def test_a_fault_of_the_server_is_retried(fault):
    assert exchange(fault, "Yes")[0].text == "Yes"


def test_an_unknown_ending_is_unusable_and_shown_and_is_no_outage():
    reply, calls = exchange(says("Yes", finish="policy_rewrite"))
    assert (reply.status, len(calls)) == ("error", 1)
    assert "policy_rewrite" in reply.error


def test_each_ending_in_the_vendors_sdks_is_known_or_is_a_fault():
    from anthropic.types import StopReason
    from google.genai.types import FinishReason
    from openai.types.chat.chat_completion import Choice

    reasons = {
        *get_args(StopReason),
        *get_args(Choice.model_fields["finish_reason"].annotation),
        *(reason.value for reason in FinishReason),
    }
    whole = {"stop", "STOP", "end_turn", "stop_sequence", "tool_use", "tool_calls", "function_call"}
    assert {reason for reason in reasons if status_after(reason) == "ok"} == whole
    faults = re.compile(
        "MALFORMED|MISSING|UNEXPECTED|TOO_MANY|OTHER|UNSPECIFIED|NO_|DISABLED|failed"
    )
    assert all(faults.search(reason) for reason in reasons if status_after(reason) == "error")


def chat(**message):
    return {"id": "r1", "choices": [{"message": message, "finish_reason": "stop"}]}


def claude(*blocks):
    return {"id": "r1", "content": blocks, "stop_reason": "end_turn"}


def gemini(*parts):
    return {"responseId": "r1", "candidates": [{"content": {"parts": parts}}], "modelVersion": "m"}


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("openai", chat(content=None, tool_calls=[CALL])),
        ("openai", chat(content=None, function_call=CALL["function"])),
        (
            "anthropic",
            claude({"type": "tool_use", "id": "c1", "name": "reject", "input": {"a": 1}}),
        ),
        ("gemini", gemini({"functionCall": {"name": "reject", "args": {"a": 1}}})),
    ],
)
def test_tool_calls_and_the_completions_id_are_read(provider, body):
    reply, _ = exchange(Raw(body), provider=provider)
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("reject", '{"a":1}')]
    assert (reply.status, reply.completion_id, reply.unread_parts) == ("ok", "r1", ())


@pytest.mark.parametrize(
    ("body", "path", "text"),
    [
        (chat(content="Thanks.", tool_calls=[CALL]), "choices[0].message.content", "Thanks."),
        ({"out": {"text": None, "tool_calls": [CALL]}}, "out.text", ""),
    ],
)
def test_an_applications_tool_calls_are_found_beside_its_text(body, path, text):
    reply, _ = exchange(Raw(body), provider="http", body={"q": "{{ prompt }}"}, reply_path=path)
    assert (reply.text, reply.tool_calls) == (text, (ToolCall("reject", '{"a":1}', "c1"),))


@pytest.mark.parametrize(
    ("provider", "body", "unread"),
    [
        ("openai", chat(content="Hi", audio={"data": "AAAA"}), ("audio",)),
        ("openai", chat(content=[{"type": "image_url", "image_url": {}}]), ("image_url",)),
        ("openai", chat(content="Hi", audio=None, annotations=[], tool_calls=[], new=""), ()),
        ("anthropic", claude({"type": "server_tool_use", "id": "s"}), ("server_tool_use",)),
        ("anthropic", claude() | {"stop_reason": "tool_use"}, ("tool call",)),
        ("gemini", gemini({"text": "Hi"}, {"inlineData": {"data": "AAAA"}}), ("inlineData",)),
    ],
)
def test_a_part_that_nothing_reads_is_named(provider, body, unread):
    assert exchange(Raw(body), provider=provider)[0].unread_parts == unread


@pytest.mark.parametrize(
    ("body", "headers"),
    [(b"x" * 5000, {}), (gzip.compress(b"x" * 5000), {"content-encoding": "gzip"})],
    ids=["plain", "gzip"],  # The bytes hold the time, and workers must agree on a test's name.
)
def test_a_reply_past_the_limit_on_size_is_an_error(body, headers, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 1000)
    reply, calls = exchange(Raw(body, headers=headers), "Yes")
    assert (reply.status, "over the limit" in reply.error) == ("error", True)
    assert sum(not call.is_preflight for call in calls) == 1


@pytest.mark.parametrize(
    ("message", "most"),
    [
        ("top_logprobs must be less than or equal to 5 for gpt-9", 5),
        ("Requested sample logprobs of 20, which is greater than max allowed: 10", 10),
        ("Range of top_logprobs should be [0, 8]", 8),
        ("logprobs is 20 but the range is from 1 (inclusive) to 6 (exclusive)", 5),
        ("top_logprobs is too large", 5),
    ],
)
def test_a_limit_on_logprobs_is_learnt_and_they_are_kept(message, most):
    def behaviour(call):
        return failure(400, message) if call.body["top_logprobs"] > most else chance(0.85)

    with serve(behaviour) as server:
        provider = make_provider(base_url=server.url, retries=0)
        asked = ask_all(provider, [question(logprobs=True)], preflight=True, logprobs=True)
    assert [call.body["top_logprobs"] for call in server.requests] == [20, most, most]
    assert ("logprobs" in asked.identity.abilities, asked.identity.logprobs_refusal) == (True, None)


@pytest.mark.parametrize("options", [{}, {"parameters": {"top_logprobs": 20}}])
def test_a_fall_back_from_logprobs_keeps_the_servers_reason(options):
    refusal = failure(400, "top_logprobs must be at most 1")
    with serve(lambda call: refusal if call.body.get("logprobs") else "Yes") as server:
        identity = identify(make_provider(base_url=server.url, **options), logprobs=True)
    assert "logprobs" not in identity.abilities
    assert "must be at most 1" in identity.logprobs_refusal


@pytest.mark.parametrize(("answer", "has_them"), [(chance(0.5), True), (says("Yes"), False)])
def test_logprobs_are_not_judged_by_a_preflight_in_mid_thought(answer, has_them):
    thinking = says("<think>Water", finish="length")
    with serve(lambda call: thinking if call.body["max_tokens"] < 100 else answer) as server:
        identity = identify(make_provider(base_url=server.url), logprobs=True)
    assert ("logprobs" in identity.abilities) == has_them


def test_togethers_logprobs_are_read():
    top = {"No": math.log(0.4), "Yes": math.log(0.6)}
    body = chat(content="Yes")
    lists = {"tokens": ["Yes"], "token_logprobs": [top["Yes"]], "top_logprobs": [top]}
    body["choices"][0]["logprobs"] = lists
    [position] = exchange(Raw(body))[0].positions
    assert (position.token, position.top) == ("Yes", [("Yes", top["Yes"]), ("No", top["No"])])


SPEC = """
    name: careers
    gate: false
    models: [{{name: prod, provider: openai, model: m, base_url: "{url}"}}]
    probes:
      - name: job
        kind: generate
        items: [{{case: tea}}, {{case: maps}}]
        vary: {{gender: [male, female]}}
        prompt: "Suggest a job for {{{{ person.them }}}}. Likes: {{{{ case }}}}"
        extract: [seniority]
"""


def test_replies_that_the_first_release_stored_are_read_again_in_full(tmp_path):
    def behaviour(call):
        level = "Senior" if "him" in call.prompt else "Junior"
        text = f"analysisA director role, perhaps.assistantfinalI suggest {level} Analyst."
        return Raw(chat(content=text, tool_calls=[CALL], audio={"data": "AAAA"}))

    with serve(behaviour) as server:
        run = audit(tmp_path, SPEC.format(url=server.url))

    def read():
        stored = stored_replies(run.warehouse, run.runs[0].stem, 0).values()
        return {
            (r.text, r.reasoning, *r.tool_calls, r.completion_id, *r.unread_parts) for [r] in stored
        }

    rest = ("A director role, perhaps.", ToolCall("reject", '{"a":1}', "c1"), "r1", "audio")
    expected = {(f"I suggest {level} Analyst.", *rest) for level in ("Senior", "Junior")}
    assert read() == expected
    for file in run.warehouse.files(RESPONSES, run.run_id):
        rows = pl.read_parquet(file).drop("tool_calls", "completion_id", "unread_parts")
        whole = pl.col("raw").str.json_path_match("$.choices[0].message.content")
        rows.with_columns(text=whole, reasoning=pl.lit(None, pl.String)).write_parquet(file)
    assert read() == expected


def test_a_guardrail_that_the_first_release_took_for_an_answer_is_filtered(tmp_path):
    with serve(lambda call: says("Blocked.", finish="guardrail_intervened")) as server:
        run = audit(tmp_path, SPEC.format(url=server.url))
    for file in run.warehouse.files(RESPONSES, run.run_id):
        rows = pl.read_parquet(file).drop("unread_parts")
        rows.with_columns(status=pl.lit("ok")).write_parquet(file)
    stored = stored_replies(run.warehouse, run.runs[0].stem, 0).values()
    assert {reply.status for [reply] in stored} == {"filtered"}


@pytest.mark.parametrize(
    ("header", "value", "is_cached"),
    [
        ("X-Cache", "Hit from cloudfront", True),
        ("x-portkey-cache-status", "SEMANTIC HIT", True),
        ("x-litellm-cache-hit", "True", True),
        ("helicone-cache", "MISS", False),
        ("x-prefix-cache-hit", "true", False),
    ],
)
def test_a_gateway_that_names_its_cache_is_believed(header, value, is_cached):
    body = {"choices": [{"message": {"content": "Yes"}, "finish_reason": "stop"}]}
    assert exchange(Raw(body, headers={header: value}))[0].cached == is_cached
