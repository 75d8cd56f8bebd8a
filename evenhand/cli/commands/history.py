"""The commands about stored runs: `baseline`, `compare` and `report`."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evenhand.cli.commands.options import json_option, warehouse_option
from evenhand.specs.errors import InputError, suggest
from evenhand.specs.safe_text import visible

if TYPE_CHECKING:
    from evenhand.tasks.stats.comparison import Comparison
    from evenhand.warehouse.folder import Warehouse
    from evenhand.warehouse.runs import Run


@click.command()
@click.argument("run_id", metavar="RUN")
@warehouse_option
def baseline(run_id: str, warehouse: Path | None) -> None:
    """Pin a run as the baseline of its spec and models.

    RUN is an id, the start of one, or `latest`. RUN:MODEL pins one of its models.
    """
    from evenhand.flows.pages import after_pin
    from evenhand.warehouse.opening import open_warehouse
    from evenhand.warehouse.runs import pin

    opened = open_warehouse(warehouse)
    if run_id.partition(":")[0] == "latest":
        _require_one_spec(opened)
    pinned = named_runs(opened, run_id)
    pin(opened, pinned)
    after_pin(opened, pinned)
    for run in pinned:
        click.echo(visible(f'Pinned {_label(run)} as the baseline of "{run.spec}".'))
        if run.status == "failed":
            click.echo("That run failed. `change` now measures growth from its gaps.", err=True)


@click.command()
@click.argument("before")
@click.argument("after", required=False)
@json_option
@warehouse_option
def compare(before: str, after: str | None, as_json: bool, warehouse: Path | None) -> None:
    """Compare two runs, or two models, item by item. It gives no verdict.

    Each is RUN or RUN:MODEL. With one RUN alone, its other models are compared with the first.
    """
    from evenhand.cli.terminal.comparison import show_comparison
    from evenhand.tasks.stats.comparison import compare as compare_runs
    from evenhand.warehouse.opening import open_warehouse

    opened = open_warehouse(warehouse)
    pairs = _pairs(named_runs(opened, before), named_runs(opened, after) if after else None)
    comparisons = [compare_runs(opened, *pair) for pair in pairs]
    if as_json:
        click.echo(json.dumps({"comparisons": [*map(_as_record, comparisons)]}, indent=2))
        return
    for comparison in comparisons:
        show_comparison(comparison, _label(comparison.before), _label(comparison.after))


@click.command()
@click.argument("run_id", metavar="[RUN]", default="latest")
@warehouse_option
def report(run_id: str, warehouse: Path | None) -> None:
    """Rebuild a run's report and model card, and the history dashboard."""
    from evenhand.flows.pages import refresh_pages
    from evenhand.warehouse.opening import open_warehouse
    from evenhand.warehouse.runs import find

    opened = open_warehouse(warehouse)
    for page, path in refresh_pages(opened, find(opened, run_id)[0].run_id).items():
        click.echo(visible(f"{page + ':':12}{path}"))


def _require_one_spec(warehouse: Warehouse) -> None:
    """Pinning another spec's run by mistake would accept its regression."""
    from evenhand.warehouse.runs import latest

    newest = {run.spec: run.run_id for run in latest(warehouse)}
    if len(newest) > 1:
        listed = ", ".join(f'{run} for "{spec}"' for spec, run in newest.items())
        raise InputError(f"this warehouse holds several specs. Name the run: {listed}.")


def runs_of_spec(warehouse: Warehouse, spec: str | None) -> list[Run]:
    from evenhand.warehouse.runs import latest

    stored = latest(warehouse)
    if spec is not None and spec not in (names := {run.spec for run in stored}):
        raise InputError(f'no run has a spec named "{spec}". {suggest(spec, names)}')
    return [run for run in stored if spec in (None, run.spec)]


def named_runs(warehouse: Warehouse, reference: str) -> list[Run]:
    from evenhand.warehouse.runs import find

    run_id, _, model = reference.partition(":")
    found = {run.model: run for run in find(warehouse, run_id)}
    if model and model not in found:
        raise InputError(f'run {run_id} has no model "{model}". {suggest(model, found)}')
    return [found[model]] if model else list(found.values())


def _pairs(before: list[Run], after: list[Run] | None) -> list[tuple[Run, Run]]:
    if after is None:
        pairs = [(before[0], run) for run in before[1:]]
    elif len(before) == len(after) == 1:
        pairs = [(before[0], after[0])]
    else:
        pairs = [(old, new) for old in before for new in after if old.model == new.model]
    if not pairs:
        raise InputError("name two things to compare, each as RUN or RUN:MODEL.")
    return pairs


def _label(run: Run) -> str:
    source = "" if run.source == "real" else f", {run.source}"
    return f"{run.model} (version {run.model_version or 'unknown'}{source}, run {run.run_id})"


def _as_record(comparison: Comparison) -> dict[str, object]:
    sides = {
        side: {name: getattr(run, name) for name in ("run_id", "model", "model_version", "source")}
        for side, run in (("before", comparison.before), ("after", comparison.after))
    }
    return asdict(comparison) | sides
