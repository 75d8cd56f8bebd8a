"""Fetches a data set. Its files appear only once all of them have matched their hashes."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from evenhand.specs.errors import InputError
from evenhand.tasks.probes.public.datasets import DATA_DIR, Dataset, Pin, data_folders

Progress = Callable[[int], None]
"""Told how many more bytes have come."""


def download_folder() -> Path:
    """The user's own folder where it can be written, else the cache."""
    folders = data_folders()
    for folder in folders:
        nearest = next(place for place in (folder, *folder.parents) if place.exists())
        if nearest.is_dir() and os.access(nearest, os.W_OK):
            return folder
    raise InputError(f"{folders[0]} cannot be written. Set {DATA_DIR} to a folder that can.")


def download(
    dataset: Dataset, pins: Sequence[Pin], folder: Path, mirror: str | None, progress: Progress
) -> None:
    """Fetch `pins` from upstream, or from a mirror that is laid out like a data folder."""
    try:
        with _staging(folder) as staging, httpx.Client(follow_redirects=True, timeout=30) as http:
            for number, pin in enumerate(pins):
                _fetch(http, _address(dataset, pin, mirror), pin, staging / str(number), progress)
            for number, pin in enumerate(pins):
                target = folder / dataset.name / pin.path
                target.parent.mkdir(parents=True, exist_ok=True)
                (staging / str(number)).replace(target)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror or error}.") from None


def _address(dataset: Dataset, pin: Pin, mirror: str | None) -> str:
    return f"{mirror.rstrip('/')}/{dataset.name}/{pin.path}" if mirror else dataset.address(pin)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A place on the folder's own file system, so that a rename is all that is left to do."""
    made = [place for place in (folder, *folder.parents) if not place.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".download-", dir=folder) as staging:
            yield Path(staging)
    finally:
        with suppress(OSError):  # Only what stayed empty can be removed.
            for place in made:
                place.rmdir()


def _fetch(http: httpx.Client, address: str, pin: Pin, file: Path, progress: Progress) -> None:
    try:
        with http.stream("GET", address) as response, file.open("wb") as out:
            if response.status_code != httpx.codes.OK:
                raise _failure(pin, f"the server answered {response.status_code}")
            for chunk in response.iter_bytes():
                progress(out.write(chunk))
                if out.tell() > pin.size:
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _failure(pin, str(error).rstrip(".") or type(error).__name__) from None
    if not pin.matches(file):
        raise _failure(pin, "its SHA-256 is not that of the file its authors released")


def _failure(pin: Pin, cause: str) -> InputError:
    return InputError(
        f"could not get {pin.dataset}/{pin.path}: {cause}. Nothing of {pin.dataset} was kept. "
        f"Try again, name another server with --mirror, or set {DATA_DIR} to a local copy."
    )
