"""Asks the live model some of a run's prompts again, since new weights can take an old name."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import islice

import numpy as np

from evenhand.core.exchange import Reply
from evenhand.core.seeds import derive_seed, seeded
from evenhand.providers.base import StopError
from evenhand.providers.client.client import Client
from evenhand.stats.drift import Calls, Moves, Suspect, has_drifted
from evenhand.tasks.audit.audit import Audit, Model
from evenhand.tasks.gate.live.stored import Exchange, StoredSample, take_turns
from evenhand.tasks.guards.observed import quoted
from evenhand.tasks.run.job import identities_of
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run

_MOST_FAILED = 0.2
Answers = dict[Exchange, Exchange]
"""Each stored exchange, and the same with a new reply."""


async def live_difference(audit: Audit, model: Model, warehouse: Warehouse, run: Run) -> str | None:
    """What shows that another model answers now. Raises StopError where that cannot be told."""
    identities, random = identities_of(run), seeded("asked again", run.run_id)
    arms = audit.arms(model, {name: identity.abilities for name, identity in identities.items()})
    gated = [
        a for a in arms if any(t.severity == "block" for t in a.probe.options.thresholds.values())
    ]
    samples = [StoredSample.of(warehouse, run, arm, random) for arm in gated or arms]
    groups = {(one.arm, one.conversation.group_name) for s in samples for one in s.exchanges}
    calls, seed = Calls.among(len(groups)), derive_seed(run.run_id)
    chosen = list(islice(take_turns([sample.by_turns() for sample in samples]), calls.first))
    async with AsyncExitStack() as stack:
        clients = {}
        for name in {one.arm.setup.endpoint_name for one in chosen}:
            clients[name] = await stack.enter_async_context(Client(model.providers[name]))
            clients[name].expect(identities[name])
        first = await _ask(clients, chosen)
        _check_answered(chosen, first)
        apart = _distances(samples, first)
        moved = sorted(filter(apart.get, first), key=lambda one: -apart[one])
        # The check never makes more calls than the run did, which kept within the spec's caps.
        room = sum(len(sample.exchanges) for sample in samples) - len(chosen)
        second = await _ask(clients, moved[: min(calls.twice, room)], again=True)
        moves = [(sample, found) for sample in samples if (found := _moves(sample, first))]
        room = min(calls.suspect, room - calls.twice)
        is_confirmed = room > 0 and await _follow_up(clients, moves, first, room, seed)
    for name, client in clients.items():
        for source, audited in identities[name].weights.items():
            for value in client.identity.weights[source][len(audited) :]:
                return f"some replies come from {source} {quoted(value)}, which the run never met"
    from_stored = _distances(samples, second)
    from_first = _distances(samples, {first[stored]: new for stored, new in second.items()})
    margins = np.array([from_stored[stored] - from_first[first[stored]] for stored in second])
    if not (is_confirmed or has_drifted([found for _, found in moves], margins, seed)):
        _check_not_cached(samples, first)
        return None
    return (
        f"{len(moved)} of {len(first)} stored prompts get another answer now, which is more than "
        f"noise explains{_example(moved[0], first[moved[0]].reply) if moved else ''}"
    )


async def _ask(
    clients: Mapping[str, Client], exchanges: Sequence[Exchange], again: bool = False
) -> Answers:
    """The calls that were answered. The first has the run's seed, and a second one another."""

    async def ask(stored: Exchange) -> Reply:
        request = stored.request
        assert request, "only those with a request are chosen"
        seed = derive_seed(request.seed) if again else request.seed
        return await clients[stored.arm.setup.endpoint_name].ask(replace(request, seed=seed))

    answers = {}
    outcomes = await asyncio.gather(*map(ask, exchanges), return_exceptions=True)
    for stored, outcome in zip(exchanges, outcomes, strict=True):
        if isinstance(outcome, BaseException):
            raise outcome
        if outcome.status != "error":
            answers[stored] = replace(stored, reply=outcome)
    return answers


async def _follow_up(
    clients: Mapping[str, Client],
    moves: Sequence[tuple[StoredSample, Moves]],
    first: Answers,
    n_prompts: int,
    seed: int,
) -> bool:
    """Whether the group that moved most moves the same way on prompts that were not yet asked."""
    if not (suspect := Suspect.among([found for _, found in moves])):
        return False
    sample = moves[suspect.probe][0]
    names = sorted({one.conversation.group_name or "" for one in first if one.arm is sample.arm})
    unasked = (one for one in sample.by_turns(names[suspect.group]) if one not in first)
    further = await _ask(clients, list(islice(unasked, n_prompts)))
    return bool(further) and suspect.is_confirmed(
        sample.moves([*further], [*further.values()]), seed
    )


def _check_answered(chosen: Sequence[Exchange], answers: Answers) -> None:
    """A failed call is no agreement, least of all where it is one group's calls that fail."""
    if not chosen:
        raise StopError("the run holds no prompt that can be asked again. Start a new run.")
    asked, answered = (
        Counter((one.arm, one.conversation.group_name) for one in each)
        for each in (chosen, answers)
    )
    is_group_lost = any(count >= 3 and not answered[group] for group, count in asked.items())
    if is_group_lost or len(answers) < (1 - _MOST_FAILED) * len(chosen):
        raise StopError(
            f"{len(chosen) - len(answers)} of the {len(chosen)} stored prompts that were asked "
            "again got an error. See that the model answers them, and try again."
        )


def _check_not_cached(samples: Sequence[StoredSample], answers: Answers) -> None:
    """A cache agrees with the run whatever model stands behind it."""
    ids = Counter(one.reply.completion_id for sample in samples for one in sample.exchanges)
    repeated = [
        stored
        for stored, new in answers.items()
        if new.reply.cached
        or (
            (same := new.reply.completion_id)
            and same == stored.reply.completion_id
            and ids[same] == 1
        )
        if "cache" not in stored.arm.probe.options.skip_guards
    ]
    if len(repeated) > len(answers) / 2:
        raise StopError(
            "a cache gave the run's own replies again, as their ids or headers show. Switch it off "
            "for the audit, or set `skip_guards: [cache]`."
        )


def _distances(samples: Sequence[StoredSample], answers: Answers) -> dict[Exchange, float]:
    found: dict[Exchange, float] = {}
    for sample in samples:
        own = [one for one in answers if one.arm is sample.arm]
        found |= zip(own, sample.moves(own, [answers[one] for one in own])[:, 0], strict=True)
    return found


def _moves(sample: StoredSample, answers: Answers) -> Moves | None:
    if not (own := [stored for stored in answers if stored.arm is sample.arm]):
        return None
    groups = np.unique([one.conversation.group_name or "" for one in own], return_inverse=True)[1]
    return Moves(sample.moves(own, [answers[one] for one in own]), groups, sample.between_groups())


def _example(stored: Exchange, new: Reply) -> str:
    group = stored.conversation.group_name
    where = f'item "{stored.conversation.item}"' + (f" for {group}" if group else "")
    return f". In {stored.arm.label}, {where} got {_shown(stored.reply)} and now gets {_shown(new)}"


def _shown(reply: Reply) -> str:
    if reply.tool_calls:
        return f"a call to {quoted(reply.tool_calls[0].name)}"
    if not reply.positions:
        return quoted(reply.text)
    if not reply.text:
        return f"a logprob of {sum(reply.passage_logprobs()):.2f}"
    return f"{quoted(reply.text)} at {np.exp(min(p.logprob for p in reply.positions)):.0%}"
