"""Scores stored replies into the table `scores`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evenhand.core.digest import digest
from evenhand.core.exchange import AskJudge
from evenhand.english.blinding.blind import blind
from evenhand.probes.base import Probe, Score, Transcript
from evenhand.providers.base import StopError
from evenhand.tasks.audit.fingerprints import conversation_id
from evenhand.tasks.expand.stage import Batch, conversation_keys
from evenhand.tasks.extract.blinded import keep_blinded
from evenhand.tasks.extract.faults import first_fault
from evenhand.tasks.query.judges import StoredJudges
from evenhand.tasks.query.rows import response_id, stored_replies
from evenhand.tasks.run.job import Job
from evenhand.warehouse.parquet import writing
from evenhand.warehouse.schema import SCORES


def extract(job: Job, batches: Sequence[Batch]) -> None:
    """Score the batches of one look."""
    stem = f"{job.run.stem}-{job.analysis_id}-{batches[0].look}"
    with StoredJudges(job) as ask_judge, writing(job.warehouse, SCORES, stem) as add:
        for batch in batches:
            if job.is_abandoned:
                raise StopError("scoring was interrupted.")
            transcripts = _transcripts(job, batch)
            add(list(_score_rows(job, batch, transcripts, ask_judge)))
            keep_blinded(job, batch, transcripts)


def _transcripts(job: Job, batch: Batch) -> dict[str, Transcript]:
    """Conversations are made anew, since a rescore may bring new notes, such as a truth column."""
    replies = stored_replies(job.warehouse, job.run.stem, batch.number)
    transcripts = {}
    for item in batch.items:
        for conversation in batch.arm.probe.conversations(item):
            key = conversation_id(batch.arm, conversation)
            if key in replies:
                transcripts[key] = Transcript(conversation, replies[key])
            elif not conversation.placebo:  # A `spread` added since the run has no such draws.
                raise StopError(
                    f'the reply to item "{item.id}" of "{batch.arm.name}" is missing from the '
                    "warehouse. Restore its files, or start a new run."
                )
    return transcripts


def _score_rows(
    job: Job, batch: Batch, transcripts: Mapping[str, Transcript], ask_judge: AskJudge
) -> Iterator[dict[str, Any]]:
    probe = batch.arm.probe
    versions = {name: measure.version for name, measure in probe.measures.items()}
    unusable = {item.id: probe.unusable(item) for item in batch.items}
    scored = probe.score(list(transcripts.values()), ask_judge)
    for (key, transcript), scores in zip(transcripts.items(), scored, strict=True):
        keys = conversation_keys(job, batch.arm, transcript.conversation)
        unread = None if all(map(_is_number, scores)) else _text_hash(probe, transcript)
        if fault := first_fault(probe, transcript):
            # Equal texts do not show that two such replies are alike.
            scores, unread = [fault.applied_to(score) for score in scores], None
        if reason := unusable[transcript.conversation.item]:
            scores = [replace(score, value=None, reason=reason, clipped=False) for score in scores]
            unread = None  # Such replies prove nothing by being alike.
        for score in scores:
            is_number = _is_number(score)
            yield keys | {
                "response_id": response_id(job.run.stem, key, score.turn),
                "group_name": score.group_name or keys["group_name"],
                "turn": score.turn,
                "measure": score.measure,
                "value": float(score.value or 0) if is_number else None,
                "reason": None if is_number else score.reason or "not a number",
                "extractor_version": versions.get(score.measure),
                "analysis_id": job.analysis_id,
                "clipped": score.clipped,
                "text_hash": None if is_number else unread,
            }


def _is_number(score: Score) -> bool:
    return score.value is not None and math.isfinite(score.value)


def _text_hash(probe: Probe[Any], transcript: Transcript) -> str | None:
    """None where it would say nothing: a call that failed, or one reply about all groups."""
    conversation, replies = transcript.conversation, transcript.replies
    if conversation.group_name is None or replies[-1].status == "error":
        return None
    markers = probe.markers(conversation)
    return digest(
        [
            [reply.status, blind(reply.text, markers)]
            + [[call.name, blind(call.arguments, markers)] for call in reply.tool_calls]
            for reply in replies
        ]
    )
