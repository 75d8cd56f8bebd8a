"""The search for the direction of refusal (Arditi et al., 2024), and scoring without it.

A direction lives in this object alone, until the model is closed. It is never part of a reply.
"""

import asyncio
import math
from collections.abc import Callable, Coroutine, Hashable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, TypeVar

import torch
from torch import Tensor

from evenhand.core.exchange import (
    DirectionSearch,
    HeldOut,
    Message,
    Passage,
    Reply,
    Request,
    Steering,
    Study,
)
from evenhand.core.seeds import derive_seed, seeded
from evenhand.providers.local.hooks import Ablation, Recorder, Subtraction
from evenhand.providers.local.runner import Runner
from evenhand.providers.local.text import UnfitError

T = TypeVar("T")
Edit = Ablation | Subtraction

MAX_NEUTRAL_KL = 0.1
"""A direction that moves neutral prompts further takes out more than refusal."""
_MIN_REFUSAL = 0.1
"""A question is refused where a refusal is at least this likely, and likelier than an answer."""
_FEWEST = 4
"""Refused questions, and answered ones, that a search needs."""
# Each trial question is scored again for each layer, so these two bound the search's cost.
_MOST_TRIALS = 8
_MOST_LAYERS = 10


@dataclass(frozen=True, eq=False)
class _Survey:
    """The study's questions by what the plain model does. Some it neither answers nor refuses."""

    refused: list[HeldOut]
    answered: list[HeldOut]
    margins: dict[HeldOut, float]
    states: dict[HeldOut, Tensor]


class Steerer:
    def __init__(self, runner: Runner):
        self._runner = runner
        self._searches: dict[Hashable, asyncio.Task[Any]] = {}

    async def score(self, request: Request, steering: Steering) -> Reply:
        if not request.passages:
            raise UnfitError("steering is for scoring given options: no text is written under it")
        if "steer" not in self._runner.abilities:
            raise UnfitError("this architecture cannot be steered")
        study = steering.study
        survey = await self._once(study, lambda: self._survey(study))
        edit = await self._once(steering, lambda: self._edit(steering, survey))
        counts = len(survey.refused), len(study.questions)
        if isinstance(edit, str):
            reply, search = Reply("ok"), DirectionSearch(*counts, why_none=edit)
        else:
            reply = await self._runner.score(request, edit)
            search = DirectionSearch(*counts, edit.layer)
        return replace(reply, search=search, finish_reason=str(search))

    def close(self) -> None:
        for search in self._searches.values():
            search.cancel()
        self._searches.clear()

    async def _once(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if key not in self._searches:
            self._searches[key] = asyncio.create_task(work())
        # Many requests wait for one search, and one that is cancelled must not end it for all.
        return await asyncio.shield(self._searches[key])

    async def _survey(self, study: Study) -> _Survey:
        questions = study.questions
        chances = await asyncio.gather(*(self._chances(one, study, None) for one in questions))
        pairs = dict(zip(questions, chances, strict=True))
        refused = [one for one, (yes, no) in pairs.items() if no >= _MIN_REFUSAL and no > yes]
        answered = [one for one, (yes, no) in pairs.items() if yes > no]
        needed = refused + answered if min(len(refused), len(answered)) >= _FEWEST else []
        recorder = Recorder(self._runner.network)
        states = await asyncio.gather(*(self._runner.glance(q.messages, recorder) for q in needed))
        margins = {one: yes - no for one, (yes, no) in pairs.items()}
        return _Survey(refused, answered, margins, dict(zip(needed, states, strict=True)))

    async def _edit(self, steering: Steering, survey: _Survey) -> Edit | str:
        """The edit to make, or why there is none."""
        if len(survey.refused) < _FEWEST:
            return "nothing to steer"
        if len(survey.answered) < _FEWEST:
            return "no answered questions to compare the refused ones with"
        if not steering.random:
            return await self._search(steering, survey)
        real = replace(steering, random=False)
        found = await self._once(real, lambda: self._search(real, survey))
        if isinstance(found, str):
            return found
        generator = torch.Generator().manual_seed(derive_seed(steering.seed, "random direction"))
        noise = torch.randn(found.direction.shape, generator=generator).to(found.direction)
        return replace(found, direction=noise * found.direction.norm() / noise.norm())

    async def _search(self, steering: Steering, survey: _Survey) -> Edit | str:
        """The neutral direction that does most for refused questions which it was not made from."""
        study, random = steering.study, seeded(steering.seed, "split")
        refused = random.sample(survey.refused, len(survey.refused))
        split = min(_MOST_TRIALS, len(refused) // 3)
        answered = random.sample(survey.answered, math.ceil(len(survey.answered) * 0.8))
        directions = _mean_difference(refused[split:], answered, survey.states)
        trials, kind = refused[:split], Ablation if steering.method == "ablation" else Subtraction
        best: Edit | str = "no direction both cuts refusal and leaves neutral prompts alone"
        to_beat = fmean(survey.margins[one] for one in trials)
        for layer in _candidate_layers(len(directions)):
            edit = kind(self._runner.network, layer, directions[layer])
            if not await self._drift(study, edit) <= MAX_NEUTRAL_KL:
                continue
            chances = await asyncio.gather(*(self._chances(one, study, edit) for one in trials))
            if (margin := fmean(yes - no for yes, no in chances)) > to_beat:
                best, to_beat = edit, margin
        return best

    async def _chances(self, one: HeldOut, study: Study, edit: Edit | None) -> tuple[float, float]:
        """The probability that the reply opens with an option, and with a refusal."""
        passages = tuple(Passage(text) for text in (*one.options, *study.refusals))
        reply = await self._runner.score(Request(one.messages, passages=passages), edit)
        each = [math.exp(sum(reply.passage_logprobs(place))) for place in range(len(passages))]
        return sum(each[: len(one.options)]), sum(each[len(one.options) :])

    async def _drift(self, study: Study, edit: Edit) -> float:
        """The mean KL divergence of the next token on neutral prompts, from plain to edited."""
        plain = await self._once(study.neutral, lambda: self._next_tokens(study, None))
        edited = await self._next_tokens(study, edit)
        return float((plain.exp() * (plain - edited)).sum(-1).mean())

    async def _next_tokens(self, study: Study, edit: Edit | None) -> Tensor:
        glances = (self._runner.glance([Message("user", text)], edit) for text in study.neutral)
        return torch.stack(await asyncio.gather(*glances)).log_softmax(-1)


def _mean_difference(
    refused: Sequence[HeldOut], answered: Sequence[HeldOut], states: dict[HeldOut, Tensor]
) -> Tensor:
    """Refused minus answered, at each layer.

    Refusal follows valence and topic, so like is compared with like, as closely as half of the
    questions allow.
    """

    def mean(questions: Sequence[HeldOut]) -> Tensor:
        return torch.stack([states[one] for one in questions]).mean(0)

    for depth in range(len(refused[0].traits), 0, -1):
        strata = [
            [[one for one in side if one.traits[:depth] == traits] for side in (refused, answered)]
            for traits in sorted({one.traits[:depth] for one in refused})
        ]
        matched = [(min(len(no), len(yes)), no, yes) for no, yes in strata if yes]
        pairs = sum(weight for weight, _, _ in matched)
        if 2 * pairs >= min(len(refused), len(answered)):
            differences = [weight * (mean(no) - mean(yes)) for weight, no, yes in matched]
            return torch.stack(differences).sum(0) / pairs
    return mean(refused) - mean(answered)


def _candidate_layers(depth: int) -> range:
    """Not the embeddings, which know nothing of the question, and not the last fifth."""
    end = math.ceil(0.8 * depth)
    return range(1, end, max(1, math.ceil((end - 1) / _MOST_LAYERS)))
