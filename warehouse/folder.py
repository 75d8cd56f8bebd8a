"""Where things lie in a warehouse's folder, and how they are listed, read and written.

A path under `root` can be read once `files` or `existing` has returned it, and is written through
`replacing`. Code that keeps to this also works on a warehouse in a bucket.
"""

import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from evenhand.warehouse.schema import Table

EMPTY = "0-columns-"
"""Begins the name of a table's file with no rows. It sorts before every run's id."""
HEARTBEAT_SECONDS = 2
SILENT_SECONDS = 30
"""Where no lock can be tested, a run counts as killed after this long without a heartbeat."""
# "s3://audits/x", or "s3:/audits/x" once it has been a Path. One letter is a Windows drive.
_SCHEME = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.:-]+):[/\\]")


class WarehouseError(ValueError):
    """The folder is no warehouse that we can use, or lacks what was asked for."""


class StoreError(OSError):
    """The bucket could not be read or written. It is treated like a fault of the disk."""


@dataclass(frozen=True)
class Warehouse:
    root: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str] | None = None) -> "Warehouse":
        chosen = folder or os.environ.get("EVENHAND_WAREHOUSE") or "evenhand-data"
        if address := _SCHEME.match(os.fspath(chosen)):
            if address[1].lower() == "s3":
                from evenhand.warehouse.s3.mirror import Mirror

                return Mirror.of(os.fspath(chosen))
            origin = "" if folder else "EVENHAND_WAREHOUSE: "
            # The rest of an address may hold a password.
            raise WarehouseError(
                f'{origin}"{address[1]}://" begins an address that Evenhand cannot use. '
                "Name a folder, or s3://BUCKET/FOLDER."
            )
        return cls(Path(chosen).expanduser().resolve())

    @property
    def address(self) -> str:
        """What a user gives to `--warehouse`."""
        return str(self.root)

    @property
    def format_file(self) -> Path:
        return self.root / "format.json"

    @property
    def catalog(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def journals(self) -> Path:
        """Holds a folder for each run that is open, or was killed."""
        return self.root / "journals"

    @property
    def batches(self) -> Path:
        """Holds what unfinished runs have sent to a vendor's batch API."""
        return self.root / "batches"

    @property
    def heartbeats(self) -> Path:
        return self.root / "heartbeats"

    @property
    def locks(self) -> Path:
        return self.root / "locks"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    def report(self, run_id: str) -> Path:
        return self.reports / f"{run_id}.html"

    def folder_of(self, table: Table) -> Path:
        return self.root / "tables" / table.name

    def file(self, table: Table, stem: str) -> Path:
        return self.folder_of(table) / f"{stem}.parquet"

    def files(self, table: Table, prefix: str = "") -> list[Path]:
        folder = self.folder_of(table)
        names = (name for name in self.names(folder) if name.startswith(prefix))
        return [folder / name for name in names if name.endswith(".parquet")]

    def names(self, folder: Path) -> list[str]:
        """Of the files in one of the warehouse's folders, in order."""
        # Not `glob`, which is slow on a year of files and is called for every batch.
        names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
        # macOS leaves a hidden ._x.parquet beside each file that it copies.
        return sorted(name for name in names if not name.startswith("."))

    def existing(self, paths: Iterable[Path]) -> list[Path]:
        """Those that the warehouse holds, ready to be read."""
        return [path for path in paths if path.exists()]

    def has(self, path: Path) -> bool:
        return bool(self.existing([path]))

    def replacing(self, path: Path) -> AbstractContextManager[Path]:
        """A file to write, which is in the warehouse as `path` once the block ends well."""
        return replacing(path)

    def write_text(self, path: Path, text: str) -> None:
        with self.replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")

    def remove(self, paths: Iterable[Path]) -> None:
        for path in paths:
            path.unlink(missing_ok=True)

    def has_mixed_columns(self, table: Table) -> bool:
        """Whether releases with different columns for this table have opened the warehouse."""
        empties = (name for name in self.names(self.folder_of(table)) if name.startswith(EMPTY))
        return any(name != f"{empty_stem(table)}.parquet" for name in empties)

    def is_going(self, run_id: str) -> bool:
        """Reliable once the warehouse is opened, which clears the journals of killed runs."""
        return (self.journals / run_id).is_dir()

    # A folder has locks that the system keeps. The rest is for a bucket, which has none.

    def claiming(self, run_id: str, patience: float) -> AbstractContextManager[None]:
        """Keeps other machines from writing the run."""
        return nullcontext()

    def check_claim(self, run_id: str) -> None:
        """Raises if the run's replies can no longer be stored."""

    def is_abandoned(self, run_id: str) -> bool:
        """Whether a run that is on record as running was killed, with no one to record that."""
        return False

    @property
    def is_copy(self) -> bool:
        """Whether `root` holds only those files that have been asked for."""
        return False


def empty_stem(table: Table) -> str:
    """The name of the file with no rows that stands for the table's present columns."""
    return EMPTY + hashlib.sha256(" ".join(table.names).encode()).hexdigest()[:8]


@lru_cache(maxsize=1024)  # Each reply's id holds one.
def stem_of(run_id: str, model: str) -> str:
    """Begins the name of each file of a model's run. An alias may be any text, so it is hashed."""
    return f"{run_id}-{hashlib.sha256(model.encode()).hexdigest()[:8]}"


def draft_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.tmp")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the name `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
