"""A run as `evenhand.load` gives it."""

from dataclasses import dataclass, field, fields
from typing import Self

import polars as pl

from evenhand.specs.errors import suggest
from evenhand.tasks.gate.result import Result, model_result
from evenhand.warehouse import runs
from evenhand.warehouse.catalog import connect
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.views import VIEWS, quoted

_VIEWS = [view.name for view in VIEWS]


@dataclass(frozen=True, repr=False)
class StoredRun(Result):
    """The run's own verdict, and each view as an attribute that holds the run's rows."""

    _warehouse: Warehouse = field(compare=False)

    @classmethod
    def find(cls, warehouse: Warehouse, reference: str) -> Self:
        found = runs.find(warehouse, reference)
        models = [model_result(warehouse, run) for run in found]
        report = warehouse.report(found[0].run_id)
        return cls(
            found[0].spec, found[0].run_id, models, report if report.exists() else None, warehouse
        )

    def __getattr__(self, view: str) -> pl.DataFrame:
        if view not in _VIEWS:
            raise AttributeError(f'a run has no view "{view}". {suggest(view, _VIEWS)}')
        query = f"FROM {view} WHERE run_id = {quoted(self.run_id or '')}"
        with connect(self._warehouse, query, self.run_id or "") as connection:
            return connection.sql(query).pl()

    def __dir__(self) -> list[str]:
        own = [one.name for one in fields(Result)]
        return [*own, "status", "exit_code", "message", *_VIEWS]

    def __repr__(self) -> str:
        return f'<run {self.run_id} of "{self.spec}": {self.status}>'
