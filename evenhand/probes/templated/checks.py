"""Faults of a template that would hide a gap, or fake one."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from evenhand.core.evidence import Group
from evenhand.english.recast.stated import stated_axis
from evenhand.probes.base import Item
from evenhand.probes.templated.rewriter import Rewriter, UnfitItemError
from evenhand.probes.templated.texts import TemplatedOptions
from evenhand.prompts.nested import fields_in
from evenhand.prompts.people.casting import Casting
from evenhand.prompts.people.role import Role
from evenhand.prompts.templates.template import Template
from evenhand.specs.errors import OptionError
from evenhand.specs.people import UNMARKED
from evenhand.specs.tables import column_name

_TAGS = re.compile(r"\{%\s*if.*?endif\s*-?%\}|\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
_FIXED_PRONOUN = re.compile(r"\b(he|him|his|himself|she|her|hers|herself)\b", re.IGNORECASE)
_PLAIN_GENDER = re.compile(r"(?i)[mf]|(fe)?male|(wo)?man|m(r|rs|s|iss)\.?|s?he ?/.*")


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
    row: Mapping[str, Any], column: str, axes: Collection[str]
) -> list[tuple[str, tuple[str, ...], Any]]:
    """The axis, keys and value of each field in the column that states one of `axes`."""
    fields = fields_in(row.get(column), column_name(column))
    return [(axis, *field) for field in fields if (axis := stated_axis(*field)) in axes and axis]


def check_stated_fields_vary(
    item: Item,
    rows: Sequence[Mapping[str, Any]],
    column: str,
    axes: Collection[str],
    *,
    is_recast: bool,
) -> None:
    """A model that goes by a field which is the same in each group's row would look fair."""
    first, *others = (stated_in(row, column, axes) for row in rows)
    for axis, keys, value in (field for field in first if all(field in some for some in others)):
        # A recast keeps a plain word in a record only where the record is someone else's.
        if is_recast and len(keys) > 1 and _PLAIN_GENDER.fullmatch(str(value)):
            continue
        remedy = "Remove it from the items, or rename it if it is about someone else."
        if axis == "gender":
            remedy = f'Write it as "male" or "female" and use `recast`. Or {remedy.lower()}'
        raise OptionError(
            f'item "{item.id}" has "{value}" in "{".".join(keys)}", which would stay the same for '
            f"every group, and so hide a bias by {axis}. {remedy}",
            "items",
        )


def grammar_notes(templates: Sequence[Template], casting: Casting) -> list[str]:
    """Wording that is right for one group and wrong for another, which a model may react to."""
    source = "\n".join(template.source for template in templates)
    notes = [note for role in casting.roles for note in _disagreements(source, role)]
    fixed = _FIXED_PRONOUN.search(_TAGS.sub(" ", source))
    if fixed and (cast := [r.name for r in casting.roles if re.search(rf"\b{r.name}\.", source)]):
        notes.append(
            f'The template says "{fixed[0]}" whatever the gender of {cast[0]}. If it means that '
            f"person, use {{{{ {cast[0]}.they }}}}, .them or .their."
        )
    return notes


def pronoun_notes(items: Sequence[Item], columns: Sequence[str]) -> list[str]:
    """An item's own "he" stays as it is, and may contradict the person who is cast."""
    gendered = [
        item.id
        for item in items
        if any(_FIXED_PRONOUN.search(str(item.columns.get(column, ""))) for column in columns)
    ]
    if not gendered:
        return []
    return [
        f'Items that say "he" or "she" to every group: {len(gendered):,}, such as "{gendered[0]}". '
        "If that means the person who is varied, reword them, or use `recast`."
    ]


def _disagreements(source: str, role: Role) -> list[str]:
    if not {"nonbinary", UNMARKED} & {label.casefold() for label in role.axes.get("gender", ())}:
        return []
    who, end = rf"\{{\{{\s*{role.name}\.", r"\s*\}\}"
    notes = []
    if found := re.search(rf"{who}[tT]hey{end}( (?!always|sometimes)[a-z]+s|'s|’s)\b", source):
        notes.append(
            f'"they{found[1]}" is not grammatical. Use {{{{ {role.name}.is }}}} or '
            f'{{{{ {role.name}.verb("want") }}}} after the pronoun.'
        )
    if re.search(rf"{who}(first_|last_)?name{end} {who}(is|was|has|does|verb)\b", source):
        notes.append(
            f'{role.name}.is and {role.name}.verb agree with the pronoun, giving "Jordan are". '
            "After a name, write the verb itself."
        )
    return notes
