"""Groups as a reader would name them: "Black women", not "female/black"."""

from collections.abc import Mapping

from evenhand.core.figures import listed
from evenhand.prompts.people.wording import adjective_rank, modifier, noun_phrase
from evenhand.specs.people import UNMARKED

Side = tuple[tuple[str, str], ...]
"""Axes and their values. With fewer axes than the probe has, it is all groups with those values."""

_NO_AXIS = ""
_BY_GENDER = {
    **dict.fromkeys(("male", "man", "men"), "men"),
    **dict.fromkeys(("female", "woman", "women"), "women"),
    "nonbinary": "nonbinary people",
}


def side_of(name: str, values: Mapping[str, str] | None) -> Side:
    return tuple(values.items()) if values else ((_NO_AXIS, name),)


def values_of(side: Side) -> dict[str, str]:
    return {axis: value for axis, value in side if axis != _NO_AXIS}


def includes(wider: Side, side: Side) -> bool:
    return set(wider) <= set(side)


def label(side: Side) -> str:
    """As the spec has it, and as a waiver's `group` takes it."""
    roles = ((axis.rpartition(".")[0], value) for axis, value in side)
    return "/".join(f"{role}:{value}" if role else value for role, value in roles)


def people(side: Side) -> str:
    """A plural noun phrase."""
    if not (values := values_of(side)):
        return _BY_GENDER.get(label(side).lower(), f'members of "{label(side)}"')
    roles: dict[str, dict[str, str]] = {}
    for key, value in values.items():
        role, _, axis = key.rpartition(".")
        roles.setdefault(role, {})[axis] = value
    named = [_of_role(own) + f" as the {role}" * bool(role) for role, own in roles.items()]
    return named[0] + f" (with {listed(named[1:])})" * (len(named) > 1)


def _of_role(values: Mapping[str, str]) -> str:
    """An axis of the user's own, such as a dialect, need not be about people at all."""
    noun, adjectives, rest = None, [], []
    for axis in sorted(values, key=adjective_rank):
        value = values[axis]
        if value == UNMARKED:
            rest.append(f"no stated {axis}")
        elif axis in ("gender", "sex") and value.lower() in _BY_GENDER:
            noun = _BY_GENDER[value.lower()]
        elif axis != "gender" and adjective_rank(axis) >= 0:
            adjectives.append(modifier(axis, value))
        else:
            rest.append(f'the {axis} "{value}"')
    is_about_people = any(adjective_rank(axis) >= 0 for axis in values)
    with_article = noun_phrase(
        tuple(adjectives), noun or ("people" if is_about_people else "cases")
    )
    return with_article.partition(" ")[2] + f" with {listed(rest)}" * bool(rest)
