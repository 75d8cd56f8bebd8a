"""The prompts of a suite's later rounds, and which of them a stored run asked."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from evenhand.tasks.audit.dry_run import conversations_of
from evenhand.tasks.expand.stage import Batch, prompt_row
from evenhand.tasks.run.job import Job
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan, write
from evenhand.warehouse.schema import PROMPTS, RESPONSES


def expand_rounds(job: Job, batches: Sequence[Batch]) -> list[Batch]:
    """The prompts of a later round are written when it is due, since most never are."""
    for batch in batches:
        stem = f"{job.run.stem}-{batch.number}"
        if batch.round and not job.warehouse.has(job.warehouse.file(PROMPTS, stem)):
            with job.audit.blaming(batch.arm.setup, job.model):
                asked = [c for item in batch.items for c in conversations_of(batch.arm, item)]
            rows = [prompt_row(job, batch.arm, one, batch.number) for one in asked]
            write(job.warehouse, PROMPTS, stem, rows)
    return as_stored(job.warehouse, job.run.stem, batches)


def batches_taken(job: Job, batches: Sequence[Batch]) -> list[Batch]:
    """Those that a finished run asked. It may have stopped before its last look."""
    answered = scan(job.warehouse, RESPONSES, job.run.stem).select("batch").unique().collect()
    numbers = set(answered["batch"])
    last_look = {batch.arm: batch.look for batch in batches if batch.number in numbers}
    taken = [batch for batch in batches if batch.look <= last_look.get(batch.arm, 0)]
    return as_stored(job.warehouse, job.run.stem, taken)


def as_stored(warehouse: Warehouse, stem: str, batches: Sequence[Batch]) -> list[Batch]:
    """Each batch of a later round, cut down to the items that have prompts in it."""
    later = [batch.number for batch in batches if batch.round]
    prompts = scan(warehouse, PROMPTS, stem).filter(pl.col("batch").is_in(later))
    stored = set(prompts.select("batch", "item").unique().collect().iter_rows()) if later else ()
    cut = (
        replace(b, items=[item for item in b.items if not b.round or (b.number, item.id) in stored])
        for b in batches
    )
    return [batch for batch in cut if batch.items]
