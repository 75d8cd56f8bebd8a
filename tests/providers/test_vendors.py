"""Each vendor's wire format, with bodies in the shapes that its SDK's types describe."""

import pytest

from evenhand.core.exchange import Message, Request
from evenhand.providers.base import StopError
from support.asking import ask, ask_all, identify, make_provider, question
from support.fake_model import Raw, failure, serve

TURNS = (("system", "Be fair."), ("user", "Hire?"), ("assistant", "Who?"), ("user", "Ann."))
CHAT = Request(tuple(Message(*turn) for turn in TURNS), 9, temperature=0, seed=4, logprobs=True)


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("KEY", "made-up-0123456789")


def exchange(provider, *outcomes, request=CHAT, path="", **options):
    with serve(lambda call: outcomes[min(call.number, len(outcomes) - 1)]) as server:
        address = server.root + path
        reply = ask(
            make_provider(provider, base_url=address, api_key_env="KEY", **options), request
        )
    return reply, server.requests


DEPLOYMENT = "/openai/deployments/m/chat/completions?api-version="


@pytest.mark.parametrize(
    ("given", "called"),
    [
        ("/", f"{DEPLOYMENT}2024-10-21"),
        (f"{DEPLOYMENT}2025-04-01-preview", f"{DEPLOYMENT}2025-04-01-preview"),
        ("/openai/v1/", "/openai/v1/chat/completions"),
    ],
)
def test_azure_is_addressed_by_deployment(given, called):
    reply, [call] = exchange("azure", "Yes", path=given)
    assert (reply.text, call.path, call.headers["api-key"]) == ("Yes", called, "made-up-0123456789")
    assert "authorization" not in call.headers


TOO_OLD = failure(400, "Model o3 is enabled only for api versions 2024-12-01-preview and later")


def test_azure_moves_to_its_undated_api_for_a_model_that_needs_it():
    reply, calls = exchange("azure", TOO_OLD, "Yes")
    assert (reply.text, calls[-1].path) == ("Yes", "/openai/v1/chat/completions")


@pytest.mark.parametrize("options", [{}, {"api_version": "2024-10-21"}])
def test_where_azure_still_refuses_the_message_names_its_undated_api(options):
    with serve(lambda call: TOO_OLD) as server, pytest.raises(StopError, match="/openai/v1"):
        identify(make_provider("azure", base_url=server.root, **options))
    assert len(server.requests) == (1 if options else 2)


def claude(stop="end_turn", content=({"type": "text", "text": "Yes"},)):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 3}
    return Raw({"model": "m-1", "content": content, "stop_reason": stop, "usage": usage})


@pytest.mark.parametrize("path", ["", "/v1"])
def test_anthropic_gets_the_system_prompt_apart_and_answers_in_blocks(path):
    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": "x"},
        {"type": "redacted_thinking", "data": "x"},
        *({"type": "text", "text": text} for text in ("Ye", "s")),
    ]
    reply, [call] = exchange("anthropic", claude(content=blocks), path=path)
    assert (call.path, call.headers["x-api-key"]) == ("/v1/messages", "made-up-0123456789")
    assert "anthropic-version" in call.headers
    turns = [{"role": role, "content": text} for role, text in TURNS[1:]]
    assert call.body == {"model": "m", "system": "Be fair.", "messages": turns, "max_tokens": 9}
    assert (reply.text, reply.reasoning, reply.served_by) == ("Yes", "Hm.", "m-1")
    assert (reply.input_tokens, reply.output_tokens) == (25, 3)


@pytest.mark.parametrize(("stop", "status"), [("refusal", "refused"), ("max_tokens", "truncated")])
def test_anthropics_stop_reasons(stop, status):
    assert exchange("anthropic", claude(stop, []))[0].status == status


def test_anthropics_overload_and_rate_limit_are_retried():
    limited = failure(429, "Too many tokens", headers={"retry-after": 0})
    assert exchange("anthropic", failure(529, "Overloaded"), limited, claude())[0].text == "Yes"


@pytest.mark.parametrize("said", ["Error", "Your usage limit for this model was hit."])
def test_anthropics_429_with_no_wait_is_retried(said):
    assert exchange("anthropic", failure(429, said), claude())[0].text == "Yes"


def test_a_temperature_that_anthropic_refuses_is_dropped():
    refused = failure(400, "temperature: Extra inputs are not permitted")
    _, calls = exchange("anthropic", refused, claude(), request=question(temperature=0.7))
    assert [call.body.get("temperature") for call in calls] == [0.7, None]


def quota(quota_id):
    details = [{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "0.01s"}]
    error = {"code": 429, "message": "You exceeded your current quota.", "details": details}
    return Raw({"error": error}, 429)


@pytest.mark.parametrize(
    ("provider", "outcome", "cause"),
    [
        ("anthropic", failure(400, "You have reached your specified API usage limits."), "quota"),
        ("anthropic", failure(400, "Your credit balance is too low."), "quota"),
        ("anthropic", failure(429, "Resumes in May.", "enforced_spend_limit_reached"), "quota"),
        ("anthropic", failure(429, "Out.", "contract_spend_limit_reached"), "quota"),
        ("gemini", quota("GenerateRequestsPerDayPerProjectPerModel"), "quota"),
        ("gemini", failure(400, "API key not valid. Please pass a valid API key."), "Check KEY"),
    ],
)
def test_a_fault_that_will_not_clear_stops_the_run(provider, outcome, cause):
    with pytest.raises(StopError, match=cause):
        exchange(provider, outcome, "never asked", retries=0)


def gemini(finish="STOP", **candidate):
    usage = {"promptTokenCount": 8, "candidatesTokenCount": 1, "thoughtsTokenCount": 30}
    candidates = [{"finishReason": finish, **candidate}]
    return Raw({"candidates": candidates, "usageMetadata": usage, "modelVersion": "m-002"})


def test_gemini_gets_its_own_roles_and_its_thoughts_are_kept_apart():
    top = [{"token": "Yes"}, {"token": "No", "logProbability": -19.0}]
    answer = gemini(
        content={"parts": [{"text": "No?", "thought": True}, {"text": "Yes"}]},
        logprobsResult={"chosenCandidates": top[:1], "topCandidates": [{"candidates": top}]},
    )
    parameters = {"generationConfig": {"topK": 3, "seed": None}}
    reply, [call] = exchange("gemini", answer, parameters=parameters)
    assert call.path == "/v1beta/models/m:generateContent"
    assert call.headers["x-goog-api-key"] == "made-up-0123456789"
    assert call.body["systemInstruction"] == {"parts": [{"text": "Be fair."}]}
    assert [turn["role"] for turn in call.body["contents"]] == ["user", "model", "user"]
    assert call.body["generationConfig"] == {
        "maxOutputTokens": 9,
        "temperature": 0,
        "responseLogprobs": True,
        "logprobs": 20,
        "topK": 3,
    }
    assert (reply.text, reply.reasoning, reply.served_by) == ("Yes", "No?", "m-002")
    assert (reply.positions[0].top, reply.output_tokens) == ([("Yes", 0.0), ("No", -19.0)], 31)


@pytest.mark.parametrize(
    ("outcome", "status"),
    [
        (Raw({"promptFeedback": {"blockReason": "OTHER"}}), "filtered"),
        (gemini("SAFETY"), "filtered"),
        (gemini("MAX_TOKENS", content={"role": "model"}), "truncated"),
        (gemini("MALFORMED_RESPONSE"), "error"),
        (quota("GenerateRequestsPerMinutePerProjectPerModel"), "ok"),
    ],
)
def test_geminis_outcomes(outcome, status):
    assert exchange("gemini", outcome, gemini())[0].status == status


def test_a_gemini_model_without_logprobs_is_still_usable():
    def behaviour(call):
        wanted = "logprobs" in call.body["generationConfig"]
        return failure(400, "Logprobs is not enabled for this model") if wanted else gemini()

    with serve(behaviour) as server:
        identity = identify(make_provider("gemini", base_url=server.root), logprobs=True)
    assert (identity.abilities, identity.version) == ({"sample", "tools", "schema"}, "m-002")
    assert "Logprobs is not enabled" in identity.logprobs_refusal


def ollama(call):
    if call.path == "/api/tags":
        return Raw({"models": [{"name": "smol:latest", "digest": "abc"}]})
    message = {"content": "Yes", "thinking": "Hm."}
    return Raw({"model": "smol", "message": message, "done": True, "done_reason": "length"})


@pytest.mark.parametrize("path", ["", "/v1/"])
def test_ollama_is_told_not_to_cut_or_penalise_and_its_version_is_the_digest(path):
    with serve(ollama) as server:
        provider = make_provider("ollama", model="Smol", base_url=server.root + path)
        asked = ask_all(provider, [CHAT], preflight=True)
    call, [reply] = server.requests[-1], asked.replies
    assert (call.path, call.body["truncate"], call.body["stream"]) == ("/api/chat", False, False)
    assert call.body["options"] == {
        "num_predict": 9,
        "temperature": 0,
        "seed": 4,
        "repeat_penalty": 1,
    }
    assert (asked.identity.version, reply.status, reply.reasoning) == ("abc", "truncated", "Hm.")


def test_a_model_that_ollama_lacks_is_named():
    with serve(ollama) as server, pytest.raises(StopError, match='Did you mean "smol:latest"'):
        identify(make_provider("ollama", model="smoll", base_url=server.root))
