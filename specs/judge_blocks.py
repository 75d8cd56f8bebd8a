"""The models that stand inside a probe's block, whichever extractor they belong to."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, TypeVar

from evenhand.specs.errors import KeyPath
from evenhand.specs.models import ModelSpec

T = TypeVar("T")

# `api_key_env` is not among them only because stored hashes of judged specs hold it.
_OPERATIONAL = ModelSpec.operational | {"api_key_file", "api_key_command"}


def judge_blocks(value: Any, *keys: str | int) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """Each `model` block within `value`, after the keys that lead to it."""
    if isinstance(value, list):
        value = dict(enumerate(value))
    for key, entry in value.items() if isinstance(value, dict) else ():
        if key == "model" and isinstance(entry, dict) and "provider" in entry:
            yield (*keys, key), entry
        elif key != "items":
            yield from judge_blocks(entry, *keys, key)


def without_pacing(settings: T) -> T:
    """A copy without the judges' limits and caps, which change no judgement."""
    copy = deepcopy(settings)
    for _, block in judge_blocks(copy):
        for key in _OPERATIONAL:
            block.pop(key, None)
    return copy
