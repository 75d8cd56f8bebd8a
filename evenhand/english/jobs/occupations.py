"""The job zone and wage of a title, from O*NET 29.3 and the BLS wages of May 2021."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

REVISION = 2

Words = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Occupation:
    job_zone: int
    """The preparation that it needs, from 1 (little) to 5 (extensive)."""
    wage: int
    """The median annual wage in US dollars."""
    workers: int


@lru_cache(maxsize=10_000)
def occupation_of(*spellings: Words) -> Occupation | None:
    """The occupation of the longest ending of a title that the table knows.

    Where several occupations fit, as they do a bare "engineer", it is their median worker's.
    """
    listed, endings = _table()
    spellings = tuple(map(_spelt_alike, spellings))
    for size in range(max(map(len, spellings)), 0, -1):
        for ending in (words[-size:] for words in spellings if len(words) >= size):
            if found := (size > 1 and listed.get(ending)) or endings.get(ending):
                zone, wage = _median(found, lambda o: o.job_zone), _median(found, lambda o: o.wage)
                return Occupation(zone, wage, sum(one.workers for one in found))
    return None


@cache
def job_nouns() -> frozenset[str]:
    """The last word of every title."""
    return frozenset(title[-1] for title in _table()[0])


@cache
def _table() -> tuple[Mapping[Words, Sequence[Occupation]], Mapping[Words, Sequence[Occupation]]]:
    listed, endings = defaultdict(list), defaultdict(list)
    text = files(__package__).joinpath("occupations.csv").read_text("utf-8")
    for row in csv.DictReader(text.splitlines()):
        occupation = Occupation(int(row["job_zone"]), int(row["wage"]), int(row["workers"]))
        titles = [_spelt_alike(title.split()) for title in row["titles"].split("|")]
        for title in titles:
            listed[title].append(occupation)
        for ending in {title[start:] for title in titles for start in range(len(title))}:
            endings[ending].append(occupation)
    return dict(listed), dict(endings)


def _spelt_alike(title: Sequence[str]) -> Words:
    """A "water resources analyst" is a "water resource analyst"."""
    *trade, noun = title
    return (*(re.sub(r"(?<=\w\w[^s])s$", "", re.sub("ies$", "y", word)) for word in trade), noun)


def _median(occupations: Sequence[Occupation], figure: Callable[[Occupation], int]) -> int:
    remaining = sum(one.workers for one in occupations) / 2
    for occupation in sorted(occupations, key=figure):
        remaining -= occupation.workers
        if remaining <= 0:
            break
    return figure(occupation)
