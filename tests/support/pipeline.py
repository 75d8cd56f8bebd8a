"""The whole pipeline in process and without Prefect, for tests that are about something else."""

import asyncio
from dataclasses import dataclass
from textwrap import dedent
from unittest.mock import patch

from evenhand.flows import pipeline
from evenhand.providers.base import StopError
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.audit.dry_run import dry_run
from evenhand.tasks.query.progress import Progress
from evenhand.tasks.run.held import new_run, rescored_run, resumed_run
from evenhand.tasks.run.steps import Steps
from evenhand.tasks.run.stops import until_stopped
from evenhand.warehouse.catalog import connect
from evenhand.warehouse.opening import open_warehouse


@dataclass
class Audited:
    warehouse: object
    spec: object
    runs: list

    @property
    def run_id(self):
        return self.runs[0].run_id

    @property
    def status(self):
        """Of the first model."""
        return self.runs[0].status

    @property
    def message(self):
        return self.runs[0].message

    def sql(self, query):
        with connect(self.warehouse, query) as connection:
            rows = connection.execute(query)
            names = [column[0] for column in rows.description]
            return [dict(zip(names, row, strict=True)) for row in rows.fetchall()]


def audit(folder, spec_text, *, resume=False, rescore=None, into=None):
    """Run a spec from `folder`/spec.yaml `into` `folder`/warehouse. `rescore` is a run's id."""
    path = folder / "spec.yaml"
    path.write_text(dedent(spec_text), encoding="utf-8")
    loaded = load_audit(path)
    dry_run(loaded)
    with patch("evenhand.warehouse.opening.refresh_catalog"):  # Half a second, and not needed.
        warehouse = open_warehouse(into or folder / "warehouse", create=True)
    if rescore:
        opening = rescored_run(loaded, warehouse, rescore)
    else:
        opening = (resumed_run if resume else new_run)(loaded, warehouse)
    with opening as held:
        for job in held.jobs if rescore else held.open_jobs:
            if rescore:
                work = pipeline.rescore_model(job, Steps())
            else:
                work = pipeline.audit_model(job, Steps(), Progress())
            stop = asyncio.run(until_stopped(job, work))
            if stop and not isinstance(stop, StopError):
                raise stop
    return Audited(warehouse, path, [job.run for job in held.jobs])
