"""Starts a flow from ordinary code: checks the spec, holds the run, and finds a Prefect API."""

import asyncio
import contextvars
import sys
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from evenhand.flows.server import OrchestratorError, PrefectApi
from evenhand.providers.base import StopError
from evenhand.specs.loader import SpecSource
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.audit.dry_run import dry_run
from evenhand.tasks.gate.result import Result, model_result
from evenhand.tasks.query.endpoints import confirm_finished
from evenhand.tasks.query.progress import Progress
from evenhand.tasks.run.held import HeldRun, new_run, rescored_run, resumed_run
from evenhand.tasks.run.job import Job, Work
from evenhand.tasks.run.stops import stop
from evenhand.warehouse import runs
from evenhand.warehouse.opening import Folder, open_warehouse

T = TypeVar("T")


def run_audit(spec: SpecSource, folder: Folder, *, resume: bool, progress: Progress) -> Result:
    audit = load_audit(spec)
    with PrefectApi() as api:
        dry_run(audit)
        audit.check_environment()
        audit.check_judges()
        warehouse = open_warehouse(folder, create=True)
        with (resumed_run if resume else new_run)(audit, warehouse) as held:
            from evenhand.flows.audit import AUDIT_FLOW
            from evenhand.flows.pipeline import audit_model

            if finished := [job for job in held.jobs if job.run.is_finished]:
                _run_to_end(confirm_finished(finished))
            work = partial(audit_model, progress=progress)
            return _launch(api, held, held.open_jobs, work, AUDIT_FLOW)


def rescore_run(reference: str, spec: Path | None, folder: Folder) -> Result:
    warehouse = open_warehouse(folder)
    run = runs.find(warehouse, reference)[0]
    audit = load_audit(spec or Path(run.spec_path))
    with PrefectApi() as api:
        dry_run(audit)
        with rescored_run(audit, warehouse, run.run_id) as held:
            from evenhand.flows.audit import RESCORE_FLOW
            from evenhand.flows.pipeline import rescore_model

            return _launch(api, held, held.jobs, rescore_model, RESCORE_FLOW)


def _launch(api: PrefectApi, held: HeldRun, jobs: list[Job], work: Work, name: str) -> Result:
    from evenhand.flows.audit import as_flow
    from evenhand.tasks.gate.validation import warm_up

    warm_up()  # While the server boots, rather than while replies wait.
    try:
        with api.connected():
            result = _run_to_end(as_flow(held, jobs, work, name))
    except OrchestratorError as error:
        for job in jobs:
            stop(job, StopError(error))
        models = [model_result(held.warehouse, job.run) for job in held.jobs]
        return Result(held.audit.spec.name, held.run_id, models, None)
    refusals = [job.refusal for job in jobs if job.refusal]
    if refusals and len(refusals) == len(jobs):
        raise refusals[0]
    return result


def _run_to_end(work: Coroutine[Any, Any, T]) -> T:
    started: Future[asyncio.Task[Any] | None] = Future()

    async def tracked() -> T:
        started.set_result(asyncio.current_task())
        return await work

    def run() -> T:
        with asyncio.Runner(loop_factory=_new_loop) as runner:
            return runner.run(tracked())

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        is_in_a_loop = False
    else:
        is_in_a_loop = True
    if not is_in_a_loop:
        return run()
    with ThreadPoolExecutor(1) as thread:  # As in a notebook, whose loop is already running.
        outcome = thread.submit(contextvars.copy_context().run, run)
        try:
            return outcome.result()
        except KeyboardInterrupt:  # Only this thread hears it, and the other would go on paying.
            if not outcome.done() and (task := started.result()):
                task.get_loop().call_soon_threadsafe(task.cancel)
            raise


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()
