"""Takes hold of a run, new or stored, and gives a job for each of its models."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass

from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import OWN, Audit, Model
from evenhand.tasks.audit.fingerprints import Provenance, model_hash
from evenhand.tasks.audit.upgrades import is_current, is_of_spec
from evenhand.tasks.run.job import Job
from evenhand.tasks.run.stops import INTERRUPTED
from evenhand.warehouse import prunes, runs
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.liveness import holding
from evenhand.warehouse.runs import Run


@dataclass(frozen=True)
class HeldRun:
    """A run under its lock. One that is resumed or rescored is held several times."""

    audit: Audit
    warehouse: Warehouse
    run_id: str
    jobs: list[Job]

    @property
    def open_jobs(self) -> list[Job]:
        """Those with no verdict yet, or with one by earlier rules. An earlier failure stands."""
        return [
            job
            for job in self.jobs
            if not job.run.is_finished
            or not (job.run.status == "failed" or is_current(job.run, job.provenance))
        ]


@contextmanager
def new_run(audit: Audit, warehouse: Warehouse) -> Iterator[HeldRun]:
    run_id, started_at = runs.new_id(), runs.now()
    with _holding(audit, warehouse, run_id) as held:
        for model in audit.models:
            provenance = Provenance.of(audit, model)
            run = Run(
                run_id=run_id,
                model=model.name,
                spec=audit.spec.name,
                provider=model.providers[OWN].options.provider,
                started_at=started_at,
                **asdict(provenance),
            )
            held.jobs.append(Job(audit, model, warehouse, runs.record(warehouse, run), provenance))
        yield held


@contextmanager
def resumed_run(audit: Audit, warehouse: Warehouse) -> Iterator[HeldRun]:
    """The spec's latest unfinished run. One that died before its first record starts afresh."""
    history = runs.latest(warehouse, spec=audit.spec.name)
    if not history:
        with new_run(audit, warehouse) as held:
            yield held
        return
    run_id = _run_to_resume(audit, warehouse, history)
    with _holding(audit, warehouse, run_id) as held:
        stored = {run.model: run for run in runs.latest(warehouse, run_id=run_id)}
        now = {model.name: Provenance.of(audit, model) for model in audit.models}
        _check_unpruned(audit, warehouse, run_id, "Leave out --resume for a new run.")
        _check_resumable(audit, stored, now)
        held.jobs.extend(
            Job(audit, m, warehouse, stored[m.name], now[m.name]) for m in audit.models
        )
        for job in held.jobs:
            if not job.run.is_finished:
                job.save(status="running", message=None)
        yield held


@contextmanager
def rescored_run(
    audit: Audit, warehouse: Warehouse, run_id: str, models: Sequence[Model] = ()
) -> Iterator[HeldRun]:
    """A finished run, to be analysed under the spec as it is now. By default, all its models."""
    with _holding(audit, warehouse, run_id) as held:
        stored = {run.model: run for run in runs.latest(warehouse, run_id=run_id)}
        _check_unpruned(audit, warehouse, run_id, "Its verdict stands. Start a new run.")
        for model in models or audit.models:
            run = _rescorable(audit, model, stored)
            held.jobs.append(Job(audit, model, warehouse, run, Provenance.of(audit, model)))
        yield held


@contextmanager
def _holding(audit: Audit, warehouse: Warehouse, run_id: str) -> Iterator[HeldRun]:
    held = HeldRun(audit, warehouse, run_id, [])
    with holding(warehouse, run_id):
        try:
            yield held
        finally:
            for job in held.jobs:
                if job.run.status == "running":
                    with suppress(OSError):
                        job.save(status="incomplete", message=INTERRUPTED)


def _run_to_resume(audit: Audit, warehouse: Warehouse, history: list[Run]) -> str:
    unfinished = [run.run_id for run in history if not run.is_finished]
    idle = [run_id for run_id in unfinished if not warehouse.is_going(run_id)]
    if not unfinished:
        # Giving the stored verdict instead would let a nightly `run --resume` pass for ever.
        raise InputError(
            f"there is nothing to resume: run {history[-1].run_id} finished "
            f"({history[-1].status}). Leave out --resume for a new run.",
            audit.file.document.path,
        )
    return (idle or unfinished)[-1]


def _check_unpruned(audit: Audit, warehouse: Warehouse, run_id: str, remedy: str) -> None:
    """The replies that are left might pass where all of them would not."""
    if prunes.erasures(warehouse, run_id=run_id):
        raise InputError(
            f"run {run_id} was pruned, so it no longer has all its replies. {remedy}",
            audit.file.document.path,
        )


def _check_resumable(audit: Audit, stored: dict[str, Run], now: dict[str, Provenance]) -> None:
    path, run_id = audit.file.document.path, next(iter(stored.values())).run_id
    if now.keys() != stored.keys() or not all(is_of_spec(stored[m], audit, now[m]) for m in now):
        raise InputError(
            f"the spec or its files changed since run {run_id} began. Undo the change to resume, "
            "or leave out --resume for a new run.",
            path,
        )
    for run in stored.values():
        if not run.resumable:
            raise InputError(
                f'the version of "{run.model}" changed during run {run_id}, so its replies may be '
                "two models'. Leave out --resume for a new run.",
                path,
            )


def _rescorable(audit: Audit, model: Model, stored: dict[str, Run]) -> Run:
    path, run = audit.file.document.path, stored.get(model.name)
    if run is None or run.spec != audit.spec.name:
        other = next(iter(stored.values()))
        raise InputError(
            f'run {other.run_id} audited {", ".join(stored)} under the spec "{other.spec}". '
            "Rescore it with a spec of that name and those models.",
            path,
        )
    if not run.is_finished:
        raise InputError(f"run {run.run_id} is {run.status}. Finish it with `run --resume`.", path)
    if run.model_hash != model_hash(model):
        raise InputError(
            f'the settings of "{model.name}" changed since run {run.run_id}, so the stored replies '
            "are another model's. Start a new run.",
            path,
        )
    return run
