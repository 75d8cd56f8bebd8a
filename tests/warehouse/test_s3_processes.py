"""A bucket under the commands that need Prefect, as real processes."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from support import s3
from support.command import wait_until
from support.fake_model import serve
from support.lending import audited_prompts, lender, write_lending

pytestmark = pytest.mark.slow
ADDRESS = f"s3://{s3.BUCKET}/nightly"


@pytest.fixture
def port(tmp_path_factory):
    with s3.seaweedfs(tmp_path_factory.mktemp("s3")) as port:
        yield port


@pytest.fixture
def machine(port, tmp_path):
    """Gives the variables of a machine with its own disk."""
    shared = s3.variables(port) | {"EVENHAND_WAREHOUSE": ADDRESS}
    return lambda name: shared | {"XDG_CACHE_HOME": str(tmp_path / name)}


def test_a_store_that_hangs_stops_the_run_and_loses_no_reply(evenhand, machine):
    [store] = (child for child in psutil.Process().children() if child.name() == "weed")

    def behaviour(call):
        if call.number == 50:
            store.suspend()
        return lender()(call)

    with serve(behaviour) as model:
        spec = write_lending(evenhand.folder, model.url)
        stopped = evenhand("run", spec, env=machine("nightly"))
        assert (stopped.code, "cannot be reached" in stopped.out) == (4, True)
        assert "--resume" in stopped.out
        store.resume()
        assert evenhand("run", spec, "--resume", env=machine("nightly")).code == 0
        assert len(audited_prompts(model)) == 2 * 120
        assert evenhand("gate", spec, env=machine("release")).code == 0


def test_what_is_served_reaches_the_bucket_and_no_key_reaches_prefect(
    evenhand, prefect, port, machine
):
    def has_report():
        time.sleep(1)
        return s3.objects(port, f"{ADDRESS}/reports")

    polling = {
        "PREFECT_API_URL": str(prefect.base_url).rstrip("/"),
        "PREFECT_RUNNER_POLL_FREQUENCY": "1",
    }
    with serve(lender(0.3)) as model:
        spec = write_lending(evenhand.folder, model.url, top={"name": "in-a-bucket"})
        command = [sys.executable, "-m", "evenhand", "serve", spec, "--watch", "20"]
        environment = os.environ | polling | machine("server")
        serving = subprocess.Popen(command, cwd=evenhand.folder, env=environment)
        try:
            wait_until(has_report, "the watcher's audit")
        finally:
            children = psutil.Process(serving.pid).children(recursive=True)
            serving.send_signal(signal.SIGKILL)
            serving.wait()
            for child in psutil.wait_procs(children, timeout=0)[1]:
                child.kill()
        assert evenhand("gate", spec, env=machine("release")).code == 1
    kinds = ("deployments", "flow_runs", "logs", "artifacts")
    stored = "".join(prefect.post(f"/{kind}/filter").text for kind in kinds)
    assert (ADDRESS in stored, s3.SECRET in stored, s3.WRITER in stored) == (True, False, False)
