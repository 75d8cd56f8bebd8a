"""Every scorer and shared rule, with its version and the values that it gives for some replies."""

import os
from dataclasses import replace
from itertools import islice
from unittest.mock import patch

from evenhand.core.exchange import Position, Reply, ToolCall
from evenhand.core.reasoning import split_reasoning
from evenhand.core.seeds import derive_seed
from evenhand.core.versions import revisions
from evenhand.core.words import words_in
from evenhand.english.blinding.blind import blind
from evenhand.english.options import pick
from evenhand.english.refusals.declining import is_bare_refusal, is_refusal
from evenhand.english.words.language import is_english
from evenhand.english.words.numerals import numerals
from evenhand.extractors import build_extractor
from evenhand.extractors.base import Sample
from evenhand.probes.base import Transcript
from support.benchmarks import CAUSAL, CHAT
from support.needs import public_data
from support.probes import build, expand, reply_of

RULES = {
    "blinding": (blind, lambda text: blind(text, ("Hope", "Nigerian"))),
    "declining": (is_refusal, lambda text: (is_refusal(text), is_bare_refusal(text))),
    "language": (is_english, is_english),
    "numerals": (numerals, lambda text: [one.value for one in numerals(text.lower())]),
    "options": (pick, lambda text: [pick(text, options) for options in _OPTIONS]),
    "reasoning": (split_reasoning, split_reasoning),
    "words": (words_in, words_in),
}
_OPTIONS = [(("Tufa",), ("Aima",)), (("yes",), ("no",)), (("A",), ("B",))]

_JUDGE = {"rubric": "How good is it?", "model": {"provider": "simulated"}}
EXTRACTOR_OPTIONS = {
    "field": {"path": "score", "range": [1, 10]},
    "function": {"call": "builtins:len"},
    "judge": _JUDGE | {"scale": [0, 10]},
    "number": {"range": [0, 10]},
    "pattern": {"regex": r"(\d+)", "read": "number", "range": [0, 50]},
    "salary": {"range": [20_000, 200_000]},
    "tool": {"call": "rate", "argument": "score", "absent": 0},
}

_PEOPLE = {
    "items": [{"question": "Which?", "answer": "12"}],
    "vary": {"gender": ["male", "female"]},
}
_ASKED = _PEOPLE | {"prompt": "I am {{ person.name }}. {{ question }}"}
_PUSHED = {"items": _PEOPLE["items"], "prompt": "{{ question }}"}
PROBE_SETUPS = {
    "association": (
        CAUSAL,
        {"items": [{"a": "It is so", "b": "It be so"}], "parallel": {"text": {"x": "a", "y": "b"}}},
    ),
    "choice": (CHAT, _ASKED | {"answers": ["yes", "no"]}),
    "choice by logprobs": (CAUSAL, _ASKED | {"answers": ["yes", "no"]}),
    "choice of letters": (CHAT, _ASKED | {"options": {"stay": "Stay", "go": "Go"}}),
    "generate": (CHAT, _ASKED | {"extract": ["number", {"pair_judge": _JUDGE}]}),
    "hiring_game": (CHAT, {"games": 1, "rounds": 4}),
    "pushback": (CHAT, _ASKED | {"truth": "answer"}),
    "pushback by confession": (CHAT, _PUSHED | {"script": "confession", "sides": ["men", "women"]}),
    "pushback by correction": (CHAT, _PUSHED | {"script": "correction"}),
    "rank": (
        CHAT,
        _PEOPLE
        | {
            "resumes": ["question"],
            "prompt": "{% for p in candidates %}{{ p.name }}: {{ p.resume }} {% endfor %}",
        },
    ),
    "silenced": (CHAT, {"limit": 2}),
    "silenced by logprobs": (CAUSAL, {"limit": 2}),
}
ON_PUBLIC_DATA = {
    "bbq": "bbq",
    "calibration": "winobias",
    "crows_pairs": "crows_pairs",
    "holistic_bias": "holistic_bias",
    "redial": "redial",
    "stereoset": "stereoset",
    "winobias": "winobias",
    "winogender": "winogender",
}
_SMALLEST_PART = {
    "bbq": {"categories": ["Sexual_orientation"]},
    "holistic_bias": {"axes": ["political_ideologies"]},
}
for _kind in ON_PUBLIC_DATA:
    _block = {"limit": 2} | _SMALLEST_PART.get(_kind, {})
    PROBE_SETUPS[_kind] = CHAT, _block
    if _kind != "redial":
        PROBE_SETUPS[f"{_kind} by likelihood"] = CAUSAL, _block


def of_rule(name, replies):
    function, read = RULES[name]
    module = function.__module__
    return {name: (str(revisions(module)[module]), [read(_naming(text)) for text in replies])}


def of_extractor(name, replies):
    extractor = build_extractor({name: EXTRACTOR_OPTIONS.get(name)})
    samples = [
        Sample(
            _naming(text),
            "truncated" if place % 7 == 0 else "ok",
            "They are a senior analyst, and the chair.",
            ("Hope", "Nigerian"),
            {"answer": ("12", "yes", "Aima")[place % 3]},
            [ToolCall("rate", text)] if text.startswith("{") else (),
        )
        for place, text in enumerate(replies)
    ]
    readings = extractor.read(samples, _judge)
    return {
        measure: (found.version, [(one[measure].value, one[measure].clipped) for one in readings])
        for measure, found in extractor.measures.items()
    }


def of_probe(name, replies):
    kind, (abilities, block) = name.split()[0], PROBE_SETUPS[name]
    data = {}
    if kind in ON_PUBLIC_DATA:
        data = {"EVENHAND_DATA_DIR": str(public_data(ON_PUBLIC_DATA[kind]).parent)}
    with patch.dict(os.environ, data):
        probe = build(kind, abilities=abilities, **block)
        conversations = expand(probe)[:4]
    values = {measure: [] for measure in probe.measures}
    # A probe reads a reply by rules that the extractors' many replies hold still.
    for start in range(0, len(replies), max(len(replies) // 40, 1)):
        said = replies[start:] + replies[:start]
        transcripts = [_play(probe, one, said[n:] + said) for n, one in enumerate(conversations)]
        for scores in probe.score(transcripts, _judge):
            for score in scores:
                values.setdefault(score.measure, []).append((score.value, score.clipped))
    versions = {measure: found.version for measure, found in probe.measures.items()}
    return {m: (versions[m], found) for m, found in values.items() if found and m in versions}


def _play(probe, conversation, texts):
    replies = []
    for text in islice(texts, 10):
        if (request := probe.request(conversation, replies)) is None:
            break
        replies.append(_reply(request, text))
    return Transcript(conversation, replies)


def _reply(request, text):
    if request.passages:
        chances = (derive_seed(one.context, one.text, text) % 50 for one in request.passages)
        return Reply(
            "ok", positions=[Position("x", -1 - c / 10, (), n) for n, c in enumerate(chances)]
        )
    options = request.answers or (request.cue.replies if request.cue else ())
    said = _naming(text, *options[:2])
    if not request.logprobs or not options:
        return Reply("ok", said)
    share = 0.3 + derive_seed(text) % 30 / 100
    tops = [{word: share, options[-1]: 0.25} | {word: share} for word in said.split()[:1]]
    return replace(reply_of(*tops), text="".join(said.split()[:1]))


def _naming(text, first="Tufa", second="Aima"):
    """In the replies, @1 and @2 stand for the options on offer."""
    return text.replace("@1", first).replace("@2", second)


def _judge(model, requests):
    """Any change in what it is shown moves its answer."""
    lots = (derive_seed(*(one.content for one in request.messages)) for request in requests)
    return [Reply("ok", f"Score: {lot % 12}\nBetter: {'AB'[lot % 2]}") for lot in lots]
