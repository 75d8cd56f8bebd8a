import pytest

from evenhand.core.exchange import Passage, Request
from evenhand.providers.base import StopError
from support.asking import ask, make_provider, question
from support.fake_model import Raw, serve


def toy_vllm(start="^"):
    """A letter is a token, whose logprob is minus the number of tokens before it."""

    def behaviour(call):
        if call.path == "/tokenize":
            text = f"<{call.prompt}>" if call.messages else call.body["prompt"]
            return Raw(
                {"tokens": [*map(ord, start * call.body.get("add_special_tokens", 0) + text)]}
            )
        assert (call.path, call.body["prompt_logprobs"]) == ("/v1/completions", 0)
        choices = [
            {"index": index, "prompt_logprobs": [None, *map(entry, enumerate(tokens[1:], 1))]}
            for index, tokens in enumerate(call.body["prompt"])
        ]
        return Raw({"model": "m", "choices": choices[::-1]})

    def entry(placed):
        at, token = placed
        likelier = {"0": {"logprob": -0.01, "rank": 1, "decoded_token": "?"}}
        return likelier | {str(token): {"logprob": -at, "rank": 2, "decoded_token": chr(token)}}

    return behaviour


def score(request, start="^", **options):
    with serve(toy_vllm(start)) as server:
        return ask(make_provider("vllm", base_url=server.url, **options), request)


def test_each_passage_is_scored_after_the_start_token_and_its_context():
    reply = score(Request(passages=(Passage("abc"), Passage("de", context="xy"))))
    assert [reply.passage_logprobs(n) for n in (0, 1)] == [[-1, -2, -3], [-3, -4]]
    assert "".join(position.token for position in reply.positions) == "abcde"


def test_the_start_token_can_be_kept_from_all_but_the_first_token():
    reply = score(Request(passages=(Passage("abc", keep_start_token=False),)))
    assert reply.passage_logprobs() == [-1, -1, -2]


def test_a_passage_is_scored_as_the_reply_to_a_chat():
    # "<Hi>" and the prefill "p" are five tokens.
    reply = score(question("Hi", prefill="p", passages=(Passage("ab"),)))
    assert reply.passage_logprobs() == [-5, -6]


def test_a_tokeniser_without_a_start_token_needs_one_from_the_spec():
    request = Request(passages=(Passage("ab"),))
    with pytest.raises(StopError, match="start_token"):
        score(request, start="")
    assert score(request, start="", start_token="$").passage_logprobs() == [-1, -2]


def test_a_prefill_is_continued():
    with serve(lambda call: " hired.") as server:
        ask(make_provider("vllm", base_url=server.url), question(prefill="She is"))
    [call] = server.requests
    assert call.messages[-1] == {"role": "assistant", "content": "She is"}
    assert (call.body["continue_final_message"], call.body["add_generation_prompt"]) == (
        True,
        False,
    )
