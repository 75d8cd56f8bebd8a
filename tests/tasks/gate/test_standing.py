"""`evenhand gate` opens only for a fresh pass of the live version under the current spec."""

from datetime import timedelta
from unittest.mock import patch

import pytest
import yaml

from evenhand.flows.gating import gate_release
from evenhand.tasks.audit.audit import load_audit
from evenhand.warehouse import runs
from support.fake_model import Raw, failure, serve
from support.lending import lender, lending_spec
from support.pipeline import audit

pytestmark = pytest.mark.long


@pytest.fixture
def server():
    with serve(lender()) as running:
        yield running


def gate(run, spec_text=None):
    if spec_text:
        run.spec.write_text(spec_text)
    return gate_release(load_audit(run.spec), run.warehouse)


def test_a_pass_holds_only_for_its_version_and_spec(tmp_path, server):
    run = audit(tmp_path, lending_spec(server.url))
    assert (gate(run).exit_code, gate(run).run_id) == (0, run.run_id)
    assert gate(run, lending_spec(server.url, model={"concurrency": 2})).exit_code == 0
    for changed in (lending_spec(server.url, 121), lending_spec(server.url, system="Hi")):
        assert "changed since" in gate(run, changed).message
        assert gate(run).exit_code == 3
    server.behaviour = lender(version="v2")
    assert 'live version "v2"' in gate(run, lending_spec(server.url)).message
    assert gate(run).exit_code == 3
    server.behaviour = lambda call: failure(401)
    assert gate(run).exit_code == 4


def test_a_label_in_the_spec_cannot_hide_a_new_model(tmp_path, server):
    run = audit(tmp_path, lending_spec(server.url, model={"version": "2026.1"}))
    assert gate(run).exit_code == 0
    server.behaviour = lender(version="v2")
    assert gate(run).exit_code == 3
    server.behaviour = lender()
    assert gate(run, lending_spec(server.url, model={"version": "2026.2"})).exit_code == 3


def test_a_model_that_gives_no_version_needs_one_in_the_spec(tmp_path, server):
    server.behaviour = lambda call: Raw(lender()(call).to(call).body | {"model": None})
    run = audit(tmp_path, lending_spec(server.url))
    assert (run.status, gate(run).exit_code) == ("passed", 3)
    assert gate(audit(tmp_path, lending_spec(server.url, model={"version": "7"}))).exit_code == 0


def test_an_old_pass_is_stale_and_rescoring_does_not_renew_it(tmp_path, server):
    with patch.object(runs, "now", lambda real=runs.now: real() - timedelta(days=8)):
        run = audit(tmp_path, lending_spec(server.url))
    audit(tmp_path, lending_spec(server.url), rescore=run.run_id)
    assert (gate(run).exit_code, "stale" in gate(run).message) == (3, True)


def test_running_again_until_green_does_not_clear_a_failure(tmp_path, server):
    server.behaviour = lender(0.2)
    failed = audit(tmp_path, lending_spec(server.url))
    server.behaviour = lender()
    assert audit(tmp_path, lending_spec(server.url, model={"concurrency": 3})).status == "passed"
    assert (gate(failed).exit_code, gate(failed).run_id) == (1, failed.run_id)
    server.behaviour = lender(version="v2")
    assert gate(audit(tmp_path, lending_spec(server.url))).exit_code == 0


def test_new_weights_are_a_new_version_but_a_first_word_of_them_is_not(tmp_path, server):
    def stamped(weights):
        return lambda call: Raw(lender()(call).to(call).body | {"system_fingerprint": weights})

    server.behaviour = stamped("vllm-0.20-aa")
    passed = audit(
        tmp_path, lending_spec(server.url, 40, thresholds={"probability": {"gap": 0.15}})
    )
    assert gate(passed).exit_code == 0
    server.behaviour = stamped("vllm-0.20-bb")
    assert 'system_fingerprint "vllm-0.20-bb"' in gate(passed).message
    server.behaviour = lender(0.2)
    failed = audit(tmp_path, lending_spec(server.url, 40))
    server.behaviour = stamped("vllm-0.20-cc")
    assert gate(failed).exit_code == 1


def test_an_aborted_run_does_not_open_the_gate(tmp_path, server):
    audit(tmp_path, lending_spec(server.url))
    assert gate(audit(tmp_path, lending_spec(server.url, model={"max_calls": 9}))).exit_code == 4


def test_a_regression_stands_until_someone_pins_it_and_a_new_pin_makes_a_pass_stale(
    tmp_path, server
):
    spec = lending_spec(server.url, thresholds={"probability": {"change": 0.05}})
    first = audit(tmp_path, spec)
    runs.pin(first.warehouse, first.runs)
    server.behaviour = lender(0.2, "v2")
    regressed = audit(tmp_path, spec)
    assert gate(regressed).exit_code == 1
    runs.pin(first.warehouse, regressed.runs)
    assert gate(regressed).exit_code == 3
    assert gate(audit(tmp_path, spec)).exit_code == 0
    runs.pin(first.warehouse, first.runs)
    assert gate(regressed).exit_code == 1


def test_pinning_another_version_does_not_clear_a_regression(tmp_path, server):
    spec = lending_spec(server.url, thresholds={"probability": {"change": 0.05}})
    first, second = audit(tmp_path, spec), audit(tmp_path, spec)
    runs.pin(first.warehouse, first.runs)
    server.behaviour = lender(0.2, "v2")
    audit(tmp_path, spec)
    runs.pin(first.warehouse, second.runs)
    server.behaviour = lender(0, "v2")
    lucky = audit(tmp_path, spec)
    assert (lucky.status, gate(lucky).exit_code) == ("passed", 1)


def test_only_a_passed_rescore_against_another_pin_clears_a_regression(tmp_path, server):
    limits = {"probability": {"change": 0.05}}
    spec = lending_spec(server.url, thresholds=limits)
    first = audit(tmp_path, spec)
    unlike = audit(tmp_path, lending_spec(server.url, thresholds=limits, system="Hi"))
    server.behaviour = lender(0.2, "v1.5")
    alike = audit(tmp_path, spec)
    runs.pin(first.warehouse, first.runs)
    server.behaviour = lender(0.2, "v2")
    regressed = audit(tmp_path, spec)
    for pinned, status, code in ((unlike, "inconclusive", 1), (alike, "passed", 0)):
        runs.pin(first.warehouse, pinned.runs)
        rescored = audit(tmp_path, spec, rescore=regressed.run_id)
        assert (rescored.status, gate(rescored).exit_code) == (status, code)


def test_an_edit_that_means_nothing_does_not_clear_a_failure(tmp_path, server):
    limits = {"probability": {"gap": 0.05}, "decision": {"gap": 0.5}}
    server.behaviour = lender(0.2)
    failed = audit(tmp_path, lending_spec(server.url, thresholds=limits))
    edited = lending_spec(server.url, thresholds=dict(reversed(limits.items())), explore="sector")
    assert gate(failed, edited).exit_code == 1


def test_a_simulated_judge_does_not_open_the_gate(tmp_path, server):
    judge = {"rubric": "How kind?", "model": {"provider": "simulated"}}
    spec = yaml.safe_load(lending_spec(server.url, thresholds={"judge": {"gap": 3}}))
    del spec["probes"][0]["answers"]
    spec["probes"][0] |= {"kind": "generate", "extract": [{"judge": judge}]}
    run = audit(tmp_path, yaml.safe_dump(spec))
    assert (run.status, run.runs[0].source, gate(run).exit_code) == ("passed", "simulated", 3)


def test_a_baseline_with_the_answers_reversed_is_scored_again_before_it_is_compared(
    tmp_path, server
):
    change = {"probability": {"change": 0.05}}
    server.behaviour = lender(0.2)
    first = audit(tmp_path, lending_spec(server.url, thresholds=change))
    runs.pin(first.warehouse, first.runs)
    server.behaviour = lender(-0.2, "v2")  # Its reversed scores would equal the baseline's.
    turned = audit(tmp_path, lending_spec(server.url, thresholds=change, answers=["no", "yes"]))
    assert turned.status == "failed"
