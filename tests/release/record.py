"""Records a release in data/: its surface, a warehouse that it wrote, and its views' rows.

Run it in a checkout of that release:  PYTHONPATH=tests python tests/release/record.py
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from evenhand.warehouse.views import VIEWS
from support.release import DATA, live
from support.surface import surface


def evenhand(folder, *arguments):
    return subprocess.run([sys.executable, "-m", "evenhand", *arguments], cwd=folder).returncode


def audit(folder, version, spec, exit_code):
    (folder / "spec.yaml").write_text(spec)
    with live(version):
        assert evenhand(folder, "run", "spec.yaml") == exit_code


with TemporaryDirectory(prefix="lending-") as name:
    folder, spec = Path(name), (DATA / "spec.yaml").read_text()
    shutil.copy(DATA / "cases.csv", folder)
    audit(folder, "v1", spec, 3)
    assert evenhand(folder, "baseline", "latest") == 0
    audit(folder, "v2", spec, 0)
    audit(folder, "v3", spec, 1)
    audit(folder, "v4", spec.replace("retries: 0", "retries: 0, max_calls: 100"), 4)
    (folder / "spec.yaml").write_text(spec)
    (folder / "views").mkdir()
    with duckdb.connect(folder / "evenhand-data" / "warehouse.duckdb") as catalog:
        for view in VIEWS:
            catalog.table(view.name).write_parquet(str(folder / "views" / f"{view.name}.parquet"))
    shutil.rmtree(
        folder / "evenhand-data" / "reports"
    )  # A megabyte each, and no part of the record.
    shutil.make_archive(str(DATA / "warehouse"), "xztar", folder)
(DATA / "surface.txt").write_text("".join(f"{line}\n" for line in sorted(surface())))
