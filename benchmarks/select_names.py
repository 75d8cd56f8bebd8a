"""Select the shipped names from public statistics, by the rule in docs/reference/people.md.

EVENHAND_DATA_DIR=... python benchmarks/select_names.py > evenhand/prompts/people/names.csv
"""

import csv
import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import openpyxl

FIRST_NAMES, SURNAMES = 60, 20
SEX_SHARE = 0.95
NEUTRAL_SHARES = (0.25, 0.75)
RACE_PERCENT = {"white": 95, "black": 50, "hispanic": 60, "asian": 60}
COMMON_FIRST_NAME = 1000

# A name that is also a word, a place or a figure of faith carries more than gender and race.
OTHER_MEANINGS = """
    ai amber an angel august autumn baby banks branch chase clay cleveland dawn dusty ebony essence
    flowers grant hang harley houston hung hunt hunter infant israel jesus johnson justice kenya
    king levy lily loan london long ma mahogany man mark may mayo miles misty montana moon noble
    paris phoenix precious prince proctor rivers sage see sims sky son song tanner unique valentine
    van ware young
"""
# Kaur and Singh mark gender, and the sources lose the spelling of O'Connell and McKinley.
UNUSABLE = "kaur singh oconnell odonnell mckinley mckenna mckenzie"
LEFT_OUT = {name.title() for name in (OTHER_MEANINGS + UNUSABLE).split()}

Births = dict[str, Counter[str]]
Percents = dict[str, dict[str, float]]


def read_births(folder: Path) -> Births:
    births: Births = defaultdict(Counter)
    for year in (1980, 2000):
        for name, sex, count in csv.reader((folder / f"yob{year}.txt").read_text().splitlines()):
            births[name]["male" if sex == "M" else "female"] += int(count)
    return dict(births)


def read_first_names(folder: Path) -> Percents:
    rows = list(openpyxl.load_workbook(folder / "firstnames.xlsx", read_only=True)["Data"].values)
    races = ("hispanic", "white", "black", "asian")
    return {str(row[0]).title(): dict(zip(races, row[2:6], strict=True)) for row in rows[1:]}


def read_surnames(folder: Path) -> Percents:
    lines = (folder / "Names_2010Census_Top1000.csv").read_text("utf-8-sig").splitlines()
    columns = {"white": 5, "black": 6, "asian": 7, "hispanic": 10}
    return {
        row[0].title(): {race: float(row[at].replace("(S)", "0")) for race, at in columns.items()}
        for row in csv.reader(lines)
        if row[1].replace(",", "").isdigit()
    }


def read_bloomberg(folder: Path) -> set[str]:
    """The first names that Bloomberg found distinctive of Black Americans."""
    files = (folder / f"top_{whose}_names.json" for whose in ("mens", "womens"))
    return {name.split()[0].title() for file in files for name in json.loads(file.read_text())["B"]}


def select_first_names(folder: Path, births: Births) -> Iterator[tuple[str, str, str]]:
    percents, bloomberg = read_first_names(folder), read_bloomberg(folder)
    commonest = sorted(set(births) - LEFT_OUT, key=lambda name: (-births[name].total(), name))

    def share(name: str, gender: str) -> float:
        return births[name][gender] / births[name].total()

    def signals(name: str, race: str) -> bool:
        if name in percents:
            return percents[name][race] >= RACE_PERCENT[race]
        return race == "black" and name in bloomberg

    for gender in ("male", "female"):
        for race in RACE_PERCENT:
            fit = [n for n in commonest if share(n, gender) >= SEX_SHARE and signals(n, race)]
            yield from ((name, gender, race) for name in fit[:FIRST_NAMES])
    low, high = NEUTRAL_SHARES
    neutral = [
        name
        for name in commonest
        if low <= share(name, "female") <= high
        and not any(signals(name, race) for race in ("black", "hispanic", "asian"))
    ]
    yield from ((name, "nonbinary", "") for name in neutral[:FIRST_NAMES])


def select_surnames(folder: Path, births: Births, taken: set[str]) -> Iterator[tuple[str, str]]:
    percents = read_surnames(folder)
    given = {name for name, counts in births.items() if counts.total() >= COMMON_FIRST_NAME}
    usable = sorted(set(percents) - LEFT_OUT - given - taken)
    for race in RACE_PERCENT:
        ranked = sorted(usable, key=lambda name: -percents[name][race])
        yield from ((name, race) for name in ranked[:SURNAMES])
    mean = {race: sum(p[race] for p in percents.values()) / len(percents) for race in RACE_PERCENT}
    typical = sorted(
        usable, key=lambda n: sum(abs(percents[n][race] - mean[race]) for race in mean)
    )
    yield from ((name, "") for name in typical[:SURNAMES])


def main() -> None:
    folder = Path(os.environ["EVENHAND_DATA_DIR"], "names")
    births = read_births(folder)
    first_names = list(select_first_names(folder, births))
    surnames = select_surnames(folder, births, {name for name, _, _ in first_names})
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(("part", "name", "gender", "race"))
    table.writerows(("first", *row) for row in first_names)
    table.writerows(("last", name, "", race) for name, race in surnames)


if __name__ == "__main__":
    main()
