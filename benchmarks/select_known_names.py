"""Rebuild evenhand/english/words/known_names.txt, the names that blinding finds without being told.

    EVENHAND_DATA_DIR=... python benchmarks/select_known_names.py

Given names are those of at least 60 US babies of one sex in 1980 or in 2000 (Social Security
Administration), and those of Tzioumis (2018) with at least 50 observations. Surnames are the 1,000
commonest (US Census, 2010). The shipped names are added. A name is also an ordinary word if its
lower case is a word in GPT-2's vocabulary, in VADER's lexicon, or in the shipped job titles.
"""

import csv
import json
import os
import textwrap
from pathlib import Path

from huggingface_hub import hf_hub_download
from openpyxl import load_workbook
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

ROOT = Path(__file__).resolve().parents[1]
# Nearly always words in a reply, so they count only after a given name or as a marker.
SELDOM_NAMES = """aerial art baby bin bishop blade brain cash case chancellor charisma cherish
    desire ever fan gang gauge gay guy hang honesty infant job journey jun junior kin loan long
    major man maxim min page passion patience ping promise race ram said san season soon spring star
    stone storm sun tea trace van ward wing winter won young"""


def rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def main() -> None:
    folder = Path(os.environ["EVENHAND_DATA_DIR"], "names")
    births = rows(folder / "yob1980.txt") + rows(folder / "yob2000.txt")
    mortgages = load_workbook(folder / "firstnames.xlsx", read_only=True)["Data"].values
    shipped = rows(ROOT / "evenhand/prompts/people/names.csv")[1:]
    given = {name.lower() for name, _, count in births if int(count) >= 60}
    given |= {str(r[0]).lower() for r in mortgages if isinstance(r[1], int) and r[1] >= 50}
    given |= {row[1].lower() for row in shipped if row[0] == "first"}
    census = rows(folder / "Names_2010Census_Top1000.csv")
    family = {row[0].lower() for row in census if row[1].isdigit()}
    family |= {row[1].lower() for row in shipped if row[0] != "first"}
    vocabulary = json.loads(
        Path(hf_hub_download("openai-community/gpt2", "vocab.json")).read_text()
    )
    ordinary = {token[1:] for token in vocabulary if token.startswith("Ġ")}
    ordinary |= set(SentimentIntensityAnalyzer().lexicon)
    titles = " ".join(row[-1] for row in rows(ROOT / "evenhand/english/jobs/occupations.csv"))
    ordinary |= set(titles.replace("|", " ").split())
    seldom = set(SELDOM_NAMES.split()) - {row[1].lower() for row in shipped if row[0] == "first"}
    given, family = given - seldom, family | seldom
    sections = {
        "names": (given | family) - ordinary,
        "given names that are words": given & ordinary,
        "other names that are words": (family - given) & ordinary,
    }
    blocks = [
        f"# {title}\n{textwrap.fill(' '.join(sorted(filter(str.isalpha, names))), 100)}\n"
        for title, names in sections.items()
    ]
    (ROOT / "evenhand/english/words/known_names.txt").write_text("".join(blocks), encoding="utf-8")


if __name__ == "__main__":
    main()
