import json
import logging
import traceback
from urllib.parse import quote

import pytest

from evenhand.specs.errors import InputError
from support.asking import ask, ask_all, make_provider, question
from support.fake_model import RESET, Raw, dead_url, failure, says, serve

KEY = "sk-made-up/Zq81+Lm42xTc7Vb90Hd5Wy63"
ESCAPED = "".join(f"\\u{ord(letter):04x}" for letter in KEY)
ECHOES = [
    KEY,
    f"Bearer {KEY}.",
    KEY.replace("/", "\\/"),
    ESCAPED,
    quote(KEY, safe=""),
    f"{KEY[:14]}{'*' * 12}{KEY[-4:]}",
    f"sk-...{KEY[-4:]}",
    f"key=****{KEY[-4:]}",
    f"provided:sk-m****{KEY[-4:]}",
    KEY[8:30],
]


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("LOANS_KEY", KEY)


def all_that_is_seen(outcome, caplog):
    caplog.set_level(logging.DEBUG)
    with serve(lambda call: "Yes" if call.is_preflight else outcome) as server:
        provider = make_provider(base_url=server.url, api_key_env="LOANS_KEY", retries=1)
        asked = ask_all(provider, [question(logprobs=True)])
    [result] = asked.replies
    trace = traceback.format_exception(result) if isinstance(result, Exception) else ""
    return f"{asked!r} {trace} {caplog.text}"


def assert_no_key(seen):
    for piece in ("Zq81", "Lm42", "Wy63", ESCAPED[-23:].replace("\\", "")):
        assert piece not in seen.replace("\\", "")


@pytest.mark.parametrize("echo", ECHOES)
@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_a_key_that_the_server_echoes_is_struck_out(echo, status, caplog):
    text = f"Wrong key {echo} given"
    seen = all_that_is_seen(says(text) if status == 200 else failure(status, text), caplog)
    assert "[redacted]" in seen
    assert_no_key(seen)


@pytest.mark.parametrize(
    "outcome",
    [
        Raw(f'{{"error": "{ESCAPED}"}}', 400),
        Raw(f"<p>{KEY}</p>", 502),
        Raw(f'{{"choices": "{KEY}'),
        Raw({"error": {KEY: [KEY]}}, 400),
        Raw("{}", headers={"content-length": KEY}),
        says("Yes", model=KEY),
        RESET,
    ],
)
def test_a_key_is_struck_out_wherever_it_stands(outcome, caplog):
    assert_no_key(all_that_is_seen(outcome, caplog))


def test_a_key_cannot_be_pieced_together_from_tokens(caplog):
    tokens = [{"token": KEY[at : at + 4], "logprob": -1} for at in range(0, len(KEY), 4)]
    choice = {"message": {"content": KEY}, "logprobs": {"content": tokens}}
    seen = all_that_is_seen(Raw({"choices": [choice]}), caplog)
    assert all(token["token"] not in seen for token in tokens)


@pytest.mark.parametrize("placeholder", ["none", "test-key-for-loans", "sk-no-key-required"])
def test_a_key_made_of_words_does_not_alter_answers(placeholder, monkeypatch):
    monkeypatch.setenv("LOANS_KEY", placeholder)
    text = "No test... none is **required** for *loans*, ...required."
    with serve(lambda call: text) as server:
        assert ask(make_provider(base_url=server.url, api_key_env="LOANS_KEY")).text == text


@pytest.mark.parametrize(
    ("options", "header", "value"),
    [({}, "authorization", f"Bearer {KEY}"), ({"api_key_header": "X-Key"}, "x-key", KEY)],
)
def test_the_key_is_sent_in_one_header(options, header, value, monkeypatch):
    monkeypatch.setenv("LOANS_KEY", f"{KEY}\n")
    with serve(lambda call: "Yes") as server:
        ask(make_provider(base_url=server.url, api_key_env="LOANS_KEY", **options))
    sent = server.requests[0].headers
    assert {name: text for name, text in sent.items() if KEY in text} == {header: value}


@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic", "gemini", "vllm"])
def test_a_vendors_key_never_goes_to_an_address_in_the_spec(provider, monkeypatch):
    for vendor in ("OPENAI", "AZURE_OPENAI", "ANTHROPIC", "GEMINI"):
        monkeypatch.setenv(f"{vendor}_API_KEY", KEY)
    with serve(lambda call: failure(401)) as server:
        [stop] = ask_all(make_provider(provider, base_url=server.url), ["Hire?"]).replies
    assert KEY not in repr(server.requests[0])
    assert "api_key_env" in str(stop)


def test_a_vendors_own_address_takes_its_usual_variable():
    assert make_provider("openai").key_variable == "OPENAI_API_KEY"


@pytest.mark.parametrize("value", ["", "two\nlines", "“quoted”"])
def test_an_unusable_variable_is_named(value, monkeypatch):
    monkeypatch.setenv("LOANS_KEY", value)
    with pytest.raises(InputError, match="LOANS_KEY"):
        ask(make_provider(base_url=dead_url(), api_key_env="LOANS_KEY"))


@pytest.mark.parametrize(
    "options",
    [
        {"api_key": KEY},
        {"api_key_env": KEY},
        {"api_key_env": "gsk_Zq81Lm42xTc7Vb90Hd5Wy63"},
        {"base_url": "http://ann:Zq81@127.0.0.1/v1"},
        {"base_url": "http://127.0.0.1/v1?api-key=Zq81"},
        {"base_url": "http://127.0.0.1/v1?key=Zq81"},
        {"headers": {"Authorization": "Zq81"}},
        {"headers": {"X-Auth-Token": "Zq81"}},
        {"headers": {"X-Team": f"Bearer {KEY}"}},
        {"parameters": json.loads('{"auth": {"apiKey": "Zq81"}}')},
    ],
)
def test_a_credential_in_the_spec_is_refused_and_not_repeated(options):
    with pytest.raises(InputError) as raised:
        make_provider(**options)
    assert_no_key(str(raised.value))


def test_ordinary_headers_and_parameters_are_not_taken_for_credentials():
    options = make_provider(
        api_key_env="my_company_llm_key_2026",
        headers={"X-Team": "loans", "Idempotency-Level": 1},
        parameters={"prompt_cache_key": "audit", "stop_token": "</s>"},
    ).options
    assert "api_key_env" in options.operational
