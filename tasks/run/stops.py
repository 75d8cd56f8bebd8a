"""Turns whatever stops a job into the status `incomplete` and a message, never into a verdict."""

import asyncio
import errno
import traceback
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace

from evenhand.providers.base import StopError, VersionChangedError
from evenhand.specs.errors import InputError
from evenhand.tasks.run.job import Job
from evenhand.warehouse.damage import damage_behind
from evenhand.warehouse.folder import StoreError, write_text

RESUME = "What was answered is kept: `evenhand run --resume` continues the run."
_RESUME_HERE = (
    "What was answered is kept, the last of it on this machine alone: give `evenhand run --resume` "
    "here to continue the run."
)
INTERRUPTED = f"The run was interrupted. {RESUME}"


async def until_stopped(job: Job, work: Awaitable[None]) -> BaseException | None:
    """Await the job's `work`, and give back what stopped it, if anything did."""
    try:
        await work
    except (Exception, asyncio.CancelledError) as error:
        stop(job, error)
        return error
    return None


def stop(job: Job, error: BaseException) -> None:
    job.is_abandoned = True
    if isinstance(error, InputError) and not job.has_asked:
        job.refusal = error
    has_verdict = job.run.is_finished  # A rescore that stops leaves it standing.
    pending = job.run.message if job.run.status == "running" else None  # Such as an open batch.
    job.run = replace(
        job.run,
        status="incomplete",
        message=" ".join(filter(None, (pending, _explain(job, error)))),
        resumable=not isinstance(error, VersionChangedError),
    )
    if not has_verdict:
        with suppress(OSError):
            job.save()


def _explain(job: Job, error: BaseException) -> str:
    if isinstance(error, asyncio.CancelledError):
        return INTERRUPTED
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, VersionChangedError):
        return _sentence(error)
    if isinstance(error, StopError):
        return f"{_sentence(error)} {RESUME}"
    if isinstance(error, StoreError):
        return f"{_sentence(error)} {_RESUME_HERE}"
    if isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}:
        return f"The disk that holds {job.warehouse.root} is full. Make room. {RESUME}"
    if damage := damage_behind(job.warehouse, error):
        return str(damage)
    log = job.warehouse.logs / f"{job.run.stem}.log"
    with suppress(OSError):
        write_text(log, "".join(traceback.format_exception(error, chain=False)))
    return f"The run stopped on {type(error).__name__}: {error}. The trace is in {log}. {RESUME}"


def _sentence(error: BaseException) -> str:
    text = str(error).rstrip(".")
    return f"Stopped: {text}."
