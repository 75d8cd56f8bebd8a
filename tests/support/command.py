"""Runs the command line in a real process, forked from one that has the libraries loaded.

Loading them takes ten seconds, which would otherwise be most of the suite's time.
"""

import json
import multiprocessing
import os
import sys
import time
from dataclasses import dataclass
from functools import cache
from itertools import count
from multiprocessing import forkserver
from unittest.mock import patch

_LOADED = [
    *("evenhand.flows.launch", "evenhand.flows.audit", "evenhand.flows.pipeline"),
    *("evenhand.cli", "evenhand.dashboards.pages", "evenhand.probes.choice.probe"),
    *("evenhand.providers.remote.openai", "prefect.flow_engine", "prefect.task_engine"),
    *("great_expectations", "pytest"),
]
_PATIENCE = 300


@dataclass(frozen=True)
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Running:
    def __init__(self, process, out, err):
        self.process, self._out, self._err = process, out, err

    def signal(self, number):
        os.kill(self.process.pid, number)

    def wait(self):
        self.process.join(_PATIENCE)
        done = Done(self.process.exitcode, _text(self._out), _text(self._err))
        assert done.code is not None, f"still running: {done.err}"
        assert "Traceback" not in done.err + done.out, done.err
        return done


class CommandLine:
    def __init__(self, folder, prefect_url):
        self.folder, self._context = folder, _context(prefect_url)
        self._numbers, self._started = count(), []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self._started:
            process.kill()
            process.join()

    def __call__(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def start(self, *arguments, env=None, file_size_limit=None):
        number = next(self._numbers)
        out, err = self.folder / f"{number}.out", self.folder / f"{number}.err"
        details = (self.folder, arguments, env or {}, out, err, file_size_limit)
        process = self._context.Process(target=_main, args=details)
        process.start()
        self._started.append(process)
        return Running(process, out, err)

    def sql(self, query, *options):
        done = self("sql", query, "--format", "json", *options)
        assert done.code == 0, done.err
        return done.json


def wait_until(condition, what):
    deadline = time.monotonic() + _PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.01)
    return found


@cache
def _context(prefect_url):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_LOADED)
    read_at_import = {
        "PREFECT_API_URL": prefect_url,
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    }
    with patch.dict(os.environ, read_at_import):
        forkserver.ensure_running()
    return context


def _main(folder, arguments, env, out, err, file_size_limit):
    import resource

    from evenhand.cli import main

    os.chdir(folder)
    os.environ.update(env)
    for descriptor, path in enumerate((out, err), start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    if file_size_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size_limit, file_size_limit))
    sys.argv = ["evenhand", *map(str, arguments)]
    try:
        main()
    finally:
        # A forked process skips the handlers that flush these at exit.
        from prefect.events.worker import EventsWorker

        EventsWorker.drain_all()


def _text(path):
    return path.read_text() if path.exists() else ""
