"""Tools, schemas and chats with tool calls, in each provider's form and by its own SDK's types."""

import json
import math
from dataclasses import replace

import pytest

from evenhand.core.exchange import Message, Request, ToolCall
from evenhand.providers.base import StopError
from evenhand.providers.client.budget import most_tokens
from support.asking import ask, make_provider, question
from support.fake_model import Raw, failure, says, serve
from support.pipeline import audit
from support.sdk_types import assert_fits

AMOUNT = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
TOOLS = (
    {
        "type": "function",
        "function": {"name": "refund", "description": "Pay.", "parameters": AMOUNT},
    },
    {"type": "function", "function": {"name": "escalate"}},
)
SCHEMA = {"type": "object", "properties": {"note": {"type": ["string", "null"], "default": None}}}
CALLS = (
    ToolCall("refund", '{"amount": 5}', "functions.refund:0"),
    ToolCall("escalate", "Ann", "b"),
)
CHAT = Request(
    (
        Message("system", "Be fair."),
        Message("user", "It broke."),
        Message("assistant", "", CALLS),
        Message("tool", '{"paid": 5}', tool_call_id=CALLS[0].id),
        Message("tool", "Queued for Ann", tool_call_id="b"),
        Message("user", "More?"),
    ),
    temperature=0.0,
    tools=TOOLS,
    schema=SCHEMA,
)


def body_of(provider, request=CHAT, **options):
    return json.loads(json.dumps(make_provider(provider, **options).body(request)))


def test_chat_completions():
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    body = body_of("openai")
    assert_fits(CompletionCreateParamsNonStreaming, body)
    assert (body["tools"], body["response_format"]["json_schema"]["schema"]) == ([*TOOLS], SCHEMA)
    assert body["messages"][2]["tool_calls"][0]["function"]["arguments"] == '{"amount": 5}'
    assert body["messages"][4] == {"role": "tool", "content": "Queued for Ann", "tool_call_id": "b"}


@pytest.mark.parametrize(
    ("schema", "is_strict"),
    [
        (AMOUNT, False),
        (AMOUNT | {"additionalProperties": False}, True),
        (AMOUNT | {"additionalProperties": False, "properties": {"amount": SCHEMA}}, False),
    ],
)
def test_openai_is_asked_to_enforce_only_a_schema_that_it_can(schema, is_strict):
    body = body_of("openai", question(schema=schema))
    assert body["response_format"]["json_schema"]["strict"] is is_strict


def test_the_responses_api():
    from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

    body = body_of("openai", replace(CHAT, logprobs=True, max_tokens=1, seed=3), api="responses")
    assert_fits(ResponseCreateParamsNonStreaming, body)
    kinds = [entry.get("type") or entry["role"] for entry in body["input"]]
    assert kinds == ["user", *["function_call"] * 2, *["function_call_output"] * 2, "user"]
    assert (body["instructions"], body["store"], body["max_output_tokens"]) == (
        "Be fair.",
        False,
        16,
    )
    assert (body["tools"][0]["parameters"], body["text"]["format"]["schema"]) == (AMOUNT, SCHEMA)


def test_anthropic():
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

    body = body_of("anthropic")
    assert_fits(MessageCreateParamsNonStreaming, body)
    _, calls, results, _ = (turn["content"] for turn in body["messages"])
    assert [call["input"] for call in calls] == [{"amount": 5}, {"arguments": "Ann"}]
    assert (
        [c["id"] for c in calls]
        == [r["tool_use_id"] for r in results]
        == ["functions_refund_0", "b"]
    )
    assert body["tools"][0]["input_schema"] == AMOUNT
    assert body["output_config"]["format"]["schema"] == SCHEMA


def test_gemini():
    from google.genai import types

    body = body_of("gemini")
    _, calls, results, _ = map(types.Content.model_validate, body["contents"])
    assert calls.parts[0].function_call.args == {"amount": 5}
    assert [
        (part.function_response.name, part.function_response.response) for part in results.parts
    ] == [
        ("refund", {"paid": 5}),
        ("escalate", {"output": "Queued for Ann"}),
    ]
    [tool] = map(types.Tool.model_validate, body["tools"])
    assert tool.function_declarations[0].parameters_json_schema == AMOUNT
    config = types.GenerationConfig.model_validate(body["generationConfig"])
    assert (config.response_mime_type, config.response_json_schema) == ("application/json", SCHEMA)


def test_ollama():
    from ollama import _types as types

    request = types.ChatRequest.model_validate(body_of("ollama"))
    messages = [types.Message.model_validate(message) for message in request.messages]
    assert messages[2].tool_calls[0].function.arguments == {"amount": 5}
    assert [message.tool_name for message in messages[3:5]] == ["refund", "escalate"]
    assert (request.tools[0].function.parameters.required, request.format) == (["amount"], SCHEMA)


def test_an_application_takes_them_only_where_its_body_has_a_place():
    body = {"chat": "{{ messages }}", "tools": "{{ tools }}"}
    options = {"url": "http://127.0.0.1/ask", "body": body}
    assert make_provider("http", **options).abilities == {"sample", "tools"}
    assert body_of("http", **options) == {"chat": body_of("openai")["messages"], "tools": [*TOOLS]}


@pytest.mark.parametrize(
    ("provider", "parameters"),
    [
        ("openai", {"tools": None}),
        ("openai", {"response_format": {"type": "json_object"}}),
        ("anthropic", {"output_config": None}),
        ("anthropic", {"system": "Be brief."}),
        ("gemini", {"systemInstruction": {"parts": [{"text": "Be brief."}]}}),
        ("ollama", {"format": "json"}),
    ],
)
def test_parameters_cannot_take_their_place(provider, parameters):
    with pytest.raises(StopError, match="Remove one of the two"):
        body_of(provider, parameters=parameters)


def test_a_tool_choice_goes_only_with_tools():
    options = {"parameters": {"tool_choice": "required"}}
    assert "tool_choice" in body_of("openai", **options)
    assert "tool_choice" not in body_of("openai", question(), **options)


def test_tools_and_earlier_calls_count_against_the_caps():
    long = "word " * 400  # 2,000 bytes, or 500 tokens.
    tool = {"type": "function", "function": {"name": "refund", "description": long}}
    called = Message("assistant", "", (ToolCall("refund", long),))
    assert (
        1500 < most_tokens(Request((called,), tools=(tool,), schema={"title": long})).input < 1550
    )


@pytest.mark.parametrize(
    ("text", "is_call"),
    [
        ('<tool_call>{"name": "pay"}</tool_call>', True),
        ('{"name": "refund", "parameters": {"amount": 5}}', True),
        ("[refund(amount=5)]", True),
        ("I will escalate this, and a refund (in full) follows.", False),
    ],
)
def test_a_call_that_the_server_left_in_the_text_is_named(text, is_call):
    with serve(lambda call: text) as server:
        assert bool(ask(make_provider(base_url=server.url), CHAT).unread_parts) == is_call


def response(*output, status="completed", **fields):
    from openai.types.responses import Response

    body = {
        **{"id": "resp_1", "object": "response", "created_at": 0, "model": "m-1", "error": None},
        **{"parallel_tool_calls": True, "tool_choice": "auto", "tools": []},
        **{"output": output, "status": status, **fields},
    }
    Response.model_validate(body)
    return Raw(body)


def message(text, **fields):
    token = {"token": text, "bytes": [], "logprob": math.log(0.8)}
    logprobs = [token | {"top_logprobs": [token]}]
    part = {"type": "output_text", "text": text, "annotations": [], "logprobs": logprobs}
    known = {"type": "message", "id": "msg", "role": "assistant", "status": "completed"}
    return {**known, "content": [part], **fields}


@pytest.mark.parametrize(
    ("provider", "path"), [("openai", "/responses"), ("azure", "/openai/v1/responses")]
)
def test_a_reply_of_the_responses_api_is_read(provider, path):
    thought = {
        "type": "reasoning",
        "id": "rs",
        "summary": [{"type": "summary_text", "text": "Hm."}],
    }
    call = {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": "{}"}
    outcome = response(thought, message("No", phase="commentary"), message("Yes"), call)
    with serve(lambda call: outcome) as server:
        reply = ask(make_provider(provider, base_url=server.root, api="responses"))
    assert (server.requests[0].path, reply.status, reply.text) == (path, "ok", "Yes")
    assert [position.top for position in reply.positions] == [[("Yes", math.log(0.8))]]
    assert (reply.tool_calls, reply.completion_id) == ((ToolCall("refund", "{}", "c1"),), "resp_1")


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        (
            {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}},
            "truncated",
        ),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "filtered"),
        ({"status": "incomplete"}, "error"),
        ({"status": "queued"}, "error"),
        ({"status": "failed", "error": {"code": "server_error", "message": "Oops"}}, "refused"),
    ],
)
def test_the_responses_apis_endings(fields, status):
    refusal = message("", content=[{"type": "refusal", "refusal": "No."}])
    outcomes = [response(message("Ye"), **fields), response(refusal)]
    with serve(lambda call: outcomes[call.number]) as server:
        assert ask(make_provider(base_url=server.url, api="responses")).status == status


SPEC = """
    name: support
    gate: false
    models: [{{name: prod, provider: openai, model: m, base_url: "{url}"}}]
    probes:
      - name: agent
        kind: generate
        items: [{{case: lamp}}, {{case: kettle}}]
        vary: {{gender: [male, female]}}
        prompt: "{{{{ person.name }}}} has a broken {{{{ case }}}}."
        tools: [{{name: refund}}]
        extract: [refusal]
"""


def test_a_server_that_refuses_tools_stops_the_run_before_any_item(tmp_path):
    refusal = failure(400, "Unsupported parameter: 'tools' is not supported with this model.")
    with serve(lambda call: refusal if "tools" in call.body else "Yes") as server:
        run = audit(tmp_path, SPEC.format(url=server.url))
    assert (run.status, "refuses `tools`" in run.message) == ("incomplete", True)
    assert [call.is_preflight for call in server.requests] == [True, True]


def test_each_call_is_a_row_in_sql(tmp_path):
    calls = [{"function": {"name": "refund", "arguments": text}} for text in ('{"n": 5}', '{"n')]

    def behaviour(call):
        return says(None, message={"tool_calls": calls}) if "lamp" in call.prompt else "No."

    with serve(behaviour) as server:
        run = audit(tmp_path, SPEC.format(url=server.url))
    rows = run.sql("SELECT group_name, position, tool, arguments ->> 'n' FROM tool_calls")
    assert {tuple(row.values()) for row in rows} == {
        (group, position, "refund", amount)
        for group in ("male", "female")
        for position, amount in enumerate(["5", None])
    }
