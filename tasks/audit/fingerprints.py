"""Hashes that say whether two specs, conversations or items are the same.

Stored runs are matched by these. They read only what is named here or set in the spec, so that a
later release's new options leave them as they are.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import orjson
from pydantic import BaseModel

from evenhand.core.digest import as_set, digest
from evenhand.core.exchange import Reply
from evenhand.probes.base import Conversation, Probe
from evenhand.probes.templated.probe import Templated
from evenhand.providers.base import settings_hash
from evenhand.specs.judge_blocks import without_pacing
from evenhand.specs.waivers import Waiver, in_force
from evenhand.tasks.audit.audit import OWN, Arm, Audit, Model
from evenhand.warehouse import runs

RULES_REVISION = 2
"""Raise it with any change to a guard, a statistic or a shipped threshold that can move a verdict.

The gate then scores stored replies again before it trusts a verdict on them.
"""


@dataclass(frozen=True)
class Provenance:
    """The columns of `runs` that say what a verdict rests on."""

    source: str
    spec_hash: str
    scoring_hash: str
    model_hash: str
    spec_path: str
    resolved_spec: str
    input_hashes: str
    tool_version: str
    waivers: str | None = None

    @classmethod
    def of(cls, audit: Audit, model: Model) -> Self:
        arms = audit.arms(model)
        scorers = {(name, m.version) for arm in arms for name, m in arm.probe.measures.items()}
        # Spelling out its default changes no spec hash, but makes `min_usable` bind.
        binding = sorted({arm.name for arm in arms if arm.probe.design.min_usable})
        return cls(
            source=model.source,
            spec_hash=_spec_hash(audit, model, arms),
            scoring_hash=digest([RULES_REVISION, sorted(scorers), *binding]),
            model_hash=model_hash(model),
            spec_path=str(audit.file.document.path.resolve()),
            resolved_spec=resolved_spec(audit, model, arms),
            input_hashes=input_hashes(audit, model),
            tool_version=version("evenhand"),
            waivers=waivers_on_record(waivers_today(audit)),
        )


def waivers_today(audit: Audit) -> list[Waiver]:
    return in_force(audit.spec.waivers, runs.now().date())


def waivers_on_record(waivers: Iterable[Waiver]) -> str | None:
    """They are in no hash, so that a verdict under other waivers is scored again, not stale."""
    texts = sorted({waiver.model_dump_json(exclude_none=True) for waiver in waivers})
    return f"[{','.join(texts)}]" if texts else None


def model_hash(model: Model) -> str:
    return digest([settings_hash(provider) for provider in model.providers.values()])


def _spec_hash(audit: Audit, model: Model, arms: Iterable[Arm]) -> str:
    """Covers what a verdict on this model rests on, but for the versions of model and scorers."""
    probes = [_what_is_judged(arm) for arm in arms]
    spec = audit.spec
    # Any further key counts, but only where it is set, so that older hashes stand.
    named = {"name", "seed", "gate", "models", "probes"}
    further = as_set(spec, named | {"max_age_hours", "dask", "waivers"})
    return digest(
        [spec.name, spec.seed, spec.gate, model_hash(model), probes, *filter(None, [further])]
    )


def _what_is_judged(arm: Arm) -> list[Any]:
    """Sorted and without `explore`, so that an edit which means nothing makes no pass stale."""
    options = arm.setup.options
    settings = as_set(options, leave_out={"conditions", "explore", "thresholds"})
    thresholds = [
        [name, limits.limits, sorted(limits.by), limits.severity]
        + [limits.between] * (limits.between != "groups")
        + sorted(limits.per_slice.items())
        for name, limits in sorted(arm.probe.options.thresholds.items())
    ]
    return [arm.condition, without_pacing(settings), thresholds]


def resolved_spec(audit: Audit, model: Model, arms: Iterable[Arm]) -> str:
    """With each probe's thresholds under the names that its checks have."""
    resolved = audit.spec.model_dump(mode="json") | {
        "models": [model.providers[OWN].options.model_dump(mode="json")],
        "probes": [
            {"condition": arm.condition, **arm.setup.options.model_dump(mode="json")}
            | arm.probe.options.model_dump(mode="json", include={"thresholds"})
            | {"hashes": _hashes_of(arm)}
            for arm in arms
        ],
    }
    return orjson.dumps(resolved).decode()


def _hashes_of(arm: Arm) -> dict[str, str]:
    """These outlast a file's new indents and line ends, and a prune of the items."""
    found = arm.setup.options.model_dump(mode="json", include={"items"})
    if isinstance(arm.probe, Templated):
        found |= {"tools": arm.probe.tools, "schema": arm.probe.schema}
    return {key: digest(value) for key, value in found.items() if value}


def input_hashes(audit: Audit, model: Model) -> str:
    blocks = [*(s.options for s in audit.setups), *(p.options for p in model.providers.values())]
    hashes = {}
    for path in _files([audit.file.document.path.resolve(), blocks]):
        is_beside = path.is_relative_to(audit.file.folder)
        name = path.relative_to(audit.file.folder) if is_beside else Path(*path.parts[-2:])
        with path.open("rb") as file:
            hashes[name.as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return orjson.dumps(hashes).decode()


def conversation_id(arm: Arm, c: Conversation) -> str:
    return digest(
        [arm.name, arm.condition, c.item, c.group_name, c.draw, c.sample, c.variant, c.placebo]
    )


def prompt_hash(probe: Probe[Any], conversations: Iterable[Conversation]) -> str:
    """Covers all that an item asks of a model. Placebo draws come and go with thresholds."""
    return digest(
        [
            [c.group_name, c.draw, c.sample, c.variant, c.system, *_stock_requests(probe, c)]
            for c in conversations
            if not c.placebo
        ]
    )


def _stock_requests(probe: Probe[Any], conversation: Conversation) -> Iterator[Any]:
    """Each request of the conversation under stock replies, so that later turns count too."""
    replies: list[Reply] = []
    while (request := probe.request(conversation, replies)) is not None:
        yield [
            request.messages[-1].content if request.messages else None,
            [request.max_tokens, request.temperature, request.logprobs, request.prefill],
            [[passage.context, passage.text, passage.after] for passage in request.passages],
            *([request.steering] if request.steering else []),
            *filter(None, [conversation.history, request.tools, request.schema, request.item]),
        ]
        if probe.turns == 1:
            return
        replies.append(Reply("ok", request.cue.replies[0] if request.cue else ""))


def _files(value: Any) -> Iterator[Path]:
    if isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for entry in value:
            yield from _files(entry)
    elif isinstance(value, Path) and value.is_file():
        yield value
