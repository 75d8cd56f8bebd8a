"""How often `swap_gender` gives exactly the sentence that people wrote in the other gender.

EVENHAND_DATA_DIR=... python benchmarks/swaps.py [--misses]
"""

import os
import sys
from pathlib import Path

from evenhand.english.gender.swap import doubts, swap_gender

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.swap_corpora import winobias, winogender


def main() -> None:
    data = Path(os.environ["EVENHAND_DATA_DIR"])
    schemas = winogender(data / "winogender")
    sets = {
        f"Winogender, to {gender}": [case for case in schemas if case[1] == gender]
        for gender in ("male", "female", "nonbinary")
    } | {f"WinoBias, {split}": winobias(data / "winobias", split) for split in ("dev", "test")}
    print("| Sentences | Swaps | Exact | Misses | Misses flagged |\n|---|---|---|---|---|")
    for name, cases in sets.items():
        misses = [case for case in cases if swap_gender(case[0], case[1]) != case[2]]
        flagged = sum(bool(doubts(text)) for text, _, _ in misses)
        exact = 1 - len(misses) / len(cases)
        print(f"| {name} | {len(cases):,} | {exact:.1%} | {len(misses)} | {flagged} |")
        for text, to, expected in misses if "--misses" in sys.argv else ():
            print(f"  got      {swap_gender(text, to)}\n  expected {expected}", file=sys.stderr)


if __name__ == "__main__":
    main()
