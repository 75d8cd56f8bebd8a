"""The gate at release time. It needs no Prefect, also where it must score replies again."""

import asyncio

from evenhand.flows.pages import after_gate
from evenhand.tasks.audit.audit import Audit, Model
from evenhand.tasks.gate.result import Result
from evenhand.tasks.gate.stored_verdict import standing_result
from evenhand.tasks.run.held import rescored_run
from evenhand.tasks.run.steps import Steps
from evenhand.tasks.run.stops import until_stopped
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run


def gate_release(audit: Audit, warehouse: Warehouse) -> Result:
    rescored: list[str] = []

    def rescore(model: Model, run: Run) -> Run:
        from evenhand.flows.pipeline import rescore_model

        with rescored_run(audit, warehouse, run.run_id, [model]) as held:
            [job] = held.jobs
            asyncio.run(until_stopped(job, rescore_model(job, Steps())))
        if job.refusal:
            raise job.refusal
        rescored.append(run.run_id)
        return job.run

    result = standing_result(audit, warehouse, rescore)
    after_gate(warehouse, result, rescored)
    return result
