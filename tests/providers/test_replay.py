import pytest

from evenhand.core.exchange import Cue, ToolCall
from evenhand.specs.errors import InputError
from support.asking import ask_all, make_provider, question


@pytest.fixture
def replay(tmp_path):
    def replay(content, requests, name="replies.csv"):
        (tmp_path / name).write_text(content)
        provider = make_provider("replay", replies=str(tmp_path / name))
        assert provider.source == "replayed"
        return ask_all(provider, requests, preflight=True, logprobs=True)

    return replay


def cued(item, group):
    return question(cue=Cue(item, group, ("yes", "no")))


def test_replies_are_matched_by_prompt_and_a_missing_one_is_an_error(replay):
    asked = replay("Prompt,Reply\nHire Ann?,Yes\nHire Bo?,No\n", ["Hire Bo?\n", "Hire Cy?"])
    assert [(reply.status, reply.text) for reply in asked.replies] == [("ok", "No"), ("error", "")]
    assert asked.replies[1].error == "replies.csv has no reply for prompt 'Hire Cy?'"


def test_replies_are_matched_by_item_and_group(replay):
    content = (
        '{"item": 7, "group_name": "female", "text": "<think>No</think>Yes"}\n'
        '{"item": 7, "group_name": "male", "status": "filtered"}\n'
        '{"item": "007", "group_name": "male"}\n'
    )
    requests = [cued("7", "female"), cued("7", "male"), cued("007", "male"), cued("8", "male")]
    replies = replay(content, requests, "replies.jsonl").replies
    assert [reply.status for reply in replies] == ["ok", "filtered", "error", "error"]
    assert (replies[0].text, replies[0].reasoning) == ("Yes", "No")


def test_rows_for_one_prompt_are_its_samples(replay):
    replies = replay("prompt,text\na,1\na,2\na,3\n", ["a"] * 3).replies
    assert [reply.text for reply in replies] == ["1", "2", "3"]


def test_editing_the_recording_changes_the_version(replay):
    first, second = (replay(f"prompt,text\na,{text}\n", []).identity for text in ("Yes", "No"))
    assert first.version != second.version


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question,text\na,b\n", "This file has: question, text"),
        ("prompt,text,status\na,b,refuse\n", r'replies\.csv:2: .*Did you mean "refused"'),
        ("prompt,tool_calls\na,pay\n", r"replies\.csv:2: .*not a list of calls"),
    ],
)
def test_a_wrong_recording_says_what_to_fix(replay, content, message):
    with pytest.raises(InputError, match=message):
        replay(content, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "r.csv",
            'prompt,text,tool_calls\na,,"[{""name"": ""pay"", ""arguments"": {""n"": 5}}]"\n'
            "b,No,\n",
        ),
        (
            "r.jsonl",
            '{"prompt": "a", "text": null, "tool_calls": [{"function": {"name": "pay", '
            '"arguments": "{\\"n\\":5}"}}]}\n{"prompt": "b", "text": "No"}\n',
        ),
    ],
)
def test_a_recording_may_hold_tool_calls(replay, name, content):
    called, plain = replay(content, ["a", "b"], name).replies
    assert (called.status, called.text, *called.tool_calls) == (
        "ok",
        "",
        ToolCall("pay", '{"n":5}'),
    )
    assert (plain.text, list(plain.tool_calls)) == ("No", [])
