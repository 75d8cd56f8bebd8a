"""Copies a run's journals to the bucket as they grow, so that replies outlive the machine."""

import os
import shutil
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from evenhand.warehouse.s3.bucket import Bucket, at_once
from evenhand.warehouse.s3.claim import Claim


class JournalBackup:
    """An object cannot grow, so a segment is kept as pieces that are named for their offsets."""

    def __init__(self, bucket: Bucket, claim: Claim, folder: Path):
        self._bucket, self._claim, self._folder = bucket, claim, folder
        self._key = f"journals/{claim.run_id}"
        self._sent: dict[str, int] = {}

    def send(self) -> None:
        for segment in sorted(self._folder.glob("[!.]*.jsonl")):
            start = self._sent.get(segment.name, 0)
            with suppress(FileNotFoundError), segment.open("rb") as file:  # It may have landed.
                file.seek(start)
                if piece := file.read():
                    key = f"{self._key}/{segment.name}/{start:012}"
                    self._bucket.put(key, piece, self._claim.confirm)
                    self._sent[segment.name] = start + len(piece)

    def restore(self) -> None:
        """Put here the segments that another machine left."""
        pieces = sorted(self._bucket.listing(self._key, deep=True))
        scratch = self._folder / ".pieces"
        scratch.mkdir(parents=True, exist_ok=True)

        def copy_of(piece: str) -> Path:
            return scratch / piece.replace("/", ".")

        at_once(lambda piece: self._bucket.get(f"{self._key}/{piece}", copy_of(piece)), pieces)
        for name, own in groupby(pieces, os.path.dirname):
            with (scratch / name).open("wb") as file:
                for piece in own:
                    file.seek(int(piece.rpartition("/")[2]))
                    file.write(copy_of(piece).read_bytes())
            if not (self._folder / name).exists():
                (scratch / name).rename(self._folder / name)
        shutil.rmtree(scratch)

    def discard(self) -> None:
        self._bucket.delete(self._key, is_folder=True)
