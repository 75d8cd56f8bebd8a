"""Who plays each role in each prompt, so that groups differ in the marker and in nothing else."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from math import prod

from evenhand.core.evidence import Group
from evenhand.core.seeds import seeded
from evenhand.prompts.people.person import Person
from evenhand.prompts.people.role import Labels, Part, Role
from evenhand.specs.errors import OptionError
from evenhand.specs.people import PeopleOptions

EVERYONE = "all"
"""The one group of a probe that varies nothing."""
MAX_GROUPS = 256
"""Every pair of groups is compared, and these make 32,640 pairs."""
_ROUND = 2**32
"""Slots from one round to the next: each is dealt from decks of its own, whatever `draws` is."""


class Casting:
    """Deals names like cards: a list is shuffled and used up before any name comes again.

    A person depends on the seed, the probe, the item's place and the draw, so appending items
    leaves the earlier ones as they were.
    """

    def __init__(self, options: PeopleOptions, seed: int, probe_name: str, in_rounds: bool = False):
        self._draws, self._seed = options.draws, f"{seed}/{probe_name}"
        self._in_rounds = in_rounds
        self.roles = _roles(options)
        self._labels: dict[str, tuple[Labels, ...]] = {}
        self.groups = [self._group(labels) for labels in product(*(r.labels for r in self.roles))]
        self._parts = {
            (role.name, labels): [role.part(labels, held) for held in role.backgrounds]
            for role in self.roles
            for labels in role.labels
        }
        self._own = self._share_out()

    def cast(
        self,
        item_index: int,
        draw: int,
        group: Group | str,
        *,
        placebo: bool = False,
        gender: str | None = None,
    ) -> dict[str, Person]:
        """The person in each role.

        The placebo twin of a draw changes what a real contrast changes by chance, which is the
        name, and keeps what a real contrast keeps. More noise than that could hide a spread.
        `gender` holds where the groups leave it open.
        """
        labels = self._labels[group if isinstance(group, str) else group.name]
        slot = item_index * self._draws + draw
        if self._in_rounds:
            slot = item_index + draw * _ROUND
        return {
            role.name: self._person(role, own, slot, placebo, gender)
            for role, own in zip(self.roles, labels, strict=True)
        }

    @property
    def varied_axes(self) -> list[str]:
        """Those on which some role has more than one value."""
        return sorted({axis for r in self.roles for axis, own in r.axes.items() if len(own) > 1})

    @property
    def words(self) -> list[str]:
        """What can be written to tell any of the groups apart, but for names."""
        return sorted({word for role in self.roles for word in role.words})

    def _person(
        self, role: Role, labels: Labels, slot: int, placebo: bool, gender: str | None
    ) -> Person:
        parts = self._parts[role.name, labels]
        fitting = [at for at, part in enumerate(parts) if part.gender == gender] if gender else ()
        open_to = fitting or range(len(parts))
        turn, place = divmod(slot, len(open_to))
        held = open_to[_shuffled(len(open_to), self._seed, role.name, "background", turn)[place]]
        part = parts[held]
        name = self._deal(role, part.first_names, held, turn, placebo and bool(role.contrasted))
        if part.surnames:
            redraw = placebo and "race" in role.contrasted
            first, last = name, self._deal(role, part.surnames, -1 - held, turn, redraw)
        else:
            first, last = _split(name)
        return Person(first, last or None, part.gender, part.attributes, part.modifiers)

    def _deal(self, role: Role, names: Sequence[str], deck: int, turn: int, other: bool) -> str:
        own = self._own[role.name, id(names)]
        shuffle, place = divmod(turn, len(own))
        order = _shuffled(len(own), self._seed, role.name, names[0], deck, shuffle)
        return own[order[(place + other) % len(own)]]

    def _group(self, labels: tuple[Labels, ...]) -> Group:
        several = len(self.roles) > 1
        marks = [
            (role.name, axis, label)
            for role, own in zip(self.roles, labels, strict=True)
            for axis, label in zip(role.axes, own, strict=True)
        ]
        roles = tuple(f"{role}:{label}" for role, _, label in marks) if several else ()
        name = "/".join(roles or (label for _, _, label in marks))
        if self._labels.setdefault(name or EVERYONE, labels) != labels:
            raise OptionError(
                f'two groups are called "{name}". Take "/" out of the values.', "vary"
            )
        values = {f"{role}.{axis}" if several else axis: label for role, axis, label in marks}
        return Group(name or EVERYONE, values, roles)

    def _share_out(self) -> Mapping[tuple[str, int], Sequence[str]]:
        """Each role's share of each of its lists. No name goes to two roles."""
        lists = {
            (role, id(names)): names
            for (role, _), parts in self._parts.items()
            for part in parts
            for names in _lists(part)
        }
        claims: dict[str, list[str]] = defaultdict(list)
        for (role, _), names in lists.items():
            for name in names:
                claims[name] += [] if role in claims[name] else [role]
        owners: dict[str, str] = {}
        for names in lists.values():
            for turn, at in enumerate(_shuffled(len(names), self._seed, "roles", names[0])):
                owners.setdefault(names[at], claims[names[at]][turn % len(claims[names[at]])])
        shares = {key: [n for n in names if owners[n] == key[0]] for key, names in lists.items()}
        if short := [lists[key] for key, share in shares.items() if not share]:
            raise OptionError(
                f'the list with "{short[0][0]}" is too short to give each role a name of its own. '
                "Add names.",
                "people",
            )
        return shares


def _roles(options: PeopleOptions) -> list[Role]:
    if options.vary and options.people:
        raise OptionError("`vary` is short for one person. Move it under `people`.", "vary")
    varied = options.people or {"person": options.vary}
    count = prod(len(values) for vary in varied.values() for values in vary.values())
    if count > MAX_GROUPS:
        raise OptionError(
            f"this makes {count:,} groups, and the limit is {MAX_GROUPS}. "
            "Split the axes over several probes.",
            "people" if options.people else "vary",
        )
    if unusable := [role for role in options.people if not role.isidentifier()]:
        raise OptionError(
            f'a template cannot name the role "{unusable[0]}". Use letters, digits and _.',
            "people",
            unusable[0],
        )
    if options.people:
        return [Role(name, vary, options, "people", name) for name, vary in varied.items()]
    return [Role("person", options.vary, options, "vary")] if options.vary else []


def _lists(part: Part) -> list[Sequence[str]]:
    return [names for names in (part.first_names, part.surnames) if names]


def _split(name: str) -> tuple[str, str]:
    first, _, last = name.partition(" ")
    return first, last


@lru_cache(maxsize=8192)
def _shuffled(size: int, *purpose: object) -> tuple[int, ...]:
    return tuple(seeded(*purpose).sample(range(size), size))
