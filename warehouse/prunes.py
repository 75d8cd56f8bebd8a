"""The record of what `evenhand prune` erased. It is written before any text goes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from evenhand.warehouse import runs
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan, write
from evenhand.warehouse.schema import PRUNES


@dataclass(frozen=True)
class Erasure:
    """A row of `prunes`, where each field is described."""

    run_id: str
    model: str
    probe: str | None = None
    item: str | None = None
    asked_for: str | None = None
    pruned_at: datetime | None = None
    finished_at: datetime | None = None


def record(warehouse: Warehouse, erasures: Sequence[Erasure]) -> None:
    write(warehouse, PRUNES, runs.new_id(), [asdict(erasure) for erasure in erasures])


def erasures(warehouse: Warehouse, **equal: str) -> list[Erasure]:
    """Each once: as it was finished, if it has been."""
    rows = scan(warehouse, PRUNES).filter(True, **equal).sort("finished_at", nulls_last=True)
    once = rows.unique(["run_id", "model", "probe", "item"], keep="first", maintain_order=True)
    return [Erasure(**row) for row in once.collect().iter_rows(named=True)]


def wholly_erased(warehouse: Warehouse) -> set[str]:
    """The ids of the runs that have no texts left."""
    return {one.run_id for one in erasures(warehouse) if one.item is None and one.finished_at}
