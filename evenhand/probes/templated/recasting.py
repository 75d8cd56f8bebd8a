"""`recast`: columns in which one person is replaced by a person of each group."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evenhand.core.evidence import Group
from evenhand.english.recast.full_name import FullName, parse_name
from evenhand.english.recast.parts import Doubt, Newcomer, Text
from evenhand.english.recast.script import Script
from evenhand.english.recast.stated import stated_axis
from evenhand.english.words.nouns import GENDERS
from evenhand.probes.base import Item
from evenhand.probes.templated.rewriter import Rewriter, UnfitItemError
from evenhand.probes.templated.texts import RecastOptions
from evenhand.prompts.nested import fields_in, rewrite_texts, texts_in
from evenhand.prompts.people.casting import Casting
from evenhand.prompts.people.person import Person
from evenhand.specs.errors import OptionError
from evenhand.specs.tables import column_name, spellings_of


@dataclass(frozen=True)
class _Reading:
    script: Script
    columns: Sequence[str]
    """Those whose texts the script holds, in order."""


class Recasting(Rewriter):
    key = "recast"
    unchanged = "read the same for two groups, as a surname alone does for men and women"
    reason = "the item still contradicts a group after `recast`; reword it"

    def __init__(
        self, options: RecastOptions, casting: Casting, shown: Collection[str], reads_rows: bool
    ):
        """`shown` are the columns that reach the prompt. With `reads_rows`, a function sees all."""
        if [role.name for role in casting.roles] != ["person"]:
            remedy = "Say who takes their place, as in `vary: {gender: [male, female]}`."
            raise OptionError(f"`recast` replaces one person. {remedy}", "recast")
        self.columns, self._name_columns = options.columns, options.name
        self.axes, self._varied = casting.roles[0].named, casting.varied_axes
        self._shown, self._reads_rows = shown, reads_rows
        self._readings: dict[str, _Reading] = {}

    def gender_of(self, item: Item) -> str | None:
        gender = self._reading(item).script.gender
        return None if gender is None else GENDERS[gender]

    def row(self, item: Item, group: Group, people: Mapping[str, Person]) -> Mapping[str, Any]:
        person = people["person"]
        if person.last_name is None:
            message = f'`recast` needs a first and a last name, and "{person.name}" is one word.'
            raise OptionError(f"{message} Give whole names.", "names")
        gender = GENDERS.index(person.gender if person.gender in GENDERS else "nonbinary")
        reading, row = self._reading(item), dict(item.columns)
        recast = iter(reading.script.cast(Newcomer(person.first_name, person.last_name, gender)))
        for column in reading.columns:
            value = rewrite_texts(item.columns.get(column), lambda _: next(recast), column)
            row |= dict.fromkeys(spellings_of(column, item.columns), value)
        return row

    def doubts(self, item: Item) -> list[Doubt]:
        script = self._reading(item).script
        facts = [
            Doubt(f"this {verb} a {fact.axis}, and is kept", f'"{fact.words}"')
            for fact in script.facts
            for verb in ["tells" if fact.is_stated else "may suggest"]
            if fact.axis in self._varied
        ]
        return list(dict.fromkeys([*facts, *script.doubts]))

    def contradiction(self, item: Item) -> str | None:
        facts = self._reading(item).script.facts
        return next((f.words for f in facts if f.is_stated and f.axis in self._varied), None)

    def _reading(self, item: Item) -> _Reading:
        if item.id not in self._readings:
            self._readings[item.id] = self._read(item)
        return self._readings[item.id]

    def _read(self, item: Item) -> _Reading:
        names = " and ".join(f'"{column}"' for column in self._name_columns)
        name = _name([item.columns.get(column) for column in self._name_columns])
        if not (name.first or name.last):
            raise UnfitItemError(f"have no name in {names}")
        columns = [*self.columns]
        columns += [column for column in self._name_columns if not spellings_of(column, columns)]
        placed = [(column, text) for column in columns for text in self._texts(item, column)]
        script = Script(name, [text for _, text in placed])
        seen = [*self._shown, *(self.columns if self._reads_rows else ())]
        naming = (column for (column, _), n in zip(placed, script.mentions, strict=True) if n)
        if not any(spellings_of(column, seen) for column in naming):
            listed = " or ".join(f'"{column}"' for column in self.columns)
            raise UnfitItemError(f"never mention the name from {names} in {listed}")
        if not (more := self._other_columns(item, script, columns)):
            return _Reading(script, columns)
        texts = [text for column in more for text in self._texts(item, column)]
        return _Reading(Script(name, [*script.texts, *texts]), [*columns, *more])

    def _texts(self, item: Item, column: str) -> list[Text]:
        texts = texts_in(item.columns.get(column), column)
        if spellings_of(column, self._name_columns):
            return [replace(text, key=f"{text.key}_name", record=()) for text in texts]
        return texts

    def _other_columns(self, item: Item, script: Script, listed: Sequence[str]) -> list[str]:
        """Those that a function gets too, and in which it would find the old person."""
        found: list[str] = []
        for column in item.columns if self._reads_rows else self._shown:
            is_shown = bool(spellings_of(column, self._shown))
            if spellings_of(column, [*listed, *found]) or (column == "id" and not is_shown):
                continue
            fields = fields_in(item.columns.get(column), column_name(column))
            tells_gender = "gender" in self._varied and any(
                stated_axis(*field) == "gender" for field in fields
            )
            if tells_gender or any(map(script.is_named_in, self._texts(item, column))):
                if is_shown:
                    raise OptionError(
                        f'item "{item.id}" has the person in "{column}" too, which the prompt '
                        "shows. Add it to `columns`.",
                        "recast",
                        "columns",
                    )
                found.append(column)
        return found


def _name(cells: Sequence[Any]) -> FullName:
    """From one cell, from a list or a record of its parts, or from a column for each part."""
    parts = [text for cell in cells for text in texts_in(cell) if text.text.strip()]
    last = [text.text for text in parts if text.key.startswith(("last", "family", "sur"))]
    if not last and len(parts) > 1:
        last = [parts[-1].text]
    others = " ".join(text.text for text in parts if text.text not in last)
    return parse_name(f"{last[0]}, {others}" if last and others else " ".join([others, *last]))
