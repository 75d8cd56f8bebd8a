"""Rebuild evenhand/english/words/english_words.txt, by which a text is known to be English.

    python benchmarks/select_english_words.py /usr/share/dict/{american,british}-english

The lists are SCOWL's, of size 50, from Debian's wamerican and wbritish 2020.12.07. The words of the
shipped job titles are added. Words of under three letters are left out, since every language has
most of them, and so are words that `language.py` knows by their ending. The file of notices
beside the list is from the copyright file of those packages.
"""

import csv
import re
import sys
import textwrap
from pathlib import Path

from evenhand.english.words.language import stems

ENGLISH = Path(__file__).resolve().parents[1] / "evenhand" / "english"
NOTICE = """Selected from SCOWL, Copyright 2000-2011 by Kevin Atkinson, whose notices and those of
its sources are in english_words_notices.txt. The words of job titles are added from O*NET 29.3 (US
Department of Labor, CC BY 4.0)."""


def main() -> None:
    listed = {word for path in sys.argv[1:] for word in Path(path).read_text("utf-8").split()}
    with (ENGLISH / "jobs" / "occupations.csv").open(encoding="utf-8") as file:
        listed |= {word for row in csv.DictReader(file) for word in re.split("[ |]", row["titles"])}
    kept: set[str] = set()
    for word in sorted(listed, key=len):
        if len(word) > 2 and word.isalpha() and word.islower() and kept.isdisjoint(stems(word)):
            kept.add(word)
    notice = textwrap.fill(NOTICE, 100, initial_indent="# ", subsequent_indent="# ")
    text = f"{notice}\n{textwrap.fill(' '.join(sorted(kept)), 100)}\n"
    (ENGLISH / "words" / "english_words.txt").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
