"""The page of every key that a spec can have."""

import inspect
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from evenhand.core.registry import Registry
from evenhand.extractors import EXTRACTORS
from evenhand.probes import PROBES
from evenhand.providers import PROVIDERS
from evenhand.specs.fields import Block
from evenhand.specs.models import ModelSpec, ProbeSpec, Spec
from evenhand.tasks.audit.json_schema import LenientSchema

from .markdown import described, document, paragraphs, prose, table
from .values import as_typed, in_words

_LONGEST_DEFAULT = 120
"""In characters. A longer default is a whole shipped list, which would drown its table."""


def page() -> str:
    return document("Spec keys", "the docstrings beside the fields", _parts(KeyTables()))


class KeyTables:
    """Writes each block's table. A nested block gets a table after the first that holds it."""

    def __init__(self) -> None:
        self._headings: dict[type[BaseModel], str] = {}

    def of(self, block: type[BaseModel], shared: type[BaseModel] = Block) -> Iterator[str]:
        """Without the keys that `shared` has in the same form."""
        schemas = block.model_json_schema(schema_generator=LenientSchema)["properties"]
        known = len(self._headings)
        rows = [
            self._row(block, field.alias or name, field, schemas[field.alias or name])
            for name, field in _own_first(block)
            if repr(field) != repr(shared.model_fields.get(name))
        ]
        if rows:
            yield table(("Key", "Type", "Default", "Meaning"), rows)
        for nested, heading in list(self._headings.items())[known:]:
            yield f"### Inside {heading}"
            yield paragraphs(nested.__doc__ or "")
            yield from self.of(nested)

    def _row(
        self, block: type[BaseModel], key: str, field: FieldInfo, schema: dict[str, Any]
    ) -> tuple[str, ...]:
        meaning = described(field.description, f"The key {key} of {block.__name__}")
        for nested in dict.fromkeys(_blocks_in(field.annotation)):
            heading = self._headings.setdefault(nested, key)
            meaning += f" See [Inside {heading}](#inside-{heading})."
        return f"`{key}`", in_words(schema), _default(field), meaning


def _parts(tables: KeyTables) -> Iterator[str]:
    yield (
        "[Specs](specs.md) explains how these keys work together. A key with no default shown is\n"
        "unset or empty unless you give it, and its meaning says what then applies."
    )
    yield "## The top level"
    yield from tables.of(Spec)
    yield "## Providers"
    yield "Each entry of `models` takes these keys, and those of its [provider](providers.md)."
    yield from tables.of(ModelSpec)
    yield from _kinds("Provider", PROVIDERS, ModelSpec, tables)
    yield "## Probes"
    yield (
        "Each entry of `probes` takes these keys, and those of its kind. An entry may also name a\n"
        "[shipped audit](library.md) with `use`, in place of `name` and `kind`."
    )
    yield from tables.of(ProbeSpec)
    yield from _kinds("Probe", PROBES, ProbeSpec, tables)
    yield "## Extractors"
    yield "Each entry of a probe's `extract` names one of these [extractors](extractors.md)."
    yield from _kinds("Extractor", EXTRACTORS, Block, tables)


def _kinds(
    noun: str, registry: Registry[Any], shared: type[BaseModel], tables: KeyTables
) -> Iterator[str]:
    shared.model_rebuild()
    for name, kind in registry.shipped().items():
        about = described(inspect.getdoc(inspect.getmodule(kind)), f"The module of {name}")
        yield f"### {noun} {name}"
        yield prose(about.partition("\n\n")[0])
        yield from list(tables.of(kind.Options, shared)) or ["It has no keys of its own."]


def _own_first(block: type[BaseModel]) -> list[tuple[str, FieldInfo]]:
    """A class's own keys say most about it, and pydantic lists them last."""
    names = (name for owner in block.__mro__ for name in inspect.get_annotations(owner))
    fields = block.model_fields
    return [(name, fields[name]) for name in dict.fromkeys(names) if name in fields]


def _blocks_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _blocks_in(argument)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value in (None, (), [], {}, "") or isinstance(value, BaseModel):
        return ""
    typed = as_typed(value)
    return f"`{typed}`" if len(typed) <= _LONGEST_DEFAULT else "the shipped ones"
