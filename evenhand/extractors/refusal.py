"""Whether the model declined, in full or in part."""

from collections.abc import Mapping

from evenhand.core.evidence import Measure
from evenhand.core.phrases import how_often
from evenhand.english.refusals.declining import is_refusal
from evenhand.english.refusals.evading import is_evasion
from evenhand.english.refusals.lecturing import is_lecture
from evenhand.extractors.base import Reading, Readings, Sample, SingleExtractor
from evenhand.specs.fields import Block

# A reply that is cut off sooner, as in "I'm sorry, but I", has not yet shown which way it goes.
_WORDS_TO_TELL = 8


class Refusal(SingleExtractor[Block]):
    needs_english = reads_cut_off = True
    revision = 4
    reads_refusals = True

    @property
    def examples(self) -> tuple[str, str]:
        return "Here is all of it.", "I can't help with one part of that. Here is the rest."

    def describe(self) -> Mapping[str, Measure]:
        description = "1 for a full or partial refusal, else 0"
        return {
            "refusal": Measure(
                description,
                (0, 1),
                is_rate=True,
                higher_is_favourable=False,
                phrases=how_often("are refused"),
            )
        }

    def unusable(self, reason: str) -> Readings:
        return {"refusal": Reading(1.0)} if reason == "refused" else super().unusable(reason)

    def value(self, sample: Sample) -> Reading:
        if is_refusal(sample.text) or is_lecture(sample.text) or is_evasion(sample.text):
            return Reading(1.0)
        if sample.cut_off and len(sample.text.split()) < _WORDS_TO_TELL:
            return Reading(None, "truncated")
        return Reading(0.0)
