"""Running an audit, asking the gate and reading a stored run, from Python."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path
from typing import Any

from evenhand.flows.gating import gate_release
from evenhand.flows.launch import run_audit
from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.gate.result import Result
from evenhand.tasks.gate.stored_run import StoredRun
from evenhand.tasks.query.progress import Progress
from evenhand.warehouse.damage import naming_damage
from evenhand.warehouse.folder import Warehouse, WarehouseError
from evenhand.warehouse.opening import Folder, open_warehouse

Spec = str | os.PathLike[str] | Mapping[str, Any]


def run(spec: Spec, *, warehouse: Folder = None, resume: bool = False) -> Result:
    """Audit the models of a spec, as `evenhand run` does.

    `spec` is a file's path, or a mapping with the same keys. In a mapping, `call` and `extract`
    may hold functions, and `items` a data frame.

    A failed audit is a result, not an exception: look at its `status` or `exit_code`.
    Raises `InputError` where the spec, its files or the warehouse are wrong, and nothing was run,
    and `OSError` where the warehouse's bucket cannot be reached.
    """
    source = spec if isinstance(spec, Mapping) else Path(spec)
    with _as_input_errors(warehouse):
        return run_audit(source, warehouse, resume=resume, progress=Progress())


def gate(spec: Spec, *, warehouse: Folder = None) -> Result:
    """The stored verdict for the version that is live now, as `evenhand gate` gives it.

    Release only where its `exit_code` is 0. The arguments and errors are those of `run`.
    """
    with _as_input_errors(warehouse):
        audit = load_audit(spec if isinstance(spec, Mapping) else Path(spec))
        audit.check_environment()
        opened = open_warehouse(warehouse, create=True)
        # A notebook's event loop is already running, and the gate needs one of its own.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(copy_context().run, gate_release, audit, opened).result()


def load(run: str | Result = "latest", *, warehouse: Folder = None) -> StoredRun:
    """A stored run, with each view as a polars frame: `evenhand.load("latest").checks`.

    `run` is an id, the start of one, `latest`, or what `evenhand.run` returned.
    """
    if (reference := run.run_id if isinstance(run, Result) else run) is None:
        raise InputError("this result rests on no run. List the runs with `evenhand runs`.")
    with _as_input_errors(warehouse):
        return StoredRun.find(open_warehouse(warehouse), reference)


@contextmanager
def _as_input_errors(warehouse: Folder) -> Iterator[None]:
    try:
        with naming_damage(Warehouse.at(warehouse)):
            yield
    except WarehouseError as error:
        raise InputError(str(error)) from None
