"""A warehouse that the first release wrote opens whole. record.py says how it was written."""

import duckdb
import pytest

from evenhand.warehouse import runs
from evenhand.warehouse.opening import open_warehouse
from support.pipeline import audit
from support.release import gate, live, unpack


@pytest.fixture
def project(tmp_path):
    return unpack(tmp_path)


def test_every_view_has_the_rows_and_types_that_it_had(project):
    views = sorted((project / "views").glob("*.parquet"))
    assert len(views) == 20
    with duckdb.connect(open_warehouse(project / "warehouse").catalog) as catalog:
        for file in views:
            then, now = catalog.read_parquet(str(file)), catalog.table(file.stem)
            # New columns come last, so that a program which reads by place keeps working.
            assert now.columns[: len(then.columns)] == then.columns, file.stem
            now = now.select(*(duckdb.ColumnExpression(name) for name in then.columns))
            assert now.types == then.types, file.stem
            assert sorted(map(repr, now.fetchall())) == sorted(map(repr, then.fetchall()))


def test_the_gate_gives_the_verdicts_that_it_gave(project):
    stored = {
        run.model_version: run.run_id for run in runs.latest(open_warehouse(project / "warehouse"))
    }
    results = {version: gate(project, version) for version in ("v2", "v3", "v4")}
    assert {version: (r.exit_code, r.run_id) for version, r in results.items()} == {
        "v2": (0, stored["v2"]),
        "v3": (1, stored["v3"]),
        "v4": (4, stored["v4"]),
    }


def test_its_unfinished_run_resumes_and_is_compared_with_its_baseline(project):
    before = runs.latest(open_warehouse(project / "warehouse"))
    with live("v4") as server:
        run = audit(project, (project / "spec.yaml").read_text(), resume=True)
    assert (run.run_id, run.status) == (before[-1].run_id, "passed"), run.message
    assert run.runs[0].baseline_run_id == before[0].run_id
    # 160 prompts, of which the cap of 100 calls let the preflight and 99 through.
    assert sum(not call.is_preflight for call in server.requests) == 160 - 99
