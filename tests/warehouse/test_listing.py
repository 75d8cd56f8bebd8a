"""`evenhand runs`, `evenhand.gate` and `evenhand.load` read what is stored."""

import asyncio
import json
import shutil
from datetime import timedelta

import pytest
from click.testing import CliRunner

import evenhand
from evenhand.cli import evenhand as command_line
from evenhand.warehouse import runs
from evenhand.warehouse.views import VIEWS
from support.fake_model import serve
from support.lending import lender, lending_spec
from support.pipeline import audit


def spec_text(server, gap=0.1):
    return lending_spec(server.url, 80, thresholds={"probability": {"gap": gap}})


def invoke(folder, *arguments):
    arguments = [*arguments, "--warehouse", str(folder / "warehouse")]
    return CliRunner().invoke(command_line, arguments, catch_exceptions=False)


def standing(folder):
    [found] = json.loads(invoke(folder, "runs", "--json").output)["standing"]
    return found


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """A version fails, and then passes."""
    folder = tmp_path_factory.mktemp("listing")
    with serve(lender(0.3)) as server:
        failed = audit(folder, spec_text(server))
        server.behaviour = lender()
        yield failed, audit(folder, spec_text(server)), server


@pytest.fixture
def folder(story, tmp_path):
    return shutil.copytree(story[0].spec.parent, tmp_path / "copy")


def test_a_failure_stands_in_the_list_with_no_call_and_no_spec(story, folder, monkeypatch):
    failed, passed, server = story
    n_calls = len(server.requests)
    monkeypatch.setattr("evenhand.tasks.audit.audit.load_spec", None)
    listed = json.loads(invoke(folder, "runs", "--json").output)
    assert [(run["run_id"], run["status"]) for run in listed["runs"]] == [
        (passed.run_id, "passed"),
        (failed.run_id, "failed"),
    ]
    assert (standing(folder)["run_id"], standing(folder)["exit_code"]) == (failed.run_id, 1)
    shown = invoke(folder, "runs", "--limit", "1").output
    assert "FAILED  lending on prod, version v1" in shown
    assert "Earlier runs left out: 1" in shown
    assert len(server.requests) == n_calls


def test_the_list_follows_the_gate_through_a_looser_limit_and_time(story, folder, monkeypatch):
    _, passed, server = story

    def both():
        result = evenhand.gate(folder / "spec.yaml", warehouse=folder / "warehouse")
        assert (result.status, result.run_id) == tuple(map(standing(folder).get, keys))
        return result.exit_code

    keys = ("status", "run_id")
    assert both() == 1
    looser = audit(folder, spec_text(server, 0.5), rescore=passed.run_id)
    assert both() == 0
    monkeypatch.setattr(runs, "now", lambda: looser.runs[0].started_at + timedelta(days=30))
    assert both() == 3


def test_the_gate_can_be_asked_from_a_running_event_loop(folder):
    async def as_in_a_notebook():
        return evenhand.gate(folder / "spec.yaml", warehouse=folder / "warehouse")

    assert asyncio.run(as_in_a_notebook()).status == "failed"


def test_a_loaded_run_has_its_own_rows_of_every_view(story, folder):
    failed = story[0]
    run = evenhand.load(failed.run_id, warehouse=folder / "warehouse")
    assert (run.status, run.exit_code) == ("failed", 1)
    assert len(run.responses) == 80 * 2
    assert run.checks["verdict"].to_list() == ["failed"]
    for view in VIEWS:
        frame = getattr(run, view.name)
        assert frame.columns == list(view.columns)
        assert set(frame["run_id"]) <= {failed.run_id}
    with pytest.raises(AttributeError, match='Did you mean "checks"'):
        run.check  # noqa: B018
    with pytest.raises(evenhand.InputError, match="evenhand runs"):
        evenhand.load("0", warehouse=folder / "warehouse")
