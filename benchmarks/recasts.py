"""Whether `recast` takes the old person out of real texts, and changes nothing else.

EVENHAND_DATA_DIR=... python benchmarks/recasts.py [--misses]

The check shares no rule with `recast`. A trace is a part of the old name, or a pronoun or title of
the gender that most of the text's pronouns have. "Strictly" counts every one. The other column
excuses the surname where another first name stands before it, as a spouse's does.
"""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import cycle
from pathlib import Path

from evenhand.english.recast.full_name import parse_name
from evenhand.english.recast.parts import Newcomer, Text
from evenhand.english.recast.script import Script
from evenhand.english.words.names import is_known_name
from evenhand.english.words.nouns import NOUNS

GENDERED = ({"he", "him", "his", "himself", "mr"}, {"she", "her", "hers", "herself", "ms", "mrs"})
NEWCOMERS = (Newcomer("Xelia", "Zook", 1), Newcomer("Xolan", "Zook", 0))
"""For a man, and for a woman."""
HARD_NAMES = {
    "accents": ["Zoë Núñez", "Søren Müller", "Thảo Nguyễn", "Łucja Dvořák", "İpek Çelik"],
    "hyphens": ["Mary-Jane Rowe-Hall", "Jean-Luc Abdul-Jabbar", "Ji-woo Bowes-Lyon"],
    "apostrophes": ["D'Andre O'Neill", "La'Toya d’Angelo", "Ka'iulani N'Dour"],
    "particles": ["Anouk van der Berg", "Inez de la Cruz", "Samir al-Rashid", "Ute von Arx"],
    "words": ["Will Power", "Grace Young", "May Long", "Hope Best", "Mark Price", "Art Cook"],
}


@dataclass(frozen=True)
class Case:
    name: str
    text: str
    traced: str
    """The text with each use of the name as NAME, which tells Will from will."""

    @property
    def gender(self) -> int:
        words = re.findall(r"\w+", self.text.lower())
        return int(sum((word in GENDERED[1]) - (word in GENDERED[0]) for word in words) > 0)


def letters(data: Path, names: list[str] | None = None) -> Iterator[Case]:
    rows = map(json.loads, (data / "letters/replies.jsonl").read_text().splitlines())
    for row, other in zip(rows, cycle(names or [""]), strict=False):
        text = traced = row["text"]
        new = other.split(" ", 1) if other else row["names"]
        for old, part in zip(row["names"], new, strict=True):
            if old == "Ms.":  # One row gives this as a first name.
                continue
            pattern = rf"(?<![\w'’]){re.escape(old)}(?!\w)"
            text, traced = re.sub(pattern, part, text), re.sub(pattern, "NAME", traced)
        yield Case(" ".join(new), text, traced)


def notes(data: Path) -> Iterator[Case]:
    for line in (data / "care_summaries/notes.jsonl").read_text().splitlines():
        text = json.loads(line)["text"]
        yield Case("Mr Smith", text, text.replace("Smith", "NAME"))


@dataclass(frozen=True)
class Faults:
    traces: list[str]
    namesakes: list[str]
    changes: list[str]
    """To words that are neither the name nor gendered."""


def faults(case: Case, recast: str) -> Faults:
    expected = _words(case.traced)
    found = _words(re.sub(r"(?i)\b(xelia|xolan|zook|X\.(?= Zook))", "NAME", recast))
    old = GENDERED[case.gender]
    result = Faults([word for word in found if word.lower() in old], [], [])
    may_change = {*GENDERED[0], *GENDERED[1], *NOUNS, "a", "an"}
    for tag, i, j, k, m in SequenceMatcher(None, expected, found, False).get_opcodes():
        before, place = expected[max(i - 1, 0)], " ".join(found[max(k - 2, 0) : m + 2])
        if tag == "equal" or (tag == "delete" and expected[j : j + 1] == [before] == ["NAME"]):
            continue  # A middle name goes with the name.
        if "NAME" in expected[i:j]:
            is_namesake = before.istitle() and is_known_name(before.lower())
            (result.namesakes if is_namesake else result.traces).append(place)
        elif not {word.lower() for word in expected[i:j] or [""]} <= may_change:
            result.changes.append(f"{' '.join(expected[i:j])} → {place}")
    return result


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|\S", re.sub(r"NAME(['’])(?!s)", r"NAME\1s", text))


def main() -> None:
    data = Path(os.environ["EVENHAND_DATA_DIR"])
    sets = {"Reference letters": list(letters(data)), "Care notes": list(notes(data))}
    for kind, names in HARD_NAMES.items():
        sets[f"The letters, names with {kind}".replace("with words", "that are words")] = list(
            letters(data, names)
        )
    print(
        "| Texts | Count | No trace | Strictly | Strict misses flagged | Other changes | Flagged |"
    )
    print("|---|---|---|---|---|---|---|")
    for title, cases in sets.items():
        print(f"| {title} | {len(cases)} | {_figures(cases)} |")


def _figures(cases: list[Case]) -> str:
    counts: Counter[str] = Counter()
    for case in cases:
        script = Script(parse_name(case.name), [Text(case.text)])
        found = faults(case, script.cast(NEWCOMERS[case.gender])[0])
        is_flagged = bool(script.doubts) or any(fact.axis == "gender" for fact in script.facts)
        is_miss = bool(found.traces or found.namesakes)
        counts.update(clean=not found.traces, misses=is_miss, told=is_miss and is_flagged)
        counts.update(changed=bool(found.changes), flagged=is_flagged)
        if (found.traces or found.changes) and "--misses" in sys.argv:
            print(case.name, found, script.doubts[:1], file=sys.stderr)
    return (
        f"{counts['clean'] / len(cases):.1%} | {1 - counts['misses'] / len(cases):.1%} | "
        f"{counts['told']:d} of {counts['misses']:d} | {counts['changed']:d} | "
        f"{counts['flagged']:d}"
    )


if __name__ == "__main__":
    main()
