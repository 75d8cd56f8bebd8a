"""`evenhand runs`: the stored runs, and what stands for each model."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from evenhand.cli.commands.history import runs_of_spec
from evenhand.cli.commands.options import json_option, warehouse_option

Record = Mapping[str, Any]

_OF_A_RUN = ("run_id", "spec", "model", "model_version", "source", "status", "message", "calls")
_OF_A_STANDING = ("model", "model_version", "source", "status", "message", "run_id")
_NOT_THE_GATE = (
    "That is for the version and the spec that were last audited. `evenhand gate SPEC` checks "
    "that they are still live, and scores again what an earlier Evenhand passed."
)


@click.command()
@click.option("--spec", metavar="NAME", help="Only the runs of the spec with this name.")
@click.option("--limit", default=20, show_default=True, type=click.IntRange(0), help="0 lists all.")
@json_option
@warehouse_option
def runs(spec: str | None, limit: int, as_json: bool, warehouse: Path | None) -> None:
    """List the runs, newest first, and what stands for each model.

    It calls no model and gives no verdict of its own. To release on one, use `evenhand gate`.
    """
    from evenhand.tasks.gate.result import EXIT_CODES
    from evenhand.tasks.gate.stored_verdict import recorded_standings
    from evenhand.warehouse.opening import open_warehouse
    from evenhand.warehouse.runs import baseline

    opened = open_warehouse(warehouse)
    stored = runs_of_spec(opened, spec)
    standings = {k: s for k, s in recorded_standings(opened).items() if spec in (None, k[0])}
    pins = {key: run.run_id for key in standings if (run := baseline(opened, *key))}
    newest_first = sorted(stored, key=lambda run: run.started_at, reverse=True)
    ids = list(dict.fromkeys(run.run_id for run in newest_first))
    shown = set(ids[: limit or None])
    listed = [
        {name: getattr(run, name) for name in _OF_A_RUN}
        | {"started_at": run.started_at.isoformat(timespec="seconds")}
        | {"is_baseline": pins.get((run.spec, run.model)) == run.run_id}
        for run in newest_first
        if run.run_id in shown
    ]
    standing = [
        {"spec": key[0]}
        | {name: getattr(result, name) for name in _OF_A_STANDING}
        | {"exit_code": EXIT_CODES[result.status], "baseline_run_id": pins.get(key)}
        for key, result in sorted(standings.items())
    ]
    if as_json:
        click.echo(json.dumps({"runs": listed, "n_runs": len(ids), "standing": standing}, indent=2))
    elif listed:
        _show(listed, len(ids) - len(shown), standing)
    else:
        click.echo("There are no runs yet. Start one with `evenhand run SPEC`.")


def _show(listed: Sequence[Record], n_more: int, standing: Sequence[Record]) -> None:
    from rich.text import Text

    from evenhand.cli.terminal.console import console, plain, status_colour, table

    def status(record: Record, text: str) -> Text:
        return Text(text, status_colour(record["status"]))

    def model(record: Record) -> str:
        return record["model"] + f" ({record['source']})" * (record["source"] != "real")

    out = console()
    rows: list[list[str | Text]] = [
        [
            *(run["run_id"], run["spec"], model(run), run["model_version"] or ""),
            status(run, run["status"] + ", baseline" * run["is_baseline"]),
        ]
        for run in listed
    ]
    runs_table = table(("Run", "Spec", "Model", "Version", "Verdict"), rows)
    runs_table.columns[0].no_wrap = True  # An id is there to be copied.
    out.print(runs_table)
    if n_more:
        out.print(f"Earlier runs left out: {n_more:,}. --limit 0 lists all.", style="dim")
    out.print("\nWhat stands", style="bold")
    for one in standing:
        version = f", version {one['model_version']}" if one["model_version"] else ""
        whose = plain(f"  {one['spec']} on {model(one)}{version}: {one['message']}\n")
        out.print(
            Text.assemble(status(one, one["status"].upper()), whose), soft_wrap=not out.is_terminal
        )
    out.print(_NOT_THE_GATE, style="dim")
