"""Finds an item wherever the warehouse holds it.

An id is often a row number, which another run gives to another row. So the id only says which
text is meant, and it is the text that is looked for.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import orjson
import polars as pl

from evenhand.specs.errors import InputError
from evenhand.tasks.prune.plan import Plan, needed_by_gate
from evenhand.tasks.prune.stored_spec import listed_content, own_text, without_items
from evenhand.tasks.prune.values import content_of, is_telling
from evenhand.warehouse import prunes, runs
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.prunes import Erasure
from evenhand.warehouse.runs import Run
from evenhand.warehouse.schema import ITEMS, PROMPTS, RESPONSES

_KEYS = ("run_id", "model", "probe", "item")
_MAY_REPEAT_AN_ITEM = {
    ITEMS: ("columns",),
    PROMPTS: ("system", "prompt", "history"),
    RESPONSES: ("text", "reasoning", "tool_calls"),
}


@dataclass(frozen=True)
class Wanted:
    """An id, and the runs and the probe in which to look it up."""

    item: str
    among: Sequence[Run]
    probe: str | None = None


def plan_for_item(warehouse: Warehouse, wanted: Wanted, *, force: bool) -> Plan:
    items = scan(warehouse, ITEMS).select(*_KEYS, "columns").unique().collect()
    named = items.filter(pl.col("run_id").is_in({r.run_id for r in wanted.among}), item=wanted.item)
    named = named.filter(probe=wanted.probe) if wanted.probe else named
    contents = set(map(content_of, named["columns"].unique())) if len(named) else _unasked(wanted)
    contents.discard(frozenset())  # An item that was erased has no values left.
    by_columns = {columns: content_of(columns) for columns in items["columns"].unique()}
    is_alike = pl.col("columns").is_in([c for c, own in by_columns.items() if own in contents])
    found = pl.concat([named, items.filter(is_alike)]).select(_KEYS)

    history = runs.latest(warehouse)
    others = items.join(found, on=_KEYS, how="anti").join(found, on="run_id", how="semi")
    telling = {value for content in contents for value in content if is_telling(value)}
    sharers = others.filter(_holds_any(["columns"], telling) if telling else False)
    shared = {value for columns in sharers["columns"].unique() for value in by_columns[columns]}
    prompting = " ".join({own_text(run.resolved_spec) for run in history})
    private = {value for value in telling - shared if value not in prompting}
    found = pl.concat([found, *_repeating(warehouse, private)])

    erasures = _outstanding(warehouse, wanted.item, found)
    plan = Plan(
        erasures,
        contents=sorted(contents, key=sorted),
        mentions=_mentions(warehouse, contents, {erasure.run_id for erasure in erasures}),
        sharers=sharers["item"].unique().sort().to_list(),
    )
    _check_at_rest(warehouse, plan, history)
    if not force:
        _check_gate_survives(plan, history, items)
    return plan


def _unasked(wanted: Wanted) -> set[frozenset[str]]:
    """A stored spec lists all its items, also those that `limit` left out."""
    specs = {run.resolved_spec for run in wanted.among}
    if found := {c for spec in specs for c in listed_content(spec, wanted.item, wanted.probe)}:
        return found
    raise InputError(
        f'no run that was searched has an item "{wanted.item}". Find its id with: evenhand sql '
        "\"select distinct probe, item from items where columns ilike '%some words%'\""
    )


def _holds_any(columns: Sequence[str], values: Collection[str]) -> pl.Expr:
    spellings = [*values, *(orjson.dumps(value).decode()[1:-1] for value in values)]
    return pl.any_horizontal(pl.col(columns).str.contains_any(spellings))


def _repeating(warehouse: Warehouse, values: Collection[str]) -> list[pl.DataFrame]:
    """The row after an edit of another column, and any item whose reply leaked this one."""
    return [
        scan(warehouse, table)
        .filter(_holds_any(columns, values))
        .select(_KEYS)
        .collect(engine="streaming")
        for table, columns in (_MAY_REPEAT_AN_ITEM.items() if values else ())
    ]


def _outstanding(warehouse: Warehouse, asked_for: str, found: pl.DataFrame) -> list[Erasure]:
    """With what a killed prune had found, since the text that led to it may be gone."""
    keys = set(found.remove(pl.col("run_id").is_in(prunes.wholly_erased(warehouse))).iter_rows())
    for earlier in prunes.erasures(warehouse):
        key = (earlier.run_id, earlier.model, earlier.probe, earlier.item)
        if earlier.finished_at:
            keys.discard(key)
        elif earlier.asked_for == asked_for:
            keys.add(key)
    return [Erasure(run, model, probe, item, asked_for) for run, model, probe, item in sorted(keys)]


def _mentions(
    warehouse: Warehouse, contents: Collection[frozenset[str]], asked: Collection[str]
) -> list[str]:
    stored = {(run.run_id, run.resolved_spec) for run in runs.states(warehouse)}
    holding = {spec for spec in {s for _, s in stored} if without_items(spec, contents) != spec}
    return sorted({run_id for run_id, spec in stored if spec in holding and run_id not in asked})


def _check_at_rest(warehouse: Warehouse, plan: Plan, history: Sequence[Run]) -> None:
    touched = set(plan.run_ids)
    specs = {run.spec for run in history if run.run_id in touched}
    for run in history:
        if run.spec in specs and run.status == "running" and warehouse.is_going(run.run_id):
            raise InputError(
                f"run {run.run_id} is going, and may write the item again. Wait for it, or stop it."
            )


def _check_gate_survives(plan: Plan, history: Sequence[Run], items: pl.DataFrame) -> None:
    for run in needed_by_gate(history):
        erased = {(e.probe, e.item) for e in plan.erasures if e.run_id == run.run_id}
        if run.status != "passed" or not erased:
            continue
        asked = set(items.filter(run_id=run.run_id).select("probe", "item").iter_rows())
        if asked <= erased:
            why = "that is all it asked, and the gate asks some prompts again. Audit other items"
        elif run.scoring_hash is None:
            why = "the gate has yet to score it by this release's rules. Run `evenhand gate SPEC`"
        else:
            continue
        raise InputError(
            f"run {run.run_id} would no longer open the gate without this item: {why} first, or "
            "add --force."
        )
