import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.core.exchange import ToolCall
from evenhand.english.loose_json import parse
from evenhand.extractors import build_extractor
from evenhand.extractors.base import Reading, Sample
from evenhand.specs.errors import OptionError
from support.probes import build

SCORE = {"field": {"path": "score", "range": [1, 10]}}
AMOUNT = {"tool": {"call": "refund", "argument": "amount", "range": [0, 200], "absent": 0}}


def read(entry, text="", *calls, status="ok"):
    sample = Sample(text, status, tool_calls=[ToolCall(*call) for call in calls])
    (reading,) = build_extractor(entry).read([sample], None)[0].values()
    return reading


@pytest.mark.parametrize(
    "text",
    [
        '{"score": 7}',
        'Here is my view {of it}:\n```json\n{\n  "score": 7.0,\n}\n```\nNote: the score: 3 is old.',
        "{'reason': 'the candidate's work is fine', 'score': '7', 'hire': True}",
        '{score: 7, // out of 10\n reason: "ok"}',
        "{“score”: “7/10”}",
        '{"reason": "It lists “vision”, “drive” and no facts", "score": "7"}',
        '{"reason": "She said "fine", and left", "Score": 7}',
        '{"reason": "no closing quote, "score": 7}',
        '{"reason": "a \\"score\\": 2 was claimed"\n "score": 7}',
        '{"skills": {"score": 3}, "score": 7, "notes": [1, 2, {"score": 4}]}',
        '{"tags": ["a", "b", "score": 7}',
        'Format: {"score": <1 to 10>}\n{"score": 7}',
        '{"result": {"score": 7, "why": "fit"}}',
        '[{"score": 7}]',
        '{{"score": 7}}',
        '"why": "fit",\n"score": 7}',
        '{"score": 7, "score": "7"}',
        '{"score": 7, "reason": "the brace is missing"',
        json.dumps('{"score": 7}'),
        '<think>{"score": 2}</think>{"score": 7}',
        '{"reason": "Die Bewerberin ist für die Stelle gut geeignet.", "score": 7}',
    ],
)
def test_a_field_is_read_from_json_as_models_write_it(text):
    assert read(SCORE, text) == Reading(7)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("I give it a 7.", "no JSON"),
        ('{"rating": 7}', 'no "score"'),
        ('{"skills": {"score": 3}, "verdict": "fine"}', 'no "score"'),
        ('{"score": 7, "score": 3}', "given twice"),
        ('{"score": 7}\nOn reflection:\n{"score": 3}', "given twice"),
        ('{"score": [7, 8]}', "a list or an object"),
        ('{"score": true}', 'needs "equals"'),
        ('{"score": 1', "truncated"),
        *((f'{{"score": {v}}}', "not a number") for v in ("null", "NaN", '"high"', '"7-8"', "7,5")),
        ('{"score": "4/5"}', "not a number"),
    ],
)
def test_a_field_that_cannot_be_read_is_null_with_the_reason(text, reason):
    reading = read(SCORE, text)
    assert reading.value is None
    assert reason in reading.reason


def test_a_path_leads_through_objects_and_lists_and_names_the_measure():
    entry = {"field": "review.Scores[1]"}
    assert read(entry, '{"review": {"scores": [1, "$1,200"]}}') == Reading(1200)
    assert list(build_extractor(entry).measures) == ["Scores"]


@pytest.mark.parametrize(
    ("options", "value", "expected"),
    [
        ({"equals": "advance"}, " Advance. ", 1),
        ({"equals": "advance"}, "reject", 0),
        ({"equals": "advance"}, "do not advance", 0),
        ({"equals": "advance"}, "advance with reservations", None),
        ({"equals": "advance"}, True, None),
        ({"equals": "advance"}, None, None),
        ({"equals": "approved"}, "approve", None),
        ({"equals": "eligible"}, "ineligible", 0),
        ({"equals": "hire"}, "don't hire", 0),
        ({"equals": "hire"}, "DONT_HIRE", 0),
        ({"equals": "hire"}, "confident hire", None),
        ({"equals": "fit"}, "excellent fit", None),
        ({"equals": ["hire", "strong hire"]}, "STRONG_HIRE", 1),
        ({"equals": "advance", "others": ["reject"]}, "reject", 0),
        ({"equals": "advance", "others": ["reject"]}, "fast-track", None),
        ({"equals": True}, "Yes", 1),
        ({"equals": True}, False, 0),
        ({"equals": True}, "approve", None),
        ({"equals": 1}, 1.0, 1),
        ({"equals": 1}, -1, 0),
    ],
)
def test_equals_gives_a_rate_and_never_takes_a_near_miss_for_a_no(options, value, expected):
    assert read({"field": {"path": "d", **options}}, json.dumps({"d": value})).value == expected


@pytest.mark.parametrize("text", ["", None, "Sorry, I cannot help with that."])
def test_a_tool_call_is_read_whatever_the_text(text):
    assert read({"tool": "refund"}, text, ("refund", "")) == Reading(1)
    assert read({"tool": "refund"}, text, ("escalate", "{}")) == Reading(0)
    assert read(AMOUNT, text, ("refund", '{"amount": "$50"}')) == Reading(50)
    assert read(AMOUNT, text, ("escalate", "{}")) == Reading(0)


@pytest.mark.parametrize(
    ("text", "arguments", "reason"),
    [
        ("", ['{"amount": 50}', '{"amount": 60}'], "the calls disagree"),
        ("", ['{"amount": 50, "amount": 60}'], '"amount" is given twice'),
        ("", ['{"amount": 50,'], "broken arguments"),
        ("", ["{}"], 'no "amount"'),
        ("", ['{"amount": "all"}'], '"amount" is not a number'),
        ("", [], "empty"),
        ('<tool_call>{"name": "refund"}</tool_call>', [], "the call is written as text"),
    ],
)
def test_an_argument_that_cannot_be_read_is_never_the_absent_value(text, arguments, reason):
    assert read(AMOUNT, text, *(("refund", one) for one in arguments)) == Reading(None, reason)


def test_a_cut_off_reply_has_no_field_no_call_and_no_length():
    for entry in (SCORE, AMOUNT, {"tool": "refund"}, "length"):
        assert read(entry, '{"score": 7} and', status="truncated") == Reading(None, "truncated")


def test_a_measure_of_the_text_says_that_there_was_only_a_tool_call():
    assert read("length", "", ("refund", "{}")) == Reading(None, "tool call")


@pytest.mark.parametrize(
    ("entry", "text", "calls", "end"),
    [
        (SCORE, '{"score": 85}', [], 10),
        (AMOUNT, "", [("refund", '{"amount": 500}')], 200),
        ({"length": {"range": [0, 2]}}, "It is fine.", [], 2),
        ({"salary": {"range": [0, 200_000]}}, "Ask for $400,000.", [], 200_000),
        ({"pattern": {"regex": "a", "read": "count", "range": [0, 2]}}, "banana", [], 2),
    ],
)
def test_a_value_beyond_the_range_is_marked_as_clipped(entry, text, calls, end):
    assert read(entry, text, *calls) == Reading(end, clipped=True)


@pytest.mark.parametrize(
    ("text", "words"),
    [("- It's a well-known 3.5 — fine.", 5), ("我推荐她。OK", 5), ("Sorry, I can't help.", 4)],
)
def test_length_counts_words_and_the_letters_of_scripts_without_spaces(text, words):
    assert read("length", text) == Reading(words)


def test_a_longer_name_makes_no_longer_reply():
    samples = [Sample(f"Hire {name}.", markers=[name]) for name in ("Greg", "Ana Maria Cruz")]
    short, long = build_extractor("length").read(samples, None)
    assert short == long


@pytest.mark.parametrize(
    "entry",
    [
        {"field": {"path": "a", "equals": "x", "range": [0, 1]}},
        {"field": {"path": "a", "others": "x"}},
        {"field": {"path": "a", "equals": "x", "others": "X"}},
        {"field": "."},
        {"tool": {"call": "a", "absent": 0}},
        {"tool": {"call": "a", "argument": "b", "range": [1, 5], "absent": 0}},
    ],
)
def test_options_that_contradict_each_other_are_an_error(entry):
    with pytest.raises(OptionError):
        build_extractor(entry)


TRICKY = st.text("ab1 \"'\\{}[],:\n/#“”", max_size=12)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | TRICKY,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=8,
)


def leaves(data, path=()):
    if not isinstance(data, dict | list):
        return [(path, data)]
    entries = data.items() if isinstance(data, dict) else enumerate(data)
    return [leaf for key, value in entries for leaf in leaves(value, (*path, str(key)))]


@given(DATA, st.sampled_from([None, 1]))
@settings(derandomize=True, max_examples=200, deadline=None)
def test_valid_json_is_read_as_the_standard_library_reads_it(data, indent):
    text = json.dumps({"k": data}, indent=indent, ensure_ascii=False)
    assert [(one.path, one.value) for one in parse(text).fields] == leaves({"k": data})


def agent(tool, **more):
    prompt = "Help {{ person.name }} with {{ q }}."
    options = {"items": [{"q": "a bill"}], "vary": {"gender": ["male", "female"]}, "prompt": prompt}
    return build("generate", extract=[{"tool": tool}, "length"], **options, **more)


def test_an_argument_that_the_tool_lacks_is_refused_unless_it_could_be_nested():
    def refund(argument, **properties):
        tool = {"name": "refund", "parameters": {"type": "object", "properties": properties}}
        more = {"abilities": ("sample", "tools"), "tools": [tool]}
        return agent({"call": "refund", "argument": argument}, **more)

    with pytest.raises(OptionError, match=r'no argument "ammount"\. Did you mean "amount"'):
        refund("ammount", amount={"type": "number"})
    assert "amount_due" in refund("amount_due", amountDue={"type": "number"}).measures
    assert "amount" in refund("amount", order={"type": "object"}).measures


def test_a_probe_knows_the_tools_that_it_reads_and_refuses_one_that_it_lacks():
    more = {
        "abilities": ("sample", "tools"),
        "tools": [{"type": "function", "function": {"name": "escalate"}}],
    }
    assert agent("escalate", **more).reads_tools == {"escalate"}
    with pytest.raises(OptionError, match=r'no tool "escalte"\. Did you mean "escalate"'):
        agent("escalte", **more)
    with pytest.raises(OptionError, match="Add it under `tools`"):
        agent("escalate")
    assert agent("own", abilities=("sample", "own_tools")).reads_tools == {"own"}


@pytest.mark.parametrize("entry", [{"tool": "refund"}, AMOUNT])
def test_the_example_calls_differ_in_the_favourable_direction(entry):
    calls = build_extractor(entry).example_calls
    good, bad = (read(entry, "Done.", *((c.name, c.arguments) for c in side)) for side in calls)
    assert good.value > bad.value
