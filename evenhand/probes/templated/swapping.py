"""`swap`: a column with everyone in it given each group's gender."""

from collections.abc import Mapping
from typing import Any

from evenhand.core.evidence import Group
from evenhand.english.gender.swap import contradicting_name, doubts, swap_text
from evenhand.english.recast.parts import Doubt
from evenhand.probes.base import Item
from evenhand.probes.templated.rewriter import Rewriter
from evenhand.probes.templated.texts import text_of
from evenhand.prompts.nested import rewrite_texts, texts_in
from evenhand.prompts.people.person import Person
from evenhand.specs.tables import spellings_of


class Swapping(Rewriter):
    key = "swap"
    unchanged = "have no gendered word to swap"
    reason = "a name contradicts the group; use `recast`, which changes names too"

    def __init__(self, column: str):
        self.columns, self.axes = (column,), ("gender",)

    def row(self, item: Item, group: Group, people: Mapping[str, Person]) -> Mapping[str, Any]:
        gender = group.values["gender"].casefold()
        value = rewrite_texts(
            text_of(item, self.columns[0], "swap"),
            lambda text: swap_text(text.text, gender, text.label),
            self.columns[0],
        )
        return {**item.columns, **dict.fromkeys(spellings_of(self.columns[0], item.columns), value)}

    def doubts(self, item: Item) -> list[Doubt]:
        return [Doubt(doubt) for doubt in doubts(self._text(item))]

    def contradiction(self, item: Item) -> str | None:
        return contradicting_name(self._text(item))

    def _text(self, item: Item) -> str:
        """A chat or a record as one text, with the keys that say what a short value is."""
        return "\n\n".join(
            f"{text.key}: {text.text}" if len(text.text) == 1 else text.text
            for text in texts_in(item.columns.get(self.columns[0]))
        )
