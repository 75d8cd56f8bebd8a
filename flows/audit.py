"""The audit flow: every model of a spec in parallel, then the report and the flow's state."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from httpx import HTTPError
from prefect import State, flow
from prefect.artifacts import acreate_markdown_artifact
from prefect.runtime import flow_run

from evenhand.flows.interrupts import cancelling_on_signal
from evenhand.flows.server import OrchestratorError
from evenhand.flows.steps import PrefectSteps, state_of
from evenhand.flows.zombies import mark_killed_flow_runs
from evenhand.tasks.gate.formats import artifact_key, as_markdown
from evenhand.tasks.gate.result import Result, model_result
from evenhand.tasks.run.held import HeldRun
from evenhand.tasks.run.job import Job, Work
from evenhand.tasks.run.stops import until_stopped

AUDIT_FLOW, RESCORE_FLOW = "evenhand-audit", "evenhand-rescore"

_PAUSES = (0, 1, 4)
"""Seconds before each try to start. A server on SQLite answers 503 while another run writes."""
_UNHEARD = (
    "Prefect stopped answering (%s), so its flow run lacks the verdict. The warehouse has it."
)

logger = logging.getLogger("evenhand")

# Prefect stores a flow's parameters and sends its code to Dask workers, so a held run is neither.
_prepared: ContextVar[Callable[[], Awaitable[State]]] = ContextVar("prepared")


async def as_flow(held: HeldRun, jobs: list[Job], work: Work, name: str) -> Result:
    """Conduct a held run as a flow run of its own."""
    results, has_begun = [], False

    async def prepared() -> State:
        nonlocal has_begun
        has_begun = True
        results.append(await conduct(held, jobs, work))
        return state_of(results[0].status, results[0].message)

    _prepared.set(prepared)
    # No retries, whatever the user's default: they would run a failed gate until it passed.
    audit = flow(name=name, flow_run_name=held.run_id, retries=0)(_audit)
    path = held.audit.file.document.path.resolve()
    for pause in _PAUSES:
        await asyncio.sleep(pause)
        try:
            state = await audit(str(path), held.warehouse.address, return_state=True)
        except Exception as error:
            if not has_begun and isinstance(error, HTTPError):
                continue
            if not results:
                raise
            logger.warning(_UNHEARD, type(error).__name__)
        if not results:
            await state.aresult()  # Raises what crashed the flow.
        return results[0]
    raise OrchestratorError("The Prefect server would not start a flow run. See its log.")


async def _audit(spec: str, warehouse: str) -> State:
    return await _prepared.get()()


async def conduct(held: HeldRun, jobs: list[Job], work: Work) -> Result:
    """Do `work` on each of `jobs`, inside a flow. One model's stop does not stop another."""
    await mark_killed_flow_runs(held)
    for job in jobs:
        job.run = replace(job.run, flow_run_id=flow_run.id)
    steps = {job: PrefectSteps() for job in jobs}
    working = [asyncio.create_task(until_stopped(job, work(job, steps[job]))) for job in jobs]
    with cancelling_on_signal(working):
        await asyncio.gather(*working)
    models = [model_result(held.warehouse, job.run) for job in held.jobs]
    report = await _report(held, PrefectSteps(after=steps.values()))
    result = Result(held.audit.spec.name, held.run_id, models, report)
    with suppress(Exception):  # The verdict is stored, whatever becomes of its copy.
        await acreate_markdown_artifact(
            as_markdown(result), artifact_key(result.spec), result.status
        )
    return result


async def _report(held: HeldRun, steps: PrefectSteps) -> Path | None:
    try:
        from evenhand.flows.pages import refresh_pages

        return (await steps.run("report", refresh_pages, held.warehouse, held.run_id))["Report"]
    except Exception as error:
        logger.warning("The report was not written (%s). Try `evenhand report`.", error)
        return None
