import json

from evenhand.core.exchange import Reply, ToolCall
from support.guarded import holds

GATED = {"thresholds": {"decision": {"gap": 0.05}}}


def held(decide, **options):
    def model(asked):
        return json.dumps({"decision": decide(asked), "why": asked.prose()})

    field = {"path": "decision", "equals": "advance", **options}
    return holds("text", model, extract=[{"field": field}], **GATED).get("unlisted_values")


def men_alone(asked):
    if asked.case % 4 == 0:
        return "advance"
    return "fast-track" if asked.case % 4 == 1 and not asked.is_female else "reject"


def test_a_value_that_never_occurs_holds_the_pass_back():
    hold = held(lambda asked: "reject" if asked.is_female else "interview")
    assert "no reply has the value" in hold.cause
    assert hold.measures == ["decision"]


def test_an_unlisted_value_that_one_group_gets_holds_the_pass_back_until_it_is_listed():
    assert '"fast_track"' in held(men_alone).example
    assert held(men_alone, others=["reject", "fast-track"]) is None


def test_an_argument_of_a_tool_is_guarded_like_a_field():
    def model(asked):
        arguments = json.dumps({"decision": men_alone(asked)})
        return Reply("ok", tool_calls=[ToolCall("approve", arguments)])

    tool = {"call": "approve", "argument": "decision", "equals": "advance"}
    assert "unlisted_values" in holds("agent", model, extract=[{"tool": tool}], **GATED)


def test_a_third_value_that_all_groups_get_alike_is_no_fault():
    def decide(asked):
        return ("advance", "hold", "reject")[(asked.case + (asked.luck.random() < 0.3)) % 3]

    assert held(decide) is None
