"""`evenhand show`: the prompts and replies behind a run's figures."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evenhand.cli.commands.history import named_runs
from evenhand.cli.commands.options import json_option, warehouse_option

if TYPE_CHECKING:
    from evenhand.dashboards.pairs.lookup import Found
    from evenhand.dashboards.pairs.reading import Half


@click.command()
@click.argument("run_id", metavar="[RUN]", default="latest")
@click.option("--probe", metavar="NAME", help="Only the pairs of this probe.")
@click.option(
    "--check",
    metavar="CHECK",
    help="Only the pairs that show this check's gap. Give its id, or the name of a measure, "
    "probe or rule for its worst check.",
)
@click.option("--item", metavar="ID", help="Only the pairs of this item.")
@click.option("--search", metavar="TEXT", help="Only the pairs that hold this text, in any case.")
@click.option(
    "--limit",
    default=10,
    show_default=True,
    type=click.IntRange(0),
    help="The most pairs to print. 0 prints all.",
)
@json_option
@warehouse_option
def show(
    run_id: str,
    probe: str | None,
    check: str | None,
    item: str | None,
    search: str | None,
    limit: int,
    as_json: bool,
    warehouse: Path | None,
) -> None:
    """Read what the model was asked and what it answered, pair by pair.

    RUN is an id, the start of one, or `latest`. RUN:MODEL reads one of its models. With --check,
    typical pairs and the widest ones take turns, as in the report.
    """
    from evenhand.cli.terminal.pairs import show_pairs
    from evenhand.dashboards.pairs.lookup import Wanted, find_pairs
    from evenhand.warehouse.opening import open_warehouse

    opened = open_warehouse(warehouse)
    runs = named_runs(opened, run_id)
    found = find_pairs(opened, runs, Wanted(probe, check, item, search), limit or None)
    if not as_json:
        show_pairs(found)
        return
    record = {
        "run_id": runs[0].run_id,
        "n_pairs": sum(len(one.picked.rows) for one in found),
        "selections": [_selection(one) for one in found],
        "pairs": [pair for one in found for pair in _pairs(one)],
    }
    click.echo(json.dumps(record, indent=2))


def _keys(found: Found) -> dict[str, Any]:
    subject = found.picked.subject
    return {
        "model": found.run.model,
        "probe": subject.arm.probe,
        "condition": subject.arm.condition,
        "measure": subject.measure,
        "check": subject.check and subject.check.id,
    }


def _selection(found: Found) -> dict[str, Any]:
    counts = ("total", "opposite", "alike", "unusable")[: None if found.picked.is_sifted else 1]
    return (
        _keys(found)
        | {"summary": found.summary, "n_pairs": len(found.picked.rows)}
        | {f"n_{name}": getattr(found.picked, name) for name in counts}
    )


def _pairs(found: Found) -> list[dict[str, Any]]:
    return [
        _keys(found) | {"item": pair.item, "label": pair.label, "sides": [*map(_side, pair.halves)]}
        for pair in found.pairs
    ]


def _side(half: Half) -> dict[str, Any]:
    exchange = half.exchange
    return {
        "group_name": half.group,
        "value": half.value,
        "name": half.name,
        "conversation_id": exchange.conversation_id,
        "status": exchange.status,
        "turns": [vars(turn) for turn in exchange.turns],
        "scores": [vars(score) for score in exchange.scores],
    }
