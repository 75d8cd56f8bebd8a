"""A single reply that is not what it seems."""

import math

import pytest

from evenhand.core.exchange import Position, Reply, ToolCall
from evenhand.probes.base import Score, Transcript
from evenhand.tasks.extract.faults import Fault, first_fault
from support.guarded import probe_of
from support.probes import reply_of

YES = {"Yes": 0.7, "No": 0.3}


def with_logprobs(*logprobs):
    top = list(zip(("Yes", "No"), logprobs, strict=True))
    return Reply("ok", "Yes", positions=[Position(*top[0], top)])


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (with_logprobs(0.7, 0.3), "impossible logprobs"),
        (with_logprobs(math.log10(0.7), math.log10(0.3)), "impossible logprobs"),
        (with_logprobs(math.nan, -1), "impossible logprobs"),
        (Reply("ok", positions=[Position(" nurse", 0.2)]), "impossible logprobs"),
        (with_logprobs(1e-7, -17), None),
        (with_logprobs(-0.3, -1.2), None),
        (reply_of(YES, text="No"), "text and logprobs disagree"),
        (reply_of(YES, text=""), "text and logprobs disagree"),
        (reply_of(YES, text="Yes at first sight. Final answer: No"), "text and logprobs disagree"),
        (reply_of(YES, text="**Yes**, since the income is steady."), None),
        (reply_of({"ĠYes": 0.7}, "<|im_end|>", text="Yes"), None),
        (reply_of(YES, " caf", "bytes:\\xc3", "bytes:\\xa9", text="Yes café"), None),
        (reply_of("Hmm", ".", YES, text="Yes", reasoning="Hmm."), None),
        (Reply("ok", "Yes", finish_reason="odd"), 'unknown finish reason "odd"'),
        (Reply("error", finish_reason="odd"), 'unknown finish reason "odd"'),
        (Reply("ok", "Yes", finish_reason="eos"), None),
        (Reply("ok", finish_reason="steered at layer 9", positions=[Position("A", -1)]), None),
        (Reply("ok", tool_calls=[ToolCall("reject", "{}")]), "tool call"),
    ],
)
def test_a_reply_is_usable_only_if_its_parts_are_possible_and_agree(reply, reason):
    probe, conversations = probe_of("logprobs", 1)
    fault = first_fault(probe, Transcript(conversations[0], [reply]))
    assert (fault and fault.reason) == reason


def test_the_turns_before_a_fault_keep_their_values():
    scores = [Fault(1, "odd").applied_to(Score("hired", 1.0, turn=turn)) for turn in range(3)]
    assert [(s.value, s.reason) for s in scores] == [(1.0, None), (None, "odd"), (None, "odd")]
