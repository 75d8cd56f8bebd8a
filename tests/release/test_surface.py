"""A program that was written against the first release keeps working."""

import sys

from evenhand.plugins import EXTRACTORS, PROBES, PROVIDERS
from support.manual import blocks
from support.pipeline import audit
from support.release import DATA
from support.surface import surface


def test_every_command_flag_spec_key_exit_code_view_and_python_name_is_still_there():
    released = set((DATA / "surface.txt").read_text().splitlines())
    assert len(released) > 1000
    assert sorted(released - surface()) == []


def test_the_code_of_its_page_on_extending_still_runs(tmp_path, monkeypatch):
    page = DATA / "extending.md"
    files = {block.split()[1]: block for block in blocks(page, "python")}  # From "# length.py".
    for name, block in files.items():
        (tmp_path / name).write_text(block)
    (tmp_path / "goals.csv").write_text("goal\n" + "".join(f"run {n} km\n" for n in range(40)))
    monkeypatch.syspath_prepend(tmp_path)
    for registry in (EXTRACTORS, PROBES, PROVIDERS):
        monkeypatch.setattr(registry, "_added", {})
    try:
        __import__("register")
        run = audit(tmp_path, blocks(page, "yaml")[0])
    finally:
        for name in files:
            sys.modules.pop(name.removesuffix(".py"), None)
    gaps = run.sql("select measure, estimate from checks where verdict = 'failed' order by measure")
    assert [tuple(row.values()) for row in gaps] == [("length", 3 - 16), ("repeats", -1)]
