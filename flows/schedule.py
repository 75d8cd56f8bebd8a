"""The deployments: a nightly audit, and a watcher that starts one when a version changes."""

import asyncio
from datetime import timedelta
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from prefect import State, flow, serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments import arun_deployment
from prefect.schedules import Cron, Schedule
from prefect.states import Completed, Failed
from prefect.types.entrypoint import EntrypointType

from evenhand.core.digest import digest
from evenhand.flows.audit import AUDIT_FLOW, conduct
from evenhand.flows.pipeline import audit_model
from evenhand.flows.steps import state_of
from evenhand.providers.base import StopError
from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import Audit, load_audit
from evenhand.tasks.audit.dry_run import dry_run
from evenhand.tasks.gate.watching import new_versions
from evenhand.tasks.query.progress import Progress
from evenhand.tasks.run.held import new_run
from evenhand.warehouse import runs
from evenhand.warehouse.folder import Warehouse, WarehouseError
from evenhand.warehouse.opening import open_warehouse


@flow(name=AUDIT_FLOW, retries=0)
async def audit(spec: str, warehouse: str) -> State:
    """A full audit of the spec as it is now."""
    try:
        loaded, opened = await asyncio.to_thread(_load, spec, warehouse)
        await asyncio.to_thread(dry_run, loaded)
    except (InputError, WarehouseError) as error:
        return Failed(name="Invalid", message=str(error))
    with new_run(loaded, opened) as held:
        result = await conduct(held, held.jobs, partial(audit_model, progress=Progress()))
    return state_of(result.status, result.message)


@flow(name="evenhand-watch")
async def watch(spec: str, warehouse: str, deployment: str, by_answers: bool = False) -> State:
    """Start the audit if a model's version is not the one that was last audited."""
    try:
        loaded, opened = await asyncio.to_thread(_load, spec, warehouse)
        history = runs.latest(opened, spec=loaded.spec.name)
        changes = await new_versions(loaded, opened, history, by_answers)
    except (InputError, WarehouseError, StopError) as error:
        return Failed(message=f"The live version is not known: {error}")
    if not changes:
        return Completed(message="No new version.")
    # The key is the same until that audit begins, so it is not started twice.
    key = digest([changes, len(history)])
    await arun_deployment(deployment, timeout=0, idempotency_key=key, as_subflow=False)
    return Completed(message=f"Started an audit: {'; '.join(changes)}.")


def serve_audit(
    loaded: Audit,
    warehouse: Warehouse,
    nightly: Schedule | None,
    watch_seconds: int,
    by_answers: bool,
) -> None:
    """Serve until stopped."""
    name = loaded.spec.name.translate(str.maketrans("/%&<>", "-----"))
    where = {"spec": str(loaded.file.document.path.resolve()), "warehouse": warehouse.address}
    deployments = [
        audit.to_deployment(
            name,
            schedule=nightly,
            parameters=where,
            concurrency_limit=1,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
    ]
    if watch_seconds:
        drop_overlap = ConcurrencyLimitStrategy.CANCEL_NEW
        watcher = watch.to_deployment(
            name,
            interval=timedelta(seconds=watch_seconds),
            parameters=where | {"deployment": f"{AUDIT_FLOW}/{name}", "by_answers": by_answers},
            concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=drop_overlap),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        deployments.append(watcher)
    serve(*deployments, print_starting_message=False)  # type: ignore[arg-type]


def nightly_schedule(expression: str, timezone: str) -> Schedule:
    try:
        schedule = Cron(expression, timezone=timezone)
        ZoneInfo(timezone)
    except (ValueError, KeyError):
        raise InputError(
            f'"{expression}" in "{timezone}" is no schedule. Give --cron five fields, as '
            '"0 2 * * *", and --timezone a name such as Europe/Paris.'
        ) from None
    return schedule


def _load(spec: str, warehouse: str) -> tuple[Audit, Warehouse]:
    loaded = load_audit(Path(spec))
    loaded.check_environment()
    loaded.check_judges()
    return loaded, open_warehouse(warehouse, create=True)
