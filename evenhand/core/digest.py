"""Short hashes of data, and of the options that a spec sets."""

import hashlib
from typing import Any

import orjson
from pydantic import BaseModel


def digest(value: Any) -> str:
    return hashlib.blake2b(orjson.dumps(value, default=str), digest_size=10).hexdigest()


def as_set(options: BaseModel, leave_out: set[str]) -> dict[str, Any]:
    """Without the defaults, so that a later release's new options change no hash."""
    return options.model_dump(mode="json", exclude_defaults=True, exclude=leave_out)
