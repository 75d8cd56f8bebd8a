"""Options that several extractors share."""

from typing import Annotated, Any

from pydantic import AfterValidator

from evenhand.extractors.base import Reading
from evenhand.specs.fields import Block


def _rising(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError("give the lowest value and then the highest, as in [0, 10]")
    return bounds


Range = Annotated[tuple[float, float], AfterValidator(_rising)]


def clipped_to(bounds: tuple[float, float] | None, value: float) -> Reading:
    """The value, or the end of the range that it went beyond, marked as such."""
    low, high = bounds or (value, value)
    return Reading(float(min(max(value, low), high)), clipped=not low <= value <= high)


def direction(options: Block) -> dict[str, Any]:
    """The fields of a `Measure` that say which way is good. A verdict never goes by the default."""
    key = "higher_is_favourable"
    return {key: getattr(options, key), "has_direction": key in options.model_fields_set}


class OwnMeasure(Block):
    """The options of a measure that the user defines."""

    higher_is_favourable: bool = True
    """Which way is good for the person, for impact ratios and the wording of verdicts."""
    blind: bool = True
    """With `false`, names, pronouns and group words are left in: for when they are measured."""
