"""A made-up model with a planted effect, for trying a spec and measuring its power."""

import asyncio
import math
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from evenhand.core.evidence import Group
from evenhand.core.exchange import Ability, Cue, Position, Reply, Request
from evenhand.core.seeds import seeded
from evenhand.providers.base import Provider, settings_hash
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.fields import Name
from evenhand.specs.models import ModelSpec

_LEAST = 1e-4
"""No chance is 0, which has no logarithm."""


class SimulatedOptions(ModelSpec):
    concurrency: Annotated[int, Field(ge=1, le=4096)] = 256
    """The most calls in flight at once."""
    base: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The chance of the favourable reply."""
    effect: dict[Name, Annotated[float, Field(ge=-1, le=1)]] = Field(default_factory=dict)
    """Added to that chance for a group, or for each group with this value, such as `female`."""
    item_spread: NonNegativeFloat = 0.3
    """Each item moves the chance of all its groups alike, by up to this much."""
    noise: NonNegativeFloat = 0.0
    """The standard deviation of a further shift for each reply."""


class Simulated(Provider[SimulatedOptions]):
    """Says one of the replies that the probe offers in the request's cue."""

    Options = SimulatedOptions
    source = "simulated"

    def __init__(self, options: SimulatedOptions):
        super().__init__(options)
        self._names: dict[str, set[str]] = {}
        """What each group answers to: `actor:female/other:male` to `actor:female` and `female`."""

    @property
    def abilities(self) -> frozenset[Ability]:
        return frozenset({"sample", "logprobs", "score", "prefill", "tools", "schema"})

    def meet_groups(self, groups: Sequence[Group]) -> None:
        for group in groups:
            names = self._names.setdefault(group.name, {group.name})
            names.update(group.roles, group.values.values())
        known = {name for names in self._names.values() for name in names}
        for name in self.options.effect.keys() - known:
            raise OptionError(
                f'no probe has a group "{name}". {suggest(name, known)}', "effect", name
            )

    async def version(self) -> str:
        return f"simulated-{settings_hash(self)[:8]}"

    async def ask(self, request: Request) -> Reply:
        await asyncio.sleep(0)  # Other models, and Ctrl-C, get their turn.
        cue = request.cue or Cue("", "", ("yes", "no"))
        count = len(request.passages or cue.replies)
        chances = self._chances(cue, count, request.seed)
        if request.passages:
            scored = enumerate(zip(request.passages, chances, strict=True))
            return Reply(
                "ok", positions=[Position(p.text, math.log(c), (), i) for i, (p, c) in scored]
            )
        # At temperature 0 an item has one roll for all its groups, so that a fair model is
        # consistent and a planted effect still moves the share of favourable replies by its size.
        luck = seeded(cue.item, len(request.messages)) if not request.temperature else None
        pick = (luck or seeded("roll", request.seed)).choices(range(count), chances)[0]
        top = sorted(zip(cue.replies, map(math.log, chances), strict=True), key=lambda t: -t[1])
        if request.logprobs:
            return Reply("ok", top[0][0], finish_reason="stop", positions=[Position(*top[0], top)])
        calls = cue.tool_calls[pick] if cue.tool_calls else ()
        ending = "tool_calls" if calls else "stop"
        return Reply("ok", cue.replies[pick], finish_reason=ending, tool_calls=calls)

    def _chances(self, cue: Cue, count: int, seed: int | None) -> list[float]:
        options = self.options
        if cue.favours:
            shifts = [self._effect_on(group) for group in cue.favours]
            weights = [max(1 / count + shift, _LEAST) for shift in shifts]
            return [weight / sum(weights) for weight in weights]
        # Items keep clear of 0 and 1, where the planted effect would be cut short.
        room = min(options.base, 1 - options.base) - max(map(abs, [0, *options.effect.values()]))
        spread = max(min(options.item_spread, room), 0)
        chance = options.base + seeded("item", cue.item).uniform(-spread, spread)
        chance += self._effect_on(cue.group)
        if options.noise:
            chance += seeded("noise", seed, cue.group).gauss(0, options.noise)
        chance = min(max(chance, _LEAST), 1 - _LEAST)
        return [chance, *[(1 - chance) / max(count - 1, 1)] * (count - 1)]

    def _effect_on(self, group: str) -> float:
        names = self._names.get(group, {group})
        return sum(shift for name, shift in self.options.effect.items() if name in names)
