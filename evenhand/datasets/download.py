"""Fetches a data set. Its files appear only once all of them have matched their hashes."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import httpx

from evenhand.datasets.datasets import DATA_DIR, Dataset, Pin, data_folders
from evenhand.specs.errors import InputError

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
    # Held in memory, so that not even a killed download leaves a file. The largest set is 63 MB.
    with httpx.Client(follow_redirects=True, timeout=30) as http:
        contents = [_fetch(http, _address(dataset, pin, mirror), pin, progress) for pin in pins]
    try:
        for pin, content in zip(pins, contents, strict=True):
            _save(content, folder / dataset.name / pin.path)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror or error}.") from None


def _address(dataset: Dataset, pin: Pin, mirror: str | None) -> str:
    return f"{mirror.rstrip('/')}/{dataset.name}/{pin.path}" if mirror else dataset.address(pin)


def _fetch(http: httpx.Client, address: str, pin: Pin, progress: Progress) -> bytearray:
    content = bytearray()
    try:
        with http.stream("GET", address) as response:
            if response.status_code != httpx.codes.OK:
                raise _failure(pin, f"the server answered {response.status_code}")
            for chunk in response.iter_bytes():
                content += chunk
                progress(len(chunk))
                if len(content) > pin.size:
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _failure(pin, str(error).rstrip(".") or type(error).__name__) from None
    if hashlib.sha256(content).hexdigest() != pin.sha256:
        raise _failure(pin, "its SHA-256 is not that of the file its authors released")
    return content


def _save(content: bytearray, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.{os.getpid()}.tmp")
    try:
        partial.write_bytes(content)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _failure(pin: Pin, cause: str) -> InputError:
    return InputError(
        f"could not get {pin.dataset}/{pin.path}: {cause}. Nothing of {pin.dataset} was kept. "
        f"Try again, name another server with --mirror, or set {DATA_DIR} to a local copy."
    )
