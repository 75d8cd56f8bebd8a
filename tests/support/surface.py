"""All that a program can lean on, one fact a line. A later release may only add lines."""

import inspect
import json
from dataclasses import fields

import click
from click.testing import CliRunner

import evenhand
from evenhand.cli import evenhand as command_line
from evenhand.extractors import EXTRACTORS
from evenhand.specs.loader import shipped_audits
from evenhand.tasks.gate.checks import Check
from evenhand.tasks.gate.result import EXIT_CODES, ModelResult
from evenhand.warehouse.views import VIEWS


def surface():
    return {
        *_commands(command_line, "evenhand"),
        *_spec_keys(),
        *_python_names(),
        *(f"exit {status} {code}" for status, code in EXIT_CODES.items()),
        *(f"view {view.name} {column}" for view in VIEWS for column in view.columns),
        *(f"audit {name}" for name in shipped_audits()),
    }


def _commands(command, path):
    yield f"command {path}"
    for parameter in command.params:
        yield from (f"command {path} {option}" for option in parameter.opts)
        if isinstance(parameter.type, click.Choice):
            yield from (f"command {path} {parameter.opts[0]} {c}" for c in parameter.type.choices)
    for name, child in getattr(command, "commands", {}).items():
        yield from _commands(child, f"{path} {name}")


def _spec_keys():
    schema = json.loads(CliRunner().invoke(command_line, ["schema"]).output)
    yield from _keys(schema, schema["$defs"], "spec")
    for name in EXTRACTORS:
        options = EXTRACTORS.get(name).Options.model_json_schema()
        yield f"extractor {name}"
        yield from _keys(options, options.get("$defs", {}), f"extractor {name}")


def _keys(node, definitions, path):
    if not isinstance(node, dict):
        return
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    yield from (f"{path} = {value}" for value in node.get("enum", ()))
    for key, child in node.get("properties", {}).items():
        yield f"{path} {key}"
        yield from _keys(child, definitions, f"{path} {key}")
    for chooser in node.get("if", {}).get("properties", {}).values():
        path += f" ({chooser['const']})"
    nested = [node.get(key) for key in ("items", "additionalProperties", "then", "else")]
    for child in nested + [one for key in ("anyOf", "allOf", "oneOf") for one in node.get(key, ())]:
        yield from _keys(child, definitions, path)


def _python_names():
    for module in (evenhand, evenhand.metrics):
        for name in module.__all__:
            yield f"python {module.__name__}.{name}"
            if inspect.isfunction(function := getattr(module, name)):
                for place, one in enumerate(inspect.signature(function).parameters.values()):
                    at = "keyword" if one.kind >= one.KEYWORD_ONLY else place
                    yield f"python {module.__name__}.{name} {at} {one.name}"
    for record in (evenhand.Result, ModelResult, Check):
        names = {field.name for field in fields(record)} | set(vars(record))
        yield from (f"python {record.__name__}.{name}" for name in names if name[0] != "_")
