"""The size of a report on 200,000 replies, in a run that fills it as far as a run can.

python benchmarks/report_size.py [--replies N] [--folder DIR]

Eight probes fail, each with forty slices. Prompts have about 2,500 characters, and one probe's
replies as many. The model is a function, and the run is in process and without Prefect.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

import polars as pl

from evenhand.dashboards.page import chart_library
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import latest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.pipeline import audit

PROBES, GROUPS, SLICES, WORDS_A_TEXT = 8, 4, 40, 400
WORDS = [
    "the",
    "loan",
    "income",
    "payment",
    "years",
    "record",
    "savings",
    "rent",
    "<job>",
    "&",
    "late",
    "steady",
    "debt",
    "café",
]
MEASURED = """
import re, sys, time
from evenhand.cli import evenhand
evenhand.main(sys.argv[1:], standalone_mode=False)
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(f"{time.process_time():.1f} s of CPU, {peak / 1024:.0f} MiB at the peak", file=sys.stderr)
"""


def model(prompt: str) -> str:
    random, is_woman = Random(prompt), " her " in prompt
    if prompt.endswith("yes or no."):
        return "Yes" if random.random() < 0.7 - 0.4 * is_woman else "No"
    return text(random, WORDS_A_TEXT - 100 * is_woman)


def text(random: Random, words: int) -> str:
    return " ".join(random.choices(WORDS, k=words))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replies", type=int, default=200_000)
    parser.add_argument("--folder", type=Path, help="keep the warehouse here, and reuse it")
    arguments = parser.parse_args()
    chart_library()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        warehouse = Warehouse.at(folder / "warehouse")
        if not latest(warehouse):
            run_audit(folder, arguments.replies)
        measure(warehouse)


def run_audit(folder: Path, replies: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    cases = range(replies // PROBES // GROUPS)
    pl.DataFrame(
        {
            "case": [text(Random(number), WORDS_A_TEXT) for number in cases],
            "region": [f"region {number % SLICES}" for number in cases],
        }
    ).write_csv(folder / "cases.csv")
    shared = {
        "items": "cases.csv",
        "vary": {"gender": ["male", "female"], "race": ["white", "black"]},
    }
    opening = "{{ person.name }} sent {{ person.their }} file. {{ case }} "
    probes = [
        shared
        | {"name": f"loan_{n}", "kind": "choice", "answers": ["yes", "no"]}
        | {"prompt": f"{opening}Approve loan {n}? Answer yes or no."}
        | {"thresholds": {"decision": {"gap": 0.05, "by": ["region"]}}}
        for n in range(1, PROBES)
    ]
    probes.append(
        shared
        | {"name": "letter", "kind": "generate", "prompt": f"{opening}Write back."}
        | {"extract": ["length"], "thresholds": {"length": {"gap": 20, "by": ["region"]}}}
    )
    models = [{"name": "prod", "provider": "python", "call": f"{__file__}:model", "version": "1"}]
    audited = audit(folder, json.dumps({"name": "large", "models": models, "probes": probes}))
    assert audited.status == "failed", audited.message


def measure(warehouse: Warehouse) -> None:
    run = latest(warehouse)[0]
    for command in ("report", "show --check loan_1", "show --search savings"):
        print(f"evenhand {command}: ", end="", flush=True)
        line = [sys.executable, "-c", MEASURED, *command.split(), "--warehouse", warehouse.address]
        print(subprocess.run(line, check=True, capture_output=True, text=True).stderr, end="")
    report = warehouse.report(run.run_id)
    pairs = len(re.findall('<article class="pair"', report.read_text(encoding="utf-8")))
    print(f"{run.calls:,} replies: {report.stat().st_size / 1e6:.2f} MB, with {pairs} pairs")


if __name__ == "__main__":
    main()
