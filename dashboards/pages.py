"""All the pages that show a verdict, written together so that they agree with the gate."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import orjson

from evenhand.core.digest import digest
from evenhand.dashboards import model_card, report
from evenhand.dashboards.history import write_history
from evenhand.dashboards.run_data import models_of
from evenhand.dashboards.standing import Standings, Top, reported
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run
from evenhand.warehouse.statements import as_message


def write_pages(
    warehouse: Warehouse,
    run_id: str,
    standings: Standings | None = None,
    others: Sequence[str] = (),
) -> dict[str, Path]:
    """A run's report and card from the start, and those of `others`, and then all that follows."""
    standings, shown, runs = standings or Standings(warehouse), _Shown(warehouse), []
    reports = reported(warehouse) | {run_id, *others}
    for one in dict.fromkeys([run_id, *others]):
        runs += (models := models_of(warehouse, one))
        top = Top.of(models, standings, reports)
        _write_whole(warehouse, top)
        shown.note(one, report.top_html(top))
    _renew(warehouse, runs, standings, shown, has_changed=True)
    return {
        "Report": warehouse.report(run_id),
        "Model card": model_card.card_path(warehouse, run_id),
        "History": warehouse.report("history"),
    }


def renew_pages(
    warehouse: Warehouse,
    runs: Sequence[Run],
    standings: Standings,
    *,
    has_changed: bool = False,
) -> None:
    """Put what now stands at the top of each page that something about these runs has outdated.

    Without `has_changed`, nothing is done unless the answer for one of their models is new.
    """
    if reported(warehouse):
        _renew(warehouse, runs, standings, _Shown(warehouse), has_changed=has_changed)


class _Shown:
    """A hash of what each page says of the gate, so that a year of pages need not be read."""

    def __init__(self, warehouse: Warehouse):
        self._warehouse, self._path = warehouse, warehouse.reports / "shown.json"
        self._stored, self._changed = self._read(), dict[str, str]()

    def has(self, page: str) -> bool:
        return page in self._stored

    def note(self, page: str, content: object) -> bool:
        """Whether that is new."""
        if self._stored.get(page) == (now := digest(content)):
            return False
        self._stored[page] = self._changed[page] = now
        return True

    def save(self) -> None:
        if self._changed:  # Read again, since another spec's run may have ended meanwhile.
            merged = self._read() | self._changed
            self._warehouse.write_text(self._path, orjson.dumps(merged).decode())

    def _read(self) -> dict[str, str]:
        try:
            return orjson.loads(self._path.read_bytes()) if self._warehouse.has(self._path) else {}
        except orjson.JSONDecodeError:
            return {}


def _renew(
    warehouse: Warehouse,
    runs: Sequence[Run],
    standings: Standings,
    shown: _Shown,
    *,
    has_changed: bool,
) -> None:
    touched = {models[0].run_id: models for run in runs for models in standings.touched_by(run)}
    for last in _last_runs(runs, touched.values()):
        standing = standings.of_model(last)
        told = [last.stem, last.revision, standing.status, as_message(standing.statements)]
        has_changed |= shown.note(f"history {digest([last.spec, last.model])}", told)
    if not has_changed:
        return
    reports = reported(warehouse)
    for run_id in touched.keys() & reports:
        top, is_known = Top.of(touched[run_id], standings, reports), shown.has(run_id)
        if shown.note(run_id, report.top_html(top)):
            _put_top(warehouse, top, is_known)
    write_history(warehouse, standings)
    shown.save()


def _last_runs(named: Sequence[Run], touched: Iterable[Sequence[Run]]) -> Iterable[Run]:
    keys = {(run.spec, run.model) for run in named}
    oldest_first = sorted((r for models in touched for r in models), key=lambda r: r.started_at)
    return {(r.spec, r.model): r for r in oldest_first if (r.spec, r.model) in keys}.values()


def _put_top(warehouse: Warehouse, top: Top, is_known: bool) -> None:
    """An earlier release's page has no place for a new top. It is written anew if it is wrong."""
    if report.put_top(warehouse, top) and model_card.put_top(warehouse, top):
        return
    if is_known or top.is_overruled:
        _write_whole(warehouse, top)


def _write_whole(warehouse: Warehouse, top: Top) -> None:
    report.write_report(warehouse, top.run.run_id, top)
    model_card.write_model_card(warehouse, top.run.run_id, top)
