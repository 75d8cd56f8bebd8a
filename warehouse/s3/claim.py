"""One machine's right to write a run, since a lock on its own disk keeps no other machine out.

A claim is the object `heartbeats/RUN.MACHINE`, which its owner writes anew every few seconds. To
take one, a machine writes its own and then lists the others, so of two that try at once, at least
one sees its rival. It then deletes those that have gone silent. A machine that finds its claim
deleted therefore knows that the run went on without it.
"""

import logging
import random
import time
from collections.abc import Mapping

from evenhand.warehouse.folder import SILENT_SECONDS, StoreError, WarehouseError
from evenhand.warehouse.s3.bucket import Bucket, Stamp

HEARTBEATS = "heartbeats"
_WAITING = "Another machine last had run %s. Waiting up to %s seconds to see if it still does."

logger = logging.getLogger("evenhand")


class TakenOverError(StoreError):
    """What this machine has not yet stored of the run is no longer wanted."""


class Claim:
    def __init__(self, bucket: Bucket, run_id: str, machine: str):
        self._bucket, self.run_id, self._name = bucket, run_id, f"{run_id}.{machine}"
        self._key = f"{HEARTBEATS}/{self._name}"
        self._renewed_at = 0.0

    def is_on_record(self) -> bool:
        return self._name in self._bucket.listing(HEARTBEATS)

    def take(self, patience: float) -> None:
        """With any patience, a rival is watched until it shows life or counts as silent."""
        deadline, first_seen = time.monotonic() + patience, None
        while True:
            now, rivals = self._write().written_at, self._rivals()
            if all(now - stamp.written_at > SILENT_SECONDS for stamp in rivals.values()):
                for name in rivals:
                    self._bucket.delete(f"{HEARTBEATS}/{name}")
                return
            self.release()
            if patience and not first_seen:
                first_seen = rivals
                logger.warning(_WAITING, self.run_id, SILENT_SECONDS)
            if not patience or (rivals != first_seen and time.monotonic() > deadline):
                raise WarehouseError(f"run {self.run_id} is going on another machine. Wait for it.")
            time.sleep(random.uniform(0.5, 1.5))  # So that two who wait do not always collide.

    def confirm(self, after: float | None = None) -> None:
        """Renew it if it is that old. After a long silence, a write might be a second writer's."""
        # The wall clock, since the other one stands still while a laptop sleeps.
        if time.time() - self._renewed_at > (after or SILENT_SECONDS / 2):
            self._renew()

    def release(self) -> None:
        self._bucket.delete(self._key)

    def _renew(self) -> None:
        if not self.is_on_record():
            raise TakenOverError(
                f"{self._bucket.address}: another machine took over run {self.run_id} while this "
                "one was out of touch"
            )
        self._write()

    def _write(self) -> Stamp:
        began = time.time()
        stamp = self._bucket.put(self._key, b"")
        self._renewed_at = began
        return stamp

    def _rivals(self) -> Mapping[str, Stamp]:
        return {
            name: stamp
            for name, stamp in self._bucket.listing(HEARTBEATS).items()
            if name.startswith(f"{self.run_id}.") and name != self._name
        }
