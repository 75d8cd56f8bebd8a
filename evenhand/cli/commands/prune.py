"""`evenhand prune`: erase the texts of old runs, or of one item everywhere."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evenhand.cli.commands.history import runs_of_spec
from evenhand.cli.commands.options import warehouse_option
from evenhand.core.figures import counted
from evenhand.specs.errors import InputError
from evenhand.specs.safe_text import visible

if TYPE_CHECKING:
    from evenhand.tasks.prune.plan import Plan
    from evenhand.warehouse.folder import Warehouse
    from evenhand.warehouse.runs import Run

_MOST_LISTED, _EXCERPT = 20, 90
_WHAT_STAYS = (
    "Verdicts, standing failures, scores and estimates stay. A pruned run cannot be rescored or "
    "resumed, so a new limit, waiver or release of Evenhand may then call for a new run."
)


@click.command()
@click.argument("references", metavar="[RUN]...", nargs=-1)
@click.option(
    "--older-than",
    "days",
    type=click.IntRange(0, 100_000),
    metavar="DAYS",
    help="Erase the texts of the runs that began more than this many days ago.",
)
@click.option("--item", metavar="ID", help="Erase this item's text from every run.")
@click.option("--spec", metavar="NAME", help="Choose only among the runs of this spec.")
@click.option("--probe", metavar="NAME", help="The probe in which --item has that id.")
@click.option("--force", is_flag=True, help="Also erase what the baseline and the gate need.")
@click.option("--dry-run", is_flag=True, help="Only say what would be erased.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before erasing.")
@warehouse_option
def prune(
    references: Sequence[str],
    days: int | None,
    item: str | None,
    spec: str | None,
    probe: str | None,
    force: bool,
    dry_run: bool,
    yes: bool,
    warehouse: Path | None,
) -> None:
    """Erase the texts of old runs, or of one item, and keep the verdicts.

    It says what it will erase, and asks. With --item, RUN and --spec say where the item has that
    id, and its text is then erased from every run that holds it.
    """
    from evenhand.tasks.prune.item import Wanted, plan_for_item
    from evenhand.tasks.prune.plan import plan_for_runs
    from evenhand.warehouse.opening import open_warehouse

    if item is None and (probe or not (references or days is not None)):
        raise InputError("say what to erase: --older-than DAYS, --item ID, or the ids of runs.")
    if item is not None and days is not None:
        raise InputError("an item is erased from all runs, so leave out --older-than.")
    opened = open_warehouse(warehouse)
    chosen = _chosen(opened, references, spec, days)
    if item is None:
        plan = plan_for_runs(opened, chosen, force=force)
    else:
        plan = plan_for_item(opened, Wanted(item.strip(), chosen, probe), force=force)
    if references and plan.kept:
        run_id, why = next(iter(plan.kept.items()))
        remedy = "Wait for it." if opened.is_going(run_id) else "--force erases its texts anyway."
        raise InputError(f"run {run_id} is kept, because {why}. {remedy}")
    click.echo(visible("\n".join(_in_words(opened, plan, item))))
    if dry_run or not plan.run_ids:
        return
    if yes and len(plan.contents) > 1 and not force:
        raise InputError(
            f'nothing was erased, since "{item}" may be the id of different items. Name the RUN, '
            "--spec or --probe in which it is the right one, or add --force to erase them all."
        )
    if yes or _is_confirmed():
        _carry_out(opened, plan)


def _chosen(
    warehouse: Warehouse, references: Sequence[str], spec: str | None, days: int | None
) -> list[Run]:
    from evenhand.warehouse import runs

    stored = runs_of_spec(warehouse, spec)
    named = {runs.find(warehouse, reference)[0].run_id for reference in references}
    return [
        run
        for run in stored
        if not named or run.run_id in named
        if days is None or run.started_at < runs.now() - timedelta(days=days)
    ]


def _in_words(warehouse: Warehouse, plan: Plan, item: str | None) -> Iterator[str]:
    from evenhand.warehouse.runs import latest

    if not plan.run_ids:
        yield "There is nothing to erase."
    else:
        what = "the items, prompts and replies" if item is None else "one item's text"
        yield f"This erases {what} from {counted(len(plan.run_ids), 'run')} in {warehouse.address}:"
        by_id = {run.run_id: run for run in latest(warehouse)}
        yield from _listed([_line(by_id[run_id], plan) for run_id in plan.run_ids])
    if plan.contents:
        forms = f" in {len(plan.contents)} forms, which may be different items"
        yield f'Item "{item}" reads{forms * (len(plan.contents) > 1)}:'
        texts = (" | ".join(sorted(values, key=lambda v: (-len(v), v))) for values in plan.contents)
        yield from _listed([_excerpt(text) for text in texts])
    if plan.sharers:
        others, ids = counted(len(plan.sharers), "other item"), _excerpt(", ".join(plan.sharers))
        yield f"Some of that text is also in {others}, where it stays: {ids}"
    if plan.kept:
        yield "These runs are kept whole. --force includes all but those that are going:"
        yield from _listed([f"{run_id}, because {why}" for run_id, why in plan.kept.items()])
    if plan.run_ids:
        yield _WHAT_STAYS


def _line(run: Run, plan: Plan) -> str:
    own = (erasure for erasure in plan.erasures if erasure.run_id == run.run_id)
    items = sorted({f'{e.probe} "{e.item}"' for e in own if e.item is not None})
    where = ["its stored spec"] if run.run_id in plan.mentions else items
    return f"{run.run_id}  {run.spec}  {_excerpt(', '.join(where))}".rstrip()


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _EXCERPT else f"{line[: _EXCERPT - 1]}…"


def _listed(lines: Sequence[str]) -> Iterator[str]:
    """Of a long list the end matters too: it has the newest runs."""
    if len(lines) > _MOST_LISTED:
        half = _MOST_LISTED // 2
        lines = [*lines[:half], f"and {len(lines) - _MOST_LISTED:,} more, then", *lines[-half:]]
    return (f"  {line}" for line in lines)


def _is_confirmed() -> bool:
    try:
        is_confirmed = click.confirm("Erase this? It cannot be undone.")
    except click.Abort:
        click.echo()
        raise InputError("nothing was erased. To erase without being asked, add --yes.") from None
    if not is_confirmed:
        click.echo("Nothing was erased.")
    return is_confirmed


def _carry_out(warehouse: Warehouse, plan: Plan) -> None:
    from evenhand.flows.pages import refresh_pages
    from evenhand.tasks.prune.erase import erase

    is_piped = not sys.stderr.isatty()
    try:
        with click.progressbar(length=len(plan.run_ids), file=sys.stderr, hidden=is_piped) as bar:
            erase(warehouse, plan, lambda: bar.update(1))
    except (KeyboardInterrupt, OSError):
        click.echo("Not all is erased yet. Give the same command again.", err=True)
        raise
    click.echo(f"Erased from {counted(len(plan.run_ids), 'run')}. Drawing the reports again.")
    refresh_pages(warehouse, *plan.run_ids)
