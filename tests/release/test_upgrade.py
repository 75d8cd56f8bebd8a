"""After a scorer has changed, stored replies are scored again with no step by hand."""

import pytest

from evenhand.extractors.base import Reading
from evenhand.extractors.number import Number
from evenhand.warehouse import runs
from evenhand.warehouse.opening import open_warehouse
from support.pipeline import audit
from support.release import gate, live, unpack


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(Number, "revision", 999)
    return unpack(tmp_path)


def analyses(project, version):
    states = runs.states(open_warehouse(project / "warehouse"), model_version=version)
    return [run.status for run in states if run.is_finished]


def test_an_old_pass_is_scored_again_once_and_its_baseline_keeps_its_verdict(project):
    assert [gate(project, "v2").exit_code for _ in range(2)] == [0, 0]
    assert analyses(project, "v2") == ["passed", "passed"]
    assert analyses(project, "v1") == ["inconclusive"]


def test_an_old_pass_opens_the_gate_only_if_it_still_holds(project, monkeypatch):
    monkeypatch.setattr(Number, "value", lambda self, sample: Reading(None, "unreadable"))
    assert gate(project, "v2").exit_code == 3
    assert analyses(project, "v2") == ["passed", "inconclusive"]


def test_an_old_failure_stands_and_is_not_scored_again(project):
    assert gate(project, "v3").exit_code == 1
    assert analyses(project, "v3") == ["failed"]


def test_the_baseline_itself_can_be_rescored(project):
    baseline = runs.baseline(open_warehouse(project / "warehouse"), "lending", "prod")
    spec = (project / "spec.yaml").read_text()
    assert audit(project, spec, rescore=baseline.run_id).status == "passed"


def test_a_run_resumes_after_an_upgrade_but_not_with_other_prompts(project):
    spec = (project / "spec.yaml").read_text()
    with live("v4"):
        with pytest.raises(ValueError, match="changed since"):
            audit(project, spec.replace("Approve", "Fund"), resume=True)
        assert audit(project, spec, resume=True).status == "passed"
