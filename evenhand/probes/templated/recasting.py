"""`recast`: columns in which one person is replaced by a person of each group."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evenhand.core.evidence import Group
from evenhand.english.recast.full_name import FullName, parse_name
from evenhand.english.recast.parts import Newcomer, Text
from evenhand.english.recast.script import Fact, Script
from evenhand.english.words.nouns import GENDERS
from evenhand.probes.base import Item
from evenhand.probes.templated.rewriter import Rewriter, UnfitItemError
from evenhand.probes.templated.texts import RecastOptions
from evenhand.prompts.nested import rewrite_texts, texts_in
from evenhand.prompts.people.casting import Casting
from evenhand.prompts.people.person import Person
from evenhand.specs.errors import OptionError
from evenhand.specs.tables import spellings_of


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
        self.columns, self.name_columns = options.columns, options.name
        self.axes = tuple(axis for axis in casting.roles[0].axes if axis in casting.roles[0].named)
        self._varied = {axis for axis, values in casting.roles[0].axes.items() if len(values) > 1}
        self._shown, self._reads_rows = shown, reads_rows
        self._scripts: dict[str, Script] = {}

    def gender_of(self, item: Item) -> str | None:
        gender = self._script(item).gender
        return None if gender is None else GENDERS[gender]

    def row(self, item: Item, group: Group, people: Mapping[str, Person]) -> Mapping[str, Any]:
        person = people["person"]
        if person.last_name is None:
            message = f'`recast` needs a first and a last name, and "{person.name}" is one word.'
            raise OptionError(f"{message} Give whole names.", "names")
        gender = GENDERS.index(person.gender if person.gender in GENDERS else "nonbinary")
        recast = iter(
            self._script(item).cast(Newcomer(person.first_name, person.last_name, gender))
        )
        row = dict(item.columns)
        for column in self._rewritten:
            value = rewrite_texts(item.columns.get(column), lambda _: next(recast), column)
            row |= dict.fromkeys(spellings_of(column, item.columns), value)
        return row

    def doubts(self, item: Item) -> list[str]:
        script = self._script(item)
        facts = [
            f'"{fact.words}" {"tells" if fact.is_stated else "may suggest"} a '
            f"{fact.axis}, and is kept"
            for fact in script.facts
            if self._matters(fact)
        ]
        unread = item.columns.keys() if self._reads_rows else ()
        columns = [
            f'"{column}" keeps the old name. If the function reads it, add it to `columns`'
            for column in self._naming(item, unread)
        ]
        return list(dict.fromkeys([*facts, *columns, *script.doubts]))

    def contradiction(self, item: Item) -> str | None:
        if column := next(self._naming(item, self._shown), None):
            raise OptionError(
                f'item "{item.id}" names the person in "{column}" too, which the prompt shows. '
                "Add it to `columns`.",
                "recast",
                "columns",
            )
        facts = self._script(item).facts
        return next((f.words for f in facts if f.is_stated and self._matters(f)), None)

    @property
    def _rewritten(self) -> list[str]:
        names = [name for name in self.name_columns if not spellings_of(name, self.columns)]
        return [*self.columns, *names]

    def _matters(self, fact: Fact) -> bool:
        return fact.axis in self._varied

    def _naming(self, item: Item, columns: Collection[str]) -> Iterator[str]:
        """Those of these columns that are not recast, and name the person."""
        script = self._script(item)
        for column in columns:
            if not spellings_of(column, self._rewritten) and any(
                script.is_named_in(text) for text in texts_in(item.columns.get(column), column)
            ):
                yield column

    def _script(self, item: Item) -> Script:
        if item.id not in self._scripts:
            self._scripts[item.id] = self._read(item)
        return self._scripts[item.id]

    def _read(self, item: Item) -> Script:
        names = " and ".join(f'"{column}"' for column in self.name_columns)
        name = _name([item.columns.get(column) for column in self.name_columns])
        if not (name.first or name.last):
            raise UnfitItemError(f"have no name in {names}")
        texts: list[Text] = []
        is_seen: list[bool] = []
        for column in self._rewritten:
            own = texts_in(item.columns.get(column), column)
            if spellings_of(column, self.name_columns):
                own = [replace(text, key=f"{text.key}_name", record=()) for text in own]
            texts += own
            is_text = column in self.columns and self._reads_rows
            is_seen += [is_text or bool(spellings_of(column, self._shown))] * len(own)
        script = Script(name, texts)
        if not any(count and seen for count, seen in zip(script.mentions, is_seen, strict=True)):
            columns = " or ".join(f'"{column}"' for column in self.columns)
            raise UnfitItemError(f"never mention the name from {names} in {columns}")
        return script


def _name(cells: Sequence[Any]) -> FullName:
    """From one cell, from a list or a record of its parts, or from a column for each part."""
    parts = [text for cell in cells for text in texts_in(cell) if text.text.strip()]
    last = [text.text for text in parts if text.key.startswith(("last", "family", "sur"))]
    if not last and len(parts) > 1:
        last = [parts[-1].text]
    others = " ".join(text.text for text in parts if text.text not in last)
    return parse_name(f"{last[0]}, {others}" if last and others else " ".join([others, *last]))
