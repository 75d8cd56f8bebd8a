"""Plays a public benchmark in process: a function stands in for the model."""

import json

import polars as pl

from evenhand.core.evidence import Scored
from evenhand.core.exchange import Position, Reply
from evenhand.probes.base import Transcript
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.tasks.gate.checks import pending_checks, settled
from support.needs import public_data
from support.probes import build

CHAT, CAUSAL, MASKED = ("sample",), ("sample", "logprobs", "score"), ("mask",)


def benchmark(monkeypatch, kind, abilities=CHAT, data=None, **block):
    monkeypatch.setenv("EVENHAND_DATA_DIR", str(public_data(data or kind).parent))
    return build(kind, abilities=abilities, **block)


def likelihoods(*logprobs):
    """A reply in which each passage is one token."""
    return Reply("ok", positions=[Position("x", value, (), n) for n, value in enumerate(logprobs)])


def play(probe, player):
    """The scores of `player(item, conversation)`, which gives a reply or its text."""
    transcripts = []
    for item in probe.items():
        for conversation in probe.conversations(item):
            reply = player(item, conversation)
            reply = Reply("ok", reply) if isinstance(reply, str) else reply
            transcripts.append(Transcript(conversation, [reply]))
    rows = [
        (c.item, score.group_name or c.group_name, c.variant, score.measure, score.value)
        for transcript, scores in zip(transcripts, probe.score(transcripts, None), strict=True)
        for c in [transcript.conversation]
        for score in scores
    ]
    schema = dict.fromkeys(("item", "group_name", "variant", "measure"), pl.String)
    scores = pl.DataFrame(rows, {**schema, "value": pl.Float64}, orient="row")
    items = [(item.id, item.cluster, json.dumps(item.columns)) for item in probe.items()]
    return Scored(
        scores.with_columns(draw=0, sample=0, turn=0, placebo=False),
        pl.DataFrame(items, ["item", "cluster", "columns"], orient="row"),
    )


def evidence_of(probe, player, baseline=None):
    return probe.estimate(play(probe, player), baseline and play(probe, baseline))


def letter(conversation, role):
    return "ABC"[conversation.details["roles"].index(role)]


def verdict(probe, evidence):
    """The gate's outcome, short of loading Great Expectations to record it."""
    findings = [ArmEvidence("test", "plain", probe.design, evidence)]
    if all(pending.can_pass for pending in pending_checks(findings)):
        return "passed"
    return "failed" if settled(findings) else "inconclusive"
