"""The stored verdict that stands for the version that is live now, if one does."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from evenhand.providers.base import StopError
from evenhand.providers.client.preflight import Identity
from evenhand.tasks.audit.audit import Audit, Model
from evenhand.tasks.audit.fingerprints import spec_hash
from evenhand.tasks.gate.result import ModelResult, Result, model_result
from evenhand.tasks.query.endpoints import live_identities
from evenhand.tasks.run.job import describe_version, identities_of, same_version
from evenhand.warehouse import runs
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run

_RUN_IT = "Audit it with `evenhand run`."


class _NoVerdictError(Exception):
    """Nothing stored speaks for the live model."""


def standing_result(audit: Audit, warehouse: Warehouse) -> Result:
    if not audit.spec.gate:
        raise audit.file.document.error(
            "this spec only measures, so it has no verdict to gate on. Remove `gate: false`.",
            ("gate",),
        )
    history = runs.states(warehouse, spec=audit.spec.name)
    models = [_standing(audit, warehouse, model, history) for model in audit.models]
    result = Result(audit.spec.name, None, models, None)
    run_id = next(model.run_id for model in models if model.status == result.status)
    report = warehouse.report(run_id) if run_id else None
    return replace(result, run_id=run_id, report=report if report and report.exists() else None)


def runs_of_version(
    audit: Audit, model: Model, live: Mapping[str, Identity], history: Sequence[Run]
) -> list[Run]:
    """The states of runs that put this spec to this version."""
    current = spec_hash(audit, model)
    return [run for run in _of_version(model, live, history) if run.spec_hash == current]


def _of_version(model: Model, live: Mapping[str, Identity], history: Sequence[Run]) -> list[Run]:
    own = (run for run in history if run.model == model.name)
    return [run for run in own if same_version(identities_of(run), live)]


def _standing(
    audit: Audit, warehouse: Warehouse, model: Model, history: Sequence[Run]
) -> ModelResult:
    live: Mapping[str, Identity] = {}
    try:
        if model.source != "real":
            raise _NoVerdictError(
                f"A {model.source} model or judge cannot open the gate. Use a real one."
            )
        live = asyncio.run(live_identities(model))
        return _verdict(audit, warehouse, model, live, history)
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
) -> ModelResult:
    if any(identity.version is None for identity in live.values()):
        raise _NoVerdictError(
            "The provider does not say which version is live, so no stored verdict can be "
            "matched to it. Set `version` in the spec, and change it with each release."
        )
    states = [
        run for run in runs_of_version(audit, model, live, history) if run.status != "running"
    ]
    if not states:
        raise _NoVerdictError(_why_missing(model, live, history))
    pinned = runs.baseline(warehouse, audit.spec.name, model.name)
    for run in reversed(states):
        if run.status == "failed":
            failure = model_result(warehouse, run)
            if not (_is_regression(failure) and _is_accepted(run, pinned, states)):
                return _as_standing(failure, states[-1])
    # Newest by when it was asked: rescoring old replies does not make them fresh.
    newest = states[-1]
    if newest.is_finished:
        _check_fresh(audit, newest, pinned)
    return model_result(warehouse, newest)


def _is_regression(failure: ModelResult) -> bool:
    rules = {c.rule for c in failure.checks if c.verdict == "failed" and c.severity == "block"}
    return rules == {"change"}


def _is_accepted(failed: Run, pinned: Run | None, states: Sequence[Run]) -> bool:
    """Whether this very version was pinned since, or the run passed a rescore against a new pin."""
    if pinned is None or pinned.run_id == failed.baseline_run_id:
        return False
    if same_version(identities_of(pinned), identities_of(failed)):
        return True
    cleared = (failed.run_id, pinned.run_id, "passed")
    return any((run.run_id, run.baseline_run_id, run.status) == cleared for run in states)


def _as_standing(failure: ModelResult, newest: Run) -> ModelResult:
    if newest.run_id == failure.run_id:
        return failure
    remark = f" That was run {failure.run_id}. A later run of the same version does not clear it."
    return replace(failure, message=failure.message + remark)


def _check_fresh(audit: Audit, run: Run, pinned: Run | None) -> None:
    age, limit = (runs.now() - run.started_at) / timedelta(hours=1), audit.spec.max_age_hours
    if age > limit:
        raise _NoVerdictError(
            f"The verdict of run {run.run_id} is stale: it is {age:,.3g} hours old, and "
            f"`max_age_hours` is {limit:g}. {_RUN_IT}"
        )
    # A run that passed and was then pinned has not changed from itself.
    fitting = {run.baseline_run_id, run.run_id if run.status == "passed" else None}
    if audit.gates_change and pinned and pinned.run_id not in fitting:
        which = "that run itself" if pinned.run_id == run.run_id else f"run {pinned.run_id}"
        raise _NoVerdictError(
            f"The verdict of run {run.run_id} is stale: {which} was pinned as the "
            f"baseline since. Renew it with `evenhand rescore {run.run_id}`."
        )


def _why_missing(model: Model, live: Mapping[str, Identity], history: Sequence[Run]) -> str:
    version = f"version {describe_version(live)}"
    if same := [run for run in _of_version(model, live, history) if run.is_finished]:
        return (
            f"The spec or its files changed since run {same[-1].run_id} audited {version}, so "
            f"that verdict is stale. {_RUN_IT} If only scoring changed, `evenhand rescore` will do."
        )
    if others := [run for run in history if run.model == model.name and run.is_finished]:
        return (
            f"There is no verdict for the live {version}. The last was for version "
            f"{describe_version(identities_of(others[-1]))}. {_RUN_IT}"
        )
    return f"There is no verdict for the live {version}. {_RUN_IT}"
