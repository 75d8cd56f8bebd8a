import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import pytest

# Set before Prefect loads: the suite must not touch a developer's own Prefect or warehouse.
for name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[name]
os.environ.pop("EVENHAND_WAREHOUSE", None)
os.environ |= {
    "PREFECT_HOME": tempfile.mkdtemp(prefix="evenhand-prefect-"),
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}

# What a file mentions if it runs whole audits, or starts a program, a model or a browser.
_COSTLY = re.compile(
    r"support\.(pipeline|guarded|release|manual|command|real_servers|s3|reports|tiny_models"
    r"|sdk_types|batch_vendor|gauntlet|failures)\b|import subprocess|transformers"
    r"|def test_\w+\(\s*evenhand\b"
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out the files of costly tests.")


def pytest_ignore_collect(collection_path, config):
    """By a file's text, since importing a costly one takes seconds in itself."""
    if config.getoption("quick") and collection_path.match("test_*.py"):
        return bool(_COSTLY.search(collection_path.read_text("utf-8"))) or None
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps tests that share a costly fixture in one process, so that it is made once."""
    for item in items:
        group = "prefect" if "prefect" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
    # The longest group starts first.
    items.sort(key=lambda item: "prefect" not in item.fixturenames)


def pytest_unconfigure():
    shutil.rmtree(os.environ["PREFECT_HOME"], ignore_errors=True)


@pytest.fixture(scope="session")
def prefect():
    """A client of one real Prefect server for the whole suite, as a team would run it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "PREFECT_SERVER_UI_ENABLED": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "2",
    }
    log = Path(os.environ["PREFECT_HOME"], "suite.log")
    command = [sys.executable, "-m", "prefect", "server", "start", "--port", str(port)]
    with log.open("wb") as out:
        server = subprocess.Popen(command, env=os.environ | settings, stdout=out, stderr=out)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/api", timeout=60) as client:
            while not _is_up(client):
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield client
    finally:
        server.kill()
        server.wait()


def _is_up(client):
    try:
        return client.get("/health").is_success
    except httpx.TransportError:
        return False


@pytest.fixture
def evenhand(prefect, tmp_path):
    """The command line, run in `tmp_path` and reporting to the suite's Prefect server."""
    from support.command import CommandLine

    with CommandLine(tmp_path, str(prefect.base_url).rstrip("/")) as command_line:
        yield command_line
