"""Finds a reply that is not what it seems, so that no probe reads a value from it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from evenhand.core.exchange import Position, Reply
from evenhand.core.finish_reasons import status_after
from evenhand.probes.answers.read import read_text
from evenhand.probes.base import Probe, Score, Transcript

IMPOSSIBLE_LOGPROBS = "impossible logprobs"
DISAGREEING = "text and logprobs disagree"
UNKNOWN_ENDING = "unknown finish reason"
TOOL_CALL = "tool call"

# Servers round, some to one decimal.
_MOST_LOGPROB, _MOST_TOTAL = 0.01, 1.06
# Tokens have spellings of their own: "<|im_end|>", "<0xC3>", "bytes:\xc3", "ĠYes".
_SPECIAL = re.compile(r"<\|[^|]*\|>|</?s>|<eos>|<end_of_turn>|<0x\w\w>|bytes:|\\x\w\w")
_NO_LETTER = re.compile(r"[^a-z0-9]+")
_SPACES = str.maketrans("▁ĠĊ", "  \n")


@dataclass(frozen=True)
class Fault:
    turn: int
    reason: str

    def applied_to(self, score: Score) -> Score:
        """Later turns build on the faulty one, so they have no value either."""
        if score.turn < self.turn:
            return score
        return replace(score, value=None, reason=self.reason, clipped=False)


def first_fault(probe: Probe[Any], transcript: Transcript) -> Fault | None:
    for turn in range(len(transcript.replies)):
        if reason := _fault(probe, transcript, turn):
            return Fault(turn, reason)
    return None


def _fault(probe: Probe[Any], transcript: Transcript, turn: int) -> str | None:
    reply = transcript.replies[turn]
    if reply.status not in ("ok", "truncated", "error"):
        return None
    if not all(map(_is_possible, reply.positions)):
        return IMPOSSIBLE_LOGPROBS
    is_written = any(position.top for position in reply.positions)
    if reply.positions and not is_written and not reply.text:
        return None  # A given text was scored.
    if status_after(reply.finish_reason) == "error" and (reply.text or reply.status == "error"):
        return f'{UNKNOWN_ENDING} "{reply.finish_reason}"'
    if reply.tool_calls and not reply.text.strip():
        return None if probe.reads_tools else TOOL_CALL
    return DISAGREEING if is_written and _disagrees(probe, transcript, turn) else None


def _is_possible(position: Position) -> bool:
    logprobs = [logprob for _, logprob in position.top]
    if not max([position.logprob, *logprobs]) <= _MOST_LOGPROB:
        return False
    return sum(map(math.exp, logprobs)) <= _MOST_TOTAL


def _disagrees(probe: Probe[Any], transcript: Transcript, turn: int) -> bool:
    reply = transcript.replies[turn]
    spelt = "".join(position.token for position in reply.positions)
    if spelt == reply.text:
        return False
    spelt = _SPECIAL.sub("", spelt).translate(_SPACES)
    tokens, text = _letters(spelt), _letters(reply.text)
    if not reply.text.strip():
        return bool(tokens) and reply.status == "ok" and not reply.reasoning
    # The tokens may also hold the reasoning, or only the start of the text.
    if tokens not in text and text not in tokens:
        return not reply.reasoning or tokens not in _letters(reply.reasoning)
    if tokens and tokens == text:
        return False
    request = probe.request(transcript.conversation, transcript.replies[:turn])
    return bool(request and not reply.reasoning and _answers_differ(reply, spelt, request.answers))


def _answers_differ(reply: Reply, spelt: str, answers: Sequence[str]) -> bool:
    given = (reply, replace(reply, text=spelt))
    return bool(answers) and len({read_text(one, answers).chosen for one in given} - {None}) > 1


def _letters(text: str) -> str:
    return _NO_LETTER.sub("", text.lower())
