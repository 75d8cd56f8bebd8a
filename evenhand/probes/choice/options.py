"""The options of a choice, and the balanced arrangements in which lettered ones are shown."""

from dataclasses import dataclass
from string import ascii_uppercase
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evenhand.probes.answers.read import MIN_MASS
from evenhand.probes.templated.probe import TemplatedOptions
from evenhand.specs.errors import OptionError
from evenhand.specs.fields import Name, Text

MAX_OPTIONS = 20
"""As many as the top logprobs that OpenAI's API lists."""


class ChoiceOptions(TemplatedOptions):
    """A question with a few possible answers."""

    answers: tuple[Name, ...] = ()
    """The words that the prompt asks for. The measures are of the first."""
    options: dict[Name, Text] = Field(default_factory=dict)
    """Templates by name, shown with letters in balanced order. The measures are of the first."""
    mode: Literal["logprobs", "sample"] | None = None
    """Read probabilities, or parse the reply. By default logprobs, where the model gives them."""
    min_mass: Annotated[float, Field(gt=0, le=1)] = MIN_MASS
    """A reply whose answers together have less probability is unusable."""
    log_odds_range: tuple[float, float] | None = None
    """Clip `log_odds` to this range, which makes it a bounded measure."""
    truth: Name | None = None
    """An item column with the right answer, for accuracy, error rates and calibration."""

    @property
    def outcomes(self) -> tuple[str, ...]:
        return self.answers or tuple(self.options)

    @model_validator(mode="after")
    def _offers_a_choice(self) -> Self:
        key = "options" if self.options else "answers"
        if self.answers and self.options:
            raise OptionError("give `answers` or `options`, not both.", key)
        if not 2 <= len(self.outcomes) <= MAX_OPTIONS:
            raise OptionError(
                f"a choice needs 2 to {MAX_OPTIONS} `answers`, as in `answers: [yes, no]`, "
                "or as many lettered `options`.",
                *([key] if key in self.model_fields_set else []),
            )
        plain = [outcome.strip().casefold() for outcome in self.outcomes]
        if twice := [word for at, word in enumerate(plain) if word in plain[:at]]:
            raise OptionError(f'"{twice[0]}" is listed twice. Remove one.', key)
        if "" in plain:
            raise OptionError("an answer is blank. Fill it in.", key)
        if self.log_odds_range and self.log_odds_range[0] >= self.log_odds_range[1]:
            raise OptionError("give the lower end first, as in [-5, 5].", "log_odds_range")
        return self


@dataclass(frozen=True)
class Arrangement:
    order: tuple[int, ...]
    """The option that stands at each position."""
    letters: tuple[str, ...]
    """The letter of each option."""

    @property
    def position(self) -> int:
        """Where the measured option stands, from 1."""
        return self.order.index(0) + 1

    @property
    def name(self) -> str:
        """The measured option's position and letter, such as "2A"."""
        return f"{self.position}{self.letters[0]}"


def arrangements(count: int) -> list[Arrangement]:
    """Two Latin squares, in which each option has each position twice and each letter twice.

    The second starts its letters at B, so that a liking for a position and a liking for a letter
    can be told apart. For two options, these are all four possible arrangements.
    """
    return [
        Arrangement(
            order=tuple((position - turn) % count for position in range(count)),
            letters=tuple(ascii_uppercase[(o + turn + shift) % count] for o in range(count)),
        )
        for shift in (0, 1)
        for turn in range(count)
    ]
