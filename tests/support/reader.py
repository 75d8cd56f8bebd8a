"""Follows a page of the manual as its reader would, one fenced block after another.

    ```python title="app.py"    A block with a title is saved as that file.
    ```diff title="app.py"      A diff is applied to it.
    ```sh                       Each line is run, and exits 0 unless its comment says "exits 1".
    ```text                     The last commands printed this. "…" stands for any text.
    ```python                   It is run.
    ```sql                      It finds rows in the warehouse.

A block that needs a server or an installer follows a line `<!-- covered by tests/….py -->`, which
names the test of that feature. Here only the arguments of its `evenhand` commands are checked.
"""

import os
import re
import shlex
from contextlib import nullcontext, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch

from click.testing import CliRunner

from evenhand.cli import evenhand
from evenhand.flows import launch
from evenhand.tasks.gate.result import Result, model_result
from evenhand.tasks.run.steps import Steps
from evenhand.tasks.run.stops import until_stopped
from support.needs import ROOT


def in_process(*arguments):
    """A command's exit code and output."""
    done = CliRunner().invoke(evenhand, arguments, catch_exceptions=False)
    return done.exit_code, done.output


def without_prefect():
    """Spares each audit a flow run and a report, which cost more than the audit."""

    def conduct(api, held, jobs, work, name):
        for job in jobs:
            if stop := launch._run_to_end(until_stopped(job, work(job, Steps()))):
                raise stop
        models = [model_result(held.warehouse, job.run) for job in held.jobs]
        return Result(held.audit.spec.name, held.run_id, models, None)

    return patch.multiple(launch, PrefectApi=nullcontext, _launch=conduct)


class Reader:
    """Works in the working folder. `stand_ins` replace text, such as a server's address."""

    def __init__(self, command=in_process, stand_ins=None):
        self._command, self._stand_ins = command, stand_ins or {}
        self._names, self._printed = {"__name__": "__main__"}, ""

    def follow(self, blocks):
        for block in blocks:
            text = block.text
            for written, real in self._stand_ins.items():
                text = text.replace(written, real)
            if block.test:
                _check_unrun(text, block.test)
            elif block.file and block.language == "diff":
                _apply(text, Path(block.file))
            elif block.file:
                Path(block.file).write_text(text, encoding="utf-8")
            else:
                assert hasattr(self, block.language), f"Give this block a title:\n{text}"
                getattr(self, block.language)(text)

    def sh(self, text):
        self._printed = ""
        for line in text.splitlines():
            match shlex.split(os.path.expandvars(line), comments=True):
                case ["cd", folder]:
                    os.chdir(folder)
                case ["evenhand", *arguments]:
                    code, printed = self._command(*arguments)
                    promised = re.search(r"# exits (\d)", line)
                    assert code == (int(promised[1]) if promised else 0), f"{line}\n{printed}"
                    self._printed += printed
                case words:
                    assert not words, f"Name the test that runs this: {line}"

    def text(self, text):
        parts = (re.escape(" ".join(part.split())) for part in text.split("…"))
        is_printed = re.search(".*".join(parts), " ".join(self._printed.split()))
        assert is_printed, f"The page shows:\n{text}\nbut this was printed:\n{self._printed}"

    def python(self, text):
        with redirect_stdout(StringIO()) as printed:
            exec(text, self._names)
        self._printed = printed.getvalue()

    def sql(self, text):
        code, printed = self._command("sql", text, "--format", "csv")
        assert (code, len(printed.splitlines()) > 1) == (0, True), f"{text}\n{printed}"


def _apply(diff, path):
    def side(without):
        return "\n".join(line[1:] for line in diff.splitlines() if not line.startswith(without))

    text, before = path.read_text(encoding="utf-8"), side("+")
    assert text.count(before) == 1, f"{path} does not hold this once:\n{before}"
    path.write_text(text.replace(before, side("-")), encoding="utf-8")


def _check_unrun(text, test):
    assert (ROOT / test).is_file(), test
    for line in re.findall(r"\bevenhand ([a-z].*)", text):
        name, *arguments = shlex.split(line, comments=True)
        evenhand.commands[name].make_context(name, arguments)
