"""What a prune will erase, and what it must leave for the baseline and the gate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import orjson

from evenhand.tasks.gate.stored_verdict import recorded_standings
from evenhand.warehouse import prunes, runs
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.prunes import Erasure
from evenhand.warehouse.runs import Run

_GOING = "it is still going"


@dataclass(frozen=True)
class Plan:
    erasures: Sequence[Erasure]
    kept: Mapping[str, str] = field(default_factory=dict)
    """The runs that were asked for and are left whole, each with the reason."""
    contents: Sequence[frozenset[str]] = ()
    """For each form in which the item is stored, the values of its columns."""
    mentions: Sequence[str] = ()
    """The runs that did not ask the item, and have it in their stored spec."""
    sharers: Sequence[str] = ()
    """Other items that have one of its longer values as their own."""

    @property
    def run_ids(self) -> list[str]:
        return sorted({erasure.run_id for erasure in self.erasures} | set(self.mentions))


def plan_for_runs(warehouse: Warehouse, chosen: Sequence[Run], *, force: bool) -> Plan:
    """All the texts of these runs. The models of a run share its report, and so its fate."""
    done = prunes.wholly_erased(warehouse)
    due = [run for run in chosen if run.run_id not in done]
    needed = {} if force else {run.run_id: why for run, why in _needed(warehouse)}
    needed |= {run.run_id: _GOING for run in due if warehouse.is_going(run.run_id)}
    return Plan(
        [Erasure(run.run_id, run.model) for run in due if run.run_id not in needed],
        kept={run.run_id: needed[run.run_id] for run in due if run.run_id in needed},
    )


def needed_by_gate(history: Sequence[Run]) -> list[Run]:
    """The last verdict, and those on other versions and specs that a rollback would revive."""
    finished = [run for run in history if run.is_finished]
    last = {(run.spec, run.model): run for run in finished}
    fresh = {(r.spec, r.model, r.endpoints, r.spec_hash): r for r in finished if _is_fresh(r)}
    return [*last.values(), *fresh.values()]


def _is_fresh(run: Run) -> bool:
    hours = orjson.loads(run.resolved_spec)["max_age_hours"]
    return (runs.now() - run.started_at) / timedelta(hours=1) <= hours


def _needed(warehouse: Warehouse) -> Iterator[tuple[Run, str]]:
    """A later reason for the same run is the stronger."""
    history = runs.latest(warehouse)
    for run in needed_by_gate(history):
        yield run, "`evenhand gate` may still need its replies"
    standings = recorded_standings(warehouse)
    for run in {(run.spec, run.model): run for run in history}.values():
        if not run.is_finished and run.resumable:
            yield run, "`evenhand run --resume` can still finish it"
        if (standing := standings[run.spec, run.model]).status == "failed":
            failed = (one for one in history if one.run_id == standing.run_id)
            yield next(failed), "its failure stands, and these replies are the evidence"
        if pinned := runs.baseline(warehouse, run.spec, run.model):
            yield pinned, "it is the baseline"
