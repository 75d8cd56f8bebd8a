"""Scores stored replies into the table `scores`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evenhand.core.exchange import AskJudge
from evenhand.probes.base import Transcript
from evenhand.providers.base import StopError
from evenhand.tasks.audit.fingerprints import conversation_id
from evenhand.tasks.expand.stage import Batch, conversation_keys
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
            add(list(_score_rows(job, batch, _transcripts(job, batch), ask_judge)))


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
    scored = probe.score(list(transcripts.values()), ask_judge)
    for (key, transcript), scores in zip(transcripts.items(), scored, strict=True):
        keys = conversation_keys(job, batch.arm, transcript.conversation)
        for score in scores:
            is_number = score.value is not None and math.isfinite(score.value)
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
            }
