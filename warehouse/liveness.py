"""Tells a run that is going from one that was killed."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from evenhand.warehouse.folder import HEARTBEAT_SECONDS, Warehouse, WarehouseError


@contextmanager
def holding(warehouse: Warehouse, run_id: str, *, patience: float = 5) -> Iterator[None]:
    """The right to write a run. The system frees it when the process dies, however it dies."""
    warehouse.locks.mkdir(parents=True, exist_ok=True)
    lock = FileLock(warehouse.locks / run_id, timeout=patience, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise WarehouseError(f"run {run_id} is going in another process. Wait for it.") from None
    try:
        with warehouse.claiming(run_id, patience), _journalling(warehouse, run_id):
            yield
    finally:
        lock.release()


@contextmanager
def _journalling(warehouse: Warehouse, run_id: str) -> Iterator[None]:
    _settle(warehouse, run_id)
    (warehouse.journals / run_id).mkdir(parents=True, exist_ok=True)
    try:
        with _beating(warehouse, run_id):
            yield
    finally:
        # On a full disk or in an outage the journal stays, for the next command to land.
        with suppress(OSError):
            _settle(warehouse, run_id)


def settle_killed_runs(warehouse: Warehouse) -> None:
    """Land the replies of runs whose process is gone, and mark them incomplete."""
    for folder in warehouse.journals.glob("[!.]*/"):
        with suppress(WarehouseError, OSError), holding(warehouse, folder.name, patience=0):
            pass


def _settle(warehouse: Warehouse, run_id: str) -> None:
    folder = warehouse.journals / run_id
    if not folder.is_dir():
        return
    from evenhand.warehouse import journal, runs  # `evenhand sql` must start without polars.

    journal.land_leftovers(warehouse, run_id)
    for run in runs.latest(warehouse, run_id=run_id):
        if run.status == "running":
            runs.record(warehouse, runs.as_killed(run))
    for draft in warehouse.root.glob(f"tables/*/{run_id}-*.tmp"):
        draft.unlink()
    shutil.rmtree(folder)  # It may hold a .DS_Store.


@contextmanager
def _beating(warehouse: Warehouse, run_id: str) -> Iterator[None]:
    """Touches a file, by whose age a view knows a dead run though SQL cannot test a lock."""
    warehouse.heartbeats.mkdir(exist_ok=True)
    heartbeat, done = warehouse.heartbeats / run_id, threading.Event()
    heartbeat.touch()

    def beat() -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):
                heartbeat.touch()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
