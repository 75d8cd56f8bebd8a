"""Tells Prefect of flow runs whose process was killed, which it would show as running for ever."""

from contextlib import suppress
from uuid import UUID

from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.exceptions import PrefectException
from prefect.states import Crashed

from evenhand.tasks.sitting import Sitting
from evenhand.warehouse import runs
from evenhand.warehouse.liveness import KILLED

_MOST_RECENT = 50


async def mark_killed_flow_runs(sitting: Sitting) -> None:
    states = runs.states(sitting.warehouse, status="incomplete")
    killed = [UUID(run.flow_run_id) for run in states if run.flow_run_id and run.message == KILLED]
    if not killed:
        return
    with suppress(PrefectException):
        async with get_client() as client:
            chosen = FlowRunFilter(id=FlowRunFilterId(any_=killed[-_MOST_RECENT:]))
            for zombie in await client.read_flow_runs(flow_run_filter=chosen):
                if zombie.state and not zombie.state.is_final():
                    await client.set_flow_run_state(zombie.id, Crashed(message=KILLED), force=True)
