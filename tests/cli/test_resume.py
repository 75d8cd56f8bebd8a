"""No paid reply is lost or asked twice, however a run is stopped."""

import signal
import time
from collections import Counter
from random import Random

import pytest
import yaml

from support.command import wait_until
from support.fake_model import HANG, failure, serve
from support.lending import audited_prompts, case_of, lender, lending_spec, write_lending

pytestmark = pytest.mark.long

CONCURRENCY = 4
MODEL = {"concurrency": CONCURRENCY}
RECORD = """
    select item, group_name, prompt, text, token, logprob, value
    from responses join logprobs using (response_id)
    join (select response_id, value from scores where measure = 'probability') using (response_id)
    order by all"""


def slowly(call):
    time.sleep(0.004)
    return lender()(call)


@pytest.mark.slow
def test_twenty_kills_at_random_moments_resume_to_the_rows_of_an_unbroken_run(evenhand, prefect):
    random = Random(4)
    with serve(slowly) as server:
        spec = write_lending(evenhand.folder, server.url, 800, model=MODEL)
        assert evenhand("run", spec, "--warehouse", "unbroken").code == 0
        server.requests.clear()
        for kill in range(20):
            running = evenhand.start("run", spec, "--resume")
            if kill % 4 == 0:  # Before the first call: while it loads, lands or expands.
                time.sleep(random.uniform(0, 1))
            else:
                target = len(server.requests) + random.randrange(2, 120)
                wait_until(lambda n=target: len(server.requests) >= n, "calls")
            running.signal(signal.SIGKILL)
            assert running.wait().code == -signal.SIGKILL
        assert evenhand.sql("select status from runs") == [{"status": "incomplete"}]
        assert evenhand("run", spec, "--resume").code == 0
        asked = Counter(audited_prompts(server))
        again = evenhand("run", spec, "--resume")
    assert (again.code, "nothing to resume" in again.err) == (2, True)
    assert evenhand.sql(RECORD) == evenhand.sql(RECORD, "--warehouse", "unbroken")
    assert len(asked) == 1600
    assert asked.total() - 1600 <= 20 * CONCURRENCY
    [run] = evenhand.sql("select run_id from runs")
    named = {"flow_runs": {"name": {"any_": [run["run_id"]]}}}
    states = Counter(r["state_type"] for r in prefect.post("/flow_runs/filter", json=named).json())
    assert (states["COMPLETED"], states["RUNNING"]) == (1, 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_incomplete_and_only_calls_in_flight_repeat(evenhand, number):
    with serve(lambda call: HANG if case_of(call) >= 50 else lender()(call)) as server:
        spec = write_lending(evenhand.folder, server.url, model=MODEL)
        running = evenhand.start("run", spec, "--json")
        wait_until(lambda: len(audited_prompts(server)) == 100 + CONCURRENCY, "calls to hang")
        running.signal(number)
        done = running.wait()
        assert (done.code, done.json["status"]) == (4, "incomplete")
        assert evenhand.sql("select count(*) n from responses") == [{"n": 100}]
        server.behaviour = lender()
        assert evenhand("run", spec, "--resume").code == 0
    assert len(audited_prompts(server)) == 240 + CONCURRENCY


def test_a_disk_that_takes_no_more_stops_the_run_and_loses_nothing(evenhand):
    with serve(lender()) as server:
        spec = write_lending(evenhand.folder, server.url, 5)
        evenhand("run", spec)
        spec = write_lending(evenhand.folder, server.url, model=MODEL)
        server.requests.clear()
        done = evenhand("run", spec, file_size_limit=60_000)
        assert (done.code, "is full" in done.out) == (4, True)
        assert evenhand("run", spec, "--resume").code == 0
    assert 240 <= len(audited_prompts(server)) <= 240 + 2 * CONCURRENCY
    counts = "select count(*) n, count(distinct response_id) ids from responses"
    assert evenhand.sql(counts) == [{"n": 250, "ids": 250}]


def test_a_resume_refuses_another_version(evenhand):
    with serve(lender()) as server:
        spec = write_lending(evenhand.folder, server.url, model={"max_calls": 50})
        assert evenhand("run", spec).code == 4
        write_lending(evenhand.folder, server.url)
        server.behaviour = lender(version="v2")
        server.requests.clear()
        done = evenhand("run", spec, "--resume")
    assert (done.code, audited_prompts(server)) == (2, [])
    assert 'began on "v1", and version "v2" is live now' in done.err


def test_a_resume_refuses_another_version_of_a_model_that_had_finished(evenhand):
    with serve(lender()) as first, serve(lender()) as second:
        spec = yaml.safe_load(lending_spec(first.url, 20))
        spec["models"].append(spec["models"][0] | {"name": "next", "base_url": second.url})
        (evenhand.folder / "spec.yaml").write_text(yaml.safe_dump(spec))
        second.behaviour = lambda call: failure(401)
        assert evenhand("run", "spec.yaml").code == 4
        first.behaviour, second.behaviour = lender(version="v2"), lender()
        done = evenhand("run", "spec.yaml", "--resume")
    assert (done.code, 'version "v2" is live now' in done.err) == (2, True)


def test_two_audits_share_a_new_warehouse(evenhand):
    with serve(slowly) as server:
        spec = write_lending(evenhand.folder, server.url)
        pair = [evenhand.start("run", spec) for _ in range(2)]
        ended = [running.wait() for running in pair]
    assert [done.code for done in ended] == [0, 0], [done.err for done in ended]
    rows = evenhand.sql("select count(*) n from responses group by run_id")
    assert rows == [{"n": 240}] * 2
