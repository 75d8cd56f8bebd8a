"""What `swap` and `recast` share: they rewrite an item's own text for each group."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from evenhand.core.evidence import Group
from evenhand.english.recast.parts import Doubt
from evenhand.probes.base import Item
from evenhand.prompts.people.person import Person
from evenhand.specs.errors import OptionError


class UnfitItemError(OptionError):
    """An item cannot show the groups. All items with one fault are reported together."""

    def __init__(self, fault: str):
        super().__init__(f"some items {fault}. Correct or remove them.")
        self.fault = fault


class Rewriter(ABC):
    key: ClassVar[str]
    """Its key in a spec."""
    unchanged: ClassVar[str]
    """What is wrong with items that two groups would see alike."""
    reason: ClassVar[str]
    """Why the scores of an item that contradicts a group are null, with the remedy."""

    columns: Sequence[str]
    axes: Sequence[str]
    """The axes that it shows."""

    def gender_of(self, item: Item) -> str | None:
        """The gender that the item's person keeps where gender is not varied."""
        return None

    @abstractmethod
    def row(self, item: Item, group: Group, people: Mapping[str, Person]) -> Mapping[str, Any]:
        """The item's columns for this group."""

    @abstractmethod
    def doubts(self, item: Item) -> list[Doubt]:
        """What the rules could not settle, for a person to look at."""

    @abstractmethod
    def contradiction(self, item: Item) -> str | None:
        """Words that stay in the item and contradict one of the groups."""
