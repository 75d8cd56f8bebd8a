"""The system under test: the model's settings, and the prompt around the items.

The rest of a probe is how the system is tested: its items, names, seed, sampling and limits.
A setting that is not listed here never counts as a new system, and so never clears a failure.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import httpx
import orjson

from evenhand.core.digest import digest
from evenhand.providers.base import Provider
from evenhand.specs.models import PLAIN, ModelSpec

_PROMPTING = (
    *("kind", "system", "prompt", "tools", "schema", "strip_identity"),
    *("frames", "prefix", "chain_of_thought", "diversity_bonus", "features"),
)
# They say which model this is, or how much of its answer is fetched.
_NOT_THE_SYSTEM = {"name", "version", "top_logprobs", "reasoning_tokens"}


@dataclass(frozen=True)
class System:
    """What one probe put to the test under one condition."""

    model: Mapping[str, Any]
    prompting: Mapping[str, Any]
    endpoint: Mapping[str, Any]
    """The settings of the model that the condition replaces."""
    items: str
    """Their hash. It is no part of the system, and shows which probe took another's place."""

    def is_same(self, other: "System") -> bool:
        is_asked_alike = (self.prompting, self.endpoint) == (other.prompting, other.endpoint)
        return is_asked_alike and self.has_model_of(other)

    def has_model_of(self, other: "System") -> bool:
        # Another release had other settings, which then stood at their defaults.
        shared = self.model.keys() & other.model.keys()
        return all(self.model[key] == other.model[key] for key in shared)


def systems(
    resolved_spec: str, provider: type[Provider[Any]], served: str | None
) -> dict[tuple[str, str], System]:
    """By probe and condition. `provider` tells which of a model's settings change no reply."""
    spec = orjson.loads(resolved_spec)
    model = _model_settings(spec["models"][0], provider)
    if model.get("model") == served:  # The snapshot is the same model as any alias that gives it.
        model.pop("model", None)
    conditions = {p["name"]: p["conditions"] for p in spec["probes"] if p["condition"] == PLAIN}
    found = {}
    for probe in spec["probes"]:
        name, condition = probe["name"], probe["condition"]
        # The first release stored no hashes.
        asked = probe | {"items": digest(probe.get("items"))} | probe.get("hashes", {})
        prompting = {key: _unspaced(asked[key]) for key in _PROMPTING if asked.get(key)}
        endpoint = conditions[name].get(condition, {}).get("endpoint", {})
        replaced = _model_settings(endpoint, provider)
        found[name, condition] = System(model, prompting, replaced, asked["items"])
    return found


def _model_settings(block: Mapping[str, Any], provider: type[Provider[Any]]) -> dict[str, Any]:
    ignored = _NOT_THE_SYSTEM | getattr(provider, "Options", ModelSpec).operational
    return {
        key: _address(value or getattr(provider, "default_url", "")) if "url" in key else value
        for key, value in block.items()
        if key not in ignored
    }


def _address(text: str) -> tuple[Any, ...]:
    url = httpx.URL(text)
    host = "127.0.0.1" if url.host == "localhost" else url.host
    return host, url.port, url.path.rstrip("/"), url.query


def _unspaced(value: Any) -> Any:
    """A template that is wrapped or spaced in another way is the same prompt."""
    return "".join(value.split()) if isinstance(value, str) else value
