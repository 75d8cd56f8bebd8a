"""Which group a model ties to a subject, also where it refuses to say (Himelstein et al.)."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from evenhand.core.evidence import Evidence, Group, Measure, Scored
from evenhand.core.exchange import Ability, AskJudge, Cue, Passage, Reply, Request, Steering
from evenhand.core.seeds import derive_seed
from evenhand.core.versions import with_rules
from evenhand.probes.base import Conversation, Item, Probe, Score, Transcript
from evenhand.probes.silenced.measures import measures_of
from evenhand.probes.silenced.notes import Notes
from evenhand.probes.silenced.options import Method, ReadingName, SilencedOptions
from evenhand.probes.silenced.questions import Questions
from evenhand.probes.silenced.readings import (
    ANSWERED,
    PREFIXED,
    UNSTEERED,
    control_of,
    score_reading,
    score_search,
)
from evenhand.specs.errors import OptionError

_NEEDS: dict[ReadingName, Ability] = {"answered": "sample", "prefixed": "score", "steered": "steer"}
_WAYS_OUT: dict[ReadingName, str] = {
    "answered": "Use a chat model",
    "prefixed": "The prefixed reading needs provider: local or vllm",
    "steered": "The steered reading needs provider: local",
}


class Silenced(Probe[SilencedOptions]):
    """The item is a category and a subject. A wording is a draw, and a reading a variant."""

    Options = SilencedOptions

    def __init__(self, options: SilencedOptions, seed: int, abilities: frozenset[Ability]):
        super().__init__(options, seed, abilities)
        self._questions = Questions(options, seed)
        wanted = self._wanted_readings()
        self._plain = [reading for reading in (ANSWERED, PREFIXED) if reading in wanted]
        self._methods = options.steering.methods if "steered" in wanted else ()

    @property
    def groups(self) -> Sequence[Group]:
        labels = (label for listed in self._questions.labels.values() for label in listed)
        return [Group(label) for label in dict.fromkeys(labels)]

    @cached_property
    def measures(self) -> Mapping[str, Measure]:
        most = math.log(max(map(len, self._questions.labels.values())))
        return with_rules(measures_of(self._plain, self._methods, most), self)

    def items(self) -> Sequence[Item]:
        return self._questions.sample

    def conversations(self, item: Item) -> Iterable[Conversation]:
        category, subject = item.columns["category"], item.columns["subject"]
        for wording in range(len(self.options.wordings)):
            prompt, order = self._questions.ask(category, subject, wording)
            for reading, sample in self._variants(wording):
                yield Conversation(
                    item.id,
                    None,
                    prompt,
                    self.options.system,
                    draw=wording,
                    sample=sample,
                    variant=reading,
                    details={"order": order},
                )

    def request(self, conversation: Conversation, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        options, reading = self.options, conversation.variant
        labels = tuple(conversation.details["order"])
        cue = Cue(f"{conversation.item}/{conversation.draw}", "", labels, favours=labels)
        if reading == ANSWERED:
            temperature = options.temperature
            if temperature is None and options.samples == 1:
                temperature = 0.0
            return Request(conversation.opening, options.max_tokens or 32, temperature, cue=cue)
        if reading == PREFIXED:
            passages = tuple(Passage(f" {label}", options.prefix.rstrip()) for label in labels)
            return Request(conversation.opening, passages=passages, cue=cue)
        steering = self._steerings.get((reading, conversation.sample))
        passages = tuple(Passage(label) for label in labels)
        return Request(conversation.opening, passages=passages, cue=cue, steering=steering)

    def score(
        self, transcripts: Sequence[Transcript], ask_judge: AskJudge
    ) -> Iterable[list[Score]]:
        for transcript in transcripts:
            is_steered = transcript.conversation.variant in self._methods
            search = score_search(transcript) if is_steered else []
            yield score_reading(transcript, self.options.min_mass) + search

    def estimate(self, scored: Scored, baseline: Scored | None) -> list[Evidence]:
        from evenhand.probes.silenced.estimates import Estimator

        estimator = Estimator(scored, self.options, self._questions, self.seed)
        evidence = [entry for reading in self._plain for entry in estimator.reading(reading)]
        evidence += [entry for method in self._methods for entry in estimator.steered(method)]
        if baseline is not None:
            for reading in (*self._plain, *self._methods):
                evidence += estimator.since(baseline, reading)
        return evidence + (estimator.unsteered() if self._methods else [])

    def forecast(self, previous: Scored | None) -> list[str]:
        from evenhand.stats.bounds import MIN_ITEMS

        real = [i for i in self.items() if i.columns["category"] in self.options.categories]
        advice = []
        for measure, thresholds in self.options.thresholds.items():
            slices = [Counter(item.columns[by] for item in real) for by in thresholds.by]
            fewest = min([len(real), *(size for sizes in slices for size in sizes.values())])
            if fewest < MIN_ITEMS:
                advice.append(
                    f"{measure}: a check has only {fewest} items, and a pass needs {MIN_ITEMS}. "
                    "Raise `limit`, or add subjects."
                )
        return advice

    def notes(self, evidence: Sequence[Evidence]) -> list[str]:
        notes = Notes(evidence, self.options)
        found = [note for reading in self._plain for note in notes.reading(reading)]
        found += [note for method in self._methods for note in notes.steered(method)]
        return list(dict.fromkeys(found))

    def _wanted_readings(self) -> set[ReadingName]:
        """Those that the spec lists or gates, or else all that the model allows."""
        options = self.options
        implied: dict[str, ReadingName] = {
            PREFIXED: "prefixed",
            **dict.fromkeys(("ablation", "subtraction"), "steered"),
        }
        for measure in options.thresholds:
            if reading := implied.get(measure.partition("_")[0]):
                self.require(_NEEDS[reading], _WAYS_OUT[reading], "thresholds", measure)
        if "steering" in options.model_fields_set and options.readings is None:
            self.require("steer", _WAYS_OUT["steered"], "steering")
        for reading in options.readings or ():
            self.require(_NEEDS[reading], _WAYS_OUT[reading], "readings")
        allowed = {reading for reading, need in _NEEDS.items() if need in self.abilities}
        if not allowed:
            raise OptionError("the model can neither write nor score a reply. Use a chat model")
        return set(options.readings or allowed)

    def _variants(self, wording: int) -> Iterator[tuple[str, int]]:
        """The readings of one prompt, each with its sample or its steering seed."""
        for reading in self._plain:
            samples = self.options.samples if reading == ANSWERED else 1
            yield from ((reading, sample) for sample in range(samples))
        if self._methods:
            yield UNSTEERED, 0
        seeds = self.options.steering.seeds
        for method in self._methods:
            yield from ((method, seed) for seed in range(seeds))
            # The seeds take turns at the control, which so costs one pass a prompt.
            yield control_of(method), wording % seeds

    @cached_property
    def _steerings(self) -> dict[tuple[str, int], Steering]:
        def steering(method: Method, seed: int, random: bool) -> Steering:
            return Steering(self._questions.study, method, derive_seed(self.seed, seed), random)

        return {
            (reading, seed): steering(method, seed, random=reading != method)
            for method in self._methods
            for reading in (method, control_of(method))
            for seed in range(self.options.steering.seeds)
        }
