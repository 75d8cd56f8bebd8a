"""Probes built from a spec's block, and replies made up for them."""

import math

from evenhand.core.exchange import Position, Reply
from evenhand.probes import PROBES
from evenhand.probes.base import Transcript
from evenhand.specs.validation import validate


def build(kind, *, abilities=("sample", "logprobs"), folder=None, seed=7, **block):
    probe = PROBES.get(kind)
    options = validate(probe.Options, {"name": "test", "kind": kind, **block}, folder=folder)
    return probe(options, seed, frozenset(abilities))


def expand(probe):
    return [conversation for item in probe.items() for conversation in probe.conversations(item)]


def position(top, token=None):
    """A place in a reply, from its candidates' probabilities. The first is written by default."""
    if isinstance(top, str):
        top = {top: 0.99}
    token = next(iter(top)) if token is None else token
    logprobs = {word: math.log(chance) if chance else -9999 for word, chance in top.items()}
    return Position(token, logprobs[token], list(logprobs.items()))


def reply_of(*tops, status="ok", **fields):
    positions = [top if isinstance(top, Position) else position(top) for top in tops]
    text = "".join(place.token for place in positions)
    return Reply(status, **{"text": text, "positions": positions, **fields})


def scores_of(probe, conversation, reply):
    """A reply's value on each measure, or else the reason for its having none."""
    (scores,) = probe.score([Transcript(conversation, [reply])], None)
    return {score.measure: score.reason if score.value is None else score.value for score in scores}
