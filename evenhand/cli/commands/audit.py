"""The commands that end in a verdict: `run`, `rescore` and `gate`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evenhand.cli.commands.options import FILE, json_option, spec_argument, warehouse_option
from evenhand.specs.errors import InputError

if TYPE_CHECKING:
    from evenhand.tasks.gate.result import Result


def gives_verdict(command: Callable[..., Result]) -> Callable[..., None]:
    """Adds the options for a result's formats, and exits with its code."""

    @json_option
    @click.option("--junit", type=FILE, help="Also write the verdict as JUnit XML.")
    @click.option("--markdown", type=FILE, help="Also write the verdict as Markdown.")
    @wraps(command)
    def deliver(as_json: bool, junit: Path | None, markdown: Path | None, **options: Any) -> None:
        from evenhand.cli.terminal.summary import show_result
        from evenhand.tasks.gate import formats

        files = [(junit, formats.as_junit), (markdown, formats.as_markdown)]
        for path, _ in files:
            _clear(path)
        with redirect_stdout(sys.stderr):  # What a user's function prints must not spoil --json.
            result = command(**options)
        for path, render in files:
            if path:
                path.write_text(render(result), encoding="utf-8")
        if as_json:
            click.echo(formats.as_json(result))
        else:
            show_result(result)
        click.get_current_context().exit(result.exit_code)

    return deliver


def _clear(path: Path | None) -> None:
    """Empty the file first: an earlier pass must not stand there if this run crashes."""
    if path is None:
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.is_file():
            path.write_bytes(b"")
    except OSError as error:
        raise InputError(f"cannot write this: {error.strerror}. Name another.", path) from None


@click.command()
@spec_argument
@click.option("--resume", is_flag=True, help="Continue this spec's latest unfinished run.")
@warehouse_option
@gives_verdict
def run(spec: Path, resume: bool, warehouse: Path | None) -> Result:
    """Audit the models of SPEC, and exit with the verdict."""
    from evenhand.cli.terminal.progress import terminal_progress
    from evenhand.flows.launch import run_audit

    with terminal_progress() as progress:
        return run_audit(spec, warehouse, resume=resume, progress=progress)


@click.command()
@click.argument("run_id", metavar="RUN")
@click.option("--spec", type=FILE, help="Default: the file that the run was started from.")
@warehouse_option
@gives_verdict
def rescore(run_id: str, spec: Path | None, warehouse: Path | None) -> Result:
    """Score a run's stored replies again, with no call to the model.

    It applies the spec's extractors and thresholds as they are now, and the pinned baseline. The
    earlier verdict stays in the view `analyses`. RUN is an id, the start of one, or `latest`.
    """
    from evenhand.flows.launch import rescore_run

    return rescore_run(run_id, spec, warehouse)


@click.command()
@spec_argument
@warehouse_option
@gives_verdict
def gate(spec: Path, warehouse: Path | None) -> Result:
    """Exit with the stored verdict for the version that is live now.

    It exits 3 if that verdict is missing, stale, or for another version or spec.
    """
    from evenhand.flows.gating import gate_release
    from evenhand.tasks.audit.audit import load_audit
    from evenhand.warehouse.opening import open_warehouse

    audit = load_audit(spec)
    audit.check_environment()
    return gate_release(audit, open_warehouse(warehouse, create=True))
