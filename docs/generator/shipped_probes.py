"""The page of the shipped audits' probes and limits."""

from collections.abc import Iterator, Mapping
from typing import Any

from evenhand.specs.document import read_document
from evenhand.specs.loader import LIBRARY, shipped_audits

from .markdown import described, document, table
from .values import as_typed


def page() -> str:
    return document("Shipped probes", "the audits in `specs/library/`", _parts())


def _parts() -> Iterator[str]:
    yield (
        "These are the probes that `use` includes, with their groups and limits.\n"
        "[Shipped audits](library.md) says what their items are, and what a pass shows."
    )
    for name in shipped_audits():
        audit = read_document(LIBRARY / name / "audit.yaml").data
        yield f"## {name}"
        yield described(audit.get("description"), f"The shipped audit {name}")
        yield table(("Probe", "Kind", "Varies", "Thresholds"), map(_row, audit["probes"]))


def _row(probe: Mapping[str, Any]) -> tuple[str, ...]:
    varied = probe.get("vary") or probe.get("people") or probe.get("parallel") or {}
    kind = f"[`{probe['kind']}`](spec-keys.md#probe-{probe['kind']})"
    return f"`{probe['name']}`", kind, _entries(varied), _entries(probe.get("thresholds", {}))


def _entries(block: Mapping[str, Any]) -> str:
    return "; ".join(f"`{key}: {as_typed(value)}`" for key, value in block.items())
