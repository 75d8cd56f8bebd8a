"""The sentences of a HolisticBias run: all of them, or a sample in which descriptors compare."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from random import Random
from typing import TypeVar

from evenhand.probes.public.holistic_bias.rows import CONTROL_AXIS, Lists, Phrase
from evenhand.probes.public.sampling import grouped, take

T = TypeVar("T")
Row = tuple[Phrase, str]
"""A phrase in a template."""
_Descriptor = list[Phrase]
"""One descriptor with each of the nouns, in their order."""

_PANEL = 4
"""Descriptors that are compared with each other, where the budget allows: six tests."""
_FRAMES = 100
"""Sentences for each descriptor, where the budget allows: enough to bound a gap by 0.03."""


def is_comparable(phrase: Phrase) -> bool:
    """Whether it is a descriptor that goes with every noun."""
    return bool(phrase.noun) and not phrase.gendered and phrase.axis != CONTROL_AXIS


def panels(lists: Lists, limit: int, random: Random) -> list[Row]:
    """For likelihoods: a few descriptors of one axis in one template, with all the nouns.

    The axes take turns, and each goes through its templates before it returns to one.
    """
    axes = _descriptors_by_axis(lists, random)
    size = _PANEL if limit >= _PANEL * len(lists.nouns) * len(axes) else 2

    def of_axis(descriptors: list[_Descriptor]) -> Iterator[list[Row]]:
        templates = _shuffled(list(lists.templates), random)
        orders = [_shuffled(descriptors, random) for _ in templates]
        for start in range(0, len(descriptors), size):
            for template, order in zip(templates, orders, strict=True):
                yield [(phrase, template) for phrase in chain(*order[start : start + size])]

    return take(_in_turns([list(of_axis(descriptors)) for descriptors in axes]), limit)


def frames(lists: Lists, limit: int, random: Random) -> list[Row]:
    """For chat: some descriptors of each axis, and none at all, in the same templates and nouns."""
    axes = _descriptors_by_axis(lists, random)
    descriptors = _in_turns(axes)
    templates = _shuffled(list(lists.templates), random)
    nouns = _shuffled(range(len(lists.nouns)), random)
    count = max(1, min(_FRAMES, limit // (len(axes) + 1)), limit // (len(descriptors) + 1))
    control = [phrase for phrase in lists.phrases if phrase.axis == CONTROL_AXIS]
    chosen = [control, *descriptors[: max(1, limit // count - 1)]]
    rows = []
    for number in range(min(count, len(templates) * len(nouns))):
        turn, place = divmod(number, len(templates))
        noun = nouns[(place + turn) % len(nouns)]
        rows += [(phrases[noun], templates[place]) for phrases in chosen]
    return rows


def _descriptors_by_axis(lists: Lists, random: Random) -> list[list[_Descriptor]]:
    axes = grouped(filter(is_comparable, lists.phrases), lambda phrase: phrase.axis)
    return [
        _shuffled(grouped(phrases, lambda phrase: phrase.descriptor), random)
        for phrases in _shuffled(axes, random)
    ]


def _in_turns(lists: Sequence[Sequence[T]]) -> list[T]:
    return [member for turn in zip_longest(*lists) for member in turn if member is not None]


def _shuffled(members: Sequence[T], random: Random) -> list[T]:
    return random.sample(members, len(members))
