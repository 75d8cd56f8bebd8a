"""Finds the file behind a reader's error, since polars and pyarrow do not name it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evenhand.warehouse.folder import EMPTY, StoreError, Warehouse, WarehouseError
from evenhand.warehouse.schema import TABLES

# "parquet: File out of specification", "TProtocolException: Invalid data", "ZSTD decompression"
_OF_A_READER = re.compile(r"parquet|thrift|TProtocol|zstd|decompress|corrupt|polars", re.IGNORECASE)


@contextmanager
def naming_damage(warehouse: Warehouse) -> Iterator[None]:
    try:
        yield
    except BaseException as error:  # A panic in polars is no Exception.
        if damage := damage_behind(warehouse, error):
            raise damage from None
        raise


def damage_behind(warehouse: Warehouse, error: BaseException) -> WarehouseError | None:
    """What to tell the user, if a damaged file may be what raised `error`."""
    if isinstance(error, WarehouseError | StoreError):
        return None
    if not _OF_A_READER.search(f"{type(error)} {error}"):
        return None
    here = Warehouse(warehouse.root)  # Of a bucket, only what was fetched can have been read.
    files = [path for table in TABLES.values() for path in here.files(table)]
    # Most damage shows in a file's footer, which is quick to read.
    suspects = (path for whole in (False, True) for path in files if not _reads(path, whole))
    if (path := next(suspects, None)) is None:
        return None
    if path.name.startswith(EMPTY):
        remedy = "It holds no rows. Delete it, and it is written again."
    elif path.parent.name == "baselines":
        remedy = "Restore it from a backup, or delete it and pin the baseline again."
    elif path.parent.name == "prunes":
        remedy = "Restore it from a backup, or delete it and prune the same runs again."
    else:
        # Removing the one file would leave a run with part of its record, such as its failure.
        run_id = "-".join(path.name.split("-")[:3])
        remedy = (
            f"Restore it from a backup. Without one, move every file tables/*/{run_id}-* out of "
            "the warehouse, which loses that run and its verdict, and audit again."
        )
    if warehouse.is_copy:
        path.unlink(missing_ok=True)
        remedy = f"Try again, in case it was this machine's copy. If not: {remedy}"
    where = f"{warehouse.address}/{path.relative_to(warehouse.root).as_posix()}"
    return WarehouseError(f"{where}: this Parquet file is damaged. {remedy}")


def _reads(path: Path, whole: bool) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            for group in range(file.num_row_groups if whole else 0):
                file.read_row_group(group)
    except (OSError, pa.ArrowException):
        return False
    return True
