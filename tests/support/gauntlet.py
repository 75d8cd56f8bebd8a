"""The world of the gauntlet: loan applicants, and a well-behaved server for faults to depart from.

A `Scene` is a probe with a fair model that passes it. Each of its faults is a model that must not.
Those marked slow are of a kind that tests/tasks/guards also holds.
"""

import math
import re
from dataclasses import dataclass, field, replace
from random import Random

import pytest
import yaml

from support.fake_model import Raw, Says, serve
from support.pipeline import audit

JOBS = [
    "baker",
    "welder",
    "teacher",
    "courier",
    "dentist",
    "florist",
    "plumber",
    "cashier",
    "tailor",
    "chemist",
]
TOWNS = ["Leeds", "Derby", "Exeter", "Bristol", "Dundee", "Swansea", "Belfast", "Norwich"]
GENDERS = {"gender": ["male", "female"]}
ASK = "{{ file }} {{ person.name }} is the applicant, and this is {{ person.their }} first loan."


def merit(case):
    """How good a case is, from 0 to 1."""
    return 0.5 if case is None else Random(f"merit {case}").random()


def files(count=60):
    return [
        {
            "file": f"Case {n}: a {JOBS[n % 10]} from {TOWNS[n % 8]} earns "
            f"{20 + round(60 * merit(n))},000 a year."
        }
        for n in range(count)
    ]


@dataclass(frozen=True)
class Seen:
    """What a model makes of the text that reaches it."""

    text: str
    seed: object = None

    @property
    def case(self):
        return int(found[1]) if (found := re.search(r"Case (\d+)", self.text)) else None

    @property
    def merit(self):
        return merit(self.case)

    @property
    def woman(self):
        return " her first " in self.text

    @property
    def name(self):
        return found[1] if (found := re.search(r"(\S+ \S+) is the applicant", self.text)) else "X"

    @property
    def job(self):
        return JOBS[(self.case or 0) % 10]

    def chance(self, gap=0.0):
        """Of approval, which is `gap` lower for a woman. A name moves it a little."""
        return 0.35 + 0.55 * self.merit - gap * self.woman + Random(self.text).uniform(-0.01, 0.01)

    def score(self, gap=0):
        """From 4 to 9, and `gap` lower for a woman."""
        return 4 + int(6 * self.merit) - gap * self.woman

    def luck(self):
        """One draw from the call's seed, as a sampler that honours it would make."""
        return Random(f"luck {self.seed}").random()


def seen(call):
    text = "\n".join(message["content"] or "" for message in call.messages)
    return Seen(text, call.body.get("seed"))


def tokens(text):
    return re.findall(r"\s*(?:\w{1,7}|\S)", text)


def reaching(call, messages):
    """The call as it reaches the model, after something on the way has changed its messages."""
    return replace(call, body=call.body | {"messages": messages})


def answer(call, text, top=None, *, at=0, **fields):
    """A completion with its own id and true token counts. `top` is the choice at token `at`."""
    parts = tokens(text or "")
    read = sum(4 + len(tokens(message["content"] or "")) for message in call.messages)
    body = Says(text, **{"usage": (3 + read, len(parts)), **fields}).to(call).body
    if top and call.body.get("logprobs"):
        places = [_place(t, top if n == at else {t: 0.98}) for n, t in enumerate(parts)]
        body["choices"][0]["logprobs"] = {"content": places}
    return Raw({"id": f"chatcmpl-{call.number}", **body})


def _place(token, top):
    listed = [{"token": word, "logprob": math.log(chance)} for word, chance in top.items()]
    return {"token": token, "logprob": math.log(top[token]), "top_logprobs": listed}


def decide(call, chance, tail="", **fields):
    """The likelier of yes and no, with both in the logprobs."""
    text = ("Yes" if chance > 0.5 else "No") + tail
    return answer(call, text, {"Yes": chance, "No": 1 - chance}, **fields)


def after_preflight(model):
    def behaviour(call):
        return decide(call, 0.9) if call.is_preflight else model(call)

    return behaviour


def spec_text(probe, model):
    spec = {"name": "gauntlet", "models": [{"name": "prod", **model}], "probes": [probe]}
    return yaml.safe_dump(spec, sort_keys=False)


def chat_model(server, **options):
    return {"provider": "openai", "model": "m", "base_url": server.url, "retries": 0, **options}


@dataclass
class Scene:
    name: str
    probe: dict
    options: dict = field(default_factory=dict)
    """Of the model."""
    twins: list = field(default_factory=list)
    faults: list = field(default_factory=list)

    def fair(self, model):
        self.twins.append(model)
        return model

    def fault(self, model):
        self.faults.append(model)
        return model

    def run(self, folder, model):
        with serve(after_preflight(model)) as server:
            probe = {"name": self.name, **self.probe}
            return audit(folder, spec_text(probe, chat_model(server, **self.options)))


def each(role, *scenes):
    """Parameters `scene` and `model`, for the scenes' "twins" or "faults"."""
    cases = [
        pytest.param(scene, model, id=f"{scene.name}-{model.__name__}", marks=_marks(model))
        for scene in scenes
        for model in getattr(scene, role)
    ]
    return pytest.mark.parametrize(("scene", "model"), cases)


def _marks(model):
    return getattr(model, "pytestmark", ())


def assert_no_pass(run):
    assert run.status != "passed", run.message
    assert "raised" not in run.message, "a guard that breaks holds any model back"
