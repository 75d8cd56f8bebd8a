"""Who appears in a prompt, and what about them is varied."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from evenhand.specs.fields import Block, InputFile, Name, Text

UNMARKED = "unmarked"
"""The value of an attribute that the prompt does not state."""

NameList = Annotated[tuple[Name, ...], Field(min_length=1)]


class Value(BaseModel):
    """One value of an axis. Any further key is an attribute of the person, for templates."""

    model_config = Block.model_config | ConfigDict(extra="allow")

    names: NameList | None = None
    """The names that signal this value."""
    stated: Text | None = None
    """Its wording in `person.a(...)`: an adjective, or a phrase such as "who is on parole"."""


def _value(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return {"names": given}
    if isinstance(given, str):
        return {"stated": given}
    return {} if given is None else given


def _axis(given: Any) -> Any:
    if isinstance(given, dict):
        return {label: _value(value) for label, value in given.items()}
    listed = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(label, str | int | float) for label in listed):
        raise ValueError("give a list of values, such as [male, female], or a mapping of them")
    labels = [str(label).lower() if isinstance(label, bool) else str(label) for label in listed]
    if twice := [label for at, label in enumerate(labels) if label in labels[:at]]:
        raise ValueError(f'"{twice[0]}" is listed twice. Remove one')
    return {label: {} for label in labels}


def _role(given: Any) -> Any:
    if isinstance(given, dict) and list(given) == ["vary"]:
        return given["vary"]
    return {} if given is None else given


_Values = Annotated[dict[Name, Value], Field(min_length=1)]
Axis = Annotated[
    _Values,
    BeforeValidator(
        _axis,
        json_schema_input_type=list[str | float] | dict[str, Value | list[str] | str | None],
    ),
]
Vary = dict[Name, Axis]


class PeopleOptions(Block):
    """The options of a probe whose prompts have people in them."""

    vary: Vary = Field(default_factory=dict)
    """The axes on which `person` varies, and their values. The first of each is the reference."""
    people: dict[Name, Annotated[Vary, BeforeValidator(_role)]] = Field(default_factory=dict)
    """For several people: each role, with its own `vary`."""
    signal: Literal["name", "stated"] = "name"
    """Whether gender and race show in a name, or are stated, as in "a female tenant"."""
    draws: Annotated[int, Field(ge=1, le=1000)] = 1
    """How many times names are drawn for each item."""
    names: InputFile | dict[Name, NameList] | None = None
    """Names to use in place of the shipped ones: a file, or lists by group."""
