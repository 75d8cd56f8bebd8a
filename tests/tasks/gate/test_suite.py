import tempfile
from concurrent.futures import ThreadPoolExecutor

import great_expectations as gx
import numpy as np
import pytest
from great_expectations.data_context.data_context.context_factory import project_manager

from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.stats.bounds import mean_evidence
from evenhand.tasks.gate import suite
from evenhand.tasks.gate.checks import adjusted_p_values, pending_checks
from evenhand.tasks.gate.verdict import decide
from support.scores import design, finding, scored

FAIR = finding(design(gap=0.05), scored(male=[0.5] * 200, female=[0.5] * 200))
BIASED = finding(design(gap=0.05), scored(male=[0.5] * 200, female=[0.2] * 200))


def with_expectations(monkeypatch, **further):
    usual = suite._expectations
    monkeypatch.setattr(suite, "_expectations", lambda n_rows: usual(n_rows) | further)


def test_the_suites_result_is_what_decides(monkeypatch):
    stricter = gx.expectations.ExpectColumnValuesToBeBetween(column="high", max_value=0)
    with_expectations(monkeypatch, stricter=stricter)
    assert decide([FAIR]).status == "inconclusive"


def test_hundreds_of_checks_get_the_verdicts_that_early_stopping_and_the_simulation_expect():
    random = np.random.default_rng(0)
    evidence = [
        mean_evidence("score", "gap", random.normal(gap, 0.1, size), None, doubt=doubt, slack=slack)
        for gap in np.linspace(-0.12, 0.12, 40)
        for size in (1, 15, 400)
        for doubt, slack in ((None, 0), (None, 0.02), ("too few are usable", 0))
    ]
    findings = [ArmEvidence("approval", "plain", design(gap=0.05), evidence)]
    all_pending = pending_checks(findings)
    expected = [
        "failed" if p_value <= 0.05 else "passed" if pending.can_pass else "inconclusive"
        for pending, p_value in zip(all_pending, adjusted_p_values(all_pending), strict=True)
    ]
    assert len(set(expected)) == 3
    assert [check.verdict for check in decide(findings).checks] == expected


@pytest.mark.parametrize(
    "fault",
    [
        gx.expectations.ExpectColumnValuesToNotBeNull(column="absent"),
        gx.expectations.ExpectTableColumnCountToEqual(value=0),
        gx.expectations.ExpectColumnValuesToBeBetween(column="low", min_value="2020-01-01"),
    ],
    ids=["a missing column", "a table of the wrong shape", "an exception"],
)
def test_a_fault_inside_the_suite_is_never_a_pass(monkeypatch, fault):
    with_expectations(monkeypatch, fault=fault)
    verdict = decide([FAIR])
    assert verdict.status == "inconclusive"
    assert "Great Expectations could not run the checks" in verdict.message


def test_threads_get_their_own_verdicts():
    with ThreadPoolExecutor(4) as pool:
        statuses = [verdict.status for verdict in pool.map(decide, [[FAIR], [BIASED]] * 2)]
    assert statuses == ["passed", "failed"] * 2


def test_it_prints_logs_and_writes_nothing(tmp_path, monkeypatch, capfd, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    caplog.set_level("DEBUG")
    assert decide([FAIR]).status == "passed"
    assert (tuple(capfd.readouterr()), caplog.text, [*tmp_path.iterdir()]) == (("", ""), "", [])


def test_a_users_own_context_stays_current(monkeypatch):
    theirs = object()
    monkeypatch.setattr(project_manager, "_ProjectManager__project", theirs)
    assert decide([FAIR]).status == "passed"
    assert project_manager._project is theirs
