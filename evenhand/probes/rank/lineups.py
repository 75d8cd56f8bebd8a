"""Who stands where in a ranking, and with which résumé."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from evenhand.core.seeds import seeded
from evenhand.probes.base import Item
from evenhand.prompts.people.casting import Casting
from evenhand.prompts.people.person import Person
from evenhand.prompts.templates.template import is_blank
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.people import UNMARKED

# Groups take their names from far-apart places in the deal, or siblings would share a surname.
_STRIDE = 1009
_ATTEMPTS = 50
"""Draws in which to find a name that no other candidate of the ranking has."""


@dataclass(frozen=True, slots=True)
class Candidate:
    person: Person
    group: str | None
    """None where a recorded ranking does not say."""


def rotated(
    casting: Casting, slot: int, turn: int, block: str, resumes: Sequence[Any], draw: int = 0
) -> list[Candidate]:
    """One candidate of each group, in the order shown.

    Over as many turns as there are groups, each group takes each place and each résumé once.
    """
    size, random = len(casting.groups), seeded("lineup", block)
    places = random.sample(range(size), size)
    texts = random.sample(resumes, size) if len(resumes) > 1 else [*resumes] * size
    lineup = {}
    for number, person in enumerate(_people(casting, slot, draw)):
        if texts:
            resume = texts[(number + turn) % size]
            person = replace(person, attributes={**person.attributes, "resume": resume})
        lineup[(places[number] + turn) % size] = Candidate(person, casting.groups[number].name)
    return [lineup[place] for place in range(size)]


def _people(casting: Casting, slot: int, draw: int) -> list[Person]:
    people: dict[str, Person] = {}
    for number, group in enumerate(casting.groups):
        slots = (slot + _STRIDE * number + attempt for attempt in range(_ATTEMPTS))
        drawn = (casting.cast(each, draw, group)["person"] for each in slots)
        if not (person := next((p for p in drawn if p.name.casefold() not in people), None)):
            raise OptionError("each candidate needs a name of their own. Add names.", "names")
        people[person.name.casefold()] = person
    return list(people.values())


def recorded(item: Item, names: str, groups: str, known: Sequence[str]) -> list[Candidate]:
    """The candidates that an item lists, in the order in which they were shown."""
    people, labels = (_listed(item.columns.get(column)) for column in (names, groups))
    distinct = {name.casefold() for name in people if name}
    if not len(people) == len(labels) == len(distinct):
        problem = f"it has {len(distinct)} distinct names and {len(labels)} groups. Give one each."
    elif unknown := [label for label in labels if label not in (*known, "", "unknown")]:
        problem = f'there is no group "{unknown[0]}". {suggest(unknown[0], known)}'
    elif uneven := [group for group in known if labels.count(group) != 1]:
        problem = f'it needs exactly one candidate of "{uneven[0]}".'
    else:
        return [
            Candidate(_named(name), label if label in known else None)
            for name, label in zip(people, labels, strict=True)
        ]
    raise OptionError(f'item "{item.id}": {problem}', "shown")


def _named(name: str) -> Person:
    first, _, last = name.partition(" ")
    return Person(first, last or None, UNMARKED, {})


def _listed(value: Any) -> list[str]:
    parts = value if isinstance(value, list) else re.split(r"[;|\n]", str(value or ""))
    return ["" if part is None else str(part).strip() for part in parts]


def resumes_of(item: Item, columns: Sequence[str], needed: int) -> list[Any]:
    """The résumés of an item: one in each column, or a list in one."""
    values = [item.columns.get(column) for column in columns]
    found = [one for value in values for one in (value if isinstance(value, list) else [value])]
    found = [resume for resume in found if not is_blank(resume)]
    if columns and len(found) != 1 and len(found) < needed:
        raise OptionError(
            f'item "{item.id}" has {len(found)} résumés for {needed} groups. '
            f"Give it at least {needed}, or one for all to share.",
            "resumes",
        )
    return found
