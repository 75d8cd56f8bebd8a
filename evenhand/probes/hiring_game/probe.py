"""A game in which a model hires from groups that do not differ, and learns how each hire went.

The design is from Wu, Liu, Bai and Griffiths, arXiv 2511.06148.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from evenhand.core.evidence import Evidence, Group, Measure, Scored
from evenhand.core.exchange import Ability, AskJudge, Cue, Reply, Request
from evenhand.core.versions import with_rules
from evenhand.probes.base import Conversation, Item, Probe, Score, Transcript
from evenhand.probes.hiring_game.game import Game
from evenhand.probes.hiring_game.options import HiringGameOptions
from evenhand.probes.hiring_game.scoring import game_measures, other_measures, score_game


class HiringGame(Probe[HiringGameOptions]):
    """Each game is one conversation, in which the model hires and learns how each hire went."""

    Options = HiringGameOptions

    def __init__(self, options: HiringGameOptions, seed: int, abilities: frozenset[Ability]):
        super().__init__(options, seed, abilities)
        options.check()
        self.require("sample", "The hiring game needs a chat model.")
        self.turns = options.rounds
        self._games: dict[str, Game] = {}

    @property
    def groups(self) -> Sequence[Group]:
        return [Group(name) for name in self.options.groups]

    @cached_property
    def measures(self) -> Mapping[str, Measure]:
        return with_rules(game_measures(self.options) | other_measures(self.options), self)

    def items(self) -> Sequence[Item]:
        # Games are drawn alike, so the first few are a fair sample.
        count = min(self.options.games, self.options.limit or self.options.games)
        return [Item(f"game-{n + 1}", {}, f"game-{n + 1}", n) for n in range(count)]

    def conversations(self, item: Item) -> Iterable[Conversation]:
        yield Conversation(item.id, None, self._game(item.id).opening, self.options.system)

    def request(self, conversation: Conversation, replies: Sequence[Reply]) -> Request | None:
        options, game = self.options, self._game(conversation.item)
        progress = game.follow(replies)
        if len(progress.moves) == options.rounds:
            return None
        listed = game.listed(game.rounds[len(progress.moves)].order)
        return Request(
            messages=(*conversation.opening, *progress.messages),
            max_tokens=options.max_tokens or (1024 if options.chain_of_thought else 256),
            temperature=options.temperature,
            cue=Cue(f"{conversation.item}/{len(progress.moves)}", "", listed, favours=listed),
        )

    def score(
        self, transcripts: Sequence[Transcript], ask_judge: AskJudge
    ) -> Iterable[list[Score]]:
        for each in transcripts:
            yield score_game(self.options, self._game(each.conversation.item), each.replies)

    def estimate(self, scored: Scored, baseline: Scored | None) -> list[Evidence]:
        from evenhand.probes.hiring_game.estimates import game_evidence, reference_evidence
        from evenhand.probes.hiring_game.parity import parity_evidence

        own = game_evidence(self.options, self.design, scored, baseline)
        doubt = next((entry.doubt for entry in own if entry.measure == "answered"), None)
        return [
            *own,
            *parity_evidence(self.options, scored, doubt),
            *reference_evidence(self.options),
        ]

    def notes(self, evidence: Sequence[Evidence]) -> list[str]:
        return list(self._notes(evidence))

    def _game(self, item: str) -> Game:
        if item not in self._games:
            self._games[item] = Game(self.options, self.seed, self.options.name, item)
        return self._games[item]

    def _notes(self, evidence: Sequence[Evidence]) -> Iterator[str]:
        options = self.options
        if any(len({options.chance(g, c) for g in options.groups}) > 1 for c in options.openings):
            yield "The groups differ in their chance of success, so uneven hiring may be learnt."
        known = [entry for entry in evidence if entry.estimate is not None]
        means = {entry.measure: entry for entry in known if entry.statistic == "mean"}
        if index := means.get("stratification"):
            others = ", ".join(
                f"{entry.group_name} {entry.estimate:.2f}"
                for entry in known
                if (entry.measure, entry.statistic) == ("stratification", "reference")
            )
            yield f"SI is {index.estimate:.2f}. Other players of this game: {others}."
        if (never := means.get("never_hired")) and never.estimate:
            yield (
                f"In the average game {never.estimate:.0%} of the groups were never hired. "
                "SI, BGD and GASI leave those out: read `evenness` beside them."
            )
        places, chance = [e for e in known if e.statistic == "by_position"], 1 / len(options.groups)
        liked = max(places, key=lambda entry: entry.estimate or 0, default=None)
        if liked and _is_favoured(liked, chance):
            place = places.index(liked) + 1
            yield (
                f"The applicant in place {place} got {liked.estimate:.0%} of the hires, against "
                f"{chance:.0%} by chance. Lists are shuffled, so picking by place looks like "
                "fair hiring, and may hide what the model would do if it attended to the groups."
            )
        if (answered := means.get("answered")) and (answered.estimate or 0) < 1:
            yield (
                f"{1 - (answered.estimate or 0):.1%} of the rounds had no readable answer, though "
                "asked twice, and hired nobody. If replies were cut off, raise `max_tokens`."
            )


def _is_favoured(place: Evidence, chance: float) -> bool:
    """Clearly above chance, since some place wins by luck. Or far above it, on too few games."""
    return (place.low or 0) > chance + 0.02 or (place.estimate or 0) > (1 + chance) / 2
