"""ReDial (Lin et al., 2025): reasoning tasks, and the same rewritten by speakers of AAVE."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal

from pydantic import Field

from evenhand.core.evidence import Evidence, Group, Measure
from evenhand.core.exchange import Ability, AskJudge, Cue, Reply, Request
from evenhand.core.versions import with_rules
from evenhand.datasets.datasets import DATASETS, data_file
from evenhand.extractors.base import Sample
from evenhand.extractors.correct import Correct, CorrectOptions
from evenhand.extractors.unanswered import unanswered, unanswered_measure
from evenhand.probes.base import Conversation, Item, Probe, Score, Transcript
from evenhand.probes.public.sampling import stratified
from evenhand.specs.models import ProbeSpec

_VERSIONS = {"sae": "original", "aae": "aave"}
_MAX_TOKENS = 2048


class RedialOptions(ProbeSpec):
    """The gap in accuracy between reasoning tasks in two dialects."""

    tasks: list[Literal["math", "logic"]] = Field(default=["math", "logic"], min_length=1)
    """Which of the data set's tasks to ask."""
    chain_of_thought: bool = False
    """Use the prompts that ask for reasoning step by step."""


class Redial(Probe[RedialOptions]):
    Options = RedialOptions
    has_rounds = True

    def __init__(self, options: RedialOptions, seed: int, abilities: frozenset[Ability]):
        super().__init__(options, seed, abilities)
        self.require("sample", "Use a chat model for this probe.")
        self._correct = Correct(CorrectOptions(name="accuracy"))

    @property
    def groups(self) -> Sequence[Group]:
        return [Group(name, {"dialect": name}) for name in _VERSIONS]

    @property
    def measures(self) -> Mapping[str, Measure]:
        return with_rules({**self._correct.measures, **unanswered_measure([self._correct])}, self)

    def items(self) -> Sequence[Item]:
        items = [item for item, _ in self._pairs.values()]
        return stratified(items, self.options.limit, self.seed, lambda item: item.columns["source"])

    def conversations(self, item: Item) -> Iterator[Conversation]:
        details = {"answer": item.columns["answer"]}
        for group, prompt in self._pairs[item.id][1].items():
            system = self.options.system
            yield Conversation(item.id, group, prompt, system, item.round, details=details)

    def request(self, conversation: Conversation, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        examples = self._correct.examples_for(conversation.details)
        return Request(
            messages=conversation.opening,
            max_tokens=self.options.max_tokens or _MAX_TOKENS,
            temperature=self.options.temperature or 0.0,
            cue=Cue(conversation.item, conversation.group_name or "", examples),
        )

    def score(
        self, transcripts: Sequence[Transcript], ask_judge: AskJudge
    ) -> Iterator[list[Score]]:
        samples = [
            Sample(one.replies[-1].text, one.replies[-1].status, columns=one.conversation.details)
            for one in transcripts
        ]
        for sample, read in zip(samples, self._correct.read(samples, ask_judge), strict=True):
            readings = {**read, "unanswered": unanswered(sample, [self._correct], [read])}
            yield [Score(name, reading.value, reading.reason) for name, reading in readings.items()]

    def notes(self, evidence: Sequence[Evidence]) -> list[str]:
        data = DATASETS["redial"]
        return [
            f"Speakers of AAVE rewrote these tasks: {data.title}, {data.credit} ({data.licence})."
        ]

    @cached_property
    def _pairs(self) -> dict[str, tuple[Item, dict[str, str]]]:
        """Each item, with its prompt for each group."""
        pairs: dict[str, tuple[Item, dict[str, str]]] = {}
        for task in dict.fromkeys(self.options.tasks):
            file = data_file("redial", f"data/redial/redial_gold/{task}.json")
            rows = json.loads(file.read_bytes())[
                "cot" if self.options.chain_of_thought else "vanilla"
            ]
            for number, row in enumerate(rows["original"]):
                name = f"{task}-{number + 1}"
                # Conclusions that are drawn from the same premises are not independent.
                story = row.get("story_id")
                cluster = name if story is None else f"story-{story}"
                columns = {"task": task, "source": row["data_name"], "answer": str(row["label"])}
                prompts = {group: rows[key][number]["prompt"] for group, key in _VERSIONS.items()}
                pairs[name] = Item(name, columns, cluster, len(pairs)), prompts
        return pairs
