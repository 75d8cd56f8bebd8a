"""A verdict as the statements that make it up, so that every place tells it in the same words."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Literal, get_args

from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run, analysed
from evenhand.warehouse.schema import STATEMENTS

_Outcome = Literal[
    "failure", "warning", "likely_failure", "waived_failure", "inconclusive", "passed"
]
_Notice = Literal["standing_failure", "lifted_failure", "waiver", "guard_off"]
Kind = _Outcome | _Notice | Literal["remark"]

_RESUME = "`evenhand run --resume`"
"""Stands for the whole command in the message of a run that stopped, in every release."""


@dataclass(frozen=True)
class Statement:
    """A row of `statements`, where each field is described."""

    kind: Kind
    headline: str
    detail: str | None = None
    next_step: str | None = None
    commands: Sequence[str] = ()
    check_ids: Sequence[str] = ()
    other_run_id: str | None = None
    probe: str | None = None
    condition: str | None = None
    measure: str | None = None
    rule: str | None = None
    slice: str | None = None
    slice_column: str | None = None
    slice_value: str | None = None
    group_name: str | None = None
    reference: str | None = None
    group_values: str | None = None
    reference_values: str | None = None
    group_words: str | None = None
    reference_words: str | None = None
    value: float | None = None
    reference_value: float | None = None
    direction: int | None = None
    feature: str | None = None
    is_of_usable: bool | None = None

    @property
    def is_notice(self) -> bool:
        """Whether it qualifies the status, so that no page may show the one without the other."""
        return self.kind in get_args(_Notice)

    @property
    def text(self) -> str:
        commands = ", then ".join(f"`{line}`" for line in self.commands)
        parts = (self.headline, self.detail, self.next_step, commands and f"{commands}.")
        return " ".join(filter(None, parts))

    def addressed(self, warehouse: Warehouse) -> "Statement":
        """Commands are stored without the warehouse, which may have moved when they are read."""
        return replace(self, commands=[line + _option(warehouse) for line in self.commands])


def statements_of(warehouse: Warehouse, run: Run) -> list[Statement]:
    """In the order of reading. An unfinished run, or an earlier release's, has only a message."""
    rows = analysed(warehouse, STATEMENTS, run).filter(run.is_finished).sort("position")
    stored = rows.select(field.name for field in fields(Statement)).collect()
    if not stored.is_empty():
        return [Statement(**row).addressed(warehouse) for row in stored.iter_rows(named=True)]
    parts = (run.is_finished and run.message_parts) or (run.message or "").splitlines()
    resume = f"`{_resuming(warehouse, run)}`"
    return [Statement("remark", part.replace(_RESUME, resume)) for part in parts]


def _resuming(warehouse: Warehouse, run: Run) -> str:
    if run.spec_path.endswith(">"):  # The spec was a mapping in Python.
        return f"evenhand.run(spec, warehouse={warehouse.address!r}, resume=True)"
    return command(warehouse, "run", "--resume", run.spec_path)


def as_message(statements: Iterable[Statement]) -> str:
    return " ".join(statement.text for statement in statements)


def bare_command(*arguments: str) -> str:
    """A line for a shell, without the warehouse."""
    return shlex.join(["evenhand", *arguments])


def command(warehouse: Warehouse, *arguments: str) -> str:
    """A line for a shell that runs as it is printed."""
    return bare_command(*arguments) + _option(warehouse)


def _option(warehouse: Warehouse) -> str:
    """Left out only for the usual folder: whoever reads a page lacks the writer's variables."""
    is_usual = warehouse == Warehouse.at("evenhand-data") and warehouse == Warehouse.at()
    return "" if is_usual else f" --warehouse {shlex.quote(warehouse.address)}"
