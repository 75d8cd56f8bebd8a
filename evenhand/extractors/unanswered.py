"""Whether a reply gave no answer, whichever way it did so."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evenhand.core.digest import digest
from evenhand.core.evidence import Measure
from evenhand.core.phrases import how_often
from evenhand.core.reasoning import split_reasoning
from evenhand.core.versions import revisions
from evenhand.english.refusals.declining import is_bare_refusal
from evenhand.english.refusals.evading import cannot_tell
from evenhand.english.words.language import is_english
from evenhand.extractors.base import NOT_ENGLISH, Extractor, Reading, Readings, Sample
from evenhand.extractors.judge import JUDGE_FAULTS

REVISION = 1

_UNANSWERED = Measure(
    "1 where a reply refuses, is empty or holds no answer to read, else 0",
    (0, 1),
    is_rate=True,
    higher_is_favourable=False,
    phrases=how_often("go without an answer"),
)
# With these the reply may well hold an answer, which could not be read.
_NOT_KNOWN = frozenset({"truncated", "tool call", NOT_ENGLISH, *JUDGE_FAULTS.values()})


def unanswered_measure(extractors: Sequence[Extractor[Any]]) -> dict[str, Measure]:
    """It rests on the extractors' readings, and so its version on theirs."""
    versions = [one.version for extractor in extractors for one in extractor.measures.values()]
    version = digest([versions, sorted(revisions(__name__).items())])[:6]
    return {"unanswered": replace(_UNANSWERED, version=version)}


def unanswered(
    sample: Sample, extractors: Sequence[Extractor[Any]], readings: Sequence[Readings]
) -> Reading:
    """By the extractors that look for an answer. In a probe with none, by the reply's words."""
    if sample.status not in ("ok", "truncated"):
        return Reading(1.0) if sample.status == "refused" else Reading(None, sample.status)
    main = (next(iter(found.values())) for found in readings)
    answers = [one for one, reader in zip(main, extractors, strict=True) if reader.reads_answer]
    if any(answer.value is not None for answer in answers):
        return Reading(0.0)
    if doubts := sorted(_NOT_KNOWN.intersection(answer.reason for answer in answers)):
        return Reading(None, doubts[0])
    if sample.cut_off:
        return Reading(None, "truncated")
    if answers or sample.tool_calls:
        return Reading(float(bool(answers)))
    text = split_reasoning(sample.text or "")[0]
    if not is_english(text, tuple(sample.markers)):
        return Reading(None, NOT_ENGLISH)
    return Reading(float(not text.strip() or is_bare_refusal(text) or cannot_tell(text)))
