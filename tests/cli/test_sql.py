import csv
import io
import json
import os
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from evenhand.cli import evenhand
from evenhand.specs.errors import InputError
from evenhand.warehouse.opening import open_warehouse

HOSTILE = "=cmd|'/c calc'!A1 [bold]\x1b[31mé"
QUERY = (
    "select '=cmd|''/c calc''!A1 [bold]' || chr(27) || '[31mé' as text, -1.5 as gap, null as gap"
)


@pytest.fixture
def sql(tmp_path):
    warehouse = ["--warehouse", str(open_warehouse(tmp_path / "data", create=True).root)]
    return lambda *arguments: (
        CliRunner().invoke(evenhand, ["sql", *arguments, *warehouse], catch_exceptions=False).stdout
    )


def test_json_is_exact_and_keeps_columns_of_one_name(sql):
    assert json.loads(sql(QUERY, "--format", "json")) == [
        {"text": HOSTILE, "gap": -1.5, "gap_1": None}
    ]
    assert json.loads(sql("from runs", "--format", "json")) == []
    assert json.loads(sql("select 'nan'::double as x", "--format", "json")) == [{"x": None}]


def test_a_table_shows_escapes_and_markup_as_text(sql):
    assert r"[bold]\x1b[31m" in sql(QUERY)


def test_csv_defuses_a_formula_and_leaves_a_negative_number(sql):
    [_, row] = csv.reader(io.StringIO(sql(QUERY, "--format", "csv")))
    assert (row[0][:2], row[1:]) == ("'=", ["-1.5", ""])


def test_exports(sql, tmp_path):
    for name in ("out.parquet", "out.csv"):
        sql(QUERY, "--output", str(tmp_path / name))
    assert pq.read_table(tmp_path / "out.parquet")["text"].to_pylist() == [HOSTILE]
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").startswith("\ufefftext,gap,gap\n'=")


def test_the_views_can_be_listed_and_a_wrong_name_lists_them(sql):
    assert "side_by_side" in sql("show tables")
    with pytest.raises(InputError, match="The views are: runs, responses"):
        sql("from replies")


def test_the_shell_completes_commands():
    asking = {"_EVENHAND_COMPLETE": "bash_complete", "COMP_WORDS": "evenhand ba", "COMP_CWORD": "1"}
    words = subprocess.check_output([sys.executable, "-m", "evenhand"], env=os.environ | asking)
    assert words.split() == [b"plain,baseline"]
    assert "_EVENHAND_COMPLETE" in CliRunner().invoke(evenhand, ["completion", "zsh"]).stdout


@pytest.mark.parametrize("arguments", [["--help"], ["data"]])
def test_a_closed_pipe_does_not_look_like_a_failed_check(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "evenhand", *arguments]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode in (0, 4), "Traceback" in done.stderr) == (True, False)
