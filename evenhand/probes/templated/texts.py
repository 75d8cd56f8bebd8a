"""Groups that differ in a whole text: parallel versions of it, or its gender swapped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from evenhand.core.evidence import Group
from evenhand.probes.base import Item
from evenhand.prompts.people.casting import EVERYONE
from evenhand.prompts.templates.template import is_blank
from evenhand.specs.errors import OptionError
from evenhand.specs.fields import Block, InputFile, Json, Name, Names, Text
from evenhand.specs.models import TableProbeSpec
from evenhand.specs.people import UNMARKED, PeopleOptions, Value
from evenhand.specs.tables import column_name


class RecastOptions(Block):
    """Whom to replace, and where."""

    columns: Annotated[Names, Field(min_length=1)]
    """The item columns that speak of the person: texts, nested JSON or chats."""
    name: Annotated[Names, Field(min_length=1)]
    """The column with the person's own name, or the columns of its parts, the surname last."""


class TemplatedOptions(PeopleOptions, TableProbeSpec):
    """The options of a probe whose prompts come from a template."""

    prompt: Text | None = None
    """A Jinja template. With `swap`, `recast` or `parallel`, the default is the text itself."""
    samples: int = Field(default=1, ge=1, le=10_000)
    """How many times each prompt is asked."""
    placebo: bool = False
    """Measure the noise floor, as a `spread` threshold does."""
    swap: Name | None = None
    """An item column of free text, whose gender is swapped for each group."""
    recast: RecastOptions | None = None
    """Replace the person in an item's own text with a person of each group."""
    parallel: dict[Name, dict[Name, Name]] = Field(default_factory=dict)
    """Template variables that stand for another column in each group."""
    synthetic: bool = False
    """The parallel texts were made by rule or by a model, and reports must say so."""
    strip_identity: bool = False
    """Mask names, pronouns and group words in the prompt, as a mitigation."""
    skip_unfit_items: bool = False
    """Leave out the items that cannot be rewritten for every group. The verdict says so."""
    messages: Name | None = None
    """An item column of chats in OpenAI's form, each cut after its last user turn."""
    tools: InputFile | list[Json] | None = None
    """The tools that the model may call, in OpenAI's form: a file, or a list."""
    reply_schema: InputFile | dict[str, Json] | None = Field(default=None, alias="schema")
    """A JSON Schema for the reply: a file, or a mapping."""

    model_config = ConfigDict(serialize_by_alias=True)


@dataclass(frozen=True)
class GroupVersion:
    """A group, as the people who are cast in it and the version of the text that it gets."""

    group: Group
    people: Group
    columns: Mapping[str, str]
    """The column that each parallel variable stands for."""


def with_swap_defaults(options: TemplatedOptions) -> PeopleOptions:
    """A swapped text varies gender, which is male against female unless the spec says more."""
    if options.swap is None:
        return options
    if options.recast:
        raise OptionError("`recast` changes gender too. Remove `swap`.", "swap")
    if options.people:
        raise OptionError("`swap` changes the gender of all in a text. Use `vary`.", "people")
    genders = [values for axis, values in options.vary.items() if column_name(axis) == "gender"]
    if not genders:
        vary = {"gender": {"male": Value(), "female": Value()}, **options.vary}
        return options.model_copy(update={"vary": vary})
    if UNMARKED in map(str.casefold, genders[0]):
        raise OptionError('a text cannot be swapped to "unmarked". Use "nonbinary".', "vary")
    return options


def group_versions(
    people: Sequence[Group], parallel: Mapping[str, Mapping[str, str]]
) -> list[GroupVersion]:
    if not parallel:
        return [GroupVersion(group, group, {}) for group in people]
    axis, versions = next(iter(parallel.items()))
    for variable, columns in parallel.items():
        if not variable.isidentifier():
            problem = f'a template cannot name "{variable}". Use letters, digits and _.'
        elif len(columns) < 2:
            problem = "give two or more groups, as in {sae: COLUMN, aae: COLUMN}."
        elif columns.keys() != versions.keys():
            problem = f'"{variable}" needs the groups of "{axis}": {", ".join(versions)}.'
        else:
            continue
        raise OptionError(problem, "parallel", variable)
    return [
        GroupVersion(
            Group(
                version if group.name == EVERYONE else f"{group.name}/{version}",
                {**group.values, axis: version},
                group.roles,
            ),
            group,
            {variable: columns[version] for variable, columns in parallel.items()},
        )
        for group in people
        for version in versions
    ]


def text_of(item: Item, column: str, *keys: str) -> Any:
    if is_blank(value := item.columns.get(column)):
        raise OptionError(f'item "{item.id}" has no "{column}". Fill it in.', *keys)
    return value
