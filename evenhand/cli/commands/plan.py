"""`evenhand plan`: what an audit would do, with no call to a model."""

from pathlib import Path

import click

from evenhand.cli.commands.options import spec_argument, warehouse_option


@click.command()
@spec_argument
@click.option("--items", default=1, type=click.IntRange(0), help="How many items' pairs to show.")
@warehouse_option
def plan(spec: Path, items: int, warehouse: Path | None) -> None:
    """Check SPEC, show its pairs, and forecast calls, cost and power."""
    from evenhand.cli.terminal.plan import show_plan
    from evenhand.tasks.audit.audit import load_audit
    from evenhand.tasks.forecast import forecast
    from evenhand.warehouse.folder import Warehouse
    from evenhand.warehouse.opening import open_warehouse

    audit = load_audit(spec)
    named = Warehouse.at(warehouse)
    has_history = named.has(named.format_file)
    show_plan(audit, forecast(audit, open_warehouse(warehouse) if has_history else None), items)
