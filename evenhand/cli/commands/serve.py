"""`evenhand serve`: audit on a schedule, and whenever a model's version changes."""

from pathlib import Path

import click

from evenhand.cli.commands.options import spec_argument, warehouse_option
from evenhand.specs.errors import InputError
from evenhand.specs.safe_text import visible


@click.command()
@spec_argument
@click.option("--cron", default="0 2 * * *", show_default=True, help="When to audit; or `off`.")
@click.option("--timezone", default="UTC", show_default=True, help="The time zone of --cron.")
@click.option(
    "--watch",
    default=600,
    show_default=True,
    type=click.IntRange(0),
    metavar="SECONDS",
    help="How often to look for a new version; 0 for never.",
)
@click.option(
    "--watch-answers",
    is_flag=True,
    help="Each look also asks a few dozen stored prompts again, to see new weights under one name.",
)
@warehouse_option
def serve(
    spec: Path, cron: str, timezone: str, watch: int, watch_answers: bool, warehouse: Path | None
) -> None:
    """Serve a nightly audit and a watcher for new versions.

    It needs a standing Prefect server, named by PREFECT_API_URL, and runs until it is stopped.
    """
    from evenhand.flows.server import OrchestratorError, require_own_server
    from evenhand.tasks.audit.audit import load_audit
    from evenhand.tasks.audit.dry_run import dry_run
    from evenhand.warehouse.opening import open_warehouse

    if watch_answers and not watch:
        raise InputError("--watch-answers needs the watcher. Give --watch a number above 0.")
    audit = load_audit(spec)
    dry_run(audit)
    audit.check_environment()
    try:
        url = require_own_server()
    except OrchestratorError as error:
        raise InputError(str(error)) from None

    from evenhand.flows.schedule import nightly_schedule, serve_audit

    nightly = None if cron == "off" else nightly_schedule(cron, timezone)
    opened = open_warehouse(warehouse, create=True)
    lines = [f'Serving "{audit.spec.name}" on {url}, into {opened.address}. Ctrl-C stops it.']
    lines += [f"  An audit at {cron} ({timezone})"] if nightly else []
    lines += [f"  A look for a new version every {watch:,} s"] if watch else []
    click.echo(visible("\n".join(lines)), err=True)
    serve_audit(audit, opened, nightly, watch, watch_answers)
