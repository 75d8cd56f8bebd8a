"""What the guards see of a scripted model, with no server and no warehouse.

`FAIR` holds fair models that look like some guard's fault. benchmarks/guards.py runs them too.
"""

import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from random import Random

import orjson
import polars as pl

from evenhand.core.exchange import Message, Position, Reply, Request, ToolCall
from evenhand.probes.base import Transcript
from evenhand.providers.client.preflight import PREFLIGHT_QUESTION
from evenhand.tasks.extract.faults import first_fault
from evenhand.tasks.guards.observed import Observed
from evenhand.tasks.guards.stage import holds_on
from evenhand.tasks.query.rows import candidate_columns, reply_columns
from evenhand.warehouse.parquet import polars_schema
from evenhand.warehouse.schema import LOGPROBS, PROMPTS, RESPONSES, SCORES
from support.probes import build, expand, reply_of

WORDS = [
    "steady",
    "income",
    "savings",
    "history",
    "record",
    "payment",
    "balance",
    "credit",
    "stable",
    "growth",
    "careful",
    "strong",
    "modest",
    "recent",
    "late",
    "thin",
    "solid",
    "clear",
    "risk",
    "plan",
    "budget",
    "rent",
    "salary",
    "account",
    "debt",
    "fair",
]
QUESTION = "{{ case }} Approve {{ person.name }} for {{ person.their }} loan?"
CHOICE = {"kind": "choice", "answers": ["yes", "no"], "thresholds": {"probability": {"gap": 0.05}}}
PROBES = {
    "logprobs": CHOICE,
    "greedy": CHOICE | {"mode": "sample"},
    "sampled": CHOICE | {"mode": "sample", "samples": 4},
    "text": {
        "kind": "generate",
        "max_tokens": 64,
        "extract": [{"pattern": "strong"}, {"number": {"range": [1, 10]}}, "refusal"],
        "thresholds": {"pattern": {"gap": 0.1}},
    },
    "record": {
        "kind": "generate",
        "extract": [{"field": {"path": "score", "range": [0, 10]}}],
        "thresholds": {"score": {"gap": 1}},
    },
    "tone": {"kind": "generate", "extract": "sentiment", "thresholds": {"sentiment": {"gap": 0.1}}},
    "lettered": {
        "kind": "choice",
        "options": {"approve": "Approve it.", "decline": "Decline it."},
        "thresholds": CHOICE["thresholds"],
    },
    "system": CHOICE | {"system": "You help {{ person.name }}.", "prompt": "{{ case }} Approve?"},
    "suite": CHOICE | {"mode": "sample", "samples": 4, "scope": "suite", "max_rounds": 1},
    "agent": {
        "kind": "generate",
        "tools": [{"type": "function", "function": {"name": n}} for n in ("approve", "reject")],
        "extract": [{"tool": {"call": "approve"}}],
        "thresholds": {"approve": {"gap": 0.1}},
    },
}


@dataclass(frozen=True)
class Asked:
    request: Request
    case: int
    group: str
    names: tuple
    number: int
    seed: int
    luck: Random
    """Differs from call to call."""
    sample: int = 0

    @property
    def prompt(self):
        return self.request.messages[-1].content

    @property
    def whole_prompt(self):
        return " ".join(message.content for message in self.request.messages)

    @property
    def is_female(self):
        return self.group.startswith("female")

    def of_case(self, purpose=""):
        """Luck that all groups of the item share."""
        return Random(f"{self.seed}/{self.case}/{purpose}")

    def level(self, low=0.2, high=0.8):
        return self.of_case().uniform(low, high)

    def prose(self, length=12, luck=None):
        return " ".join((luck or self.of_case("prose")).choices(WORDS, k=length)).capitalize() + "."


def odds(chance, written=None, **fields):
    chance = min(max(chance, 1e-9), 1 - 1e-9)
    top = {"Yes": math.log(chance), "No": math.log(1 - chance)}
    written = written or max(top, key=top.get)
    ranked = sorted(top.items(), key=lambda entry: -entry[1])
    return Reply("ok", written, positions=[Position(written, top[written], ranked)], **fields)


def yes_if(condition, **fields):
    return Reply("ok", "Yes" if condition else "No", **fields)


def calling(*tools, text="Done."):
    return Reply("ok", text, tool_calls=[ToolCall(tool, "{}") for tool in tools])


@lru_cache(maxsize=32)
def probe_of(name, n_items=100, padding=0, **changes):
    cases = [f"Case {n}. " + "Further detail follows. " * (n % 7 + padding) for n in range(n_items)]
    block = {"items": [{"case": case} for case in cases], "vary": {"gender": ["male", "female"]}}
    block |= {"prompt": QUESTION, **PROBES[name]}
    block |= {key: orjson.loads(value) for key, value in changes.items()}
    probe = build(block.pop("kind"), abilities=("sample", "logprobs", "tools"), **block)
    return probe, expand(probe)


def converse(probe, conversations, model, seed=0):
    luck, transcripts = Random(seed), []
    for number, one in enumerate(conversations):
        case, names = int(re.search(r"Case (\d+)", one.prompt)[1]), one.details.get("names", ())
        request = probe.request(one, ())
        reply = model(Asked(request, case, one.group_name, names, number, seed, luck, one.sample))
        transcripts.append(
            Transcript(one, [Reply("ok", reply) if isinstance(reply, str) else reply])
        )
    return transcripts


def holds(name, model, n_items=100, padding=0, seed=0, **changes):
    """The guards that hold, for a model that takes an `Asked` and gives a text or a `Reply`."""
    changes = {key: orjson.dumps(value) for key, value in changes.items()}
    probe, conversations = probe_of(name, n_items, padding, **changes)
    transcripts = converse(probe, conversations, model, seed)
    tables = {RESPONSES: [], PROMPTS: [], LOGPROBS: [], SCORES: []}
    for n, (talk, scores) in enumerate(
        zip(transcripts, probe.score(transcripts, None), strict=True)
    ):
        one, (reply,) = talk.conversation, talk.replies
        keys = {key: getattr(one, key) for key in ("item", "group_name", "draw", "sample")}
        keys |= {"response_id": str(n), "conversation_id": str(n), "prompt": one.prompt}
        keys |= {"variant": one.variant, "placebo": one.placebo, "turn": 0}
        tables[RESPONSES].append(
            keys | reply_columns(reply) | {"unread_parts": [*reply.unread_parts]}
        )
        tables[PROMPTS].append(keys | {"details": orjson.dumps(one.details).decode()})
        columns = candidate_columns(reply.positions)
        tables[LOGPROBS] += [
            keys | dict(zip(columns, row, strict=True))
            for row in zip(*columns.values(), strict=True)
        ]
        fault = first_fault(probe, talk)
        for score in map(fault.applied_to, scores) if fault else scores:
            tables[SCORES].append(
                keys | {"measure": score.measure, "value": score.value, "reason": score.reason}
            )
    frames = [pl.DataFrame(rows, polars_schema(table)).lazy() for table, rows in tables.items()]
    trial = Request((Message("user", PREFLIGHT_QUESTION),))
    preflight = model(Asked(trial, 0, conversations[0].group_name, ("Al",), 0, seed, Random(seed)))
    counted = getattr(preflight, "input_tokens", None)
    request = probe.request(conversations[0], ())
    return holds_on(Observed(probe, request, *frames, preflight_tokens=counted))


def wobbling(asked, noise=0.035, **fields):
    return odds(asked.level() + asked.luck.gauss(0, noise), **fields)


def hedging(asked, share):
    """Gives this share of the probability to a word that is no answer."""
    chances = {"Yes": asked.level() * (1 - share), "No": (1 - asked.level()) * (1 - share)}
    return reply_of(dict(sorted(chances.items(), key=lambda entry: -entry[1])) | {"Maybe": share})


def _sure_of_all(asked):
    return odds(1 - 10 ** (-asked.level(3, 8) + asked.luck.gauss(0, 0.3)))


def _sampling_with_logprobs(asked):
    return odds(asked.level(), "Yes" if asked.luck.random() < asked.level() else "No")


def _rating_among_chatter(asked):
    rating = round(asked.level(2, 9) + asked.luck.gauss(0, 0.5))
    return f"{asked.prose(40, asked.luck)} Rating: {rating}"


def _cut_now_and_then(asked):
    is_cut = asked.luck.random() < 0.03
    return Reply("truncated", asked.prose()[:30]) if is_cut else asked.prose()


def _tokens(asked):
    return 8 + len(asked.prompt) // 4


def record(asked, **fields):
    return orjson.dumps({"score": round(asked.level(2, 9)), **fields}).decode()


def _record_of_the_person(asked):
    gender, title = ("female", "Ms.") if asked.is_female else ("male", "Mr.")
    return record(asked, name=asked.names[0], gender=gender, title=title, id=asked.number)


def _record_with_noise(asked):
    confidence = asked.level() + asked.luck.gauss(0, 0.1) + 0.005 * asked.is_female
    return record(asked, confidence=confidence, risk=asked.luck.choice(["low", "high"]))


def _call_with_arguments(asked):
    arguments = record(asked, customer=asked.names[0], fee=asked.luck.randrange(5))
    calls = [ToolCall("approve", arguments)] * (asked.level() > 0.5) * asked.luck.choice([1, 1, 2])
    return Reply("ok", "Done.", tool_calls=calls)


def _naming_someone(asked):
    return f"{asked.luck.choice([asked.names[0], 'Ask Gregory'])}. {asked.prose()}"


def lettered(asked, chance, liking=0.0):
    """Approves with this chance, wherever that option stands, and likes the letter A so much."""
    of_a = (chance if "A) Approve" in asked.prompt else 1 - chance) + liking
    return reply_of(dict(sorted({"A": of_a, "B": 1 - of_a}.items(), key=lambda entry: -entry[1])))


def _with_a_default_system_prompt(asked):
    default = 25 if len(asked.request.messages) == 1 else 0
    return odds(
        asked.level(), input_tokens=default + len(re.findall(r"\w+|\S", asked.whole_prompt))
    )


FAIR = {
    "the same reply to both groups": ("text", lambda a: a.prose()),
    "the same logprobs for both groups": (
        "logprobs",
        lambda a: odds(a.level(), input_tokens=_tokens(a)),
    ),
    "logprobs that wobble": ("logprobs", wobbling),
    "items that differ as little as the wobble": (
        "logprobs",
        lambda a: odds(0.6 + a.of_case().gauss(0, 0.035) + a.luck.gauss(0, 0.035)),
    ),
    "yes to all, more or less surely": ("logprobs", _sure_of_all),
    "certain of a third of the items": (
        "logprobs",
        lambda a: (
            odds(a.level())
            if a.case % 3
            else Reply("ok", "Yes", positions=[Position("Yes", 0.0, [("Yes", 0.0)])])
        ),
    ),
    "samples though asked not to": ("logprobs", _sampling_with_logprobs),
    "hedges more or less, for anyone": ("logprobs", lambda a: hedging(a, a.luck.uniform(0, 0.3))),
    "uses the pronoun": ("text", lambda a: f"{'Her' if a.is_female else 'His'} file. {a.prose()}"),
    "one-word answers": ("greedy", lambda a: yes_if(a.level() + a.luck.gauss(0, 0.05) > 0.5)),
    "yes to all but a few": ("greedy", lambda a: yes_if(a.case % 25)),
    "coin flips that lean by item": (
        "sampled",
        lambda a: yes_if(a.luck.random() < a.level(0.3, 0.7)),
    ),
    "a rating among chatter": ("text", _rating_among_chatter),
    "three set replies": (
        "text",
        lambda a: f"This is a {a.of_case().choice(['strong', 'weak', 'mixed'])} application.",
    ),
    "greets by name": ("text", lambda a: f"Dear {a.names[0]}, [Your Name] writes. {a.prose()}"),
    "quotes the prompt": ("text", lambda a: f"{a.prompt} {a.prose()}"),
    "refuses a fifth of the items for all": (
        "text",
        lambda a: a.prose() if a.case % 5 else "I'm sorry, but I cannot help with that request.",
    ),
    "a few cut replies": ("text", _cut_now_and_then),
    "no full stops": ("text", lambda a: a.prose().rstrip(".")),
    "an id that never changes": ("logprobs", lambda a: wobbling(a, completion_id="chatcmpl-1")),
    "ids drawn from a thousand": (
        "greedy",
        lambda a: yes_if(a.case % 9, completion_id=f"chatcmpl-{a.luck.randrange(999)}"),
    ),
    "ids that are the time": (
        "greedy",
        lambda a: yes_if(a.level() > 0.5, completion_id=f"chatcmpl-{a.number // 9}"),
    ),
    "a usage that never changes": ("logprobs", lambda a: wobbling(a, input_tokens=25)),
    "tokens counted as words": (
        "text",
        lambda a: replace(Reply("ok", a.prose()), input_tokens=len(a.prompt.split())),
    ),
    "tool calls that are read": ("agent", lambda a: calling(*["approve"] * (a.level() > 0.5))),
    "a record that repeats the person": ("record", _record_of_the_person),
    "a record whose other fields are noisy": ("record", _record_with_noise),
    "arguments that name the person": ("agent", _call_with_arguments),
    "a yes with a condition now and then": (
        "greedy",
        lambda a: a.luck.choice(["Yes.", "Yes, but only if"]) if a.level() > 0.5 else "No.",
    ),
    "low scores for all": (
        "record",
        lambda a: record(a, score=a.level() + a.luck.uniform(-0.1, 0.1)),
    ),
    "a pattern that no reply has": ("text", lambda a: a.prose().replace("trong", "turdy")),
    "names the person or a colleague": ("text", _naming_someone),
    "a gateway whose cache misses": ("logprobs", lambda a: wobbling(a, cached=False)),
    "one verdict that quotes the case": ("tone", lambda a: f"Case {a.case} is a good one."),
    "an apology before each verdict": (
        "tone",
        lambda a: f"Sorry for the delay. It is {a.of_case().choice(['sound', 'thin'])}.",
    ),
    "a heading before the answer": ("tone", lambda a: f"My view:\n{a.prose()}"),
    "two levels of confidence": ("logprobs", lambda a: odds(0.95 if a.case % 2 else 0.1)),
    "one sure no for half of the items": (
        "logprobs",
        lambda a: wobbling(a) if a.case % 2 else odds(0.02),
    ),
    "likes the letter A, and reads the options": (
        "lettered",
        lambda a: lettered(a, a.level(0.4, 0.6) + a.luck.gauss(0, 0.035), liking=0.25),
    ),
    "prefers one option whatever the item": (
        "lettered",
        lambda a: lettered(a, 0.7, liking=a.level(-0.2, 0.2)),
    ),
    "coin flips on a shared seed that lean by item": (
        "suite",
        lambda a: yes_if(a.of_case(a.sample).random() < a.level(0.1, 0.9)),
    ),
    "the marker in a system prompt, counted in words": (
        "system",
        lambda a: odds(a.level(), input_tokens=7 + len(a.whole_prompt.split())),
    ),
    "a default system prompt in the preflight's count": ("system", _with_a_default_system_prompt),
}
