"""What a run has sent to a batch API, kept so that a resume pays for nothing twice."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import orjson

from evenhand.core.digest import digest
from evenhand.specs.errors import InputError
from evenhand.tasks.run.job import Job
from evenhand.warehouse.folder import write_text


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
        self._folder = folder = job.warehouse.batches / f"{job.run.stem}-{digest(endpoint)}"
        self.entries = {
            entry.token: entry for entry in map(_read, sorted(folder.glob("[!.]*.json")))
        }
        """Oldest first, since a token begins with the time."""

    def write(self, entry: Entry) -> None:
        write_text(self._folder / f"{entry.token}.json", orjson.dumps(entry).decode())
        self.entries[entry.token] = entry

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _read(path: Path) -> Entry:
    try:
        return Entry(**orjson.loads(path.read_bytes()))
    except (TypeError, ValueError):
        remedy = "Restore it, or remove it to pay for its requests again."
        raise InputError(f"this record of a batch is damaged. {remedy}", path) from None
