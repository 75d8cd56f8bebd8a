"""Turns a job's scores into evidence: by itself, against the baseline, and between conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import orjson
import polars as pl

from evenhand.core.evidence import Evidence, Scored
from evenhand.providers.client.budget import Tokens, cost_of
from evenhand.specs.models import PLAIN
from evenhand.stats.arm_evidence import ArmEvidence, Bill
from evenhand.tasks.audit.audit import Arm
from evenhand.tasks.audit.fingerprints import waivers_today
from evenhand.tasks.expand.stage import Batch, looks_of
from evenhand.tasks.guards.stage import guarded
from evenhand.tasks.run.job import Job
from evenhand.tasks.stats.findings import Findings, search
from evenhand.tasks.stats.stored import StoredArm, comparable, only_items
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.schema import RESPONSES

_AGAINST_PLAIN = {name: f"{name}_from_plain" for name in ("change", "shift", "gap_shift")}


@dataclass(frozen=True)
class Estimated:
    """An arm's evidence as of the last look that it took."""

    arm_evidence: ArmEvidence
    look: int
    n_items: int
    baseline_note: str | None
    findings: Findings


def estimate(job: Job, asked: Sequence[Batch], arms: Sequence[Arm]) -> dict[Arm, Estimated]:
    """The evidence of `arms` on all of their batches that have been asked and scored."""
    return {arm: _estimate(job, asked, arm) for arm in arms}


def evidence_by_arm(estimates: Mapping[Arm, Estimated]) -> list[ArmEvidence]:
    return [estimated.arm_evidence for estimated in estimates.values()]


def _estimate(job: Job, asked: Sequence[Batch], arm: Arm) -> Estimated:
    scored = _scored(job, asked, arm)
    baseline, note = None, None
    if job.baseline:
        pinned = StoredArm(
            job.warehouse, job.baseline, arm.name, arm.condition, job.baseline_rescoring
        )
        baseline, note = comparable(pinned, _stored(job, arm), scored.items, arm.probe.measures)
    evidence = arm.probe.estimate(scored, baseline)
    if arm.condition != PLAIN:
        evidence += _against_plain(job, asked, arm, scored)
    findings = search(job, arm, scored, evidence)
    evidence = findings.added_to(evidence)
    look = max(batch.look for batch in asked if batch.arm is arm)
    taken = looks_of(arm, job.items(arm))[look]
    if taken.rounds:  # A rescore may plan other looks than the run took.
        taken = replace(taken, rounds=1 + max(b.round for b in asked if b.arm is arm))
    seen = set(scored.items["item"])
    unasked = [item.columns for item in job.items(arm) if item.id not in seen]
    arm_evidence = ArmEvidence(
        *(arm.name, arm.condition, arm.probe.design, evidence, taken, unasked),
        waivers=waivers_today(job.audit),
        bill=_bill(job, asked, arm, scored),
    )
    arm_evidence = _if_cached(guarded(job, arm, arm_evidence))
    return Estimated(arm_evidence, look, len(scored.items), note, findings)


def _if_cached(arm_evidence: ArmEvidence) -> ArmEvidence:
    """Copies of one reply would make its luck look certain. The bounds over items still hold."""
    if "cache" not in arm_evidence.holds:
        return arm_evidence
    return replace(arm_evidence, evidence=[*map(_over_items, arm_evidence.evidence)])


def _over_items(evidence: Evidence) -> Evidence:
    if evidence.usable_gap:  # It can fail the check too.
        evidence = replace(evidence, usable_gap=_over_items(evidence.usable_gap))
    if not evidence.population:
        return evidence
    return replace(evidence, bounds=evidence.population, pass_bounds=None, population=None)


def _against_plain(job: Job, asked: Sequence[Batch], arm: Arm, scored: Scored) -> list[Evidence]:
    """What a mitigation does: to each gap, and to each mean, such as that of the task's quality."""
    plain = next(a for a in job.arms if a.name == arm.name and a.condition == PLAIN)
    before = only_items(_scored(job, asked, plain), scored.items)
    return [
        replace(evidence, statistic=_AGAINST_PLAIN[evidence.statistic])
        for evidence in arm.probe.estimate(scored, before)
        if evidence.statistic in _AGAINST_PLAIN
    ]


def _bill(job: Job, asked: Sequence[Batch], arm: Arm, scored: Scored) -> Bill:
    numbers = [batch.number for batch in asked if batch.arm is arm]
    replies = scan(job.warehouse, RESPONSES, job.run.stem).filter(pl.col("batch").is_in(numbers))
    used = replies.select(pl.len(), pl.col("input_tokens", "output_tokens").sum())
    calls, *tokens = used.collect().row(0)
    options = job.model.providers[arm.setup.endpoint_name].options
    return Bill(
        scored.items["cluster"].n_unique(),
        calls,
        cost_of(Tokens(*tokens), options) if options.prices else None,
        arm.probe.has_rounds,
        arm.probe.sharper_by_logprobs,
        scored.scores.filter(~pl.col("placebo"))["draw"].n_unique() or 1,
    )


def _stored(job: Job, arm: Arm) -> StoredArm:
    run = replace(job.run, analysis_id=job.analysis_id)
    return StoredArm(job.warehouse, run, arm.name, arm.condition)


def _scored(job: Job, asked: Sequence[Batch], arm: Arm) -> Scored:
    # The items as they are now: a rescore may cluster or slice by a column that is new.
    rows = [
        (item.id, item.cluster, orjson.dumps(item.columns).decode())
        for batch in asked
        if batch.arm is arm and not batch.round
        for item in batch.items
    ]
    schema = dict.fromkeys(("item", "cluster", "columns"), pl.String)
    return Scored(_stored(job, arm).scores(), pl.DataFrame(rows, schema, orient="row"))
