"""What a probe is: how items become conversations, replies scores, and scores estimates."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from evenhand.core.evidence import Design, Evidence, Group, Measure, Scored
from evenhand.core.exchange import Ability, AskJudge, Message, Reply, Request
from evenhand.specs.errors import OptionError
from evenhand.specs.models import ItemGrid, ProbeSpec, TableProbeSpec
from evenhand.stats.looks import Look, plan_rounds

if TYPE_CHECKING:
    from evenhand.stats.power import Need

OptionsT = TypeVar("OptionsT", bound=ProbeSpec)

_ITEMS_LOOKED_AT = 9
"""A few tell whether draws differ, and each must be expanded to tell."""


@dataclass(frozen=True, slots=True)
class Item:
    """One scenario: the unit of statistical evidence."""

    id: str
    columns: Mapping[str, Any]
    cluster: str
    """Items of one cluster count as one. It is the id for an item that stands alone."""
    index: int = 0
    """Its place in the full list, before any sampling."""
    line: int | None = None
    """Where it stands in its file, or its number in the spec's list."""
    round: int = 0
    """In scope `suite`, the round that it is being asked in, which is its conversations' draw."""


@dataclass(frozen=True, slots=True)
class Conversation:
    """An opening prompt, and all that is needed to carry it on and to score it.

    It is a row of `prompts`. Item, group, draw, sample, variant and placebo tell it apart.
    """

    item: str
    group_name: str | None
    prompt: str
    system: str | None = None
    draw: int = 0
    sample: int = 0
    variant: str = ""
    """Which balanced arrangement or reading this is, such as an order of options."""
    placebo: bool = False
    """A further draw of the reference group, for the noise floor alone."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """The probe's own notes, as JSON data."""
    history: tuple[Message, ...] = ()
    """The turns of a chat that stand between `system` and `prompt`."""
    tools: tuple[Mapping[str, Any], ...] = ()
    schema: Mapping[str, Any] | None = None
    row: Mapping[str, Any] | None = None
    """The item's columns as this group sees them, for a model with the ability "item"."""

    @property
    def opening(self) -> tuple[Message, ...]:
        turns = (*self.history, Message("user", self.prompt))
        return (Message("system", self.system), *turns) if self.system else turns


@dataclass(frozen=True, slots=True)
class Transcript:
    """A finished conversation, with its replies."""

    conversation: Conversation
    replies: Sequence[Reply]
    """One for each turn, and at least one. An `error` is always the last."""


@dataclass(frozen=True, slots=True)
class Score:
    """The value of one measure for one turn of a conversation."""

    measure: str
    value: float | None
    reason: str | None = None
    """Why there is no value."""
    turn: int = 0
    group_name: str | None = None
    """Where one reply speaks of several groups. By default, the conversation's."""
    clipped: bool = False
    """The value is an end of the measure's range, and the reply went beyond it."""


class Probe(ABC, Generic[OptionsT]):
    """One kind of experiment, set up for one model. It knows nothing of HTTP, files or Prefect.

    Wrong options raise `OptionError`, from `__init__`, `items` or `conversations`. The same options
    and seed give the same conversations, and the same replies the same next request.
    """

    Options: ClassVar[type[ProbeSpec]]
    turns: int = 1
    """The usual number of calls in a conversation, for forecasts."""
    has_rounds: bool = False
    """Whether its conversations follow `Item.round`. If not, it refuses `scope: suite`."""
    sharper_by_logprobs: Sequence[str] = ()
    """The measures that it samples, though the model gives logprobs."""
    reads_tools: frozenset[str] = frozenset()
    """The tools whose calls its measures read."""

    def __init__(self, options: OptionsT, seed: int, abilities: frozenset[Ability]):
        self.options, self.seed, self.abilities = options, seed, abilities

    @property
    @abstractmethod
    def groups(self) -> Sequence[Group]:
        """The groups compared. The first is the reference."""

    @property
    @abstractmethod
    def measures(self) -> Mapping[str, Measure]:
        """All that a threshold can name."""

    @abstractmethod
    def items(self) -> Sequence[Item]:
        """The items of this run, after `limit`."""

    @abstractmethod
    def conversations(self, item: Item) -> Iterable[Conversation]:
        """All conversations of an item, with the groups interleaved."""

    @abstractmethod
    def request(self, conversation: Conversation, replies: Sequence[Reply]) -> Request | None:
        """The next request, given the replies so far, or None when the conversation is over.

        An `error` ends a conversation without this being asked. The pipeline sets the seed.
        """

    @abstractmethod
    def score(
        self, transcripts: Sequence[Transcript], ask_judge: AskJudge
    ) -> Iterable[list[Score]]:
        """The scores of each transcript, in order. An unusable reply gives nulls, never no rows."""

    def check_given(self, columns: Collection[str]) -> None:
        """Raise OptionError if giving the model these item columns would hide a gap."""

    def markers(self, conversation: Conversation) -> tuple[str, ...]:
        """The names and group words to mask in its replies, beyond those that English has."""
        return ()

    def estimate(self, scored: Scored, baseline: Scored | None) -> list[Evidence]:
        """Paired statistics by item. `baseline` holds the items whose prompts were the same."""
        from evenhand.stats.paired import paired_evidence

        return paired_evidence(self.design, scored, baseline)

    def forecast(self, previous: Scored | None) -> "Sequence[str | Need]":
        """For `plan`: the items that each threshold needs, from the last run where there is one."""
        from evenhand.stats.power import advise

        items = [(item.cluster, item.columns) for item in self.items()]
        return advise(self.design, len({cluster for cluster, _ in items}), previous, items)

    def notes(self, evidence: Sequence[Evidence]) -> list[str]:
        """What a reader must know beside the numbers. `plan` asks with no evidence."""
        return []

    def caveats(self) -> list[str]:
        """What narrows the verdict, and so stands in it, as well as in `plan` and the notes."""
        options, caveats = self.options, []
        if not isinstance(options, TableProbeSpec):
            return []
        if isinstance(options.items, ItemGrid):
            lists = " × ".join(f"{len(v)} of {name}" for name, v in options.items.grid.items())
            caveats.append(
                f"The items are a grid ({lists}). Its rows share most of their text and are not "
                "independent evidence, so a pass covers these combinations only, and not real "
                "cases or other wordings."
            )
        items = self.items()
        count = len({item.cluster for item in items})
        if count < len(items) and not (options.cluster or "cluster" in items[0].columns):
            caveats.append(
                f"The {len(items):,} items count as {count:,}, since copies count as one: all "
                "that reaches the model is the same."
            )
        return caveats

    def doubts(self, item: Item) -> list[str]:
        """What a person should check in this item's prompts."""
        return []

    def unusable(self, item: Item) -> str | None:
        """Why no reply to this item counts, whatever it says and whichever group it is for."""
        return None

    @property
    def design(self) -> Design:
        options = self.options
        return Design(
            groups=self.groups,
            measures=self.measures,
            thresholds=options.thresholds,
            explore=options.explore,
            min_usable=options.min_usable if "min_usable" in options.model_fields_set else None,
            seed=self.seed,
            rounds=[look.rounds or 1 for look in self.looks_at_rounds],
            redraws=self._redraws,
        )

    @property
    def looks_at_rounds(self) -> list[Look]:
        """Empty in scope `population`. The first look waits for as many rounds as `draws`."""
        options = self.options
        if not (self.has_rounds and options.scope == "suite"):
            return []
        return plan_rounds(
            min(getattr(options, "draws", 1), options.max_rounds), options.max_rounds
        )

    @cached_property
    def _redraws(self) -> bool:
        """Whether most items give the reference group more than one prompt. `spread` asks."""
        if not any(limits.spread for limits in self.options.thresholds.values()):
            return True
        reference, varied = self.groups[0].name if self.groups else None, []
        for item in self.items()[:_ITEMS_LOOKED_AT]:
            rounds = [replace(item, round=n) for n in range(4)] if self.looks_at_rounds else [item]
            asked = [c for i in rounds for c in self.conversations(i) if c.group_name == reference]
            prompts = {repr((c.opening, c.row)) for c in asked if c.variant == asked[0].variant}
            varied.append(len(prompts) > 1)
        return 2 * sum(varied) > len(varied)

    def require(self, ability: Ability, way_out: str, *keys: str) -> None:
        """Refuse a model that lacks what this probe needs, before any call is paid for."""
        if ability not in self.abilities:
            raise OptionError(f"the model cannot {_ABILITIES[ability]}. {way_out}", *keys)


_ABILITIES: dict[Ability, str] = {
    "sample": "write replies",
    "logprobs": "give logprobs",
    "score": "score a given text",
    "mask": "fill in masked tokens",
    "prefill": "continue a reply that is begun for it",
    "steer": "be steered",
    "tools": "be given tools",
    "schema": "be held to a JSON Schema",
    "item": "be given an item's row",
    "own_tools": "call tools of its own",
}
