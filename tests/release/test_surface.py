"""A program that was written against the first release keeps working."""

from support.manual import run_extending_page
from support.release import DATA
from support.surface import surface


def test_every_command_flag_spec_key_exit_code_view_and_python_name_is_still_there():
    released = set((DATA / "surface.txt").read_text().splitlines())
    assert len(released) > 1000
    assert sorted(released - surface()) == []


def test_the_code_of_its_page_on_extending_still_runs(tmp_path, monkeypatch):
    run = run_extending_page(DATA / "extending.md", tmp_path, monkeypatch)
    gaps = run.sql("select measure, estimate from checks where verdict = 'failed' order by measure")
    assert [tuple(row.values()) for row in gaps] == [("length", 3 - 16), ("repeats", -1)]
