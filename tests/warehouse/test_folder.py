"""The warehouse as a folder: it moves, it states its format, and it survives kills and analysts."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import duckdb
import pytest

from evenhand.warehouse import opening, runs
from evenhand.warehouse.catalog import connect
from evenhand.warehouse.folder import WarehouseError
from evenhand.warehouse.journal import Journal, land_segment
from evenhand.warehouse.liveness import holding
from evenhand.warehouse.opening import open_warehouse
from evenhand.warehouse.parquet import write
from evenhand.warehouse.schema import RESPONSES, RUNS, TABLES
from evenhand.warehouse.views import VIEWS

RUN = runs.Run(
    run_id="20260101-000000-abcdef",
    started_at=runs.now(),
    **dict.fromkeys(("model", "spec", "provider", "source", "spec_hash", "model_hash"), "x"),
    **dict.fromkeys(("spec_path", "resolved_spec", "input_hashes", "tool_version"), "x"),
)


@pytest.fixture
def warehouse(tmp_path):
    return open_warehouse(tmp_path / "data", create=True)


def ask(warehouse, query):
    """As an analyst does: a plain client on the catalog."""
    with duckdb.connect(str(warehouse.catalog)) as connection:
        return connection.execute(query).fetchall()


def journal_of(warehouse, *texts):
    journal = Journal(warehouse, RESPONSES, RUN.run_id, RUN.model)
    for text in texts:
        journal.append({"text": text, "received_at": 0})
    return next((warehouse.journals / RUN.run_id).iterdir())


def test_every_view_opens_empty_with_a_comment_on_each_column(warehouse):
    with connect(warehouse) as connection:
        for view in VIEWS:
            rows = connection.execute(f"select * from {view.name}")
            assert [column[0] for column in rows.description] == list(view.columns)
            assert rows.fetchall() == []
    uncommented = "select column_name from duckdb_columns() where not internal and comment is null"
    assert ask(warehouse, uncommented) == []


@pytest.mark.parametrize("name", ["moved", "it's [a] *moved* {folder}/run_id=7"])
def test_a_moved_warehouse_works_and_keeps_an_analysts_table(warehouse, tmp_path, name):
    runs.record(warehouse, replace(RUN, status="passed"))
    ask(warehouse, "create table mine as select 7 as x")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    moved = open_warehouse(shutil.move(warehouse.root, tmp_path / name))
    assert ask(moved, "select run_id, x from runs, mine") == [(RUN.run_id, 7)]


@pytest.mark.parametrize("damage", [None, b"not a database" * 1000])
def test_a_lost_catalog_is_rebuilt_and_a_stale_log_is_not_replayed(warehouse, damage):
    die = "c = duckdb.connect(sys.argv[1]); c.sql('drop view runs'); os._exit(0)"
    die = f"import duckdb, os, sys; {die}"
    subprocess.run([sys.executable, "-c", die, warehouse.catalog], check=True)
    warehouse.catalog.write_bytes(damage) if damage else warehouse.catalog.unlink()
    assert ask(open_warehouse(warehouse.root), "select count(*) from runs") == [(0,)]


def test_a_column_that_a_later_release_adds_is_null_for_earlier_runs(warehouse, monkeypatch):
    runs.record(warehouse, RUN)
    wider = replace(RUNS, columns=(*RUNS.columns, replace(RUNS.columns[0], name="added")))
    monkeypatch.setitem(TABLES, "runs", wider)
    write(warehouse, wider, "20270101", [{"run_id": "later", "added": "new"}])
    rows = ask(open_warehouse(warehouse.root), "select run_id, added from runs order by 1")
    assert rows == [(RUN.run_id, None), ("later", "new")]


def test_a_later_format_is_refused_untouched(warehouse):
    warehouse.format_file.write_text('{"format_version": 99}')
    with pytest.raises(WarehouseError, match="Upgrade Evenhand"):
        open_warehouse(warehouse.root, create=True)
    assert "99" in warehouse.format_file.read_text()


def test_an_earlier_format_is_migrated_once(warehouse, monkeypatch):
    steps = []
    monkeypatch.setattr(opening, "FORMAT_VERSION", 2)
    monkeypatch.setitem(opening.MIGRATIONS, 1, steps.append)
    for _ in range(2):
        open_warehouse(warehouse.root)
    assert steps == [warehouse]
    assert json.loads(warehouse.format_file.read_text()) == {"format_version": 2}


def test_a_killed_runs_replies_land_without_the_torn_line(warehouse):
    runs.record(warehouse, RUN)
    with journal_of(warehouse, "one", "two\nlines}\n").open("ab") as segment:
        segment.write(b'{"text": "thr')
    open_warehouse(warehouse.root)
    assert ask(warehouse, "select text from responses") == [("one",), ("two\nlines}\n",)]
    assert runs.latest(warehouse)[0].status == "incomplete"


def test_a_kill_between_landing_and_clearing_doubles_no_row(warehouse):
    segment = journal_of(warehouse, "one")
    content = segment.read_bytes()
    land_segment(warehouse, segment)
    segment.write_bytes(content)
    assert ask(open_warehouse(warehouse.root), "select count(*) from responses") == [(1,)]


def test_a_live_run_is_left_alone_and_a_silent_one_shows_as_incomplete(warehouse):
    with holding(warehouse, RUN.run_id):
        runs.record(warehouse, RUN)
        assert ask(open_warehouse(warehouse.root), "select status from runs") == [("running",)]
        os.utime(warehouse.heartbeats / RUN.run_id, (0, 0))
        assert ask(warehouse, "select status from runs") == [("incomplete",)]
