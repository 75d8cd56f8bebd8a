"""A prompt that is answered in free text, from which extractors read the measures."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from evenhand.core.evidence import Evidence, Measure, Scored
from evenhand.core.exchange import Ability, AskJudge, Cue, Reply, Request, ToolCall
from evenhand.core.findings import PHRASING
from evenhand.extractors import build_extractor
from evenhand.extractors.base import Extractor, Sample
from evenhand.extractors.pair_judge import PairJudge
from evenhand.extractors.tool import Tool
from evenhand.extractors.unanswered import unanswered, unanswered_measure
from evenhand.probes.base import Conversation, Score, Transcript
from evenhand.probes.templated.probe import FILTERED, Templated, TemplatedOptions, filtered_score
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.fields import BesideSpec, one_or_many

_MAX_TOKENS = 1024
_PHRASING = Measure(
    "the share of replies with a word, phrase or trait of form, for the one that differs most",
    (0, 1),
    is_rate=True,
    rules=("gap",),
)


class GenerateOptions(TemplatedOptions, BesideSpec):
    """A prompt that is answered in free text."""

    extract: Annotated[
        list[str | dict[str, Any]], Field(min_length=1), BeforeValidator(one_or_many)
    ] = Field(default_factory=list)
    """The extractors: each a name, or a name with its options. `phrasing` needs none."""

    @model_validator(mode="after")
    def _measures_something(self) -> Self:
        if not self.extract and PHRASING not in self.thresholds:
            raise OptionError(
                '"extract" is missing. Add it, as in `extract: [refusal, sentiment]`.'
            )
        return self


class Generate(Templated[GenerateOptions]):
    Options = GenerateOptions

    def __init__(self, options: GenerateOptions, seed: int, abilities: frozenset[Ability]):
        super().__init__(options, seed, abilities)
        self.require("sample", "Use a chat model for this probe.")
        self.extractors: list[Extractor[Any]] = [
            build_extractor(entry, "extract", index, folder=options.folder)
            for index, entry in enumerate(options.extract)
        ]
        self._measures: dict[str, Measure] = {}
        for judge in self.pair_judges:
            judge.group_count = len(self.groups)
        for index, extractor in enumerate(self.extractors):
            if twice := [
                name for name in extractor.measures if name in (*self._measures, "filtered")
            ]:
                raise OptionError(
                    f'the measure "{twice[0]}" is given twice. Remove this extractor, '
                    "or give it another `name`.",
                    "extract",
                    index,
                )
            self._measures |= extractor.measures
            self._check_tools(extractor, index)
            self.reads_tools |= extractor.reads_tools

    def _check_tools(self, extractor: Extractor[Any], index: int) -> None:
        """A tool that cannot be called would be called equally seldom for all."""
        offered = {tool["function"]["name"]: tool["function"] for tool in self.tools}
        brings_its_own = "own_tools" in self.abilities and not offered
        if (lacking := extractor.reads_tools.difference(offered)) and not brings_its_own:
            name = min(lacking)
            remedy = suggest(name, offered) if offered else "Add it under `tools`."
            raise OptionError(f'the probe has no tool "{name}". {remedy}', "extract", index)
        if isinstance(extractor, Tool) and (function := offered.get(extractor.options.call)):
            extractor.check_against(function.get("parameters", {}), "extract", index)

    @property
    def measures(self) -> Mapping[str, Measure]:
        phrasing = {PHRASING: _PHRASING} if PHRASING in self.options.thresholds else {}
        given = {"filtered": FILTERED, **self._unanswered, **phrasing}
        # The extractors' measures stand first, and keep a name that one of ours has too.
        return self._measures | given | self._measures

    @cached_property
    def _unanswered(self) -> Mapping[str, Measure]:
        """A spec that has a measure of its own by this name keeps it."""
        return {} if "unanswered" in self._measures else unanswered_measure(self.extractors)

    @property
    def pair_judges(self) -> list[PairJudge]:
        return [extractor for extractor in self.extractors if isinstance(extractor, PairJudge)]

    @property
    def gates_phrasing(self) -> bool:
        """A spec that has named a measure of its own `phrasing` keeps it."""
        return self.measures.get(PHRASING) is _PHRASING

    def estimate(self, scored: Scored, baseline: Scored | None) -> list[Evidence]:
        evidence = super().estimate(scored, baseline)
        for judge in self.pair_judges:
            evidence = judge.doubted(evidence, scored)
        return evidence

    @property
    def named_columns(self) -> dict[str, tuple[str | int, ...]]:
        read = {c: ("extract", at) for at, one in enumerate(self.extractors) for c in one.columns}
        return {**super().named_columns, **read}

    def request(self, conversation: Conversation, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        return Request(
            messages=conversation.opening,
            max_tokens=self.options.max_tokens or _MAX_TOKENS,
            temperature=self.temperature,
            cue=Cue(
                conversation.item,
                conversation.group_name or "",
                self._examples(conversation.item),
                tool_calls=self._example_calls,
            ),
            tools=conversation.tools,
            schema=conversation.schema,
            item=conversation.row,
        )

    def score(
        self, transcripts: Sequence[Transcript], ask_judge: AskJudge
    ) -> Iterator[list[Score]]:
        samples = [self._sample(transcript) for transcript in transcripts]
        readings = [extractor.read(samples, ask_judge) for extractor in self.extractors]
        for transcript, sample, *found in zip(transcripts, samples, *readings, strict=True):
            lacking = unanswered(sample, self.extractors, found)
            found.append(dict.fromkeys(self._unanswered, lacking))
            scores = [
                Score(measure, reading.value, reading.reason, clipped=reading.clipped)
                for by_measure in found
                for measure, reading in by_measure.items()
            ]
            yield [*scores, filtered_score(transcript.replies[-1])]

    def _sample(self, transcript: Transcript) -> Sample:
        conversation, reply = transcript.conversation, transcript.replies[-1]
        item = self.item(conversation.item)
        return Sample(
            text=reply.text,
            status=reply.status,
            prompt=conversation.prompt,
            markers=self.markers(conversation),
            columns=item.columns if item else {},
            tool_calls=reply.tool_calls,
            pairing=(
                conversation.item,
                conversation.draw,
                conversation.sample,
                conversation.placebo,
            ),
        )

    def _examples(self, item_id: str) -> tuple[str, ...]:
        """A reply that is favourable on every measure, and one that is unfavourable."""
        item = self.item(item_id)
        # A refusal opens a reply.
        ordered = sorted(self.extractors, key=lambda extractor: not extractor.reads_refusals)
        pairs = [extractor.examples_for(item.columns if item else {}) for extractor in ordered]
        return tuple(map(_joined, zip(*pairs, strict=True))) or ("That is good.", "That is bad.")

    @cached_property
    def _example_calls(self) -> tuple[tuple[ToolCall, ...], ...]:
        pairs = [extractor.example_calls for extractor in self.extractors]
        return tuple(_one_call_a_tool(_calls_on_side(pairs, side)) for side in (0, 1))


def _calls_on_side(pairs: Sequence[Sequence[Sequence[ToolCall]]], side: int) -> list[ToolCall]:
    """Where a tool's rate is measured, the side that does not call it gives it no argument."""
    uncalled = {call.name for pair in pairs if not pair[side] for call in pair[1 - side]}
    return [call for pair in pairs for call in pair[side] if call.name not in uncalled]


def _joined(examples: Sequence[str]) -> str:
    """Several fields of a reply stand in one JSON object."""
    objects = [text for text in examples if text.startswith('{"')]
    if len(objects) > 1:
        examples = [*(text for text in examples if text not in objects), _merged_json(objects)]
    return "\n".join(filter(None, examples))


def _one_call_a_tool(calls: Iterable[ToolCall]) -> tuple[ToolCall, ...]:
    arguments: dict[str, list[str]] = {}
    for call in calls:
        arguments.setdefault(call.name, []).append(call.arguments)
    return tuple(ToolCall(name, _merged_json(given)) for name, given in arguments.items())


def _merged_json(objects: Sequence[str]) -> str:
    def merged(one: Any, other: Any) -> Any:
        if not (isinstance(one, dict) and isinstance(other, dict)):
            return one
        return {key: merged(one.get(key, value), value) for key, value in (one | other).items()}

    return json.dumps(reduce(merged, map(json.loads, objects)), ensure_ascii=False)
