"""`evenhand gate` after a year of nightly runs: in a folder, and in a bucket from an empty disk.

python benchmarks/gate_on_s3.py [--nights 365] [--replies 10000] [--repeats 3]

One run goes through the pipeline against a loopback model, and the year is its files under new ids
and dates. The bucket is on a loopback SeaweedFS (`make servers`), behind a relay that counts the
requests and can hold each one back, as a network would.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from warehouse_scale import copy_run

from evenhand.flows.pages import refresh_pages
from evenhand.warehouse.s3.bucket import Bucket, at_once

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import s3
from support.fake_model import serve
from support.lending import lender, lending_spec
from support.pipeline import audit

ADDRESS = f"s3://{s3.BUCKET}/year"
ROUND_TRIP_SECONDS = 0.02


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--replies", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, serve(lender()) as model:
        folder = Path(scratch)
        local = stock(folder, model.url, options.nights, options.replies)
        (folder / "server").mkdir()
        with s3.seaweedfs(folder / "server") as port:
            upload(local)
            compare(folder, local, port, options.repeats)


def stock(folder: Path, url: str, nights: int, replies: int) -> Path:
    cases = (f"Case {number}.\n" for number in range(replies // 2))
    (folder / "cases.csv").write_text("".join(["case\n", *cases]))
    spec = lending_spec(url, 0, model={"version": "1"}).replace("items: []", "items: cases.csv")
    audited = audit(folder, spec)
    assert audited.status == "passed", audited.message
    for nights_ago in range(1, nights):
        copy_run(audited.warehouse, audited.runs[0], nights_ago)
    refresh_pages(audited.warehouse, audited.run_id)
    sizes = [path.stat().st_size for path in audited.warehouse.root.glob("tables/*/*")]
    print(f"{nights} runs of {replies:,} replies: {len(sizes):,} files, {sum(sizes) / 1e6:.0f} MB")
    return audited.warehouse.root


def upload(local: Path) -> None:
    bucket = Bucket(ADDRESS)
    bucket.patience = 120
    files = [*local.glob("tables/*/*"), *local.glob("reports/*"), local / "format.json"]
    at_once(lambda file: bucket.put(file.relative_to(local).as_posix(), file.read_bytes()), files)


def compare(folder: Path, local: Path, port: int, repeats: int) -> None:
    near, far = s3.Line(port), s3.Line(port, ROUND_TRIP_SECONDS)
    late = f"{ROUND_TRIP_SECONDS * 1000:.0f} ms away"
    times: dict[str, list[tuple[float, float]]] = {}
    gate(folder, str(local), {})  # The first command builds the catalog.
    for repeat in range(repeats):  # In turns, so that a busy machine weighs on all alike.
        times.setdefault("a folder", []).append(gate(folder, str(local), {}))
        for name, line, disk in (
            ("a bucket, empty disk", near, "near"),
            (f"a bucket {late}, empty disk", far, "far"),
            (f"a bucket {late}, second time", far, "far"),
        ):
            cache, line.requests = folder / f"{disk}-{repeat}", []
            variables = s3.variables(line.port, s3.READER) | {"XDG_CACHE_HOME": str(cache)}
            times.setdefault(name, []).append(gate(folder, ADDRESS, variables))
            if not repeat:
                size = sum(path.stat().st_size for path in cache.rglob("*") if path.is_file())
                replied = {path.name[:22] for path in cache.rglob("responses/2*")}
                print(f"{name}: {len(line.requests):,} requests", end="; ")
                print(f"{size / 1e6:.1f} MB on the disk, with the replies of {len(replied)} run")
    for name, measured in times.items():
        clock, cpu = map(median, zip(*measured, strict=True))
        print(f"{name}: {clock:.1f} s by the clock, {cpu:.1f} s of CPU")


def gate(folder: Path, warehouse: str, variables: dict[str, str]) -> tuple[float, float]:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command = [sys.executable, "-m", "evenhand", "gate", "spec.yaml", "--warehouse", warehouse]
    clock, before = time.perf_counter(), cpu()
    subprocess.run(
        command, cwd=folder, env=os.environ | variables, check=True, stdout=subprocess.DEVNULL
    )
    return time.perf_counter() - clock, cpu() - before


if __name__ == "__main__":
    main()
