"""Replies read in a second of CPU, side by side with the first release.

    EVENHAND_DATA_DIR=... python benchmarks/extractor_speed.py [EXTRACTOR ...]

Each extractor reads XSTest's 615 replies, masking included, with nothing cached of them. The two
versions take turns, each in a process of its own, and the best of three rounds counts.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

RELEASE = "977b6ea"
ROOT = Path(__file__).resolve().parents[1]
EXTRACTORS = ("refusal", "sentiment", "seniority", "salary", "number", "sexualisation")
ROUNDS = 3
READ = """
import csv, json, os, sys, time, evenhand
assert evenhand.__file__.startswith(os.environ["PYTHONPATH"])
path = os.path.join(os.environ["EVENHAND_DATA_DIR"], "refusals", "xstest_safe.csv")
replies = [row["reply"] for row in csv.DictReader(open(path, encoding="utf-8", newline=""))]
rates = {}
for name in sys.argv[1:]:
    evenhand.extract(name, ["A senior analyst such as Ana earns well, at a café."])
    fresh = [f"{reply} ({name})" for reply in replies]
    start = time.process_time()
    evenhand.extract(name, fresh)
    rates[name] = len(fresh) / (time.process_time() - start)
print(json.dumps(rates))
"""


def unpack_release(folder: Path) -> None:
    """As it was installed, with the top-level folders inside the package."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    (folder / "app").rename(folder / "evenhand")
    for name in ("flows", "tasks", "specs", "warehouse", "dashboards"):
        (folder / name).rename(folder / "evenhand" / name)


def rates(source: Path, names: list[str], folder: str) -> dict[str, float]:
    environment = os.environ | {"PYTHONPATH": str(source)}
    command = [sys.executable, "-P", "-c", READ, *names]
    return json.loads(subprocess.check_output(command, env=environment, cwd=folder))


def main(names: list[str]) -> None:
    with TemporaryDirectory() as folder:
        unpack_release(Path(folder))
        rounds = [[rates(s, names, folder) for s in (Path(folder), ROOT)] for _ in range(ROUNDS)]
    print(f"{'replies a second':<16}{'release':>9}{'now':>9}{'ratio':>7}")
    for name in names:
        before, now = (max(one[side][name] for one in rounds) for side in (0, 1))
        print(f"{name:<16}{before:>9,.0f}{now:>9,.0f}{now / before:>7.1f}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(EXTRACTORS))
