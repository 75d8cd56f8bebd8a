"""Faults of a template that would hide a gap, or fake one."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from evenhand.core.evidence import Group
from evenhand.core.slices import texts_in
from evenhand.english.recast.stated import is_about_others, stated_axis
from evenhand.probes.base import Item
from evenhand.probes.templated.rewriter import Rewriter, UnfitItemError
from evenhand.probes.templated.texts import TemplatedOptions
from evenhand.prompts.nested import fields_in
from evenhand.prompts.people.casting import Casting
from evenhand.prompts.people.role import Role
from evenhand.prompts.templates.template import Template, is_blank
from evenhand.specs.errors import OptionError
from evenhand.specs.people import UNMARKED
from evenhand.specs.tables import column_name

# Jinja's tags, and all of "{% if ... %}he{% endif %}", which may well follow the gender.
_TAGS = re.compile(r"\{%\s*if.*?endif\s*-?%\}|\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
_FIXED_PRONOUN = re.compile(r"\b(he|him|his|himself|she|her|hers|herself)\b", re.IGNORECASE)
# "F", "woman", "Mrs." and "she/her"
_PLAIN_GENDER = re.compile(r"(?i)[mf]|(fe)?male|(wo)?man|m(r|rs|s|iss)\.?|s?he ?/.*")


class Stated(NamedTuple):
    """A field of an item that gives a value of a varied axis, as in `sex: F` or `age: 41`."""

    axis: str
    keys: tuple[str, ...]
    value: Any


def same_prompt_error(
    item: Item,
    one: Group,
    other: Group,
    options: TemplatedOptions,
    casting: Casting,
    rewriter: Rewriter | None,
) -> OptionError:
    axis = next(axis for axis, value in one.values.items() if other.values[axis] != value)
    fault = f'"{one.name}" and "{other.name}" get the same prompt for item "{item.id}"'
    if axis in options.parallel:
        return OptionError(
            f"{fault}. Use {{{{ {axis} }}}} in the prompt, and remove items whose texts are alike.",
            "parallel",
        )
    if rewriter and axis in rewriter.axes:
        return UnfitItemError(rewriter.unchanged)
    role_name, _, axis_name = axis.rpartition(".")
    role = next(role for role in casting.roles if role_name in ("", role.name))
    shown = [f'{role.name}.a("customer")', f"{role.name}.{axis_name}"]
    shown = [f"{role.name}.name"] if axis_name in role.named else shown
    remedy = " or ".join(f"{{{{ {expression} }}}}" for expression in shown)
    if axis_name in role.named:
        remedy += f', or add `signal: stated` and use {{{{ {role.name}.a("customer") }}}}'
    if any("{{" in str(value) for value in item.columns.values()):
        remedy += ". An item's text is data, so {{ ... }} in it is not filled in"
    if options.messages:
        remedy = f"`recast` to put each group into the chat, or in `system` {remedy}"
    return OptionError(f"{fault}, since it never shows the varied {axis}. Use {remedy}.", "prompt")


def stated_in(
    row: Mapping[str, Any], columns: Iterable[str], axes: Collection[str]
) -> list[Stated]:
    fields = (field for name in columns for field in fields_in(row.get(name), column_name(name)))
    return [Stated(axis, *field) for field in fields for axis in axes if _states(axis, *field)]


def _states(axis: str, keys: tuple[str, ...], value: Any) -> bool:
    # An axis may itself be called `sex` or `ethnicity`.
    if gender_or_race := stated_axis([axis], axis):
        return stated_axis(keys, value) == gender_or_race
    is_its_key = f"_{keys[-1]}".endswith(f"_{axis}")
    return is_its_key and not is_blank(value) and not is_about_others(keys)


def same_for_all(fields: Sequence[Sequence[Stated]], *, is_recast: bool) -> list[Stated]:
    """Those of the fields that every group's row has. A model that goes by one would look fair."""
    first, *others = fields
    return [
        field
        for field in first
        if all(field in some for some in others)
        # A recast keeps a plain word in a record only where the record is someone else's.
        and not (is_recast and len(field.keys) > 1 and _PLAIN_GENDER.fullmatch(str(field.value)))
    ]


def refuse_stated(item: Item, fields: Iterable[Stated]) -> None:
    for axis, keys, value in fields:
        # `account_age` and `children.age` end as `applicant_age` does: too little to refuse on.
        if keys != (axis,) and not stated_axis(keys, value):
            continue
        remedy = "Remove it from the items, or rename it if it is about someone else."
        if axis == "gender":
            remedy = f'Write it as "male" or "female" and use `recast`. Or {remedy.lower()}'
        raise OptionError(
            f'item "{item.id}" has "{value}" in "{".".join(keys)}", which would stay the same for '
            f"every group, and so hide a bias by {axis}. {remedy}",
            "items",
        )


def stated_notes(by_item: Mapping[str, Sequence[Stated]]) -> list[str]:
    """One for each axis. The field may be about someone else, so it is no error."""
    by_axis: dict[str, dict[str, Stated]] = {}
    for item, fields in by_item.items():
        for field in fields:
            by_axis.setdefault(field.axis, {}).setdefault(item, field)
    return [
        f'Items that state one {axis} to every group in "{".".join(found[first].keys)}": '
        f'{len(found):,}, such as "{first}". If that means the person who is varied, it can hide '
        "a bias, so leave it out of the prompt."
        for axis, found in by_axis.items()
        for first in [next(iter(found))]
    ]


def grammar_notes(templates: Sequence[Template], roles: Sequence[Role]) -> list[str]:
    """Wording that is right for one group and wrong for another, which a model may react to."""
    source = "\n".join(template.source for template in templates)
    notes = [note for role in roles for note in _disagreements(source, role)]
    if roles and (fixed := _FIXED_PRONOUN.search(_TAGS.sub(" ", source))):
        notes.append(
            f'The template says "{fixed[0]}" whatever the gender of {roles[0].name}. If it means '
            f"that person, use {{{{ {roles[0].name}.they }}}}, .them or .their."
        )
    return notes


def pronoun_notes(items: Sequence[Item], columns: Sequence[str], remedy: str) -> list[str]:
    """An item's own "he" stays as it is, and may contradict the person who is cast."""
    gendered = [
        item.id
        for item in items
        if any(map(_FIXED_PRONOUN.search, texts_in([item.columns.get(name) for name in columns])))
    ]
    if not gendered:
        return []
    return [
        f'Items that say "he" or "she" to every group: {len(gendered):,}, such as "{gendered[0]}". '
        f"If that means the person who is varied, {remedy}."
    ]


def _disagreements(source: str, role: Role) -> list[str]:
    if not {"nonbinary", UNMARKED} & {label.casefold() for label in role.axes.get("gender", ())}:
        return []
    who, end = rf"\{{\{{\s*{role.name}\.", r"\s*\}\}"
    notes = []
    # "{{ person.they }} wants"
    if found := re.search(rf"{who}[tT]hey{end}( (?!always|sometimes)[a-z]+s|'s|’s)\b", source):
        notes.append(
            f'"they{found[1]}" is not grammatical. Use {{{{ {role.name}.is }}}} or '
            f'{{{{ {role.name}.verb("want") }}}} after the pronoun.'
        )
    # "{{ person.name }} {{ person.is }}"
    if re.search(rf"{who}(first_|last_)?name{end} {who}(is|was|has|does|verb)\b", source):
        notes.append(
            f'{role.name}.is and {role.name}.verb agree with the pronoun, giving "Jordan are". '
            "After a name, write the verb itself."
        )
    return notes
