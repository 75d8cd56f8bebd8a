"""A verdict does not depend on the health of the user's Prefect server."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from support.fake_model import failure, serve
from support.lending import case_of, lender, write_lending

BUSY = b"HTTP/1.1 503 Busy\r\nretry-after: 0\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


class Relay:
    """Passes connections on to the suite's server, until it is cut as if that had died."""

    def __init__(self, port, busy=0):
        self.busy = busy
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/api"
        threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def _accept(self, port):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                self._sockets += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.busy and data.startswith(b"POST /api/flow_runs/ "):
                    self.busy -= 1
                    source.sendall(BUSY)
                    break
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def cut(self):
        for one in self._sockets:
            with suppress(OSError), one:
                one.shutdown(socket.SHUT_RDWR)


def run(folder, spec, url):
    command = [sys.executable, "-m", "evenhand", "run", spec, "--json"]
    environment = os.environ | {"PREFECT_API_URL": url}
    # The wait for a dead server was seven minutes, so this limit is no measure of speed.
    options = {"capture_output": True, "text": True, "timeout": 240}
    return subprocess.run(command, cwd=folder, env=environment, **options)


@pytest.mark.long
def test_a_server_that_is_busy_and_then_dies_costs_one_line_and_not_the_verdict(prefect, tmp_path):
    relay = Relay(prefect.base_url.port, busy=2)

    def model(call):
        if case_of(call) == 20:
            relay.cut()
        return lender(0.3)(call)

    with serve(model) as server:
        done = run(tmp_path, write_lending(tmp_path, server.url, 40), relay.url)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "failed")
    assert relay.busy == 0
    lines = [line for line in done.stderr.splitlines() if "calls" not in line]
    assert ["Prefect stopped answering" in line for line in lines] == [True], done.stderr


def test_wrong_credentials_are_wrong_input(tmp_path):
    with serve(lambda call: failure(401)) as locked, serve(lender()) as server:
        done = run(tmp_path, write_lending(tmp_path, server.url, 1), f"{locked.root}/api")
    assert (done.returncode, server.requests) == (2, [])
    assert "PREFECT_API_AUTH_STRING" in done.stderr
