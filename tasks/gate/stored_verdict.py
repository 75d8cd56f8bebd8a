"""The stored verdict that stands for the version that is live now, if one does."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from evenhand.core.check_ids import check_id
from evenhand.core.figures import figure
from evenhand.providers.base import StopError
from evenhand.providers.client.preflight import Identity
from evenhand.specs.errors import InputError
from evenhand.specs.waivers import in_force
from evenhand.tasks.audit.audit import Audit, Model
from evenhand.tasks.audit.fingerprints import Provenance, waivers_on_record
from evenhand.tasks.audit.upgrades import is_current
from evenhand.tasks.gate.checks import Check
from evenhand.tasks.gate.failures import FailureRecord
from evenhand.tasks.gate.live.comparison import live_difference
from evenhand.tasks.gate.result import ModelResult, Result, model_result
from evenhand.tasks.gate.telling.advice import or_rescore
from evenhand.tasks.gate.telling.commands import Commands
from evenhand.tasks.gate.telling.notices import standing_notice, with_notices
from evenhand.tasks.gate.telling.outcome import WAIVED, as_final, of_check
from evenhand.tasks.gate.terms import Terms
from evenhand.tasks.query.endpoints import live_identities
from evenhand.tasks.run.job import describe_version, identities_of, same_version
from evenhand.warehouse import runs
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run
from evenhand.warehouse.statements import Statement

Rescore = Callable[[Model, Run], Run]
"""Scores a run's stored replies by today's rules, and gives the run as it then stands."""


class _NoVerdictError(Exception):
    """Nothing stored speaks for the live model."""

    def __init__(self, *statements: Statement):
        self.statements = statements

    def result(
        self, warehouse: Warehouse, model: str, version: str | None, source: str
    ) -> ModelResult:
        told = [statement.addressed(warehouse) for statement in self.statements]
        return ModelResult.stating(
            model, "inconclusive", told, model_version=version, source=source
        )


def _because(reason: str, next_step: str | None = None, lines: Sequence[str] = ()) -> Statement:
    step = next_step and next_step + (":" if lines else ".")
    return Statement("inconclusive", reason, next_step=step, commands=lines)


def _needs_an_audit(reason: str, terms: Terms) -> Statement:
    return _because(reason, "Audit it", Commands(spec_path=terms.now.spec_path).run())


def _rescoring(run: Run, terms: Terms) -> list[str]:
    return Commands(run.run_id, spec_path=terms.now.spec_path).rescore()


def standing_result(audit: Audit, warehouse: Warehouse, rescore: Rescore) -> Result:
    if not audit.spec.gate:
        raise audit.file.document.error(
            "this spec only measures, so it has no verdict to gate on. Remove `gate: false`.",
            ("gate",),
        )
    history = runs.states(warehouse)
    models = [_standing(audit, warehouse, model, history, rescore) for model in audit.models]
    result = Result(audit.spec.name, None, models, None)
    run_id = next(model.run_id for model in models if model.status == result.status)
    report = warehouse.report(run_id) if run_id else None
    return replace(result, run_id=run_id, report=report if report and report.exists() else None)


def recorded_standings(warehouse: Warehouse) -> dict[tuple[str, str], ModelResult]:
    """By spec and model: the gate's answer if both are as they last were. No model is asked."""
    history = runs.states(warehouse)
    series: dict[tuple[str, str], list[Run]] = {}
    for run in history:
        series.setdefault((run.spec, run.model), []).append(run)
    return {key: _recorded(warehouse, own, history) for key, own in series.items()}


def standing_of(
    warehouse: Warehouse, run: Run, history: Sequence[Run] | None = None
) -> ModelResult:
    """The gate's answer if this run's version were live, under the spec as it last was."""
    history = runs.states(warehouse) if history is None else history
    own = [state for state in history if (state.spec, state.model) == (run.spec, run.model)]
    if not run.endpoints:
        return model_result(warehouse, run)
    return _recorded(warehouse, own, history, run)


def _recorded(
    warehouse: Warehouse, own: Sequence[Run], history: Sequence[Run], live: Run | None = None
) -> ModelResult:
    identified = [run for run in own if run.endpoints]
    if not identified:
        return model_result(warehouse, own[-1])
    # A rescore of an old run brings a newer spec, and no newer version.
    last_written = max(identified, key=lambda run: run.recorded_at or run.started_at)
    terms, last = Terms.stored_with(last_written), live or identified[-1]
    if not terms.resolved["gate"]:
        return model_result(warehouse, last)
    record = FailureRecord(terms, identities_of(last), warehouse, history)
    try:
        _check_real(last.source)
        found = _on_record(record)
        if isinstance(found, ModelResult):
            return found
        result = _result(record, found)
        _check_waivers_hold(terms, found, result.checks)
    except _NoVerdictError as error:
        return error.result(warehouse, last.model, last.model_version, last.source)
    return result


def _check_waivers_hold(terms: Terms, run: Run, checks: Sequence[Check]) -> None:
    """The gate would score the run again. Without that, no pass may outlive its waiver."""
    if not run.is_finished or run.waivers == waivers_on_record(
        in_force(terms.waivers, terms.today)
    ):
        return
    needy = [
        c for c in checks if c.severity == "block" and c.unwaived_verdict not in (None, "passed")
    ]
    is_covered = all((w := terms.waiver_for(c)) and w.up_to == c.tolerance for c in needy)
    if run.status == "failed" or not is_covered:
        reason = f"Run {run.run_id} was judged under other waivers than those in force today."
        raise _NoVerdictError(_because(reason, "Renew its verdict", _rescoring(run, terms)))


def _check_real(source: str) -> None:
    if source != "real":
        reason = f"A {source} model or judge cannot open the gate."
        raise _NoVerdictError(_because(reason, "Use a real one"))


def _of_version(model: str, live: Mapping[str, Identity], history: Sequence[Run]) -> list[Run]:
    own = (run for run in history if run.model == model)
    return [run for run in own if same_version(identities_of(run), live)]


def _standing(
    audit: Audit, warehouse: Warehouse, model: Model, history: Sequence[Run], rescore: Rescore
) -> ModelResult:
    live: Mapping[str, Identity] = {}
    try:
        _check_real(model.source)
        live = asyncio.run(live_identities(model))
        return _verdict(audit, warehouse, model, live, history, rescore)
    except _NoVerdictError as error:
        version = next((identity.version for identity in live.values()), None)
        return error.result(warehouse, model.name, version, model.source)
    except StopError as reason:
        unknown = Statement("remark", f"The live version is not known: {reason}")
        return ModelResult.stating(model.name, "incomplete", [unknown])


def _verdict(
    audit: Audit,
    warehouse: Warehouse,
    model: Model,
    live: Mapping[str, Identity],
    history: Sequence[Run],
    rescore: Rescore,
) -> ModelResult:
    now = Provenance.of(audit, model)
    record = FailureRecord(Terms.of(audit, model, now), live, warehouse, history)
    newest = _on_record(record)
    if isinstance(newest, ModelResult):
        return newest
    # An upgrade alone does not reopen a failure. A waiver does, once it has lifted it.
    is_open = newest.status != "failed" or newest.waivers != now.waivers
    if newest.is_finished and is_open and not is_current(newest, now):
        newest = _rescored(model, newest, rescore, record.terms)
    if newest.status == "passed" and (
        difference := asyncio.run(live_difference(audit, model, warehouse, newest))
    ):
        reason = (
            f"The live model is not the one that passed run {newest.run_id}, though it has the "
            f"same name: {difference}."
        )
        raise _NoVerdictError(_needs_an_audit(reason, record.terms))
    return _result(record, newest)


def _on_record(record: FailureRecord) -> ModelResult | Run:
    """The failure that stands for this version, or else the run that speaks for it."""
    terms, live = record.terms, record.live
    if any(identity.version is None for identity in live.values()):
        reason = (
            "The provider does not say which version is live, so no stored verdict can be "
            "matched to it."
        )
        remedy = "Set `version` in the spec, and change it with each release"
        raise _NoVerdictError(_because(reason, remedy))
    own = [run for run in record.history if run.spec == terms.spec]
    # Newest by when it was asked: rescoring old replies does not make them fresh.
    ended = (r for r in reversed(_of_version(terms.model, live, own)) if r.status != "running")
    newest = next(filter(terms.covers, ended), None)
    if record.standing():
        return _as_standing(record, newest)
    if newest is None:
        raise _NoVerdictError(*_why_missing(terms, live, own))
    if newest.is_finished:
        _check_fresh(terms, newest, runs.baseline(record.warehouse, terms.spec, terms.model))
    return newest


def _result(record: FailureRecord, run: Run) -> ModelResult:
    """Its commands name the spec where the gate found it, and not where the run did."""
    here = record.terms.now.spec_path
    result = model_result(record.warehouse, replace(run, spec_path=here))
    if not run.is_finished:
        return result
    commands = Commands(spec_path=here)
    told = [
        replace(one, commands=[commands.moved(line, run.spec_path) for line in one.commands])
        for one in result.statements
    ]
    return result.restated(with_notices(told, record, run, result.checks))


def _as_standing(record: FailureRecord, newest: Run | None) -> ModelResult:
    """The failed run's own words, for those of its checks that still stand."""
    standing = record.standing()
    run, checks = standing[0].run, {check_id(one.check): one.check for one in standing}
    stored = model_result(record.warehouse, run)
    told = [
        replace(one, kind="failure", headline=one.headline.removeprefix(WAIVED))
        for one in stored.statements
        if one.kind in ("failure", "waived_failure") and not checks.keys().isdisjoint(one.check_ids)
    ]
    rest = [one for one in stored.statements if one.kind in ("warning", "guard_off", "remark")]
    if not told:  # An earlier release stored a message alone, which may name a lifted check.
        models = {state.model for state in record.history if state.run_id == run.run_id}
        commands = Commands(run.run_id, run.model if len(models) > 1 else None)
        gravest = max(checks.values(), key=lambda check: check.reason in stored.message)
        told, rest = [of_check("failure", gravest, commands).addressed(record.warehouse)], []
    is_of_another_run = newest is None or newest.run_id != run.run_id
    statements = [
        *standing_notice(standing[0], is_of_another_run=is_of_another_run),
        *with_notices([*as_final(told), *rest], record, run, stored.checks),
    ]
    unwaived = [_unwaived(c) if check_id(c) in checks else c for c in stored.checks]
    return replace(
        stored.restated(statements), model=record.terms.model, status="failed", checks=unwaived
    )


def _unwaived(check: Check) -> Check:
    if not check.is_waived_failure:
        return check
    reason = f"{check.reason} That waiver no longer covers it."
    return replace(
        check, verdict="failed", tolerance=check.waived_tolerance, waived_until=None, reason=reason
    )


def _rescored(model: Model, run: Run, rescore: Rescore, terms: Terms) -> Run:
    try:
        return rescore(model, run)
    except InputError as error:
        how = "by earlier rules" if run.waivers == terms.now.waivers else "under other waivers"
        reason = f"Run {run.run_id} was judged {how}, and cannot be scored again: {error}"
        raise _NoVerdictError(_needs_an_audit(reason, terms)) from None


def _check_fresh(terms: Terms, run: Run, pinned: Run | None) -> None:
    age, limit = (runs.now() - run.started_at) / timedelta(hours=1), terms.resolved["max_age_hours"]
    stale = f"The verdict of run {run.run_id} is stale"
    if age > limit:
        reason = f"{stale}: it is {figure(age)} hours old, and `max_age_hours` is {limit:g}."
        raise _NoVerdictError(_needs_an_audit(reason, terms))
    # A run that passed and was then pinned has not changed from itself.
    fitting = {run.baseline_run_id, run.run_id if run.status == "passed" else None}
    if terms.gates_change and pinned and pinned.run_id not in fitting:
        which = "that run itself" if pinned.run_id == run.run_id else f"run {pinned.run_id}"
        reason = f"{stale}: {which} was pinned as the baseline since."
        raise _NoVerdictError(_because(reason, "Renew it", _rescoring(run, terms)))


def _why_missing(
    terms: Terms, live: Mapping[str, Identity], history: Sequence[Run]
) -> list[Statement]:
    version = f"version {describe_version(live)}"
    if same := [run for run in _of_version(terms.model, live, history) if run.is_finished]:
        reason = (
            f"The spec or its files changed since run {same[-1].run_id} audited {version}, so "
            "that verdict is stale."
        )
        lines = _rescoring(same[-1], terms)
        return [_needs_an_audit(reason, terms), *or_rescore(lines)]
    reason = f"There is no verdict for the live {version}."
    if others := [run for run in history if run.model == terms.model and run.is_finished]:
        reason += f" The last was for version {describe_version(identities_of(others[-1]))}."
    return [_needs_an_audit(reason, terms)]
