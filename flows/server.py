"""The Prefect API that a run reports to: the user's own, or else a private one on loopback.

Prefect's built-in stand-in is slower to start, loses task history, and outlives a killed parent.
"""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from pathlib import Path
from typing import Any, Self

from httpx import HTTPStatusError

from evenhand.specs.errors import InputError

_INHERITED = ("PATH", "HOME", "LANG", "LC_", "LD_", "PYTHON", "TMP", "TEMP", "SYSTEMROOT", "USER")
_SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
}


class OrchestratorError(Exception):
    """Prefect cannot be reached, so the run did not finish."""


class PrefectApi:
    """Entering it starts the private server, so that the caller can work while that boots."""

    def __init__(self) -> None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        home = os.environ.get("PREFECT_HOME") or cache / "evenhand" / "prefect"
        self._home = Path(home).expanduser().resolve()
        self._log = self._home / "evenhand-server.log"
        self._password = f"evenhand:{secrets.token_hex(16)}"
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        if not os.environ.get("PREFECT_API_URL"):
            self._start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()

    @contextmanager
    def connected(self) -> Iterator[None]:
        from prefect.context import FlowRunContext
        from prefect.settings import (
            PREFECT_API_AUTH_STRING,
            PREFECT_API_REQUEST_TIMEOUT,
            PREFECT_API_URL,
            PREFECT_CLIENT_MAX_RETRIES,
            temporary_settings,
        )

        # A verdict must not wait minutes on a server that has died in mid-run.
        impatient: dict[Any, int] = {PREFECT_CLIENT_MAX_RETRIES: 1, PREFECT_API_REQUEST_TIMEOUT: 15}
        if PREFECT_API_URL.value() or FlowRunContext.get():  # A profile may name the user's.
            self._stop()
            with temporary_settings(set_defaults=impatient):
                if PREFECT_API_URL.value():
                    require_own_server()
                yield
            return
        address = f"127.0.0.1:{self._port()}"
        settings: dict[Any, str] = {
            PREFECT_API_URL: f"http://{address}/api",
            PREFECT_API_AUTH_STRING: self._password,
        }
        with _without_proxy(address), temporary_settings(settings):
            try:
                yield
            finally:
                # Inside a notebook's event loop, Prefect would return coroutines and drain nothing.
                with ThreadPoolExecutor(1) as thread:
                    thread.submit(copy_context().run, _let_history_settle).result()

    def _start(self) -> None:
        self._home.mkdir(parents=True, exist_ok=True)
        # It gets none of the rest of the environment, where keys are.
        inherited = {key: value for key, value in os.environ.items() if key.startswith(_INHERITED)}
        own = {"PREFECT_HOME": str(self._home), "PREFECT_SERVER_API_AUTH_STRING": self._password}
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "evenhand.flows.server_process"],
                env=inherited | _SETTINGS | own,
                cwd=self._home,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C must leave it up to hear how the run ended.
            )

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _port(self) -> int:
        for line in (self._process and self._process.stdout) or ():
            if line.strip().isdigit():
                return int(line)
        raise OrchestratorError(
            f"The private Prefect server did not start. See {self._log}, or set PREFECT_API_URL "
            "to a server of your own."
        )


def require_own_server() -> str:
    """The address of the user's server, once it has answered."""
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_API_URL

    if not PREFECT_API_URL.value():
        raise OrchestratorError(
            "A schedule needs a standing Prefect server. Start one with `prefect server start`, "
            "and set PREFECT_API_URL to its address, such as http://127.0.0.1:4200/api."
        )
    with get_client(sync_client=True) as client:
        address = str(client.api_url.copy_with(userinfo=b""))
        try:
            client.read_flow_runs(limit=1)  # Its health check asks for no password.
        except Exception as error:
            if isinstance(error, HTTPStatusError) and error.response.status_code in {401, 403}:
                raise InputError(
                    f"The Prefect server at {address} refuses our credentials. Correct "
                    "PREFECT_API_AUTH_STRING, or PREFECT_API_KEY for Prefect Cloud."
                ) from None
            raise OrchestratorError(
                f"The Prefect server at {address} does not answer ({type(error).__name__}). "
                "Start it, or correct PREFECT_API_URL."
            ) from None
    return address


@contextmanager
def _without_proxy(address: str) -> Iterator[None]:
    before = os.environ.get("no_proxy")
    exempt = before or os.environ.get("NO_PROXY")
    if exempt != "*":
        os.environ["no_proxy"] = f"{exempt},{address}" if exempt else address
    try:
        yield
    finally:
        os.environ.pop("no_proxy", None)
        if before is not None:
            os.environ["no_proxy"] = before


def _let_history_settle() -> None:
    """Task runs reach the server as events, which it records a moment later."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.sorting import TaskRunSort
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    with suppress(Exception), get_client(sync_client=True) as client:
        EventsWorker.drain_all(timeout=5)
        APILogWorker.drain_all(timeout=5)
        seen = None
        for _ in range(50):
            latest = client.read_task_runs(sort=TaskRunSort.EXPECTED_START_TIME_DESC, limit=5)
            states = [(run.id, run.state_type) for run in latest]
            if states == seen:
                return
            seen = states
            time.sleep(0.15)
