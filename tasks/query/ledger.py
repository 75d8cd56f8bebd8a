"""What a run has sent to a batch API, kept so that a resume pays for nothing twice."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from evenhand.core.digest import digest
from evenhand.specs.errors import InputError
from evenhand.tasks.run.job import Job


@dataclass(frozen=True, slots=True)
class Entry:
    """A bulk. It is written before the vendor is asked to create it, and again with its id."""

    token: str
    """Begins each of its `custom_id`s, so that no other bulk's results can pass for its own."""
    calls: list[str]
    trace: list[str]
    bulk_ids: list[str] | None = None
    """None while the outcome of creating it is not known. After a search, all that may be it."""


class Ledger:
    """Of one endpoint. It lasts until the run has all its replies."""

    def __init__(self, job: Job, endpoint: str):
        self._warehouse = job.warehouse
        self._folder = job.warehouse.batches / f"{job.run.stem}-{digest(endpoint)}"
        written = job.warehouse.existing(path for path in self._files() if path.suffix == ".json")
        self.entries = {entry.token: entry for entry in map(_read, written)}
        """Oldest first, since a token begins with the time."""

    def write(self, entry: Entry) -> None:
        path = self._folder / f"{entry.token}.json"
        self._warehouse.write_text(path, orjson.dumps(entry).decode())
        self.entries[entry.token] = entry

    def discard(self) -> None:
        with suppress(OSError):
            self._warehouse.remove(self._files())
            self._folder.rmdir()

    def _files(self) -> list[Path]:
        return [self._folder / name for name in self._warehouse.names(self._folder)]


def _read(path: Path) -> Entry:
    try:
        return Entry(**orjson.loads(path.read_bytes()))
    except (TypeError, ValueError):
        remedy = "Restore it, or remove it to pay for its requests again."
        raise InputError(f"this record of a batch is damaged. {remedy}", path) from None
