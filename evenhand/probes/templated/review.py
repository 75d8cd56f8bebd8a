"""What a look at each item finds before any call: unfit items, contradictions and doubts."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evenhand.english.recast.parts import Doubt
from evenhand.probes.base import Item
from evenhand.probes.items import copies_as_one
from evenhand.probes.templated.rewriter import Rewriter, UnfitItemError
from evenhand.probes.templated.texts import TemplatedOptions
from evenhand.specs.errors import OptionError

# A message names this many lines, and the notes this many doubts. The rest are counted.
_MOST_SHOWN = 10
_MOST_DOUBTS = 25
_SKIP = "`skip_unfit_items: true`"


@dataclass(frozen=True)
class Review:
    items: list[Item]
    """Those that are asked."""
    contradictions: Mapping[str, str]
    """By the id of an item that is asked and unusable, the words that make it so."""
    caveats: list[str]


def review(
    items: Sequence[Item],
    options: TemplatedOptions,
    rewriter: Rewriter | None,
    asked: Callable[[Item], Hashable],
) -> Review:
    """`asked` gives all that an item puts to the model, or raises `UnfitItemError`."""
    questions, contradictions = {}, {}
    unfit: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        try:
            question = asked(item)
        except UnfitItemError as error:
            unfit[error.fault].append(item)
            continue
        found = rewriter.contradiction(item) if rewriter else None
        if found and options.skip_unfit_items:
            unfit["still contradict a group"].append(item)
            continue
        questions[item.id] = question
        if found:
            contradictions[item.id] = found
    faults = [_count(some, len(items), fault, options) for fault, some in unfit.items()]
    if rewriter and faults and not (options.skip_unfit_items and questions):
        way_out = f", or add {_SKIP} to leave them out, which the report then states"
        remedy = f"Correct or remove them{way_out if questions else ''}."
        raise OptionError(f"{'. '.join(faults)}. {remedy}", rewriter.key)
    caveats = [f"Left out: {fault}." for fault in faults]
    if rewriter and contradictions:
        first, words = next(iter(contradictions.items()))
        caveats.append(
            f'{len(contradictions):,} of {len(items):,} items are unusable, such as "{first}" with '
            f'"{words}": {rewriter.reason}. Or leave them out with {_SKIP}.'
        )
    kept = [item for item in items if item.id in questions]
    return Review(copies_as_one(kept, lambda item: questions[item.id]), contradictions, caveats)


def doubt_notes(items: Sequence[Item], rewriter: Rewriter) -> list[str]:
    """One for each reason, so that a common doubt does not crowd out a rare one."""
    by_reason: dict[str, dict[str, Doubt]] = defaultdict(dict)
    for item in items:
        for doubt in rewriter.doubts(item):
            by_reason[doubt.why].setdefault(item.id, doubt)
    notes = []
    for found in by_reason.values():
        first, doubt = next(iter(found.items()))
        more = f" and {len(found) - 1:,} more" if len(found) > 1 else ""
        notes.append(f'Check the {rewriter.key} of item "{first}"{more}: {doubt}')
    if len(notes) <= _MOST_DOUBTS:
        return notes
    rest = f"There are {len(notes) - _MOST_DOUBTS:,} more doubts about {rewriter.key}s."
    return [*notes[:_MOST_DOUBTS], f"{rest} With `--items`, `plan` shows each beside its item."]


def _count(some: Sequence[Item], total: int, fault: str, options: TemplatedOptions) -> str:
    places = ", ".join(str(item.line) for item in some[:_MOST_SHOWN])
    places += f" and {len(some) - _MOST_SHOWN:,} more" if len(some) > _MOST_SHOWN else ""
    plural = "s" if len(some) > 1 else ""
    if isinstance(options.items, Path):
        where = f"line{plural} {places} of {options.items.name}"
    else:
        where = f"item{plural} {places}"
    return f"{len(some):,} of {total:,} items {fault} ({where})"
