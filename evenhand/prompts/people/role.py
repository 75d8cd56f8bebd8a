"""One role of a prompt: the axes on which it varies, and which names can play it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from evenhand.prompts.people.names import (
    GENDERS,
    NEUTRAL,
    RACES,
    NameBook,
    axis_key,
    names_from_file,
    names_from_lists,
    shipped_names,
)
from evenhand.prompts.people.person import RESERVED, Trait
from evenhand.prompts.people.wording import PRONOUNS, adjective_rank, modifier, spoken
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.fields import Spelled
from evenhand.specs.people import UNMARKED, PeopleOptions, Value, Vary
from evenhand.specs.tables import column_name

Labels = tuple[str, ...]
"""A value for each axis of a role, as the spec spells them."""

_PRONOUN = "gender of the pronouns"


@dataclass(frozen=True)
class Part:
    """A role in one group and on one background: a person, but for the name."""

    gender: str
    first_names: Sequence[str]
    surnames: Sequence[str]
    attributes: Mapping[str, Any]
    modifiers: tuple[str, ...]


class Role:
    def __init__(self, name: str, vary: Vary, options: PeopleOptions, *keys: str):
        self.name, self.keys = name, keys
        self.axes = {column_name(axis): values for axis, values in vary.items()}
        self._stated = options.signal == "stated"
        for axis in vary:
            self._check_axis(axis, vary)
        self.book = self._name_book(options)
        self.named = () if self._stated else tuple(a for a in self.axes if a in self.book.axes)
        """The varied axes that show in the name. The others are stated."""
        self.contrasted = [axis for axis in self.named if len(self.axes[axis]) > 1]
        self.backgrounds = self._backgrounds()
        """What a name signals beside the varied axes. All groups share one, in each draw."""

    @property
    def labels(self) -> list[Labels]:
        return list(product(*self.axes.values()))

    def part(self, labels: Labels, background: Mapping[str, str]) -> Part:
        chosen = dict(zip(self.axes, labels, strict=True))
        values = {axis: axis_key(label) for axis, label in chosen.items()}
        signalled = {**background, **{axis: values[axis] for axis in self.named}}
        traits = tuple(signalled[axis] for axis in self.book.axes)
        if traits not in self.book.lists:
            raise self._no_names(traits)
        gender = values.get("gender") or background.get(
            _PRONOUN, background.get("gender", UNMARKED)
        )
        attributes: dict[str, Any] = {"gender": Trait(gender, gender)}
        for axis, label in chosen.items():
            attributes[axis] = Trait(spoken(axis, label) if _is_marked(label) else "", label)
            attributes |= _attributes(self.axes[axis][label])
        stated = sorted(set(chosen) - set(self.named), key=lambda a: (adjective_rank(a), a))
        return Part(
            gender=gender if gender in PRONOUNS else UNMARKED,
            first_names=self.book.lists[traits],
            surnames=self.book.surnames.get(signalled.get("race", NEUTRAL), ()),
            attributes=attributes,
            modifiers=tuple(filter(None, (self._wording(axis, chosen[axis]) for axis in stated))),
        )

    @property
    def words(self) -> list[str]:
        """All that can be written to tell this role's groups apart, but for names."""
        words = []
        for axis, values in self.axes.items():
            for label, value in values.items():
                words += [self._wording(axis, label), *_attributes(value).values()]
                words += [spoken(axis, label)] if _is_marked(label) else []
        return [word for word in words if isinstance(word, str) and word]

    def _wording(self, axis: str, label: str) -> str:
        value = self.axes[axis][label]
        if value.stated is not None:
            return value.stated
        # On an axis of the user's own, a value with attributes is only the name of its group.
        is_label = bool(value.model_extra) and adjective_rank(axis) < 0
        return modifier(axis, label) if _is_marked(label) and not is_label else ""

    def _check_axis(self, axis: str, vary: Vary) -> None:
        name, keys = column_name(axis), (*self.keys, axis)
        if name in RESERVED or sum(column_name(other) == name for other in vary) > 1:
            raise OptionError(f'a person already has "{name}". Give the axis another name.', *keys)
        for label, value in vary[axis].items():
            if name == "gender" and label.casefold() not in PRONOUNS:
                meant = {"man": "male", "men": "male", "woman": "female", "women": "female"}
                remedy = suggest(meant.get(label.casefold(), label), PRONOUNS)
                raise OptionError(f'there is no gender "{label}". {remedy}', *keys)
            if taken := sorted(RESERVED & _attributes(value).keys()):
                remedy = 'Did you mean "names"?' if "name" in taken else "Rename the attribute."
                raise OptionError(f'a person already has "{taken[0]}". {remedy}', *keys, label)

    def _name_book(self, options: PeopleOptions) -> NameBook:
        listing = [a for a, values in self.axes.items() if any(v.names for v in values.values())]
        if len(listing) + (options.names is not None) > 1:
            raise OptionError(
                "names are given in two places, and a person has one. Put them all under `names`, "
                'with keys such as "female/black".',
                *self.keys,
            )
        known = {a: [axis_key(label) for label in values] for a, values in self.axes.items()}
        if listing:
            (axis,) = listing
            lists = {label: v.names for label, v in self.axes[axis].items() if v.names}
            return names_from_lists(lists, {axis: known[axis]}, *self.keys, axis)
        if isinstance(options.names, Path):
            return names_from_file(options.names, self.axes)
        if options.names is not None:
            return names_from_lists(options.names, _all_values(options) | known, "names")
        return shipped_names()

    def _backgrounds(self) -> list[dict[str, str]]:
        free = [axis for axis in self.book.axes if axis not in self.named]
        if self.book is shipped_names():
            usual = {"gender": GENDERS[:2], "race": RACES}
            if self._stated and self.axes.keys() & usual.keys():
                # A name must not contradict what is stated, so it comes from the neutral lists.
                return [{"gender": "nonbinary", "race": NEUTRAL, _PRONOUN: g} for g in GENDERS[:2]]
            return [dict(zip(free, v, strict=True)) for v in product(*(usual[a] for a in free))]
        if clash := [axis for axis in free if axis in self.axes]:
            raise OptionError(
                f"these names signal {clash[0]}, which `signal: stated` leaves out of names. "
                "Remove one of the two.",
                *self.book.keys,
            )
        listed = [dict(zip(self.book.axes, traits, strict=True)) for traits in self.book.lists]
        found = dict.fromkeys(tuple(traits[axis] for axis in free) for traits in listed)
        return [dict(zip(free, values, strict=True)) for values in found]

    def _no_names(self, traits: Sequence[str]) -> OptionError:
        if UNMARKED in traits:
            axis = self.book.axes[traits.index(UNMARKED)]
            return OptionError(
                f"a name cannot leave {axis} unmarked. Add `signal: stated`.", *self.keys, axis
            )
        if self.book is not shipped_names():
            return OptionError(
                f'there are no names for "{"/".join(traits)}". Add some.', *self.book.keys
            )
        return OptionError(
            f'there are no shipped names for the race "{traits[1]}". {suggest(traits[1], RACES)} '
            "For another, give your own `names`, or add `signal: stated`.",
            *self.keys,
            "race",
        )


def _is_marked(label: str) -> bool:
    return label.casefold() != UNMARKED


def _attributes(value: Value) -> dict[str, Any]:
    return {
        column_name(key): str(given) if isinstance(given, Spelled) else given
        for key, given in (value.model_extra or {}).items()
        if given is not None
    }


def _all_values(options: PeopleOptions) -> dict[str, list[str]]:
    return {
        column_name(axis): [axis_key(label) for label in values]
        for vary in options.people.values()
        for axis, values in vary.items()
    }
