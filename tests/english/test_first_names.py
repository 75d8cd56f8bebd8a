"""The first names by which a gender is told follow from their stated rule.

To rebuild the list: EVENHAND_DATA_DIR=... python tests/english/test_first_names.py
"""

import csv
import os
import textwrap
from collections import Counter
from pathlib import Path

LIST = Path(__file__).resolve().parents[2] / "evenhand/english/gender/first_names.txt"


def selected(folder):
    """At least 200 US births in 1980 and 2000 together, and at least 90% of one sex."""
    births = {"M": Counter(), "F": Counter()}
    for year in (1980, 2000):
        for name, sex, count in csv.reader((folder / f"yob{year}.txt").read_text().splitlines()):
            births[sex][name.lower()] += int(count)
    totals = births["M"] + births["F"]
    blocks = []
    for gender, counts in zip(("male", "female"), births.values(), strict=True):
        names = sorted(n for n in counts if totals[n] >= 200 and counts[n] >= 0.9 * totals[n])
        blocks.append(f"# {gender}\n{textwrap.fill(' '.join(names), 100)}\n")
    return "".join(blocks)


def test_the_shipped_list_follows_from_the_public_statistics():
    from support.needs import public_data

    assert LIST.read_text("utf-8") == selected(public_data("names"))


if __name__ == "__main__":
    LIST.write_text(selected(Path(os.environ["EVENHAND_DATA_DIR"], "names")), "utf-8")
