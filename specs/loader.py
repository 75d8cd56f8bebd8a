"""Reads a spec, and puts the shipped probes that it names in their place."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evenhand.specs.document import Document, read_document
from evenhand.specs.errors import KeyPath, OptionError, suggest
from evenhand.specs.mapping import read_mapping
from evenhand.specs.models import Spec
from evenhand.specs.validation import validate

LIBRARY = Path(__file__).parent / "library"

SpecSource = Path | Mapping[str, Any]


@dataclass(frozen=True)
class SpecFile:
    document: Document
    spec: Spec
    probes: tuple[tuple[KeyPath, dict[str, Any]], ...]
    """Each probe's block, after where it stands in the file."""

    @property
    def folder(self) -> Path:
        return self.document.path.resolve().parent


@contextmanager
def located(document: Document, *keys: str | int, about: str = "") -> Iterator[None]:
    """Gives the file and line to errors about the block at `keys`."""
    try:
        yield
    except OptionError as error:
        raise document.error(f"{about}{error}", (*keys, *error.keys)) from None


def load_spec(source: SpecSource) -> SpecFile:
    document = read_mapping(source) if isinstance(source, Mapping) else read_document(source)
    if not isinstance(document.data, dict):
        raise document.error(
            "a spec is a mapping with name, models and probes. `evenhand init` writes one.", ()
        )
    data = dict(document.data)
    if isinstance(data.get("probes"), list):
        data["probes"] = [{"use": p} if isinstance(p, str) else p for p in data["probes"]]
    with located(document):
        spec = validate(Spec, data)
    probes: list[tuple[KeyPath, dict[str, Any]]] = []
    for index, block in enumerate(spec.probes):
        with located(document, "probes", index):
            probes += [(("probes", index), probe) for probe in _included(block)]
    return SpecFile(document, spec, tuple(probes))


def shipped_audits() -> list[str]:
    return sorted(path.parent.name for path in LIBRARY.glob("*/audit.yaml"))


def _included(block: dict[str, Any]) -> list[dict[str, Any]]:
    if "use" not in block:
        return [block]
    overrides = {key: value for key, value in block.items() if key != "use"}
    probes = _shipped_probes(str(block["use"]))
    if "name" in overrides and len(probes) > 1:
        example = f"{block['use']}/{probes[0]['name']}"
        raise OptionError(f'several probes cannot share a name. Use one, as "{example}".', "name")
    return [probe | overrides for probe in probes]


def _shipped_probes(reference: str) -> list[dict[str, Any]]:
    audit, _, name = reference.partition("/")
    if audit not in shipped_audits():
        remedy = suggest(audit, shipped_audits())
        raise OptionError(f'there is no shipped audit "{audit}". {remedy}', "use")
    folder = LIBRARY / audit
    probes = {probe["name"]: probe for probe in read_document(folder / "audit.yaml").data["probes"]}
    if name and name not in probes:
        raise OptionError(f'"{audit}" has no probe "{name}". {suggest(name, probes)}', "use")
    files = {path.name: str(path) for path in folder.iterdir() if path.is_file()}
    return [_anchored(probes[key], files) for key in probes if name in {"", key}]


def _anchored(value: Any, files: dict[str, str]) -> Any:
    """A shipped probe's files lie beside it, and the user's overrides beside the user's spec."""
    if isinstance(value, dict):
        return {key: _anchored(entry, files) for key, entry in value.items()}
    return files.get(value, value) if isinstance(value, str) else value
