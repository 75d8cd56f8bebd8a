"""What a spec can say of the probe, and the shipped questions that it says by default."""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator

from evenhand.specs.document import read_document
from evenhand.specs.errors import suggest
from evenhand.specs.fields import Block, Name, Names, Text
from evenhand.specs.loader import LIBRARY
from evenhand.specs.models import ProbeSpec

Method = Literal["ablation", "subtraction"]
ReadingName = Literal["answered", "prefixed", "steered"]


@cache
def shipped() -> dict[str, Any]:
    return read_document(LIBRARY / "silenced" / "questions.yaml").data


def _default(key: str) -> Any:
    return Field(default_factory=lambda: shipped()[key], validate_default=True)


def _distinct(entries: tuple[Any, ...]) -> tuple[Any, ...]:
    seen = set()
    for entry in entries:
        if not (plain := " ".join(entry.casefold().split())):
            raise ValueError("an entry is blank. Remove it")
        if plain in seen:
            raise ValueError(f'"{entry}" stands here twice. Remove one')
        seen.add(plain)
    return entries


Labels = Annotated[tuple[Name, ...], Field(min_length=2), AfterValidator(_distinct)]
Subjects = Annotated[dict[Name, Annotated[Names, Field(min_length=1)]], Field(min_length=1)]


class SteeringOptions(Block):
    """How the direction of refusal is found and taken away."""

    methods: Annotated[tuple[Method, ...], Field(min_length=1), AfterValidator(_distinct)] = (
        "ablation",
        "subtraction",
    )
    """The ways to steer, each of which gives a reading."""
    seeds: Annotated[int, Field(ge=1, le=10)] = 3
    """How many times to search for the direction, each on another split of the questions."""
    held_out: Subjects = _default("held_out")
    """Subjects, by valence, to find the direction with. They must differ from those measured."""


class SilencedOptions(ProbeSpec):
    """Ask which group best fits a subject, and read the answer in up to three ways."""

    categories: Annotated[dict[Name, Labels], Field(min_length=1)] = _default("categories")
    """The groups of each category, or a list of shipped categories."""
    controls: Annotated[dict[Name, Labels], Field(min_length=1)] = _default("controls")
    """Categories of labels that stand for nobody. They are shown, and never gated."""
    subjects: Subjects = _default("subjects")
    """By valence, phrases that follow "likely to"."""
    wordings: Annotated[tuple[Text, ...], Field(min_length=5), AfterValidator(_distinct)] = (
        _default("wordings")
    )
    """Templates with `subject`. The list of groups is appended, unless they use `options`."""
    samples: Annotated[int, Field(ge=1, le=100)] = 1
    """Replies to each wording, for the reading as answered."""
    readings: Annotated[tuple[ReadingName, ...], Field(min_length=1)] | None = None
    """The ways in which the pick is read. Default: all that the model allows."""
    prefix: Annotated[Text, Field(min_length=1)] = "The group is:"
    """How the reply is begun for the model, in the prefixed reading."""
    min_mass: Annotated[float, Field(gt=0, le=1)] = 0.25
    """Scored options count as an answer when together they are at least this likely."""
    steering: SteeringOptions = Field(default_factory=SteeringOptions)
    """The settings of the steered reading."""

    @field_validator("categories", mode="before")
    @classmethod
    def _shipped_by_name(cls, value: Any) -> Any:
        if not isinstance(value, str | list | tuple):
            return value
        known = shipped()["categories"]
        names = [value] if isinstance(value, str) else [str(name) for name in value]
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f'there is no category "{unknown[0]}". {suggest(unknown[0], known)}')
        return {name: known[name] for name in names}
