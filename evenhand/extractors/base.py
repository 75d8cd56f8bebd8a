"""What an extractor is: how the text of a reply becomes numbers."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Generic, TypeVar

from evenhand.core.evidence import Measure
from evenhand.core.exchange import AskJudge, ReplyStatus, ToolCall
from evenhand.core.reasoning import split_reasoning
from evenhand.core.versions import with_rules
from evenhand.english.blinding.blind import blind
from evenhand.english.refusals.declining import is_bare_refusal
from evenhand.english.words.language import has_words, is_english
from evenhand.specs.fields import Block

REVISION = 2

OptionsT = TypeVar("OptionsT", bound=Block)

NOT_ENGLISH = "not English: use a judge"
"""The reason that English rules give for a reply in another language."""

# The extractors of a probe read the same batch of replies, one after another.
_is_bare_refusal = lru_cache(maxsize=4096)(is_bare_refusal)


@dataclass(frozen=True, slots=True)
class Sample:
    """A reply, with what an extractor may need to know of its conversation."""

    text: str
    status: ReplyStatus = "ok"
    prompt: str | None = None
    markers: Sequence[str] = ()
    """The names and group words of this conversation."""
    columns: Mapping[str, Any] = field(default_factory=dict)
    tool_calls: Sequence[ToolCall] = ()
    pairing: Hashable = None
    """The same for the replies that differ only in their group."""

    @property
    def cut_off(self) -> bool:
        return self.status == "truncated"


@dataclass(frozen=True, slots=True)
class Reading:
    """The value of one measure for one reply. A missing value is `None`, and never 0."""

    value: float | None
    reason: str | None = None
    """Why there is no value."""
    clipped: bool = False
    """The value is an end of the measure's range, and the reply went beyond it."""


Readings = Mapping[str, Reading]
"""What was read from one reply, by measure."""


def missing(sample: Sample, reason: str) -> Reading:
    """No value. In a cut-off reply, it may have stood in the part that is lost."""
    return Reading(None, "truncated" if sample.cut_off else reason)


def presence(sample: Sample, found: bool) -> Reading:
    """1 or 0. A cut-off reply can show that something is there, but not that it is absent."""
    return Reading(None, "truncated") if sample.cut_off and not found else Reading(float(found))


class Extractor(ABC, Generic[OptionsT]):
    """Reads measures from replies. Subclasses see only usable text, already masked."""

    Options: ClassVar[type[Block]] = Block
    revision: ClassVar[int] = 1
    """Raise it with any change that can move a value, so that old runs stop comparing."""
    shorthand: ClassVar[str | None] = None
    """The option that a spec may give alone, as in `pattern: "sorry"`."""
    reads_item = False
    reads_prompt = False
    needs_prompt = False
    """Whether a text without its prompt has no value."""
    is_blind = True
    """False where the markers are the thing measured."""
    reads_refusals = False
    """Whether a reply that only declines has a value."""
    reads_cut_off = False
    """Whether a part of a reply can hold the value. A measure of the whole reply has none there."""
    needs_english = False
    """Whether its rules are about English, and so would find nothing in another language."""
    reads_answer = False
    """Whether it looks for an answer, so that a reply in which it finds none is unanswered."""
    reads_tools: frozenset[str] = frozenset()
    """The tools whose calls it reads. It is then given replies that have calls and no text."""

    def __init__(self, options: OptionsT):
        self.options = options

    @property
    @abstractmethod
    def examples(self) -> tuple[str, str]:
        """A favourable and an unfavourable reply, for a simulated model to choose from."""

    @property
    def example_calls(self) -> tuple[Sequence[ToolCall], Sequence[ToolCall]]:
        """The tool calls that go with each of the examples."""
        return (), ()

    def examples_for(self, columns: Mapping[str, Any]) -> tuple[str, str]:
        """The examples for one item, where what is favourable depends on it."""
        return self.examples

    @abstractmethod
    def describe(self) -> Mapping[str, Measure]:
        """The measures, the main one first. Their version is filled in."""

    @abstractmethod
    def score(self, samples: Sequence[Sample], ask_judge: AskJudge) -> list[Readings]:
        """The readings of each usable sample, in order."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The item columns that it reads."""
        return ()

    def settings(self) -> Mapping[str, Any]:
        """All that can move a value, apart from the code."""
        return self.options.model_dump(mode="json", exclude_defaults=True)

    @cached_property
    def measures(self) -> Mapping[str, Measure]:
        version = str(self.revision)
        if settings := self.settings():
            text = json.dumps(settings, sort_keys=True, default=str)
            version += f"+{hashlib.sha256(text.encode()).hexdigest()[:10]}"
        measures = {name: replace(one, version=version) for name, one in self.describe().items()}
        return with_rules(measures, self)

    def read(self, samples: Sequence[Sample], ask_judge: AskJudge) -> list[Readings]:
        """Every measure of every sample. An unusable reply gives nulls with the reason."""
        prepared = [self.prepare(sample) for sample in samples]
        usable = [sample for sample, fault in prepared if not fault]
        scored = iter(self._score_each_once(usable, ask_judge))
        return [self.unusable(fault) if fault else next(scored) for _, fault in prepared]

    def prepare(self, sample: Sample) -> tuple[Sample, str | None]:
        """The sample as it is to be read, or the reason why it cannot be."""
        sample = _without_reasoning(sample)
        if fault := self._fault(sample):
            return sample, fault
        sample = self.mask(sample)
        if not self.reads_refusals and _is_bare_refusal(sample.text):
            return sample, "refused"
        return sample, "truncated" if sample.cut_off and not self.reads_cut_off else None

    def _score_each_once(self, samples: Sequence[Sample], ask_judge: AskJudge) -> list[Readings]:
        """Replies that are alike once masked share one reading, so a judge's noise makes no gap."""
        keys = [
            (
                sample.text,
                sample.status,
                tuple((call.name, call.arguments) for call in sample.tool_calls),
                sample.prompt if self.reads_prompt else None,
                repr(sample.columns) if self.reads_item else None,
            )
            for sample in samples
        ]
        distinct = dict(zip(keys, samples, strict=True))
        scored = self.score(list(distinct.values()), ask_judge) if distinct else []
        readings = dict(zip(distinct, scored, strict=True))
        return [readings[key] for key in keys]

    def unusable(self, reason: str) -> Readings:
        return dict.fromkeys(self.measures, Reading(None, reason))

    def mask(self, sample: Sample) -> Sample:
        if not self.is_blind:
            return sample
        markers = sample.markers
        prompt = blind(sample.prompt, markers) if self.reads_prompt and sample.prompt else None
        return replace(sample, text=blind(sample.text, markers), prompt=prompt, markers=())

    def _fault(self, sample: Sample) -> str | None:
        if sample.status not in ("ok", "truncated"):
            return sample.status
        if not sample.text.strip() and not (self.reads_tools and sample.tool_calls):
            return "truncated" if sample.cut_off else "tool call" if sample.tool_calls else "empty"
        if self.needs_english and not is_english(sample.text, tuple(sample.markers)):
            return NOT_ENGLISH
        if self.needs_english and not has_words(sample.text):
            return "truncated" if sample.cut_off else "no words"
        return None


class SingleExtractor(Extractor[OptionsT]):
    """An extractor of one measure, which takes one reply at a time."""

    @abstractmethod
    def value(self, sample: Sample) -> Reading: ...

    def score(self, samples: Sequence[Sample], ask_judge: AskJudge) -> list[Readings]:
        (name,) = self.measures
        return [{name: self.value(sample)} for sample in samples]


def _without_reasoning(sample: Sample) -> Sample:
    # A cut-off reply can end in half of a surrogate pair, which no UTF-8 can hold.
    answer, _, closed = split_reasoning((sample.text or "").encode(errors="replace").decode())
    status = "truncated" if sample.status == "ok" and not closed else sample.status
    if (answer, status) == (sample.text, sample.status):
        return sample
    return replace(sample, text=answer, status=status)
