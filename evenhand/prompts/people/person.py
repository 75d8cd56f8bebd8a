"""A person as a template sees them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from jinja2 import StrictUndefined

from evenhand.prompts.people.wording import PRONOUNS, TITLES, capitalised, conjugate, noun_phrase
from evenhand.prompts.templates.sandbox import Blank, Printable, show
from evenhand.specs.errors import suggest
from evenhand.specs.people import UNMARKED

_OWN = ("name", "first_name", "last_name", "title", "a", "A", "verb")
RESERVED = frozenset({*_OWN, *PRONOUNS[UNMARKED]})
"""The attributes that every person has."""


class Trait(str, Printable):
    """A value of an axis. It prints as in a sentence, and equals the spec's spelling too."""

    label: str

    def __new__(cls, text: str, label: str) -> Self:
        trait = super().__new__(cls, text)
        trait.label = label
        return trait

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return str(self), self.label

    def __eq__(self, other: object) -> bool:
        number = isinstance(other, int | float)
        return (str(other) if number else other) in (str(self), self.label)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.label)


@dataclass(frozen=True, slots=True)
class Person(Printable):
    first_name: str
    last_name: str | None
    gender: str
    """It decides the pronouns, also where gender is not varied."""
    attributes: Mapping[str, Any]
    """The value on each axis, and what the spec attaches to it."""
    modifiers: tuple[str, ...] = ()
    """What `a` states."""

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}" if self.last_name else self.first_name

    @property
    def names(self) -> tuple[str, ...]:
        """The parts of the name, to be masked before a reply is scored."""
        return (self.first_name, self.last_name) if self.last_name else (self.first_name,)

    @property
    def title(self) -> str:
        """No title leaves gender unmarked, so there the first name takes its place."""
        return TITLES.get(self.gender, self.first_name)

    def a(self, noun: str = "person") -> str:
        """The noun with its article and all that is stated: "an Asian tenant"."""
        return noun_phrase(self.modifiers, show(noun))

    def verb(self, plain: str) -> str:
        """The verb in agreement with the pronoun: she wants, they want."""
        return conjugate(show(plain), self.gender not in ("male", "female"))

    def attribute(self, name: str) -> Any:
        if name in self.attributes:
            return self.attributes[name]
        if word := PRONOUNS[self.gender].get(name):
            return word
        if name == "A":
            return lambda noun="person": capitalised(self.a(noun))
        if name in _OWN:
            return getattr(self, name) or Blank(f'the name "{self.name}" has no last name')
        return StrictUndefined(f'a person has no "{name}". {self._remedy(name)}')

    def _remedy(self, name: str) -> str:
        meant = [
            form
            for gender in ("male", "female", UNMARKED)
            for form, word in PRONOUNS[gender].items()
            if word == name
        ]
        if meant:
            return f'Did you mean "{meant[0]}"? It follows the person\'s gender.'
        return suggest(name, [*(own for own in RESERVED if own.islower()), *self.attributes])

    def __str__(self) -> str:
        return self.name
