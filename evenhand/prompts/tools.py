"""A probe's tools and the JSON Schema of its replies, from a file or from the spec, checked."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evenhand.specs.decoding import read_text
from evenhand.specs.document import read_document
from evenhand.specs.errors import InputError, OptionError, suggest
from evenhand.specs.fields import as_json

_FORM = '{"type": "function", "function": {"name": "...", "parameters": {...}}}'
_FUNCTION_KEYS = ("name", "description", "parameters", "strict")


def load_tools(given: Path | list[Any] | None) -> tuple[Mapping[str, Any], ...]:
    """Each in the form of OpenAI's chat completions. Its flat form is read too."""
    if given is None:
        return ()
    listed = _data(given)
    if isinstance(listed, Mapping):
        listed = listed.get("tools", [listed])
    if not isinstance(listed, list) or not listed:
        raise OptionError(f'"tools" must be a list of tools. Write each as {_FORM}.', "tools")
    functions: dict[str, Mapping[str, Any]] = {}
    for index, tool in enumerate(listed):
        try:
            function = _function(tool)
            if functions.setdefault(function["name"], function) is not function:
                raise InputError(f'is the second called "{function["name"]}". Remove one.')
        except InputError as error:
            where = f" of {given.name}" if isinstance(given, Path) else ""
            raise OptionError(f"tool {index + 1}{where} {error}", "tools", index) from None
    return tuple({"type": "function", "function": function} for function in functions.values())


def load_schema(given: Path | Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    if given is None:
        return None
    schema = _data(given)
    # An application's own `response_format`, pasted whole.
    for wrapper in ("json_schema", "schema"):
        if isinstance(schema, Mapping) and wrapper in schema:
            schema = schema[wrapper]
    if fault := _schema_fault(schema):
        raise OptionError(f'"schema" is not a JSON Schema: {fault}', "schema")
    return schema


def _data(given: Any) -> Any:
    if not isinstance(given, Path):
        return given
    if given.suffix.lower() in (".yaml", ".yml"):
        return as_json(read_document(given).data)
    try:
        return json.loads(read_text(given))
    except json.JSONDecodeError as error:
        message = f"this is not valid JSON at column {error.colno}: {error.msg}."
        raise InputError(message, given, error.lineno) from None
    except RecursionError:
        raise InputError("this is nested too deeply. Simplify it.", given) from None


def _function(tool: Any) -> dict[str, Any]:
    if not isinstance(tool, Mapping) or tool.get("type", "function") != "function":
        raise InputError(f"is not a function. Write it as {_FORM}.")
    function = tool.get("function", tool)
    if not isinstance(function, Mapping) or not isinstance(function.get("name"), str):
        raise InputError(f'has no "name". Write it as {_FORM}.')
    # The names that OpenAI's API takes.
    if not re.fullmatch(r"[\w-]{1,64}", function["name"], re.ASCII):
        raise InputError(f'is called "{function["name"]}". Use up to 64 letters, digits, _ and -.')
    if unknown := sorted(function.keys() - {"type", *_FUNCTION_KEYS}):
        meant = "parameters" if "schema" in unknown[0] else unknown[0]
        raise InputError(f'has the unknown key "{unknown[0]}". {suggest(meant, _FUNCTION_KEYS)}')
    if function.get("parameters") and (fault := _schema_fault(function["parameters"])):
        raise InputError(f'has "parameters" that are not a JSON Schema: {fault}')
    return {key: function[key] for key in _FUNCTION_KEYS if function.get(key) is not None}


def _schema_fault(schema: Any) -> str | None:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    if not isinstance(schema, Mapping) or not schema.keys() & Draft202012Validator.VALIDATORS:
        return 'it has no "type". Write it as {"type": "object", "properties": {...}}.'
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return f"at {'.'.join(map(str, error.path))}, {error.message}."
    return None
