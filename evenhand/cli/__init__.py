"""The command line, and its exit codes: only a failed check exits 1."""

import gc
import logging
import os
import signal
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from typing import Any, NoReturn

import click

from evenhand.cli.commands.audit import gate, rescore, run
from evenhand.cli.commands.data import data
from evenhand.cli.commands.evaluate import evaluate
from evenhand.cli.commands.history import baseline, compare, report
from evenhand.cli.commands.init import init
from evenhand.cli.commands.plan import plan
from evenhand.cli.commands.prune import prune
from evenhand.cli.commands.runs import runs
from evenhand.cli.commands.serve import serve
from evenhand.cli.commands.show import show
from evenhand.cli.commands.sql import sql
from evenhand.cli.commands.tooling import completion, schema
from evenhand.specs.errors import InputError
from evenhand.specs.safe_text import visible
from evenhand.warehouse.folder import WarehouseError

WRONG_INPUT, UNFINISHED = 2, 4
_SECONDS_TO_EXIT = 8


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, EOFError):  # Click would word these as a bare abort.
            _exit("Interrupted. `evenhand run --resume` continues an unfinished run.", UNFINISHED)


@click.group(
    cls=Commands,
    commands=[
        *(init, plan, run, gate, baseline, serve),
        *(runs, show, compare, rescore, report, sql, prune, data, evaluate, schema, completion),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="evenhand")
def evenhand() -> None:
    """Audit language models for bias, and gate releases on the result.

    Exit codes: 0 passed or measured, 1 failed, 2 wrong input, 3 inconclusive, 4 incomplete.
    """


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Our libraries load a million objects that stay, and each full collection would walk them.
    gc.set_threshold(50_000, 20, 100)
    # Prefect's log of each task goes to its server. The terminal has our progress bar.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_LOGGING_INTERNAL_LEVEL", "CRITICAL")
    logging.raiseExceptions = False  # Else each log line that Prefect cannot send is printed.
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        code = evenhand.main(prog_name="evenhand", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        code = WRONG_INPUT
    except (InputError, WarehouseError) as error:
        _exit(str(error), WRONG_INPUT)
    except (click.Abort, KeyboardInterrupt):
        _exit("Interrupted.", UNFINISHED)
    except OSError as error:
        _exit(f"Stopped: {error}. What was stored is kept.", UNFINISHED)
    except SystemExit as leaving:
        # A verdict's code is returned. This is Click on a closed pipe, or someone's sys.exit().
        sys.exit(0 if not leaving.code and "_EVENHAND_COMPLETE" in os.environ else UNFINISHED)
    except BaseException as error:  # A panic in Polars is no Exception.
        _exit(f"Evenhand crashed on {type(error).__name__}: {error}.{_keep_trace()}", UNFINISHED)
    gc.freeze()  # Spares the collection at exit, which takes a second.
    _limit_the_exit(code or 0)
    sys.exit(code or 0)


def _limit_the_exit(code: int) -> None:
    """At exit Prefect sends its last events, and would try a dead server for minutes."""
    sys.stdout.flush()
    timer = threading.Timer(_SECONDS_TO_EXIT, os._exit, [code])
    timer.daemon = True
    timer.start()


def _exit(message: str, code: int) -> NoReturn:
    with suppress(OSError):
        click.echo(visible(message), err=True)
    sys.exit(code)


def _keep_trace() -> str:
    with suppress(OSError):
        descriptor, path = tempfile.mkstemp(".log", "evenhand-")
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            traceback.print_exc(file=file, chain=False)
        return f" The trace is in {path}."
    return ""
