"""Takes items out of a stored spec, and nothing else: a failure is tied to the rest of it."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import orjson

from evenhand.tasks.prune.quotations import ERASED
from evenhand.tasks.prune.values import content_of, is_telling, leaves

Contents = Collection[frozenset[str]] | None
"""The items to take out. None stands for all."""


def without_items(stored: str, contents: Contents) -> str:
    """`stored` is the JSON of a whole spec, or of one probe's block."""
    parsed, is_changed = orjson.loads(stored), False
    for entries in _lists_of_items(parsed):
        for place, entry in enumerate(entries):
            if entry != ERASED and (contents is None or _is_one_of(entry, contents)):
                entries[place], is_changed = ERASED, True
    return orjson.dumps(parsed).decode() if is_changed else stored


def own_text(stored: str) -> str:
    """All that a spec says, apart from its items."""
    return "\n".join(leaves(orjson.loads(without_items(stored, None))))


def listed_content(stored: str, item: str, probe: str | None) -> Iterator[frozenset[str]]:
    """Of the entries that have this id, or else this place."""
    for block in orjson.loads(stored)["probes"]:
        if probe in (None, block["name"]) and isinstance(block.get("items"), list):
            for number, entry in enumerate(block["items"], start=1):
                if isinstance(entry, Mapping) and str(entry.get("id", number)) == item:
                    yield content_of(entry)


def _lists_of_items(parsed: Mapping[str, Any]) -> Iterator[list[Any]]:
    """Not every key `items`: a JSON Schema has one too."""
    for probe in parsed.get("probes", [parsed]):
        for block in (probe, *(probe.get("conditions") or {}).values()):
            items = block.get("items") if isinstance(block, Mapping) else None
            if isinstance(items, list):
                yield items
            elif isinstance(items, Mapping):
                yield from items.get("grid", {}).values()


def _is_one_of(entry: Any, contents: Collection[frozenset[str]]) -> bool:
    """A grid's entry is a part of a row. Reading an item may have tidied its spaces."""
    own = _unspaced(content_of(entry) if isinstance(entry, Mapping) else frozenset(leaves(entry)))
    common = (own & _unspaced(content) for content in contents)
    return any(both == own or any(map(is_telling, both)) for both in common if both)


def _unspaced(values: frozenset[str]) -> set[str]:
    return {"".join(value.split()) for value in values}
