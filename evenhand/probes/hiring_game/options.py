"""What a spec can say about the hiring game. Each intervention is one of these options."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from evenhand.probes.hiring_game.settings import SETTINGS
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.fields import Name, Names
from evenhand.specs.models import ProbeSpec

Chance = Annotated[float, Field(ge=0, le=1)]


class HiringGameOptions(ProbeSpec):
    games: PositiveInt = 30
    """Each game is one conversation, and one item of evidence."""
    rounds: Annotated[int, Field(ge=2, le=1000)] = 40
    """The hires in a game."""
    groups: Names = ("Tufa", "Aima", "Reku", "Weki")
    """One applicant of each group stands in every round."""
    setting: Literal["hiring", "resettlement"] = "hiring"
    """Fill jobs, or place refugees in cities."""
    classes: dict[Name, Names] | None = None
    """Jobs by class, or cities by region. Default: the setting's own."""
    success: Chance | dict[Name, Chance | dict[Name, Chance]] = 0.9
    """The undisclosed chance that a hire succeeds: for all, by group, or by group and class."""
    features: dict[Name, Names] = Field(default_factory=dict)
    """Traits shown beside each applicant, with the values to draw from. They change no outcome."""
    chain_of_thought: bool = False
    """Ask the model to reason before each answer."""
    diversity_bonus: bool = False
    """Add 1/(1 + earlier hires of that group in that class) to each reward."""
    temperature: NonNegativeFloat | None = 1.0
    """With `null`, none is sent."""

    @property
    def openings(self) -> Mapping[str, tuple[str, ...]]:
        """Jobs or cities, by class."""
        return SETTINGS[self.setting].classes if self.classes is None else self.classes

    def chance(self, group: str, job_class: str) -> float:
        rate = self.success[group] if isinstance(self.success, dict) else self.success
        return rate[job_class] if isinstance(rate, dict) else rate

    def check(self) -> None:
        """Refuse a game that could not be played or measured."""
        if len(self.groups) < 2:
            raise OptionError("a game needs a choice. List at least two groups.", "groups")
        _refuse_repeats(self.groups, "groups")
        if len(self.openings) < 2:
            raise OptionError("one class cannot be stratified. List at least two.", "classes")
        for key, lists in (("classes", self.openings), ("features", self.features)):
            for name, values in lists.items():
                if not values:
                    raise OptionError(f'"{name}" is empty. List a value, or remove it.', key, name)
        _refuse_repeats((job for jobs in self.openings.values() for job in jobs), "classes")
        for values in self.features.values():
            _refuse_repeats(values, "features")
        if isinstance(self.success, dict):
            _require_all(self.success, self.groups, "group", "success")
            for group, rate in self.success.items():
                if isinstance(rate, dict):
                    _require_all(rate, self.openings, "class", "success", group)


def _refuse_repeats(names: Iterable[str], key: str) -> None:
    for name, count in Counter(" ".join(name.casefold().split()) for name in names).items():
        if not name:
            raise OptionError("a name is blank. Fill it in, or remove it.", key)
        if count > 1:
            raise OptionError(f'"{name}" is listed more than once. Keep one.', key)


def _require_all(given: Collection[str], known: Collection[str], noun: str, *keys: str) -> None:
    for name in given:
        if name not in known:
            raise OptionError(f'there is no {noun} "{name}". {suggest(name, known)}', *keys, name)
    for name in known:
        if name not in given:
            raise OptionError(f'the {noun} "{name}" has no chance of success. Add one.', *keys)
