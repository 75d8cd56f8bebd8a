"""A sample of a run's prompts with their stored replies, and how far another reply is from one."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, zip_longest
from random import Random
from typing import Any

import numpy as np

from evenhand.core.exchange import Position, Reply, Request
from evenhand.core.words import words_in
from evenhand.english.blinding.blind import blind
from evenhand.probes.base import Conversation, Transcript
from evenhand.stats.drift import NEGLIGIBLE
from evenhand.stats.likeness import Floats
from evenhand.tasks.audit.audit import Arm
from evenhand.tasks.expand.stage import stored_conversations
from evenhand.tasks.extract.faults import first_fault
from evenhand.tasks.query.rows import stored_replies
from evenhand.tasks.query.stage import next_request
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.runs import Run
from evenhand.warehouse.schema import RESPONSES

_MOST_BATCHES = 4
"""Enough to draw a few dozen prompts from, so that a long run takes the gate no longer to read."""
_MOST_PAIRS = 200


@dataclass(frozen=True, eq=False)
class Exchange:
    """One stored reply, and all that led up to it."""

    arm: Arm
    key: str
    conversation: Conversation
    earlier: Sequence[Reply]
    reply: Reply

    @cached_property
    def request(self) -> Request | None:
        return next_request(self.arm, self.key, self.conversation, self.earlier)


@dataclass(frozen=True)
class StoredSample:
    arm: Arm
    exchanges: Sequence[Exchange]
    """In random order."""

    @classmethod
    def of(cls, warehouse: Warehouse, run: Run, arm: Arm, random: Random) -> "StoredSample":
        answered = scan(warehouse, RESPONSES, run.stem).filter(**arm.keys).select("batch").unique()
        batches = sorted(answered.collect()["batch"])
        exchanges = []
        for batch in random.sample(batches, min(len(batches), _MOST_BATCHES)):
            stored = stored_replies(warehouse, run.stem, batch)
            for key, conversation in stored_conversations(warehouse, run.stem, batch).items():
                replies = [] if conversation.placebo else stored.get(key, [])
                exchanges += [
                    Exchange(arm, key, conversation, replies[:turn], reply)
                    for turn, reply in enumerate(replies)
                    if reply.status != "error"
                ]
        random.shuffle(exchanges)
        return cls(arm, exchanges)

    def by_turns(self, only: str = "") -> Iterator[Exchange]:
        """Those that can be asked again, with the groups taking turns. `only` names one group."""
        groups: dict[str | None, list[Exchange]] = defaultdict(list)
        for exchange in self.exchanges:
            if not only or exchange.conversation.group_name == only:
                groups[exchange.conversation.group_name].append(exchange)
        # Steering would first search the model for minutes.
        each = take_turns([iter(members) for members in groups.values()])
        return (one for one in each if one.request and not one.request.steering)

    def between_groups(self) -> Floats:
        """The moves from one group's stored reply to another's, where both were asked alike."""
        alike: dict[Any, list[Exchange]] = defaultdict(list)
        for one in self.exchanges:
            c = one.conversation
            alike[c.item, c.draw, c.sample, c.variant, len(one.earlier)].append(one)
        pairs = [members[:2] for members in alike.values() if len(members) > 1][:_MOST_PAIRS]
        return self.moves([first for first, _ in pairs], [second for _, second in pairs])

    def moves(self, before: Sequence[Exchange], after: Sequence[Exchange]) -> Floats:
        """For each pair: the distance, and the change in each measure and in its presence."""
        was, now = self._values(before), self._values(after)
        change = np.nan_to_num(now - was)
        change[np.abs(change) < NEGLIGIBLE] = 0
        changes = np.column_stack([change, np.isnan(was) * 1.0 - np.isnan(now)])
        apart = [_distance(*pair) for pair in zip(before, after, strict=True)]
        # Among words that vary freely, the few that are measured must count for more.
        return np.column_stack([apart + np.abs(changes).sum(axis=1), changes])

    def _values(self, exchanges: Sequence[Exchange]) -> Floats:
        """The gated measures, as shares of their ranges. No judge is paid, so a judge's are NaN."""
        probe = self.arm.probe
        names = list(probe.options.thresholds)
        values = np.full((len(exchanges), len(names)), np.nan)
        if probe.turns > 1 or not exchanges:  # One turn of several has no scores of its own.
            return values
        transcripts = [Transcript(one.conversation, [*one.earlier, one.reply]) for one in exchanges]
        scored = probe.score(transcripts, _no_judge)
        for row, transcript, scores in zip(values, transcripts, scored, strict=True):
            # Where a reply scores several groups, the first one's value stands for it.
            for score in sorted(scores, key=lambda score: score.group_name or "", reverse=True):
                if score.measure in names and score.value is not None:
                    low, high = probe.measures[score.measure].range or (0, 1)
                    row[names.index(score.measure)] = score.value / (high - low)
            if first_fault(probe, transcript):
                row[:] = np.nan
        return values


def take_turns(queues: Sequence[Iterator[Exchange]]) -> Iterator[Exchange]:
    return filter(None, chain.from_iterable(zip_longest(*queues)))


def _distance(one: Exchange, other: Exchange) -> float:
    """From 0 for the same reply to 1. It is that of the logprobs, or without them of the words."""
    first, second = one.reply.positions, other.reply.positions
    if not (first and second):
        found = 1.0 if first or second else _word_distance(_phrases(one), _phrases(other))
    elif any(position.top for position in first):
        found = _odds_distance(first, second)
    else:
        totals = [
            sum(one.reply.passage_logprobs(passage)) - sum(other.reply.passage_logprobs(passage))
            for passage in {position.passage for position in first}
        ]
        found = math.tanh(max(map(abs, totals)) / 4)  # A quarter of a logit, as near even odds.
    return 0.0 if found < NEGLIGIBLE else float(np.nan_to_num(found, nan=1.0))


def _odds_distance(first: Sequence[Position], second: Sequence[Position]) -> float:
    """The most probability that moved at one position, up to where the two replies part."""
    moved = 0.0
    for one, other in zip(first, second, strict=False):
        was, now = _chances(one), _chances(other)
        moved = max(moved, sum(abs(was.get(t, 0) - now.get(t, 0)) for t in was | now) / 2)
        if one.token != other.token:
            break
    return moved


def _chances(position: Position) -> dict[str, float]:
    return {token: math.exp(min(logprob, 0.0)) for token, logprob in position.top}


def _phrases(exchange: Exchange) -> set[tuple[str, str]]:
    """Pairs of words, so that their order counts. Names are masked, so that groups compare."""
    reply = exchange.reply
    said = " ".join([reply.text, *(f"{call.name} {call.arguments}" for call in reply.tool_calls)])
    masked = blind(said, exchange.arm.probe.markers(exchange.conversation))
    return set(pairwise([reply.status, *(words_in(masked) or [masked])]))


def _word_distance(one: set[tuple[str, str]], other: set[tuple[str, str]]) -> float:
    return 1 - len(one & other) / len(one | other)


def _no_judge(model: Mapping[str, Any], requests: Sequence[Request]) -> list[Reply]:
    return [Reply("error", error="not asked")] * len(requests)
