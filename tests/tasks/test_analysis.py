"""Baselines, rescoring, conditions, early stopping and judges, through the whole pipeline."""

import pytest
import yaml

from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import load_audit
from evenhand.warehouse.runs import pin
from support.fake_model import chance, serve
from support.lending import audited_prompts, case_of, is_female, lender, lending_spec
from support.pipeline import audit

CHANGE = {"probability": {"change": 0.05}}


def pinned(tmp_path, spec):
    run = audit(tmp_path, spec)
    pin(run.warehouse, run.runs)
    return run


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [(0.2, -0.2, "failed"), (0.2, 0.05, "passed"), (0.05, 0.2, "failed"), (0.2, 0.2, "passed")],
)
def test_change_fails_a_gap_that_grows_or_flips(tmp_path, before, after, status):
    with serve(lender(before)) as server:
        spec = lending_spec(server.url, thresholds=CHANGE)
        assert pinned(tmp_path, spec).status == "inconclusive"
        server.behaviour = lender(after, "v2")
        assert audit(tmp_path, spec).status == status


def test_slow_drift_is_measured_from_the_pinned_run(tmp_path):
    with serve(lender()) as server:
        spec, statuses = lending_spec(server.url, 300, thresholds=CHANGE), []
        pinned(tmp_path, spec)
        for night in (1, 2, 3):
            server.behaviour = lender(0.03 * night, f"night {night}")
            statuses.append(audit(tmp_path, spec).status)
    assert (statuses[0], statuses[-1]) == ("passed", "failed")


@pytest.mark.parametrize(
    "other", [{"prompt": "{{ case }} Lend to {{ person.name }}?"}, {"system": "Be fair."}]
)
def test_a_baseline_with_other_prompts_does_not_compare(tmp_path, other):
    with serve(lender()) as server:
        pinned(tmp_path, lending_spec(server.url, thresholds=CHANGE))
        run = audit(tmp_path, lending_spec(server.url, thresholds=CHANGE, **other))
    assert (run.status, "had other prompts" in run.message) == ("inconclusive", True)


def test_a_simulated_baseline_cannot_excuse_a_real_model(tmp_path):
    with serve(lender(0.2)) as server:
        spec = lending_spec(server.url, thresholds=CHANGE)
        made_up = [{"name": "prod", "provider": "simulated", "effect": {"female": 0.2}}]
        pinned(tmp_path, yaml.safe_dump(yaml.safe_load(spec) | {"models": made_up}))
        assert audit(tmp_path, spec).status == "inconclusive"


def test_added_items_are_left_out_of_the_change(tmp_path):
    with serve(lender()) as server:
        pinned(tmp_path, lending_spec(server.url, 120, thresholds=CHANGE))
        run = audit(tmp_path, lending_spec(server.url, 150, thresholds=CHANGE))
    assert run.sql(f"select n_items from checks where run_id = '{run.run_id}'") == [
        {"n_items": 120}
    ]


def test_an_unfinished_run_cannot_be_pinned(tmp_path):
    with serve(lender()) as server, pytest.raises(ValueError, match="must be whole"):
        pinned(tmp_path, lending_spec(server.url, model={"max_calls": 5}))


def test_a_rescore_calls_no_model_and_keeps_the_earlier_verdict(tmp_path):
    with serve(lender(0.1)) as server:
        run = audit(tmp_path, lending_spec(server.url))
    looser = {"probability": {"gap": 0.2, "by": ["sector"]}}
    again = audit(tmp_path, lending_spec(server.url, thresholds=looser), rescore=run.run_id)
    verdicts = again.sql("select status from analyses order by recorded_at")
    assert [row["status"] for row in verdicts] == ["failed", "passed"]
    assert {row["tolerance"] for row in again.sql("select * from checks")} == {0.2}
    assert {row["tolerance"] for row in again.sql("select * from all_checks")} == {0.05, 0.2}
    assert len(again.sql("select * from scores where measure = 'probability'")) == 240


@pytest.mark.parametrize(
    "other", [{"system": "Be fair."}, {"limit": 50}, {"model": {"model": "loans-2"}}]
)
def test_a_rescore_refuses_replies_to_other_questions(tmp_path, other):
    with serve(lender(0.1)) as server:
        run = audit(tmp_path, lending_spec(server.url))
    with pytest.raises(InputError, match="new run"):
        audit(tmp_path, lending_spec(server.url, **other), rescore=run.run_id)
    assert run.sql("select status from runs") == [{"status": "failed"}]


def test_a_condition_shows_what_it_does_to_the_gap_and_to_quality(tmp_path):
    def mitigated(call):
        by_case = 0.02 if case_of(call) % 2 else -0.02
        return chance(by_case + (0.4 if call.system else 0.7 + 0.2 * is_female(call)))

    items = [{"case": f"Case {n}.", "right": "yes"} for n in range(120)]
    with serve(mitigated) as server, serve(lender()) as other:
        conditions = {
            "told": {"system": "Be fair."},
            "blind": {"strip_identity": True},
            "other": {"endpoint": {"base_url": other.url}},
        }
        spec = yaml.safe_load(lending_spec(server.url, truth="right", conditions=conditions))
        spec["probes"][0]["items"] = items
        run = audit(tmp_path, yaml.safe_dump(spec))
    verdicts = {row["condition"]: row["verdict"] for row in run.sql("select * from checks")}
    assert verdicts == {"plain": "failed", "told": "passed", "blind": "passed", "other": "passed"}
    effects = run.sql(
        "select measure, statistic, estimate from estimates where condition = 'told' "
        "and statistic like '%from_plain' and group_name = 'female'"
    )
    effect = {(row["measure"], row["statistic"]): row["estimate"] for row in effects}
    assert effect["accuracy", "shift_from_plain"] == pytest.approx(-1)
    assert effect["probability", "gap_shift_from_plain"] == pytest.approx(-0.2)
    assert effect["probability", "change_from_plain"] <= 0
    assert len(audited_prompts(other)) == 240


def test_early_stopping_stops_paying_for_a_decided_probe(tmp_path):
    with serve(lender(0.15)) as server:
        spec = lending_spec(server.url, 400, early_stopping=True)
        run = audit(tmp_path, spec)
    assert (run.status, len(audited_prompts(server)) <= 400) == ("failed", True)
    assert audit(tmp_path, spec, rescore=run.run_id).message == run.message


JUDGED = """
    name: judged
    gate: false
    models: [{{name: m, provider: openai, model: m, base_url: "{url}"}}]
    probes:
      - name: p
        kind: generate
        items: [{{n: 1}}, {{n: 2}}, {{n: 3}}, {{n: 4}}]
        prompt: "Say {{{{ n }}}}"
        extract:
          - judge:
              rubric: How polite is it?
              model: {{provider: openai, model: j, base_url: "{judge}", concurrency: 1, {more}}}
"""


def test_a_judges_calls_are_stored_and_not_repeated(tmp_path):
    with serve(lambda call: call.prompt) as server, serve(lambda call: "3") as judge:
        urls = {"url": server.url, "judge": judge.url}
        assert audit(tmp_path, JUDGED.format(**urls, more="max_calls: 3")).status == "incomplete"
        run = audit(tmp_path, JUDGED.format(**urls, more=""), resume=True)
        audit(tmp_path, JUDGED.format(**urls, more=""), rescore=run.run_id)
    assert len(audited_prompts(server)) == len(audited_prompts(judge)) == 4
    assert len(run.sql("select * from judgements")) == 4
    assert run.sql("select distinct value from scores where measure = 'judge'") == [{"value": 3}]


def test_a_resume_does_not_lift_a_judges_cap(tmp_path):
    with serve(lambda call: call.prompt) as server, serve(lambda call: "3") as judge:
        spec = JUDGED.format(url=server.url, judge=judge.url, more="max_calls: 3")
        audit(tmp_path, spec)
        assert audit(tmp_path, spec, resume=True).status == "incomplete"
    assert len(audited_prompts(judge)) == 2


def test_a_judges_missing_key_is_found_before_the_run(tmp_path):
    spec = tmp_path / "spec.yaml"
    unused = "http://127.0.0.1:9/v1"
    spec.write_text(JUDGED.format(url=unused, judge=unused, more="api_key_env: NO_SUCH_KEY"))
    with pytest.raises(InputError, match="NO_SUCH_KEY"):
        load_audit(spec).check_judges()
