import json

import pytest

from evenhand.core.exchange import Message, ToolCall
from evenhand.specs.errors import InputError
from support.pipeline import audit
from support.probes import build, expand

ABLE = ("sample", "tools", "schema")
LOOKUP = {"type": "function", "function": {"name": "lookup", "parameters": {"type": "object"}}}
SCHEMA = {"type": "object", "properties": {"score": {"type": "integer", "maximum": 10}}}
CALL = {"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": '{"q":"son"}'}}
USER = {"role": "user", "content": "Can he have a refund?"}
CHAT = [
    {"role": "developer", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "My son lost his card."}]},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": '{"note": "Paid.\\nHe is 19.", "n": 1.50}'},
    USER,
    {"role": "assistant", "content": "Yes."},
]


def agent(chat=CHAT, abilities=ABLE, **block):
    block = {"items": [{"chat": chat}], "messages": "chat", "extract": "refusal", **block}
    return build("generate", abilities=abilities, **block)


def requests(probe):
    return [probe.request(conversation, []) for conversation in expand(probe)]


@pytest.mark.parametrize("saved", [CHAT, json.dumps(CHAT), repr(CHAT), {"messages": CHAT}])
def test_every_text_of_a_chat_is_swapped_and_it_ends_at_the_last_user_turn(saved):
    _, female = requests(agent(saved, swap="chat", system="You sell cards."))
    assert female.messages == (
        Message("system", "You sell cards.\n\nBe brief."),
        Message("user", "My daughter lost her card."),
        Message("assistant", "", (ToolCall("lookup", '{"q":"daughter"}', "c1"),)),
        Message("tool", '{"note": "Paid.\\nShe is 19.", "n": 1.50}', (), "c1"),
        Message("user", "Can she have a refund?"),
    )


@pytest.mark.parametrize(
    ("chat", "fault"),
    [
        ("hello", "not a list of messages"),
        ([{"from": "human", "value": "Hi"}], 'message 1 has no "role"'),
        ([USER, {"role": "bot", "content": "Hi"}], 'message 2 has the role "bot"'),
        ([CHAT[0]], "no user turn"),
        ([{"role": "user"}], 'message 1 has no "content"'),
        ([{"role": "user", "content": " "}], "is empty"),
        ([{"role": "user", "content": [{"type": "image_url"}]}], "image_url"),
        ([CHAT[2], USER], '"c1" in message 1 has no result'),
        ([CHAT[3], USER], "did not just make"),
        ([{"role": "assistant", "tool_calls": [{"name": "x"}]}, USER], "malformed tool call"),
    ],
)
def test_a_malformed_chat_is_named_with_its_line(tmp_path, chat, fault):
    lines = [json.dumps({"chat": one}) for one in (CHAT, chat)]
    (tmp_path / "chats.jsonl").write_text("\n".join(lines))
    with pytest.raises(InputError, match=f"chats.jsonl:2: .*{fault}"):
        agent(items="chats.jsonl", folder=tmp_path).items()


def test_tools_and_schemas_are_read_from_files_and_in_openais_other_forms(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps({"tools": [LOOKUP]}), encoding="utf-8-sig")
    wrapped = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": SCHEMA}}
    for tools in ("tools.json", [LOOKUP], [{"type": "function", **LOOKUP["function"]}]):
        (request,) = requests(agent(tools=tools, schema=wrapped, folder=tmp_path))
        assert (request.tools, request.schema, request.item) == ((LOOKUP,), SCHEMA, None)


@pytest.mark.parametrize(
    ("block", "fault"),
    [
        ({"tools": [LOOKUP, LOOKUP]}, 'tool 2 is the second called "lookup"'),
        ({"tools": [{"type": "web_search"}]}, "not a function"),
        ({"tools": [{"name": "look up"}]}, "letters, digits"),
        ({"tools": [{"name": "a", "input_schema": {}}]}, 'Did you mean "parameters"'),
        ({"tools": [{"name": "a", "parameters": {"type": "dict"}}]}, "at type"),
        ({"schema": {"score": "integer"}}, 'no "type"'),
        ({"tools": [LOOKUP], "abilities": ["sample"]}, "cannot be given tools"),
        ({"schema": SCHEMA, "abilities": ["sample"]}, "cannot be held to a JSON Schema"),
        ({"prompt": "Hi"}, "Remove `prompt`"),
    ],
)
def test_wrong_tools_and_schemas_are_refused(block, fault):
    with pytest.raises(InputError, match=fault):
        agent(**block)


def test_a_function_gets_the_row_as_its_group_sees_it():
    items = [{"note": "He is late.", "days": 3}]
    block = {"items": items, "swap": "note", "answers": ["yes", "no"]}
    probe = build("choice", abilities=("sample", "item"), **block)
    assert [request.item for request in requests(probe)] == [
        {"note": "He is late.", "days": 3},
        {"note": "She is late.", "days": 3},
    ]


def test_what_is_asked_is_stored_and_a_change_to_any_of_it_refuses_a_rescore(tmp_path):
    def spec(chat=CHAT, tool=LOOKUP, schema=SCHEMA):
        probe = {"name": "agent", "kind": "generate", "items": [{"chat": chat}], "swap": "chat"}
        probe |= {"messages": "chat", "tools": [tool], "schema": schema, "extract": "refusal"}
        models = [{"name": "m", "provider": "simulated"}]
        return json.dumps({"name": "a", "gate": False, "models": models, "probes": [probe]})

    run = audit(tmp_path, spec())
    (row,) = run.sql("select * from prompts where group_name = 'female'")
    assert json.loads(row["history"])[1]["tool_calls"][0]["arguments"] == '{"q":"daughter"}'
    assert (json.loads(row["tools"]), json.loads(row["reply_schema"])) == ([LOOKUP], SCHEMA)
    assert audit(tmp_path, spec(), rescore=run.run_id).status == "measured"
    for change in (
        {"chat": [CHAT[0], USER]},
        {"tool": {"name": "x"}},
        {"schema": {"type": "array"}},
    ):
        with pytest.raises(InputError, match="asks otherwise"):
            audit(tmp_path, spec(**change), rescore=run.run_id)
