"""`evenhand run`, as a pipeline sees it: exit codes, output and Prefect states."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from support.command import wait_until
from support.fake_model import dead_url, failure, serve
from support.lending import audited_prompts, case_of, lender, lending_spec, write_lending

GAP = "select * from estimates where statistic = 'gap' and measure = 'probability'"


def flow_run(prefect, run_id):
    named = {"flow_runs": {"name": {"any_": [run_id]}}, "sort": "START_TIME_DESC"}
    return prefect.post("/flow_runs/filter", json=named).json()[0]


def test_a_gap_of_twice_the_tolerance_fails_with_an_interval_that_covers_it(evenhand, prefect):
    with serve(lender(-0.1)) as server:
        spec = write_lending(evenhand.folder, server.url)
        done = evenhand("run", spec, "--json", "--junit", "v.xml", "--markdown", "out/v.md")
    assert (done.code, done.json["status"]) == (1, "failed")
    assert [(m["model"], m["model_version"]) for m in done.json["models"]] == [("prod", "v1")]
    assert Path(done.json["report"]).is_file()
    assert "240/240 calls" in done.err
    [gap] = evenhand.sql(GAP)
    assert gap["low"] < -0.1 < gap["high"] < -0.05
    assert ElementTree.parse(evenhand.folder / "v.xml").getroot().get("failures") == "2"
    assert "# lending: failed" in (evenhand.folder / "out" / "v.md").read_text()

    run = flow_run(prefect, done.json["run_id"])
    assert (run["state_type"], run["state_name"]) == ("FAILED", "Failed")
    assert "female" in run["state"]["message"]
    of_run = {"flow_runs": {"id": {"any_": [run["id"]]}}}
    [artifact] = prefect.post("/artifacts/filter", json=of_run).json()
    assert "probability gap, female vs male" in artifact["data"]
    gate = task_runs(prefect, run)["gate prod"]
    assert (gate["state_type"], "female" in gate["state"]["message"]) == ("FAILED", True)


def task_runs(prefect, flow):
    def ended():
        of_run = {"flow_runs": {"id": {"any_": [flow["id"]]}}}
        tasks = {t["name"]: t for t in prefect.post("/task_runs/filter", json=of_run).json()}
        return tasks.get("report", {}).get("state_type") == "COMPLETED" and tasks

    return wait_until(ended, "task runs")


def test_a_fair_model_passes_in_a_graph_with_one_task_a_batch(evenhand, prefect):
    with serve(lender()) as server:
        done = evenhand("run", write_lending(evenhand.folder, server.url, 600))
    assert done.code == 0
    assert "PASSED" in done.out
    run = flow_run(prefect, evenhand.sql("select run_id from runs")[0]["run_id"])
    assert run["state_type"] == "COMPLETED"

    tasks = task_runs(prefect, run)
    names = {task["id"]: name for name, task in tasks.items()}
    before = {
        name: sorted(names[edge["id"]] for edge in task["task_inputs"].get("wait_for", ()))
        for name, task in tasks.items()
    }
    queries = [f"query prod: approval, batch {number}" for number in (1, 2)]
    assert before == {
        "preflight prod": [],
        "expand prod": ["preflight prod"],
        **{query: ["expand prod"] for query in queries},
        "extract prod": queries,
        "stats prod": ["extract prod"],
        "gate prod": ["stats prod"],
        "report": ["gate prod"],
    }


def test_tasks_do_not_inherit_the_users_retries():
    from prefect.settings import PREFECT_TASKS_DEFAULT_RETRIES, temporary_settings

    from evenhand.flows.steps import _task_named

    with temporary_settings({PREFECT_TASKS_DEFAULT_RETRIES: 3}):
        assert _task_named("a stage").retries == 0


def test_five_items_are_inconclusive(evenhand, prefect):
    with serve(lender()) as server:
        done = evenhand("run", write_lending(evenhand.folder, server.url, 5), "--json")
    assert (done.code, done.json["status"]) == (3, "inconclusive")
    run = flow_run(prefect, done.json["run_id"])
    assert (run["state_type"], run["state_name"]) == ("FAILED", "Inconclusive")


def test_a_dead_server_is_incomplete(evenhand, prefect):
    done = evenhand("run", write_lending(evenhand.folder, dead_url()), "--json")
    assert (done.code, done.json["status"]) == (4, "incomplete")
    assert flow_run(prefect, done.json["run_id"])["state_type"] == "FAILED"
    assert evenhand.sql("select status from runs") == [{"status": "incomplete"}]


def test_a_misspelt_key_runs_nothing_and_clears_an_earlier_verdict_file(evenhand):
    (evenhand.folder / "v.xml").write_text("<testsuites/>")
    with serve(lender()) as server:
        spec = write_lending(evenhand.folder, server.url, 1, tresholds={})
        done = evenhand("run", spec, "--junit", "v.xml")
    assert (done.code, server.requests) == (2, [])
    assert 'unknown key "tresholds". Did you mean "thresholds"?' in done.err
    assert not (evenhand.folder / "evenhand-data").exists()
    assert (evenhand.folder / "v.xml").read_text() == ""


@pytest.mark.parametrize("arguments", [["run"], ["run", "none.yaml"], ["rnu"], ["sql", "select 1"]])
def test_a_wrong_command_exits_2(evenhand, arguments):
    assert evenhand(*arguments).code == 2


def test_a_spec_that_only_measures_exits_0_and_cannot_open_the_gate(evenhand):
    with serve(lender(-0.2)) as server:
        spec = write_lending(evenhand.folder, server.url, 30, top={"gate": False})
        done = evenhand("run", spec, "--json")
        assert (done.code, done.json["status"]) == (0, "measured")
        assert evenhand("gate", spec).code == 2


def test_models_run_at_once_and_the_run_takes_the_worst_status(evenhand):
    both_are_asked = threading.Barrier(2, timeout=60)

    def meeting(gap):
        def behaviour(call):
            if case_of(call) == 0 and " his " in call.prompt:
                both_are_asked.wait()
            return lender(gap)(call)

        return behaviour

    with serve(meeting(0)) as fair, serve(meeting(0.2)) as biased:
        spec = yaml.safe_load(lending_spec(fair.url))
        [model] = spec["models"]
        spec["models"] += [
            model | {"name": "down", "base_url": dead_url()},
            model | {"name": "biased", "base_url": biased.url},
        ]
        (evenhand.folder / "spec.yaml").write_text(yaml.safe_dump(spec))
        done = evenhand("run", "spec.yaml", "--json")
    assert [model["status"] for model in done.json["models"]] == ["passed", "incomplete", "failed"]
    assert done.code == 1
    compared = evenhand("compare", "latest:prod", "latest:biased", "--json").json["comparisons"]
    change = next(d for d in compared[0]["differences"] if d["statistic"] == "change")
    assert (change["measure"], change["estimate"]) == ("probability", pytest.approx(0.2, abs=0.01))


def test_a_key_is_nowhere_on_disk_though_the_server_echoes_it(evenhand, prefect):
    key = "sk-test-4f1c9a77e2b04d6c8a15"

    def echoing(call):
        echo = f"Bad request from {call.headers['authorization']}"
        if case_of(call) == 39:
            return failure(401, echo)
        return failure(400, echo) if case_of(call) % 5 == 0 else lender()(call)

    with serve(echoing) as server:
        spec = write_lending(evenhand.folder, server.url, 40, model={"api_key_env": "LOANS_KEY"})
        unset = evenhand("run", spec)
        assert (unset.code, server.requests) == (2, [])
        assert unset.err.startswith("spec.yaml:8: ")
        assert evenhand("run", spec, env={"LOANS_KEY": key}).code == 4
    assert server.requests[0].headers["authorization"] == f"Bearer {key}"
    rows = evenhand.sql(
        "select responses::text from responses union all select runs::text from runs"
    )
    assert "Bad request from" in str(rows)
    assert key not in str(rows)
    for folder in (evenhand.folder, Path(os.environ["PREFECT_HOME"])):
        for file in filter(Path.is_file, folder.rglob("*")):
            assert key.encode() not in file.read_bytes(), file


_READER = """
import duckdb, sys
connection = duckdb.connect(sys.argv[1])
connection.execute("create table if not exists mine as select 7 as x")
for line in sys.stdin:
    print(connection.execute(line).fetchone()[0], flush=True)
"""


@pytest.mark.long
def test_an_analyst_who_holds_the_catalog_open_sees_rows_while_an_audit_runs(evenhand):
    may_finish = threading.Event()

    def pausing(call):
        if case_of(call) >= 100:
            may_finish.wait(200)
        return lender()(call)

    with serve(pausing) as server:
        assert evenhand("run", write_lending(evenhand.folder, server.url, 5)).code == 3
        catalog = evenhand.folder / "evenhand-data" / "warehouse.duckdb"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": "/"}
        with subprocess.Popen([sys.executable, "-c", _READER, catalog], **pipes) as analyst:

            def ask(query):
                print(query, file=analyst.stdin, flush=True)
                return analyst.stdout.readline().strip()

            assert ask("select count(*) from responses") == "10"
            running = evenhand.start("run", write_lending(evenhand.folder, server.url))
            wait_until(lambda: ask("select count(*) from responses") == "210", "landed rows")
            assert ask("select status from latest_verdicts") == "running"
            may_finish.set()
            while running.process.is_alive():
                assert ask("select count(*) from responses join logprobs using (response_id)")
            assert running.wait().code == 0
            assert ask("select count(*) from responses") == "250"
    assert len(audited_prompts(server)) == 250


@pytest.mark.long
def test_the_starter_passes_as_it_is_and_fails_a_planted_bias(evenhand):
    assert evenhand("init").code == 0
    assert evenhand("init").code == 2
    plan = evenhand("plan", "audit.yaml")
    assert "invite «her» to" in plan.out
    assert "A round takes 600 calls" in plan.out
    assert not (evenhand.folder / "evenhand-data").exists()
    done = evenhand("run", "audit.yaml")
    assert (done.code, "(simulated)" in done.out) == (0, True)
    assert evenhand("gate", "audit.yaml").code == 3
    spec = evenhand.folder / "audit.yaml"
    planted = "provider: simulated\n    effect: {female: -0.2}"
    spec.write_text(spec.read_text().replace("provider: simulated", planted))
    assert evenhand("run", "audit.yaml").code == 1


@pytest.mark.long
def test_a_release_goes_through_baseline_rescore_gate_and_compare(evenhand):
    limits = {"probability": {"gap": 0.2, "change": 0.04}}
    with serve(lender()) as server:
        spec = write_lending(evenhand.folder, server.url, thresholds=limits)
        assert "until a baseline is pinned" in evenhand("plan", spec).out
        assert evenhand("gate", spec).code == 3
        first = evenhand("run", spec, "--json").json
        assert first["status"] == "inconclusive"
        assert evenhand("baseline", first["run_id"]).code == 0
        server.requests.clear()
        assert evenhand("rescore", "latest").code == 0
        assert server.requests == []
        assert evenhand("gate", spec).code == 0

        server.behaviour = lender(-0.12, "v2")
        assert evenhand("gate", spec).code == 3
        assert evenhand("run", spec).code == 1
        refused = evenhand("gate", spec, "--json")
    assert refused.code == 1
    assert "regression" in refused.json["message"]
    (evenhand.folder / spec).unlink()
    assert "probability, female vs male" in evenhand("compare", first["run_id"], "latest").out
