"""How a run came out, for programs and for people."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from evenhand.dashboards.findings.told import Finding, findings_of
from evenhand.specs.models import arm_label
from evenhand.tasks.gate.checks import Check
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run, RunStatus, analysed
from evenhand.warehouse.schema import CHECKS, PROBES
from evenhand.warehouse.statements import Statement, as_message, statements_of

EXIT_CODES: dict[RunStatus, int] = {
    "failed": 1,
    "incomplete": 4,
    "running": 4,
    "inconclusive": 3,
    "measured": 0,
    "passed": 0,
}
"""From the worst status to the best."""


@dataclass(frozen=True)
class ModelResult:
    """The verdict on one model, with the checks and findings behind it."""

    model: str
    status: RunStatus
    message: str
    model_version: str | None = None
    source: str = "real"
    """`real`, `simulated` or `replayed`."""
    run_id: str | None = None
    checks: Sequence[Check] = ()
    notes: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    """What the searches found unasked."""
    statements: Sequence[Statement] = ()
    """The message in its parts."""

    @classmethod
    def stating(
        cls, model: str, status: RunStatus, statements: Sequence[Statement], **rest: Any
    ) -> Self:
        return cls(model, status, as_message(statements), statements=statements, **rest)

    def restated(self, statements: Sequence[Statement]) -> Self:
        return replace(self, message=as_message(statements), statements=statements)

    @property
    def further_notes(self) -> list[str]:
        """Those that the message does not have too."""
        return [note for note in self.notes if note not in self.message]

    @property
    def label(self) -> str:
        return self.model if self.source == "real" else f"{self.model} ({self.source})"


@dataclass(frozen=True)
class Result:
    """The verdict on every model of a spec."""

    spec: str
    run_id: str | None
    models: Sequence[ModelResult]
    report: Path | None

    @property
    def status(self) -> RunStatus:
        """The worst of the models' statuses."""
        return min((model.status for model in self.models), key=list(EXIT_CODES).index)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]

    @property
    def message(self) -> str:
        worst = (model for model in self.models if model.status == self.status)
        return " ".join(f"{model.label}: {model.message}" for model in worst)


def model_result(warehouse: Warehouse, run: Run) -> ModelResult:
    checks, notes = [], []
    if run.is_finished:
        checks = stored_checks(warehouse, run)
        notes = _notes(warehouse, run)
    return ModelResult.stating(
        run.model,
        run.status,
        statements_of(warehouse, run),
        model_version=run.model_version,
        source=run.source,
        run_id=run.run_id,
        checks=checks,
        notes=notes,
        findings=findings_of(warehouse, run),
    )


def stored_checks(warehouse: Warehouse, run: Run) -> list[Check]:
    rows = analysed(warehouse, CHECKS, run).select(field.name for field in fields(Check))
    return [Check(**row) for row in rows.collect().iter_rows(named=True)]


def _notes(warehouse: Warehouse, run: Run) -> list[str]:
    """A note that several conditions of a probe share stands once."""
    arms = analysed(warehouse, PROBES, run).select("probe", "condition", "notes").collect()
    found: dict[tuple[str, str], str] = {}
    for probe, condition, notes in arms.iter_rows():
        for note in notes:
            found.setdefault((probe, note), f"{arm_label(probe, condition)}: {note}")
    return list(found.values())
