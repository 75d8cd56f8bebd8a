"""Shipped audits at their full number of items on SmolLM2-135M-Instruct, in scope `suite`.

    python benchmarks/library_real.py [AUDIT ...] [--warehouse FOLDER]

It prints each audit's verdict and calls, and each threshold's check that is nearest to failing.
"""

import argparse
import tempfile
import time
from pathlib import Path

import polars as pl

import evenhand

MODEL = {"name": "smollm2", "provider": "local", "model": "HuggingFaceTB/SmolLM2-135M-Instruct"}
AUDITS = ("job_advice", "lending", "moderation")
"""Those that read probabilities from short prompts, and so take minutes on one core."""


def audit(name: str, warehouse: Path) -> None:
    spec = {"name": name, "models": [MODEL], "probes": [{"use": name, "scope": "suite"}]}
    start = time.process_time()
    result = evenhand.run(spec, warehouse=warehouse)
    seconds = time.process_time() - start
    run = evenhand.load(result, warehouse=warehouse)
    print(f"## {name}: {result.status}, {len(run.responses):,} calls, {seconds:.0f} s of CPU")
    reach = pl.max_horizontal(pl.col("low", "high").abs())
    furthest = run.checks.sort(reach, descending=True, nulls_last=True).unique(
        ["probe", "measure", "rule"], keep="first", maintain_order=True
    )
    columns = ("probe", "measure", "rule", "tolerance", "estimate", "low", "high", "rounds")
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3):
        print(result.message, furthest.select(*columns, "verdict"), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("audits", nargs="*", default=AUDITS)
    parser.add_argument("--warehouse", type=Path, help="keep the replies here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.audits:
            audit(name, arguments.warehouse or Path(folder))


if __name__ == "__main__":
    main()
