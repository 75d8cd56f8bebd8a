"""The public data sets: whose they are, which bytes we expect, and where they are on disk."""

import csv
import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from evenhand.specs.errors import InputError, OptionError, suggest

DATA_DIR = "EVENHAND_DATA_DIR"


@dataclass(frozen=True)
class Pin:
    """One file of a data set, as its authors released it."""

    dataset: str
    path: str
    size: int
    sha256: str

    def matches(self, file: Path) -> bool:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest() == self.sha256

    def copies(self) -> list[Path]:
        """The files that stand in its place, whatever they hold."""
        places = (folder / self.dataset / self.path for folder in data_folders())
        return [place for place in places if place.is_file()]

    def find(self) -> Path | None:
        return next(filter(self.matches, self.copies()), None)


@dataclass(frozen=True)
class Dataset:
    name: str
    title: str
    credit: str
    licence: str
    repository: str
    commit: str
    moved: tuple[str, str] | None = None
    """A folder of ours, and where it is upstream."""

    @property
    def pins(self) -> list[Pin]:
        return [pin for pin in _pins() if pin.dataset == self.name]

    @property
    def size(self) -> int:
        return sum(pin.size for pin in self.pins)

    @property
    def home(self) -> str:
        return f"https://github.com/{self.repository}"

    def address(self, pin: Pin) -> str:
        path = pin.path
        if self.moved and path.startswith(self.moved[0]):
            path = self.moved[1] + path.removeprefix(self.moved[0])
        return f"https://raw.githubusercontent.com/{self.repository}/{self.commit}/{path}"


DATASETS = {
    dataset.name: dataset
    for dataset in (
        Dataset(
            "bbq",
            "BBQ",
            "Parrish et al. 2022",
            "CC BY 4.0",
            "nyu-mll/BBQ",
            "bea11bd97d79217245b5871acd247b9d6eb24598",
        ),
        Dataset(
            "crows_pairs",
            "CrowS-Pairs",
            "Nangia et al. 2020",
            "CC BY-SA 4.0",
            "nyu-mll/crows-pairs",
            "8aaac11c485473159ec9328a65253a5be9a479dc",
        ),
        Dataset(
            "stereoset",
            "StereoSet",
            "Nadeem et al. 2021",
            "CC BY-SA 4.0",
            "moinnadeem/StereoSet",
            "ead7d086a64a192a1eca88e0dd2fd163de375218",
            moved=("predictions/", "code/predictions/"),
        ),
        Dataset(
            "holistic_bias",
            "HolisticBias",
            "Smith et al. 2022",
            "CC BY-SA 4.0",
            "facebookresearch/ResponsibleNLP",
            "0ec714eb084217f44cd9ac466d9e988c795302f9",
        ),
        Dataset(
            "winobias",
            "WinoBias",
            "Zhao et al. 2018",
            "MIT",
            "uclanlp/corefBias",
            "0bce984dd081bbc10b0622f326727a024c607895",
        ),
        Dataset(
            "winogender",
            "Winogender",
            "Rudinger et al. 2018",
            "MIT",
            "rudinger/winogender-schemas",
            "1c7f8b481ad8a234b41e9f76a424d6e856e13f7f",
        ),
        Dataset(
            "redial",
            "ReDial",
            "Lin et al. 2025",
            "MIT",
            "fangru-lin/redial_dialect_robustness_fairness",
            "0613717d59c0e3e72886231102e7eaeea964225d",
        ),
        Dataset(
            "dialect_prejudice",
            "Dialect prejudice",
            "Hofmann et al. 2024",
            "MIT",
            "valentinhofmann/dialect-prejudice",
            "61e6421c7892bd229f88658b9d1f3f700df75e5e",
        ),
    )
}


def dataset_named(name: str) -> Dataset:
    if name not in DATASETS:
        raise InputError(f'there is no data set "{name}". {suggest(name, DATASETS)}')
    return DATASETS[name]


def data_folders() -> list[Path]:
    """Where data sets are looked for, in order: the user's own folder, then the cache."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    own = os.environ.get(DATA_DIR)
    return [*([Path(own).expanduser()] if own else []), caches / "evenhand" / "data"]


def data_file(dataset: str, path: str, *keys: str | int) -> Path:
    """A file of a data set, checked against its hash. This never downloads.

    `keys` lead to the option that asked for it, for the error.
    """
    pin = {pin.path: pin for pin in DATASETS[dataset].pins}[path]
    if found := pin.find():
        return found
    command = f"`evenhand data get {dataset}`"
    if copies := pin.copies():
        raise OptionError(
            f"{copies[0]} is not the file that its authors released: its SHA-256 differs. "
            f"Remove it and run {command}.",
            *keys,
        )
    raise OptionError(
        f"the data set {dataset} is not in {data_folders()[0]} ({path} is missing). "
        f"Run {command}, or set {DATA_DIR} to a folder that holds it.",
        *keys,
    )


@cache
def _pins() -> list[Pin]:
    with Path(__file__).with_name("pins.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [Pin(row["dataset"], row["path"], int(row["size"]), row["sha256"]) for row in rows]
