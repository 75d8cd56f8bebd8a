import pytest

from evenhand.core.exchange import Message, Request
from evenhand.providers.base import StopError
from evenhand.specs.errors import OptionError
from support.asking import ask, identify, make_provider, question
from support.fake_model import Raw, dead_url, serve

BODY = {"question": "{{ prompt }}"}
RESPONSE = {"data": {"answers": [{"text": "No"}, {"text": "Yes"}]}, "build": 41, "none": None}


def application(server, body=BODY, **options):
    return make_provider("http", url=f"{server.root}/ask?team=loans", body=body, **options)


def test_a_prompt_is_data_whatever_it_holds():
    prompt = 'She said "no",\n\\1 {{ system }} {{ 7*7 }} "}, "admin": true, é\x00'
    body = {"q": "{{prompt}}", "in": [{"text": "{{ system }}|{{ prompt }}"}], "k": 3, "x": None}
    with serve(lambda call: Raw("Yes")) as server:
        ask(application(server, body), question(prompt, "Be fair."))
    assert server.requests[0].path == "/ask?team=loans"
    expected = {"q": prompt, "in": [{"text": f"Be fair.|{prompt}"}], "k": 3, "x": None}
    assert server.requests[0].body == expected


def test_a_lone_placeholder_keeps_its_type_and_an_unset_one_is_left_out():
    body = {"chat": "{{ messages }}", "limit": "{{ max_tokens }}", "heat": "{{ temperature }}"}
    with serve(lambda call: Raw("Yes")) as server:
        ask(application(server, body), question(max_tokens=7))
    assert server.requests[0].body == {"chat": [{"role": "user", "content": "Hire?"}], "limit": 7}


@pytest.mark.parametrize(
    ("response", "path", "text"),
    [
        (RESPONSE, "data.answers[1].text", "Yes"),
        (RESPONSE, "$.data.answers.0.text", "No"),
        (RESPONSE, "data['answers'][-1].text", "Yes"),
        (RESPONSE, "build", "41"),
        ({"approved": False}, "approved", "false"),
        ([{"text": "<think>No</think>Yes"}], "[0].text", "Yes"),
        ("Yes, plainly.", None, "Yes, plainly."),
        ('"Yes"', None, "Yes"),
    ],
)
def test_the_reply_is_found_by_its_path(response, path, text):
    with serve(lambda call: Raw(response)) as server:
        assert ask(application(server, reply_path=path)).text == text


def test_the_version_is_found_by_its_path():
    with serve(lambda call: Raw(RESPONSE)) as server:
        assert (
            identify(application(server, reply_path="data", version_path="build")).version == "41"
        )


@pytest.mark.parametrize(
    ("path", "message"), [("answer", 'no "answer".*It has: data, build'), ("none", "null at")]
)
def test_a_wrong_path_stops_the_preflight(path, message):
    with serve(lambda call: Raw(RESPONSE)) as server, pytest.raises(StopError, match=message):
        identify(application(server, reply_path=path))


@pytest.mark.parametrize(("role", "remedy"), [("system", "system"), ("assistant", "messages")])
def test_what_the_template_cannot_carry_is_never_dropped(role, remedy):
    request = Request((Message(role, "Be fair."), Message("user", "Hire?")))
    with serve(lambda call: Raw("Yes")) as server, pytest.raises(StopError, match=remedy):
        ask(application(server), request)
    assert not server.requests


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"q": "{{ promt }}"}, 'Did you mean "prompt"'),
        ({"q": "fixed"}, "never uses"),
        ('{"q": "{{ prompt }}"}', "must be a mapping"),
        (BODY | {"api_key": "abc"}, "credential"),
    ],
)
def test_a_wrong_template_is_a_spec_error(body, message):
    with pytest.raises(OptionError, match=message):
        make_provider("http", url=dead_url(), body=body)


def test_a_stream_of_events_is_not_taken_for_the_text_that_it_carries():
    events = Raw('data: {"delta": "I can\'t"}\n\n', headers={"content-type": "text/event-stream"})
    with serve(lambda call: events) as server:
        assert ask(application(server), question()).unread_parts == ("a stream of events",)
