"""Running an audit from Python."""

import os
from pathlib import Path

from evenhand.flows.launch import run_audit
from evenhand.specs.errors import InputError
from evenhand.tasks.gate.result import Result
from evenhand.tasks.query.progress import Progress
from evenhand.warehouse.folder import WarehouseError


def run(
    spec: str | os.PathLike[str],
    *,
    warehouse: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Result:
    """Audit the models of the spec at this path, as `evenhand run` does.

    A failed audit is a result, not an exception: look at its `status` or `exit_code`.
    Raises `InputError` where the spec, its files or the warehouse are wrong, and nothing was run.
    """
    try:
        return run_audit(Path(spec), warehouse, resume=resume, progress=Progress())
    except WarehouseError as error:
        raise InputError(str(error)) from None
