"""What the gate says of a run now. It heads every page, and can change after the run has ended."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import orjson

from evenhand.dashboards.run_data import WORST_FIRST
from evenhand.dashboards.wording import MEANINGS
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run, RunStatus
from evenhand.warehouse.statements import Statement, statements_of

OF_THE_GATE = ("standing_failure", "lifted_failure", "waiver")
"""The notices that later events outdate, so that a page takes them from the gate alone."""

_OWN = {"passed": "passed", "failed": "failed", "inconclusive": "was inconclusive"}
_GATE = {
    "passed": "the gate now passes this version",
    "failed": "the gate fails this version",
    "inconclusive": "the gate now has no verdict for this version, and stays shut",
}


@dataclass(frozen=True)
class Standing:
    run: Run
    status: RunStatus
    statements: Sequence[Statement] = ()
    """What the gate says beyond the run's own verdict."""
    rests_on: str | None = None
    """Another run whose verdict `statements` tell."""
    earlier: Run | None = None
    later: Run | None = None
    """With `earlier`, its neighbours among the runs of the spec and model."""

    @property
    def meaning(self) -> str:
        if self.status == self.run.status:
            return MEANINGS[self.status]
        own = _OWN.get(self.run.status, "did not finish")
        return (
            f"By itself this run {own}, but {_GATE.get(self.status, 'a later run did not finish')}."
        )

    @property
    def good_until(self) -> datetime | None:
        """A page is read long after it is written, and a pass does not last."""
        hours = orjson.loads(self.run.resolved_spec).get("max_age_hours")
        if self.status != "passed" or self.run.source != "real" or not hours or self.later:
            return None
        try:
            return self.run.started_at + timedelta(hours=hours)
        except OverflowError:
            return None


@dataclass
class Standings:
    """Each run's own verdict. The gate's code overrides this, since pages may not import it."""

    warehouse: Warehouse

    def of(self, run: Run) -> Standing:
        told = statements_of(self.warehouse, run)
        return Standing(run, run.status, [one for one in told if one.kind in OF_THE_GATE])

    def of_model(self, last: Run) -> Standing:
        """For the model as it is now, with all of the verdict. `last` is its last run."""
        return Standing(last, last.status, statements_of(self.warehouse, last))

    def touched_by(self, run: Run) -> list[list[Run]]:
        """The models of each run whose standing may have changed along with this one's."""
        return []


@dataclass(frozen=True)
class Top:
    """The top of a run's report and card."""

    models: list[Standing]
    """The worst first."""
    reports: frozenset[str] = field(repr=False)
    """The runs that have a report to link to."""

    @classmethod
    def of(cls, runs: Sequence[Run], standings: Standings, reports: frozenset[str]) -> "Top":
        models = sorted(map(standings.of, runs), key=lambda one: WORST_FIRST.index(one.status))
        return cls(models, reports)

    @property
    def run(self) -> Run:
        return self.models[0].run

    @property
    def status(self) -> str:
        return self.models[0].status

    @property
    def is_overruled(self) -> bool:
        return any(model.status != model.run.status for model in self.models)

    @property
    def sources(self) -> list[str]:
        """Those that are not real."""
        return list(dict.fromkeys(m.run.source for m in self.models if m.run.source != "real"))


def reported(warehouse: Warehouse) -> frozenset[str]:
    names = warehouse.names(warehouse.reports)
    return frozenset(name.removesuffix(".html") for name in names if name.endswith(".html"))
