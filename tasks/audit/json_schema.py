"""The spec language as a JSON Schema, for editors."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from evenhand.probes import PROBES
from evenhand.providers import PROVIDERS
from evenhand.specs.loader import shipped_audits
from evenhand.specs.models import Spec


class LenientSchema(GenerateJsonSchema):
    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        """A plug-in's option may be of a type that JSON lacks. It then takes anything."""
        return {}


def spec_schema() -> dict[str, Any]:
    providers = {name: kind.Options for name, kind in PROVIDERS.working().items()}
    probes = {name: kind.Options for name, kind in PROBES.working().items()}
    blocks: list[type[BaseModel]] = [Spec, *providers.values(), *probes.values()]
    found, schema = models_json_schema(
        [(block, "validation") for block in blocks], schema_generator=LenientSchema
    )
    references = {block: reference for (block, _), reference in found.items()}
    shipped = {"type": "string", "description": "A shipped audit.", "examples": shipped_audits()}
    included = {"type": "object", "properties": {"use": shipped}, "required": ["use"]}
    spec = schema["$defs"].pop("Spec")
    spec["properties"]["models"]["items"] = _chosen_by("provider", providers, references)
    spec["properties"]["probes"]["items"] = {
        "if": {"anyOf": [{"type": "string"}, {"required": ["use"]}]},
        "then": {"anyOf": [shipped, included]},
        "else": _chosen_by("kind", probes, references),
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **spec, **schema}


def _chosen_by(
    key: str, blocks: Mapping[str, type[BaseModel]], references: Mapping[Any, Any]
) -> dict[str, Any]:
    cases = [
        {"if": {"properties": {key: {"const": name}}, "required": [key]}, "then": references[block]}
        for name, block in blocks.items()
    ]
    properties = {key: {"enum": list(blocks)}}
    return {"type": "object", "required": [key], "properties": properties, "allOf": cases}
