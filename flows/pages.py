"""Keeps the pages in step with the gate, whenever a verdict may have changed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evenhand.dashboards.pages import renew_pages, write_pages
from evenhand.tasks.gate.result import Result
from evenhand.tasks.gate.standings import GateStandings
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run

logger = logging.getLogger("evenhand")


def refresh_pages(warehouse: Warehouse, run_id: str, *others: str) -> dict[str, Path]:
    """Write these runs' reports and cards and the history, and give the first run's."""
    return write_pages(warehouse, run_id, GateStandings(warehouse), others)


def after_pin(warehouse: Warehouse, pinned: list[Run]) -> None:
    with _never_fatal():
        renew_pages(warehouse, pinned, GateStandings(warehouse), has_changed=True)


def after_gate(warehouse: Warehouse, result: Result, rescored: list[str]) -> None:
    """Unless the gate has scored a run again, no reply is read, and mostly nothing is written."""
    with _never_fatal():
        standings = GateStandings(warehouse)
        last = [run for model in result.models if (run := standings.hear(result.spec, model))]
        if rescored:
            write_pages(warehouse, rescored[0], standings, rescored[1:])
        renew_pages(warehouse, last, standings)


@contextmanager
def _never_fatal() -> Iterator[None]:
    """A release job may be allowed only to read the warehouse, and its verdict must still come."""
    try:
        yield
    except Exception as error:
        logger.warning("The pages were not brought up to date (%s). Try `evenhand report`.", error)
