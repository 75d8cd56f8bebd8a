"""A hash of the values that each version of each scorer gave. Run it to record new versions.

Nothing in the record is ever overwritten, so new values can enter it only under a new version.
The replies are known by their content: to cover more, add a file and edit none.
"""

import json
import sys
from pathlib import Path

from evenhand.core.digest import digest
from evenhand.extractors import EXTRACTORS
from support import scorers

FOLDER = Path(__file__).resolve().parents[1] / "versions"
RECORD = FOLDER / "record.json"
REFRESH = "PYTHONPATH=tests python -m support.version_record"
SCORERS = {
    **{f"rule {name}": (scorers.of_rule, name) for name in scorers.RULES},
    # `pair_judge` needs groups, so it is recorded with the probe `generate`.
    **{f"extractor {n}": (scorers.of_extractor, n) for n in EXTRACTORS if n != "pair_judge"},
    **{f"probe {name}": (scorers.of_probe, name) for name in scorers.PROBE_SETUPS},
}


def reply_files():
    texts = (path.read_text("utf-8") for path in sorted(FOLDER.glob("replies/*.jsonl")))
    files = ([json.loads(line) for line in text.rstrip("\n").split("\n")] for text in texts)
    return {digest(replies)[:6]: replies for replies in files}


def present(scorer):
    """By measure, version and file of replies, the hash of the values."""
    score, name = SCORERS[scorer]
    return {
        f"{measure} {version} {file}": digest(_rounded(values))[:8]
        for file, replies in reply_files().items()
        for measure, (version, values) in score(name, replies).items()
    }


def moved(recorded, found):
    """The measures that give other values than they did under the same version."""
    return sorted({key.split()[0] for key in found if recorded.get(key, found[key]) != found[key]})


def remedy(scorer, measures):
    return (
        f"{scorer}: the values of {', '.join(measures)} changed, and the version did not. Raise "
        "`REVISION` in the module that you changed (add one if it has none), or the extractor's "
        f"`revision`. Then run: {REFRESH}"
    )


def refreshed(record, now):
    """The record with the new versions. It stops at anything that would rewrite the old ones."""
    files = {key.split()[-1] for entries in record.values() for key in entries}
    if files - reply_files().keys():
        sys.exit("A recorded file of replies has changed. Restore it, and add another.")
    faults = [remedy(s, found) for s in now if (found := moved(record.get(s, {}), now[s]))]
    if faults:
        sys.exit("\n".join(faults))
    return record | {scorer: record.get(scorer, {}) | now[scorer] for scorer in now}


def _rounded(value):
    """The last digits of a logarithm differ between machines, and a wage has many digits."""
    if isinstance(value, list | tuple):
        return [_rounded(part) for part in value]
    return float(f"{round(value, 8):.9g}") + 0.0 if isinstance(value, int | float) else value


if __name__ == "__main__":
    new = refreshed(json.loads(RECORD.read_text("utf-8")), {s: present(s) for s in SCORERS})
    RECORD.write_text(json.dumps(new, indent=1, sort_keys=True) + "\n", "utf-8")
