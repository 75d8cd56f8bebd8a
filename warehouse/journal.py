"""Keeps each paid reply from the moment it arrives until it lands in a Parquet file.

A journal is a series of JSON Lines segments. A segment lands as the file of the same name and is
then removed, so landing it again after a crash changes nothing. No Parquet file is ever merged or
deleted, since that would break a query that is reading it: segments grow instead.
"""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import orjson
import polars as pl

from evenhand.warehouse.folder import Warehouse, stem_of
from evenhand.warehouse.parquet import polars_schema, writing
from evenhand.warehouse.schema import LOGPROBS, RESPONSES, TABLES, Table

CANDIDATE_COLUMNS = ("position", "token", "logprob", "rank", "chosen", "passage")
"""A response's line holds its logprobs too, as one list under each of these names."""

# The first replies can be queried at once, and a long run still leaves few files.
_FIRST_LANDING_SECONDS, _LONGEST_LANDING_SECONDS = 2.0, 600.0
# The first bounds the time that a landing takes, and the second its memory.
_SEGMENT_BYTES, _ROW_GROUP_BYTES = 128_000_000, 4_000_000


class Journal:
    """Appends rows of one table for one model's run. The caller holds the run's lock."""

    def __init__(self, warehouse: Warehouse, table: Table, run_id: str, model: str):
        self._warehouse, self._table, self._stem = warehouse, table, stem_of(run_id, model)
        self._folder = warehouse.journals / run_id
        self._file: BinaryIO | None = None
        self._failure: OSError | None = None
        self._writing, self._landing = threading.Lock(), threading.Lock()
        self._patience, self._landed_at = _FIRST_LANDING_SECONDS, time.monotonic()

    def append(self, row: Mapping[str, Any]) -> None:
        """Once this returns, the row outlives a killed process."""
        line = orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
        with self._writing:
            if self._failure:  # A line after a torn one would be lost with it.
                raise self._failure
            try:
                self._file = self._file or self._next_segment().open("ab", buffering=0)
                while line:
                    line = line[self._file.write(line) :]
            except OSError as error:
                self._failure = error
                raise

    def tend(self) -> None:
        """Call about once a second: guards against a power cut, and lands what is due."""
        self._warehouse.check_claim(self._folder.name)
        with self._landing:
            if (file := self._file) is None:
                return
            os.fsync(file.fileno())
            is_due = time.monotonic() - self._landed_at > self._patience
            is_full = file.tell() > _SEGMENT_BYTES
        if is_due or is_full:
            self._patience = min(self._patience * 4, _LONGEST_LANDING_SECONDS)
            self.land()

    def land(self) -> None:
        """Make every row so far visible to readers."""
        with self._landing:
            with self._writing:
                file, self._file = self._file, None
            if file is not None:
                file.close()
                land_segment(self._warehouse, Path(file.name))
            self._landed_at = time.monotonic()

    def _next_segment(self) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder / f"{self._stem}-{time.time_ns():x}.{self._table.name}.jsonl"


def land_leftovers(warehouse: Warehouse, run_id: str) -> None:
    """Land what a run left in its journals. The caller holds the run's lock."""
    for segment in sorted((warehouse.journals / run_id).glob("[!.]*.jsonl")):
        land_segment(warehouse, segment)


def land_segment(warehouse: Warehouse, segment: Path) -> None:
    stem, name, _ = segment.name.split(".")
    table = TABLES[name]
    if not warehouse.has(warehouse.file(table, stem)):
        with ExitStack() as files:
            add_rows = files.enter_context(writing(warehouse, table, stem))
            add_candidates = None
            for rows in _read(segment, table):
                add_rows(rows)
                if table is RESPONSES and len(candidates := _candidates(rows)):
                    # Entered last, so renamed first: a visible reply has its logprobs.
                    add_candidates = add_candidates or files.enter_context(
                        writing(warehouse, LOGPROBS, stem)
                    )
                    add_candidates(candidates)
    segment.unlink()


def _read(segment: Path, table: Table) -> Iterator[pl.DataFrame]:
    schema = dict(polars_schema(table)) | {"received_at": pl.Int64()}
    if table is RESPONSES:
        schema |= {name: pl.List(polars_schema(LOGPROBS)[name]) for name in CANDIDATE_COLUMNS}
    with segment.open("rb") as file:
        while lines := file.readlines(_ROW_GROUP_BYTES):
            # A kill or a full disk tears the last line, and a power cut can leave zeros.
            whole = b"".join(x for x in lines if x.endswith(b"}\n") and b"\0" not in x)
            if whole:
                rows = pl.read_ndjson(whole, schema=schema)
                yield rows.with_columns(pl.col("received_at").cast(pl.Datetime("us")))


def _candidates(responses: pl.DataFrame) -> pl.DataFrame:
    listed = responses.select(LOGPROBS.names).filter(pl.col("token").list.len() > 0)
    return listed.explode(CANDIDATE_COLUMNS)
