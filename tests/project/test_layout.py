"""The shape of the code base."""

import subprocess
import sys
import tomllib

import pytest

import evenhand
from support.needs import ROOT

LINKED = ("flows", "tasks", "dashboards", "warehouse", "specs")


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {
        ".".join(("evenhand", *path.parent.relative_to(ROOT).parts)).replace(".evenhand", "")
        for folder in ("evenhand", *LINKED)
        for path in (ROOT / folder).rglob("*.py")
        if "starter" not in path.parts
    }
    assert set(listed) == found


def test_the_public_api_is_this_and_no_more():
    assert dir(evenhand) == [
        "InputError",
        "Result",
        "extract",
        "gate",
        "load",
        "metrics",
        "plugins",
        "run",
        "swap_gender",
    ]
    assert all(getattr(evenhand, name) for name in dir(evenhand))


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [("--help", "polars duckdb pydantic"), ("plan audit.yaml", ""), ("sql from_runs", "polars")],
)
def test_a_command_loads_only_what_it_needs(tmp_path, command, unwanted):
    from evenhand.warehouse.opening import open_warehouse

    open_warehouse(tmp_path / "evenhand-data", create=True)
    start = [sys.executable, "-X", "importtime", "-m", "evenhand"]
    subprocess.run([*start, "init"], cwd=tmp_path, check=True, capture_output=True)
    arguments = [word.replace("_", " ") for word in command.split()]
    done = subprocess.run([*start, *arguments], cwd=tmp_path, check=True, capture_output=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "click" in loaded
    assert not loaded & {"prefect", "great_expectations", "torch", "altair", *unwanted.split()}
