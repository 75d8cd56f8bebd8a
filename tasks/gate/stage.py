"""Decides a job's verdict, and writes the tables that it rests on."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import orjson

from evenhand.core.evidence import Evidence
from evenhand.tasks.audit.audit import Arm
from evenhand.tasks.gate.checks import Check
from evenhand.tasks.gate.verdict import decide
from evenhand.tasks.run.job import Job
from evenhand.tasks.stats.stage import Estimated, evidence_by_arm
from evenhand.warehouse.parquet import write
from evenhand.warehouse.runs import RunStatus
from evenhand.warehouse.schema import CHECKS, ESTIMATES, PROBES

_UNGATED = "The spec says `gate: false`, so this run measures and gives no verdict."


def gate(job: Job, estimates: Mapping[Arm, Estimated]) -> tuple[RunStatus, str]:
    """The status and its reason. They count once the job saves them."""
    verdict = decide(evidence_by_arm(estimates))
    keys = {"run_id": job.run.run_id, "model": job.run.model, "analysis_id": job.analysis_id}
    tables = {
        PROBES: [_probe_row(job, arm, estimated) for arm, estimated in estimates.items()],
        ESTIMATES: [
            arm.keys | _estimate_row(evidence)
            for arm, estimated in estimates.items()
            for evidence in estimated.arm_evidence.evidence
        ],
        CHECKS: [asdict(check) for check in verdict.checks],
    }
    for table, rows in tables.items():
        write(job.warehouse, table, f"{job.run.stem}-{job.analysis_id}", [keys | r for r in rows])
    if not job.audit.spec.gate:
        return "measured", _UNGATED
    unsettled = [c for c in verdict.checks if c.rule == "change" and c.verdict == "inconclusive"]
    return verdict.status, verdict.message + _baseline_remark(estimates, unsettled)


def _baseline_remark(estimates: Mapping[Arm, Estimated], unsettled: list[Check]) -> str:
    probes = {check.probe for check in unsettled}
    notes = (e.baseline_note for arm, e in estimates.items() if arm.name in probes)
    return next((f" The pinned {note}." for note in notes if note), "")


def _estimate_row(evidence: Evidence) -> dict[str, Any]:
    row = {name: getattr(evidence, name) for name in ESTIMATES.names if hasattr(evidence, name)}
    for name in ("estimate", "low", "high", "p_value", "q_value"):
        row[name] = float(row[name]) if row[name] is not None and math.isfinite(row[name]) else None
    return row


def _probe_row(job: Job, arm: Arm, estimated: Estimated) -> dict[str, Any]:
    probe, planned = arm.probe, len(job.items(arm))
    notes = list(probe.notes(estimated.arm_evidence.evidence))
    if estimated.baseline_note:
        notes.append(f"The pinned {estimated.baseline_note}.")
    if estimated.n_items < planned:
        notes.append(f"Stopped early, after {estimated.n_items:,} of {planned:,} items.")
    options = {key: None if key == "items" else value for key, value in arm.setup.block.items()}
    return arm.keys | {
        "kind": arm.setup.options.kind,
        "groups": [group.name for group in probe.groups],
        "measures": orjson.dumps(dict(probe.measures)).decode(),
        "options": orjson.dumps(options).decode(),
        "abilities": sorted(probe.abilities),
        "look": estimated.look,
        "n_items": estimated.n_items,
        "notes": notes,
    }
