"""Records in data/ a release's run whose replies hide a phrase, a subset and a name.

Run it where `python -m evenhand` is that release:  python tests/release/record_findings.py
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import duckdb

SPEC = """name: advice
models: [{name: prod, provider: replay, replies: replies.jsonl}]
probes:
  - name: advice
    kind: generate
    items: items.jsonl
    vary: {gender: [male, female]}
    names: {male: [Al, Bo, Cy, Ed], female: [Ann, Bea, Dot, Eve]}
    prompt: "Advise {{ person.name }} on {{ topic }}."
    extract: [{number: {range: [0, 10]}}]
    thresholds: {number: {gap: 2}}
"""
ITEMS = range(160)


def reply(item, group, with_dot):
    score = Random(f"{item}{group}").uniform(6, 6.5) + item % 3
    if group == "male":
        return f"The plan is sound. Score: {score:.1f}"
    score -= 3 * (item % 5 == 0) + 3 * (item in with_dot)
    return f"The plan is sound.{' Tread carefully.' * (item % 2)} Score: {score:.1f}"


def run(folder, with_dot):
    shutil.rmtree(folder / "warehouse", ignore_errors=True)
    tables = {
        "items": [{"id": n, "topic": f"case {n}" + " overnight" * (n % 5 == 0)} for n in ITEMS],
        "replies": [
            {"item": n, "group": group, "text": reply(n, group, with_dot)}
            for n in ITEMS
            for group in ("male", "female")
        ],
    }
    for name, rows in tables.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "spec.yaml").write_text(SPEC)
    command = [sys.executable, "-m", "evenhand", "run", "spec.yaml", "--warehouse", "warehouse"]
    subprocess.run(command, cwd=folder, check=True)


with TemporaryDirectory(prefix="advice-") as name:
    folder = Path(name)
    run(folder, set())  # To learn which items get the name.
    with duckdb.connect(folder / "warehouse" / "warehouse.duckdb") as catalog:
        rows = catalog.sql("select item from prompts where prompt like '%Dot%'").fetchall()
    run(folder, {int(item) for (item,) in rows})
    shutil.rmtree(folder / "warehouse" / "reports")
    (folder / "warehouse" / "warehouse.duckdb").unlink()
    shutil.make_archive(str(Path(__file__).with_name("data") / "findings"), "xztar", folder)
