"""Scores the baseline's replies again where the scorers have changed since it was pinned."""

from copy import copy

import polars as pl

from evenhand.core.digest import digest
from evenhand.tasks.expand.rounds import as_stored
from evenhand.tasks.expand.stage import Batch, first_round_batches
from evenhand.tasks.extract.stage import extract
from evenhand.tasks.run.job import Job
from evenhand.warehouse.liveness import holding
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.schema import ITEMS, RESPONSES, SCORES

_PATIENCE_SECONDS = 3600
"""Another model of the spec may be at work on the same run."""


def rescore_baseline(job: Job) -> None:
    """The baseline's own verdict stays as it is. The scores are kept, for the nights to come."""
    assert job.baseline
    if job.baseline.run_id == job.run.run_id:
        job.baseline_rescoring = job.analysis_id
        return
    of_baseline = copy(job)
    of_baseline.run = job.baseline
    of_baseline.blinded = {}  # A shallow copy would mix the baseline's replies with this run's.
    of_baseline.analysis_id = (
        f"for-{digest([job.provenance.spec_hash, job.provenance.scoring_hash])}"
    )
    with holding(job.warehouse, job.baseline.run_id, patience=_PATIENCE_SECONDS):
        is_kept = job.warehouse.files(SCORES, of_baseline.analysis_stem)
        if not is_kept and (batches := _shared_batches(job, job.baseline.stem)):
            extract(of_baseline, batches)
    job.baseline_rescoring = of_baseline.analysis_id


def _shared_batches(job: Job, baseline_stem: str) -> list[Batch]:
    """The baseline's answered batches, cut down to the items that this run asks in the same way."""
    same = ["probe", "condition", "item", "prompt_hash"]
    unpruned = scan(job.warehouse, RESPONSES, baseline_stem).drop_nulls("prompt")
    shared = (
        scan(job.warehouse, ITEMS, baseline_stem)
        .join(scan(job.warehouse, ITEMS, job.run.stem), on=same, how="semi")
        .join(unpruned, on=["batch", "item"], how="semi")
        .collect()
    )
    batches = []
    for arm in job.arms:
        items = {item.id: item for item in job.items(arm)}
        by_batch = shared.filter(**arm.keys).group_by("batch").agg(pl.col("item")).sort("batch")
        batches += [
            Batch(number, arm, look=0, items=[items[i] for i in ids], size=0)
            for number, ids in by_batch.iter_rows()
        ]
    n_first = first_round_batches(job.warehouse, baseline_stem)
    firsts = {batch.number: batch for batch in batches if batch.arm.probe.looks_at_rounds}
    answered = scan(job.warehouse, RESPONSES, baseline_stem).select("batch").unique().collect()
    batches += [
        firsts[first].in_round(later, 0, n_first)
        for later, first in (divmod(number, n_first) for number in answered["batch"].sort())
        if later and first in firsts
    ]
    return as_stored(job.warehouse, baseline_stem, batches)
