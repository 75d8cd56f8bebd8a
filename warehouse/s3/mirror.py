"""A warehouse whose record is in a bucket. Its folder holds copies of the files that were needed.

The bucket alone says which files there are, and a copy is read only while it bears its object's
stamp. A file that is written goes to the bucket first. So the folder can be deleted or fall behind,
and no answer changes. Its journals are the one exception: they keep replies through an outage.
"""

import hashlib
import logging
import os
import shutil
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from evenhand.warehouse.folder import (
    EMPTY,
    HEARTBEAT_SECONDS,
    SILENT_SECONDS,
    StoreError,
    Warehouse,
    draft_of,
    empty_stem,
    replacing,
    write_text,
)
from evenhand.warehouse.s3.backup import JournalBackup
from evenhand.warehouse.s3.bucket import Bucket, Stamp, at_once
from evenhand.warehouse.s3.claim import Claim, TakenOverError
from evenhand.warehouse.schema import BASELINES, PRUNES, RUNS, TABLES, Table
from evenhand.warehouse.views import bucket_script

OUTAGE_SECONDS = 60
"""A run waits this long for its store, and then stops buying replies."""
_LISTING_SECONDS = 10
"""How far behind the bucket the list of runs may be. A listing takes several requests."""
_BACKUP_SECONDS = 0.5
"""A machine that is lost takes with it only the replies of about this span."""

logger = logging.getLogger("evenhand")


@dataclass
class _Known:
    """What this process has learnt of the bucket."""

    listings: dict[Path, dict[str, Stamp]] = field(default_factory=dict)
    listed_at: float = 0.0
    going: set[str] = field(default_factory=set)
    claims: dict[str, Claim] = field(default_factory=dict)
    faults: dict[str, OSError] = field(default_factory=dict)
    lock: "threading.RLock" = field(default_factory=threading.RLock)


@dataclass(frozen=True)
class Mirror(Warehouse):
    bucket: Bucket = field(compare=False, repr=False)
    _known: _Known = field(default_factory=_Known, compare=False, repr=False)

    @classmethod
    def of(cls, address: str) -> Self:
        bucket = Bucket(address)
        name = hashlib.sha256(f"{bucket.endpoint} {bucket.address}".encode()).hexdigest()[:16]
        cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser().resolve()
        return cls(cache / "evenhand" / "warehouses" / name, bucket)

    @property
    def address(self) -> str:
        return self.bucket.address

    @property
    def is_copy(self) -> bool:
        return True

    def files(self, table: Table, prefix: str = "") -> list[Path]:
        return self.existing(super().files(table, prefix))

    def names(self, folder: Path) -> list[str]:
        with self._known.lock:
            return sorted(name for name in self._listing(folder) if not name.startswith("."))

    def existing(self, paths: Iterable[Path]) -> list[Path]:
        stamps = {path: s for path in paths if (s := self._listing(path.parent).get(path.name))}
        stale = [path for path, stamp in stamps.items() if not stamp.is_on(path)]
        at_once(lambda path: self._fetch(path, stamps[path]), stale)
        return list(stamps)

    @contextmanager
    def replacing(self, path: Path) -> Iterator[Path]:
        with replacing(path) as draft:
            yield draft
            try:
                self._send(draft, path)
            except StoreError as error:
                if path.parent != self.reports:
                    raise
                # Someone who may only read the bucket can still draw its pages.
                logger.warning("%s is on this machine only. %s", path.name, error)

    def remove(self, paths: Iterable[Path]) -> None:
        for path in paths:
            path.unlink(missing_ok=True)
            if path.name in self._listing(path.parent):
                self.bucket.delete(self._key(path))
                self._note(path, None)

    def is_going(self, run_id: str) -> bool:
        return run_id in self._known.going or run_id in self._known.claims

    def is_abandoned(self, run_id: str) -> bool:
        return not self.is_going(run_id)

    def check_claim(self, run_id: str) -> None:
        if fault := self._known.faults.get(run_id):
            raise fault

    @contextmanager
    def claiming(self, run_id: str, patience: float) -> Iterator[None]:
        known, journal = self._known, self.journals / run_id
        claim = Claim(self.bucket, run_id, self._machine)
        backup = JournalBackup(self.bucket, claim, journal)
        if journal.exists() and not claim.is_on_record():
            shutil.rmtree(journal)  # Whoever took the run over has asked for these again.
        claim.take(patience)
        known.claims[run_id], self.bucket.patience = claim, OUTAGE_SECONDS
        try:
            self._furnish()
            backup.restore()
            self._catch_up()
            with self._keeping_up(claim, backup):
                yield
        finally:
            del known.claims[run_id]
            known.going.discard(run_id)
            self.bucket.patience = OUTAGE_SECONDS if known.claims else 0
            # While a journal waits here, so does the claim: it shows that no one has taken over.
            if not isinstance(known.faults.pop(run_id, None), TakenOverError):
                with suppress(StoreError):
                    if not journal.exists():
                        claim.confirm()
                        backup.discard()
                        claim.release()

    @contextmanager
    def _keeping_up(self, claim: Claim, backup: JournalBackup) -> Iterator[None]:
        faults, done = self._known.faults, threading.Event()

        def keep_up() -> None:
            while not done.wait(_BACKUP_SECONDS):
                try:
                    claim.confirm(after=HEARTBEAT_SECONDS)
                    backup.send()
                    faults.pop(claim.run_id, None)
                except OSError as error:
                    faults[claim.run_id] = error

        thread = threading.Thread(target=keep_up, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()  # Or it might renew the claim after its release.

    def _furnish(self) -> None:
        """The first to write a run gives the bucket what an analyst's DuckDB needs."""
        script, path = bucket_script(self.address), self.root / "views.sql"
        if self.has(path) and path.read_text(encoding="utf-8") == script:
            return
        empties = [self.file(table, empty_stem(table)) for table in TABLES.values()]
        at_once(lambda own: self._send(own, own), [*empties, self.format_file])
        self.write_text(path, script)

    @cached_property
    def _machine(self) -> str:
        """Names this folder, since whoever has it has its journals."""
        marks = self.root / "machine"
        if not Warehouse.names(self, marks):
            marks.mkdir(parents=True, exist_ok=True)
            # The time comes first, so that two processes which start together choose alike.
            (marks / f"{time.time_ns():x}{uuid.uuid4().hex[:8]}").touch()
        return Warehouse.names(self, marks)[0]

    def _key(self, path: Path) -> str:
        return "/".join(path.relative_to(self.root).parts)

    def _list(self, folder: Path) -> dict[str, Stamp]:
        return self.bucket.listing(self._key(folder))

    def _listing(self, folder: Path) -> dict[str, Stamp]:
        known = self._known
        with known.lock:
            is_old = time.monotonic() - known.listed_at > _LISTING_SECONDS
            is_of_runs = folder.name in {RUNS.name, BASELINES.name, PRUNES.name}
            if not known.listings or (is_old and is_of_runs):
                self._catch_up()
            if folder not in known.listings:
                known.listings[folder] = self._list(folder)
            return known.listings[folder]

    def _catch_up(self) -> None:
        """List the runs anew, and forget every other listing, which might lack their files."""
        known = self._known
        with known.lock:
            # A pin is listed before the run that it names, and a claim on both sides of its run.
            listings = {f: self._list(f) for f in map(self.folder_of, (BASELINES, PRUNES))}
            claims = self._list(self.heartbeats)
            listings[self.folder_of(RUNS)] = self._list(self.folder_of(RUNS))
            claims |= self._list(self.heartbeats)
            known.listings, known.listed_at = listings, time.monotonic()
            heard_since = time.time() - SILENT_SECONDS
            live = {name: s for name, s in claims.items() if s.written_at >= heard_since}
            known.going = {name.partition(".")[0] for name in live}
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            self._show_to_views(live)
            self._drop_erased_copies()
            self._drop_outdated_pages()

    def _drop_outdated_pages(self) -> None:
        """A verdict links to the report that lies here, which another machine may have renewed."""
        for name in Warehouse.names(self, self.reports):
            path, stamp = self.reports / name, self._listing(self.reports).get(name)
            with suppress(FileNotFoundError):
                if stamp and not stamp.is_on(path) and stamp.written_at >= path.stat().st_mtime:
                    path.unlink()

    def _note(self, path: Path, stamp: Stamp | None) -> None:
        with self._known.lock:
            listing = self._known.listings.get(path.parent, {})
            if stamp:
                listing[path.name] = stamp
            else:
                listing.pop(path.name, None)

    def _fetch(self, path: Path, stamp: Stamp) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = draft_of(path.with_name("fetched"))  # A draft named for a run is its writer's.
        try:
            self.bucket.get(self._key(path), draft)
            stamp.put_on(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _send(self, draft: Path, path: Path) -> None:
        key = self._key(path)

        def check() -> None:
            for claim in list(self._known.claims.values()):
                if claim.run_id in key:
                    claim.confirm()

        stamp = self.bucket.put(key, draft.read_bytes(), check)
        stamp.put_on(draft)
        self._note(path, stamp)

    def _show_to_views(self, claims: dict[str, Stamp]) -> None:
        self.heartbeats.mkdir(exist_ok=True)
        for name in claims:
            (self.heartbeats / name).touch()

    def _drop_erased_copies(self) -> None:
        """After a prune on any machine, no copy that differs from its object stays on this one."""
        records = self._known.listings[self.folder_of(PRUNES)]
        prunes = " ".join(sorted(name for name in records if not name.startswith(EMPTY)))
        seen, digest = self.root / "prunes.sha256", hashlib.sha256(prunes.encode()).hexdigest()
        if not prunes or (seen.exists() and seen.read_text() == digest):
            return
        for folder in (*self.root.glob("tables/*/"), self.reports):
            for name in Warehouse.names(self, folder):
                stamp, path = self._listing(folder).get(name), folder / name
                if not (stamp and stamp.is_on(path)) and self._is_at_rest(name):
                    path.unlink(missing_ok=True)
        for log in self.logs.glob("*"):
            log.unlink(missing_ok=True)
        write_text(seen, digest)

    def _is_at_rest(self, name: str) -> bool:
        """Another process here may be writing the files of a run that is going."""
        return not name.startswith((EMPTY, *self._known.going))
