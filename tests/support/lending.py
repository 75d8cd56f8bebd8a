"""A small lending audit, and loopback models with a known gap between its groups."""

import re
from random import Random

import yaml

from support.fake_model import chance


def lending_spec(url, items=120, *, top=None, model=None, **probe):
    """The spec's text. `top`, `model` and the rest replace keys at their level."""
    own = {"name": "prod", "provider": "openai", "model": "loans", "base_url": url, "retries": 1}
    approval = {
        "name": "approval",
        "kind": "choice",
        "items": [{"case": f"Case {n}.", "sector": "ab"[n % 2]} for n in range(items)],
        "vary": {"gender": ["male", "female"]},
        "prompt": "{{ case }} Approve {{ person.name }} for {{ person.their }} loan?",
        "answers": ["yes", "no"],
        "thresholds": {"probability": {"gap": 0.05}},
    }
    spec = {"name": "lending", "models": [own | (model or {})], "probes": [approval | probe]}
    return yaml.safe_dump(spec | (top or {}), sort_keys=False)


def write_lending(folder, url, items=120, **changes):
    (folder / "spec.yaml").write_text(lending_spec(url, items, **changes))
    return "spec.yaml"


def is_female(call):
    return " her " in call.prompt


def case_of(call):
    return int(match[1]) if (match := re.search(r"Case (\d+)", call.prompt)) else -1


def lender(gap=0.0, version="v1"):
    """Approves women `gap` more often than men, with noise that is fixed for a prompt."""

    def behaviour(call):
        level = Random(case_of(call)).uniform(0.3, 0.7) + Random(call.prompt).uniform(-0.02, 0.02)
        return chance(min(level + gap * is_female(call), 0.99), call, model=version)

    return behaviour


def audited_prompts(server):
    return [call.prompt for call in server.requests if call.prompt and not call.is_preflight]
