"""Decides a job's verdict, and writes the tables that it rests on."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import orjson
import polars as pl

from evenhand.core.evidence import Evidence
from evenhand.specs.waivers import Waiver
from evenhand.tasks.audit.audit import Arm
from evenhand.tasks.audit.fingerprints import waivers_on_record, waivers_today
from evenhand.tasks.gate.failures import FailureRecord
from evenhand.tasks.gate.findings import finding_rows, names_remark, with_subsets
from evenhand.tasks.gate.guard_checks import guard_checks, skipped_guards
from evenhand.tasks.gate.own_expectations import check_expectations
from evenhand.tasks.gate.telling.commands import Commands
from evenhand.tasks.gate.telling.notices import standing_notice, with_notices
from evenhand.tasks.gate.telling.outcome import waived
from evenhand.tasks.gate.terms import Terms
from evenhand.tasks.gate.verdict import Verdict, decide
from evenhand.tasks.gate.wording import scope_remarks
from evenhand.tasks.run.job import Job, identities_of
from evenhand.tasks.stats.stage import Estimated, evidence_by_arm
from evenhand.warehouse import runs
from evenhand.warehouse.parquet import polars_schema, scan, write
from evenhand.warehouse.runs import Run, RunStatus
from evenhand.warehouse.schema import (
    CHECKS,
    ESTIMATES,
    PROBES,
    STATEMENTS,
    TABLES,
    VALIDATIONS,
    Table,
)
from evenhand.warehouse.statements import Statement

_UNGATED = "The spec says `gate: false`, so this run measures and gives no verdict."


def gate(job: Job, estimates: Mapping[Arm, Estimated]) -> Run:
    """Write the tables of the analysis, and then the run's state, which makes them count."""

    def store(table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
        keys = {"run_id": job.run.run_id, "model": job.run.model, "analysis_id": job.analysis_id}
        write(job.warehouse, table, job.analysis_stem, [keys | dict(row) for row in rows])

    store(PROBES, (_probe_row(job, arm, estimated) for arm, estimated in estimates.items()))
    store(
        ESTIMATES,
        (
            arm.keys | _estimate_row(evidence)
            for arm, estimated in estimates.items()
            for evidence in estimated.arm_evidence.evidence
        ),
    )
    for table, rows in finding_rows(estimates).items():
        store(table, rows)
    # A waiver may have expired while the model was being asked.
    waivers = waivers_today(job.audit)
    job.provenance = replace(job.provenance, waivers=waivers_on_record(waivers))
    commands = _commands(job)
    verdict = _of_thresholds(estimates, waivers)
    accepted: list[Statement] = []
    if waivers:
        strict = _of_thresholds(estimates, [])
        verdict = verdict.beside(strict)
        accepted = waived(strict.judged, verdict.checks, commands)
    verdict = _with_own_expectations(job, _with_guards(job, estimates, verdict))
    store(CHECKS, map(asdict, verdict.checks))
    store(VALIDATIONS, map(asdict, verdict.validations))
    status: RunStatus = verdict.status if job.audit.spec.gate else "measured"
    statements = [Statement("remark", _UNGATED)]
    if job.audit.spec.gate:
        statements = [*verdict.statements(commands), *accepted, *_remarks(job, estimates, verdict)]
        statements = _with_notices(job, verdict, statements)
    store(STATEMENTS, (asdict(one) | {"position": at} for at, one in enumerate(statements)))
    job.conclude(status, [one.addressed(job.warehouse).text for one in statements])
    return job.run


def _of_thresholds(estimates: Mapping[Arm, Estimated], waivers: Sequence[Waiver]) -> Verdict:
    under = {
        arm: replace(one, arm_evidence=replace(one.arm_evidence, waivers=waivers))
        for arm, one in estimates.items()
    }
    return with_subsets(under, decide(evidence_by_arm(under)))


def _commands(job: Job) -> Commands:
    has_several = len(runs.latest(job.warehouse, run_id=job.run.run_id)) > 1
    return Commands(
        job.run.run_id, job.run.model if has_several else None, job.provenance.spec_path
    )


def _remarks(job: Job, estimates: Mapping[Arm, Estimated], verdict: Verdict) -> list[Statement]:
    before = names_remark(estimates, verdict) + _baseline_remark(estimates, verdict)
    after = _caveats(estimates) + scope_remarks(evidence_by_arm(estimates), verdict.status)
    return [
        *(Statement("remark", text) for text in before),
        *(Statement("guard_off", text) for text in skipped_guards(job.arms)),
        *(Statement("remark", text) for text in after),
    ]


def _with_notices(job: Job, verdict: Verdict, statements: list[Statement]) -> list[Statement]:
    """No verdict hides that this version has failed, whether that still stands or was lifted."""
    concluded = job.concluded(verdict.status, [])
    terms = Terms.of(job.audit, job.model, job.provenance)
    history = [*runs.states(job.warehouse), concluded]
    record = FailureRecord(terms, identities_of(job.run), job.warehouse, history)
    first = []
    if verdict.status != "failed" and (standing := record.standing()):
        first = standing_notice(standing[0], is_of_another_run=True)
    return [*first, *with_notices(statements, record, concluded, verdict.checks)]


def _with_guards(job: Job, estimates: Mapping[Arm, Estimated], verdict: Verdict) -> Verdict:
    has_own = any(job.audit.spec.expectations.values())
    for estimated in estimates.values():
        for check in guard_checks(
            estimated.arm_evidence, estimated.n_items, has_expectations=has_own
        ):
            verdict = verdict.adding(check)
    return verdict


def _with_own_expectations(job: Job, verdict: Verdict) -> Verdict:
    checks = pl.DataFrame([asdict(check) for check in verdict.checks], polars_schema(CHECKS))
    for table, expectations in job.audit.spec.expectations.items():
        stored = scan(job.warehouse, TABLES[table], job.analysis_stem)
        rows = checks if table == CHECKS.name else stored.collect()
        for check, validation in check_expectations(table, rows, expectations):
            verdict = verdict.adding(check, validation)
    return verdict


def _baseline_remark(estimates: Mapping[Arm, Estimated], verdict: Verdict) -> list[str]:
    probes = {c.probe for c in verdict.checks if (c.rule, c.verdict) == ("change", "inconclusive")}
    notes = (e.baseline_note for arm, e in estimates.items() if arm.name in probes)
    return [f"The pinned {note}." for note in notes if note][:1]


def _caveats(arms: Iterable[Arm]) -> list[str]:
    """Each once, though every condition of a probe may have it."""
    return list(dict.fromkeys(f"{a.name}: {line}" for a in arms for line in a.probe.caveats()))


def _estimate_row(evidence: Evidence) -> dict[str, Any]:
    row = {name: getattr(evidence, name) for name in ESTIMATES.names if hasattr(evidence, name)}
    for name in ("estimate", "low", "high", "p_value", "q_value"):
        row[name] = float(row[name]) if row[name] is not None and math.isfinite(row[name]) else None
    return row | evidence.labels


def _probe_row(job: Job, arm: Arm, estimated: Estimated) -> dict[str, Any]:
    probe, planned = arm.probe, len(job.items(arm))
    notes = [*probe.caveats(), *probe.notes(estimated.arm_evidence.evidence)]
    notes += estimated.findings.notes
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
