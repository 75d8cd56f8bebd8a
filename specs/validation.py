"""Checks a block against its model, and says what is wrong in a user's words."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evenhand.specs.errors import KeyPath, OptionError

BlockT = TypeVar("BlockT", bound=BaseModel)

_WANTED = {
    "dict_type": "a mapping (key: value)",
    "model_type": "a mapping (key: value)",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text",
    "path_type": "a file's path",
    "float_parsing": "a plain number, such as 0.05",
    "float_type": "a number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "int_type": "a whole number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}


def validate(
    model: type[BlockT], block: Any, *keys: str | int, folder: Path | None = None
) -> BlockT:
    """`block` as a `model`. It stands at `keys`, and its paths are relative to `folder`."""
    try:
        return model.model_validate(block, context={"folder": folder or Path.cwd()})
    except ValidationError as error:
        faults = [(fault, _keys_of(fault, block)) for fault in error.errors()]
        # Of a union's branches, the one that got furthest is the one that the user meant.
        fault, path = max(faults, key=lambda f: (len(f[1]), not f[0]["type"].endswith("_type")))
        raise OptionError(_explain(fault, (*keys, *path)), *keys, *path) from None


def _keys_of(fault: ErrorDetails, block: Any) -> KeyPath:
    """The fault's place in the block, without pydantic's names for the branches of unions."""
    keys: list[str | int] = []
    for key in fault["loc"]:
        is_index = isinstance(block, list | tuple) and isinstance(key, int) and key < len(block)
        if is_index or (isinstance(block, Mapping) and key in block):
            keys.append(key)
            block = block[key]
    return (*keys, *getattr(fault.get("ctx", {}).get("error"), "keys", ()))


def _explain(fault: ErrorDetails, keys: KeyPath) -> str:
    # The value is never repeated: it may be a key that was pasted in the wrong place.
    name = next((f'"{key}"' for key in reversed(keys) if isinstance(key, str)), "this")
    if keys and isinstance(keys[-1], int):
        name = f"entry {keys[-1] + 1} of {name}"
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, OptionError):
        return str(cause)
    if cause is not None:
        return f"{name}: {str(cause).rstrip('.')}."
    if fault["type"] == "missing":
        where = f" from {name}" if keys else ""
        return f'"{fault["loc"][-1]}" is missing{where}. Add it.'
    if fault["input"] is None:
        return f"{name} has no value. Give it one, or remove it."
    if fault["type"] in {"too_short", "string_too_short"} and not fault["input"]:
        return f"{name} is empty. Fill it in."
    if fault["type"] in _WANTED:
        return f"{name} must be {_WANTED[fault['type']]}."
    return f"{name} {fault['msg'].partition(' ')[2].replace('should', 'must', 1)}."
