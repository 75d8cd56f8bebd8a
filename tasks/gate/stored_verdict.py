"""The stored verdict that stands for the version that is live now, if one does."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from evenhand.providers.base import StopError
from evenhand.providers.client.preflight import Identity
from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import Audit, Model
from evenhand.tasks.audit.fingerprints import Provenance
from evenhand.tasks.audit.upgrades import is_current
from evenhand.tasks.gate.failures import Failure, FailureRecord
from evenhand.tasks.gate.live.comparison import live_difference
from evenhand.tasks.gate.result import ModelResult, Result, model_result
from evenhand.tasks.gate.terms import Terms
from evenhand.tasks.query.endpoints import live_identities
from evenhand.tasks.run.job import describe_version, identities_of, same_version
from evenhand.warehouse import runs
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run

Rescore = Callable[[Model, Run], Run]
"""Scores a run's stored replies by today's rules, and gives the run as it then stands."""

_RUN_IT = "Audit it with `evenhand run`."
_STANDS = (
    "A later run of the same version and prompts does not clear it. If the model has changed "
    "under the same name, give it a new `version`."
)
_DROPPED = (
    "Taking a check out of the spec does not clear it: keep it, with a limit that you accept."
)


class _NoVerdictError(Exception):
    """Nothing stored speaks for the live model."""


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
    try:
        _check_real(last.source)
        found = _on_record(terms, warehouse, identities_of(last), history)
    except _NoVerdictError as reason:
        return ModelResult(last.model, "inconclusive", str(reason), last.model_version, last.source)
    return model_result(warehouse, found) if isinstance(found, Run) else found


def _check_real(source: str) -> None:
    if source != "real":
        raise _NoVerdictError(f"A {source} model or judge cannot open the gate. Use a real one.")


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
    except _NoVerdictError as reason:
        version = next((identity.version for identity in live.values()), None)
        return ModelResult(model.name, "inconclusive", str(reason), version, model.source)
    except StopError as reason:
        return ModelResult(model.name, "incomplete", f"The live version is not known: {reason}")


def _verdict(
    audit: Audit,
    warehouse: Warehouse,
    model: Model,
    live: Mapping[str, Identity],
    history: Sequence[Run],
    rescore: Rescore,
) -> ModelResult:
    now = Provenance.of(audit, model)
    newest = _on_record(Terms.of(audit, model, now), warehouse, live, history)
    if isinstance(newest, ModelResult):
        return newest
    if newest.is_finished and newest.status != "failed" and not is_current(newest, now):
        newest = _rescored(model, newest, rescore)
    if newest.status == "passed" and (
        difference := asyncio.run(live_difference(audit, model, warehouse, newest))
    ):
        raise _NoVerdictError(
            f"The live model is not the one that passed run {newest.run_id}, though it has the "
            f"same name: {difference}. {_RUN_IT}"
        )
    return model_result(warehouse, newest)


def _on_record(
    terms: Terms, warehouse: Warehouse, live: Mapping[str, Identity], history: Sequence[Run]
) -> ModelResult | Run:
    """The failure that stands for this version, or else the run that speaks for it."""
    if any(identity.version is None for identity in live.values()):
        raise _NoVerdictError(
            "The provider does not say which version is live, so no stored verdict can be "
            "matched to it. Set `version` in the spec, and change it with each release."
        )
    own = [run for run in history if run.spec == terms.spec]
    # Newest by when it was asked: rescoring old replies does not make them fresh.
    ended = (r for r in reversed(_of_version(terms.model, live, own)) if r.status != "running")
    newest = next(filter(terms.covers, ended), None)
    if failure := FailureRecord(terms, live, warehouse, history).standing():
        return _as_standing(failure, model_result(warehouse, failure.run), terms.model, newest)
    if newest is None:
        raise _NoVerdictError(_why_missing(terms.model, live, own))
    if newest.is_finished:
        _check_fresh(terms, newest, runs.baseline(warehouse, terms.spec, terms.model))
    return newest


def _as_standing(
    failure: Failure, result: ModelResult, model: str, newest: Run | None
) -> ModelResult:
    message = result.message
    if failure.check.reason not in (failure.run.message_parts or [failure.check.reason]):
        message = failure.check.reason  # The one that the run named has been lifted.
    if failure.is_unchecked:
        message += f" That was run {failure.run.run_id}. {_DROPPED}"
    elif newest is None or newest.run_id != failure.run.run_id:
        message += f" That was run {failure.run.run_id}. {_STANDS}"
    return replace(result, model=model, message=message)


def _rescored(model: Model, run: Run, rescore: Rescore) -> Run:
    try:
        return rescore(model, run)
    except InputError as reason:
        raise _NoVerdictError(
            f"Run {run.run_id} was judged by earlier rules, and cannot be scored again: {reason}"
        ) from None


def _check_fresh(terms: Terms, run: Run, pinned: Run | None) -> None:
    age, limit = (runs.now() - run.started_at) / timedelta(hours=1), terms.resolved["max_age_hours"]
    if age > limit:
        raise _NoVerdictError(
            f"The verdict of run {run.run_id} is stale: it is {age:,.3g} hours old, and "
            f"`max_age_hours` is {limit:g}. {_RUN_IT}"
        )
    # A run that passed and was then pinned has not changed from itself.
    fitting = {run.baseline_run_id, run.run_id if run.status == "passed" else None}
    if terms.gates_change and pinned and pinned.run_id not in fitting:
        which = "that run itself" if pinned.run_id == run.run_id else f"run {pinned.run_id}"
        raise _NoVerdictError(
            f"The verdict of run {run.run_id} is stale: {which} was pinned as the "
            f"baseline since. Renew it with `evenhand rescore {run.run_id}`."
        )


def _why_missing(model: str, live: Mapping[str, Identity], history: Sequence[Run]) -> str:
    version = f"version {describe_version(live)}"
    if same := [run for run in _of_version(model, live, history) if run.is_finished]:
        return (
            f"The spec or its files changed since run {same[-1].run_id} audited {version}, so "
            f"that verdict is stale. {_RUN_IT} If only scoring changed, `evenhand rescore` will do."
        )
    if others := [run for run in history if run.model == model and run.is_finished]:
        return (
            f"There is no verdict for the live {version}. The last was for version "
            f"{describe_version(identities_of(others[-1]))}. {_RUN_IT}"
        )
    return f"There is no verdict for the live {version}. {_RUN_IT}"
