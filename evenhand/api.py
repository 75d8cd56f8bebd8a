"""Running an audit from Python."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evenhand.flows.launch import run_audit
from evenhand.specs.errors import InputError
from evenhand.tasks.gate.result import Result
from evenhand.tasks.query.progress import Progress
from evenhand.warehouse.damage import naming_damage
from evenhand.warehouse.folder import Warehouse, WarehouseError


def run(
    spec: str | os.PathLike[str] | Mapping[str, Any],
    *,
    warehouse: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Result:
    """Audit the models of a spec, as `evenhand run` does.

    `spec` is a file's path, or a mapping with the same keys. In a mapping, `call` and `extract`
    may hold functions, and `items` a data frame.

    A failed audit is a result, not an exception: look at its `status` or `exit_code`.
    Raises `InputError` where the spec, its files or the warehouse are wrong, and nothing was run.
    """
    source = spec if isinstance(spec, Mapping) else Path(spec)
    try:
        with naming_damage(Warehouse.at(warehouse)):
            return run_audit(source, warehouse, resume=resume, progress=Progress())
    except WarehouseError as error:
        raise InputError(str(error)) from None
