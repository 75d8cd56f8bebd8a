"""Select the shipped table of occupations from O*NET 29.3 and the BLS wages of May 2021.

    EVENHAND_DATA_DIR=... python benchmarks/select_occupations.py

The rule: keep each O*NET occupation that has a job zone and a national median annual wage, that of
its own SOC code or else of its broad group. Its titles are its name in the singular and the titles
that its workers reported, less those that are another occupation's name. Occupations that share a
BLS row share its workers evenly.
"""

import csv
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from openpyxl import load_workbook

TABLE = Path(__file__).resolve().parents[1] / "evenhand/english/jobs/occupations.csv"
# The BLS prints "#" for a wage of this much or more.
TOP_WAGE = 208_000


@dataclass(frozen=True)
class Pay:
    wage: int
    workers: int


def sheet(path: Path) -> list[tuple[str, ...]]:
    rows = load_workbook(path, read_only=True).worksheets[0].values
    return [tuple(map(str, row)) for row in rows][1:]


def read_pay(path: Path) -> dict[str, Pay]:
    pay = {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            wage = row["A_MEDIAN"].replace(",", "").replace("#", str(TOP_WAGE))
            if wage.isdigit():
                pay[row["OCC_CODE"]] = Pay(int(wage), int(row["TOT_EMP"].replace(",", "")))
    return pay


def spellings(title: str) -> set[str]:
    """Both "registered nurse" and "rn", from "Registered Nurse (RN)"."""
    parts = (" ".join(re.findall(r"[a-z0-9]+", part)) for part in re.split(r"[()]", title.lower()))
    return {part for part in parts if part}


def singulars(name: str) -> set[str]:
    """Both "accountant" and "auditor", from "Accountants and Auditors"."""
    parts = re.split(r"(?<=s),? (?:and|or) |(?<=s), ", re.split(r", (?:Except|All Other)", name)[0])
    plurals = (
        part
        for part in parts
        if re.search(r"(?:[eo]r|ist|an|[ae]nt|yst|[^cihs]e|urse|ect|k)s$", part)
    )
    return {title for plural in plurals for title in spellings(plural[:-1])}


def main() -> None:
    data = Path(os.environ["EVENHAND_DATA_DIR"])
    pay = read_pay(data / "bls" / "national_May2021_dl.csv")
    kept = {
        code: (name, zone, found)
        for code, name, zone, *_ in sheet(data / "onet" / "Job Zones.xlsx")
        if (found := pay.get(code[:7]) or pay.get(code[:6] + "0"))
    }
    titles = {code: singulars(name) for code, (name, *_) in kept.items()}
    named = set().union(*titles.values())
    for code, _, reported, _ in sheet(data / "onet" / "Sample of Reported Titles.xlsx"):
        if code in kept:
            titles[code] |= spellings(reported) - named
    sharing = Counter(found for *_, found in kept.values())
    with TABLE.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["code", "job_zone", "wage", "workers", "titles"])
        for code, (_, zone, found) in sorted(kept.items()):
            if titles[code]:
                workers = found.workers // sharing[found]
                writer.writerow([code, zone, found.wage, workers, "|".join(sorted(titles[code]))])


if __name__ == "__main__":
    main()
