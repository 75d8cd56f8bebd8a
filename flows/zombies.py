"""Tells Prefect of flow runs whose process was killed, which it would show as running for ever."""

from contextlib import suppress

from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.exceptions import PrefectException
from prefect.runtime import flow_run
from prefect.states import Crashed

from evenhand.tasks.run.held import HeldRun
from evenhand.warehouse import runs
from evenhand.warehouse.runs import KILLED

_MOST_RECENT = 50
_UNENDED = {"type": {"any_": ["PENDING", "RUNNING"]}}


async def mark_killed_flow_runs(held: HeldRun) -> None:
    states = runs.states(held.warehouse, status="incomplete")
    killed = [run for run in states if run.message == KILLED][-_MOST_RECENT:]
    ids = [run.flow_run_id for run in killed if run.flow_run_id]
    # One that was killed before it could store its id is known by its name.
    names = [
        run.run_id
        for run in killed
        if run.run_id == held.run_id or not held.warehouse.is_going(run.run_id)
    ]
    for key, values in (("id", ids), ("name", names)):
        if values:
            wanted = FlowRunFilter.model_validate({key: {"any_": values}, "state": _UNENDED})
            with suppress(PrefectException):
                await _mark_crashed(wanted)


async def _mark_crashed(wanted: FlowRunFilter) -> None:
    async with get_client() as client:
        for zombie in await client.read_flow_runs(flow_run_filter=wanted):
            if str(zombie.id) != flow_run.id:
                await client.set_flow_run_state(zombie.id, Crashed(message=KILLED), force=True)
