import json
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from support.command import wait_until
from support.fake_model import serve
from support.lending import audited_prompts, lender, write_lending
from support.needs import lacking

RECORD = "select item, group_name, measure, value from scores order by all"


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler's address and two worker processes, which share no folder with the audit."""
    try:
        from distributed import Client
    except ImportError:
        lacking("the dask extra is not installed")
    folder = tmp_path_factory.mktemp("cluster")
    card = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", card]
            loopback = [
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            process = subprocess.Popen([*command, *loopback], cwd=folder)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "2") for _ in range(2)]
        with Client(scheduler_file=card, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(card.read_text())["address"], workers


@pytest.mark.slow
def test_two_workers_give_one_machines_results_also_when_one_is_killed(evenhand, cluster):
    from evenhand.flows.cluster import BATCH_SIZE

    address, workers = cluster
    in_flight, most_in_flight = set(), []

    def watched(call):
        in_flight.add(id(call))
        most_in_flight.append(len(in_flight))
        time.sleep(0.005)
        in_flight.remove(id(call))
        return lender(-0.1)(call)

    with serve(watched) as server:
        model = {"concurrency": 6}
        spec = write_lending(evenhand.folder, server.url, 600, model=model)
        assert evenhand("run", spec, "--warehouse", "alone").code == 1
        expected = evenhand.sql(RECORD, "--warehouse", "alone")

        write_lending(evenhand.folder, server.url, 600, model=model, top={"dask": address})
        server.requests.clear()
        assert evenhand("run", spec, "--warehouse", "whole").code == 1
        assert evenhand.sql(RECORD, "--warehouse", "whole") == expected
        assert len(audited_prompts(server)) == 1200
        assert max(most_in_flight) <= 6

        server.requests.clear()
        running = evenhand.start("run", spec)
        wait_until(lambda: len(server.requests) > 2.5 * BATCH_SIZE, "both workers to be busy")
        workers[0].kill()
        assert running.wait().code == 1
    assert evenhand.sql(RECORD) == expected
    assert 0 < Counter(audited_prompts(server)).total() - 1200 <= BATCH_SIZE
