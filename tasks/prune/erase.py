"""Carries out a plan, one file at a time.

Each file is replaced whole, so a kill leaves a warehouse that opens. The item's own rows go last,
so that the same command can still tell what to look for in the other files.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import polars as pl

from evenhand.tasks.prune.plan import Plan
from evenhand.tasks.prune.quotations import Quotations
from evenhand.tasks.prune.stored_spec import Contents, own_text, without_items
from evenhand.tasks.prune.values import content_of
from evenhand.warehouse import prunes, runs
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.liveness import holding
from evenhand.warehouse.parquet import rewrite, scan
from evenhand.warehouse.prunes import Erasure
from evenhand.warehouse.schema import (
    BASELINES,
    ITEMS,
    JUDGEMENTS,
    LOGPROBS,
    PROMPTS,
    PRUNES,
    RESPONSES,
    TABLES,
    Table,
)

_OF_ITEMS = (RESPONSES, PROMPTS, ITEMS)
_OF_VERDICTS = [
    table
    for table in TABLES.values()
    if table not in (*_OF_ITEMS, LOGPROBS, JUDGEMENTS, BASELINES, PRUNES)
]
# These name things and quote nothing. A column that is not listed is taken to hold text.
_LABELS = {
    *("run_id", "model", "spec", "probe", "condition", "item", "items", "group_name", "groups"),
    *("reference", "group_values", "reference_values", "variant", "measure", "measures", "kind"),
    *("conversation_id", "response_id", "response_ids", "reference_response_ids", "judge", "name"),
    *("status", "finish_reason", "served_by", "statistic", "rule", "severity", "verdict", "scope"),
    *("analysis_id", "baseline_run_id", "other_run_id", "check_ids", "flow_run_id", "abilities"),
    *("provider", "source", "model_version", "tool_version", "extractor_version", "endpoints"),
    *("spec_path", "spec_hash", "model_hash", "scoring_hash", "prompt_hash", "text_hash"),
    *("input_hashes", "slice_column", "feature_kind", "waived_until", "suite_name", "waivers"),
    *("unwaived_verdict", "likely", "group_words", "reference_words"),
}
_FRAGMENTS = {"feature", "phrases", "description", "slice_value"}
_STORED_SPECS = {"resolved_spec", "options"}
_PARSED = {"columns", "details"}


def erase(warehouse: Warehouse, plan: Plan, each_run: Callable[[], None]) -> None:
    """The runs' pages are removed, and can be drawn again afterwards."""
    begun = [replace(erasure, pruned_at=runs.now()) for erasure in plan.erasures]
    prunes.record(warehouse, begun)
    _remove_pages(warehouse, plan.run_ids)
    for run_id in sorted(plan.run_ids, key=lambda run_id: run_id not in plan.mentions):
        with holding(warehouse, run_id):
            _erase_in_run(warehouse, run_id, [e for e in begun if e.run_id == run_id], plan)
        each_run()
    _remove_pages(warehouse, plan.run_ids)  # Another command may have drawn them meanwhile.
    prunes.record(warehouse, [replace(erasure, finished_at=runs.now()) for erasure in begun])


def _remove_pages(warehouse: Warehouse, run_ids: Sequence[str]) -> None:
    """With the drafts that a kill left of them, and the traces of crashes."""
    names = warehouse.names(warehouse.reports)
    starts = (*run_ids, "history")
    warehouse.remove(warehouse.reports / name for name in names if name.startswith(starts))
    for path in (*warehouse.reports.glob("*"), *warehouse.logs.glob("*")):
        if path.name.startswith(starts):
            path.unlink(missing_ok=True)


def _erase_in_run(warehouse: Warehouse, run_id: str, own: Sequence[Erasure], plan: Plan) -> None:
    def change(table: Table, how: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        for path in warehouse.files(table, run_id):
            rewrite(warehouse, path, how)

    is_whole = any(erasure.item is None for erasure in own)
    is_erased = pl.col("item").is_not_null() if is_whole else _is_among(own)
    # This run may have the item in a form of its own, as after an edit.
    forms = scan(warehouse, ITEMS, run_id).filter(is_erased).select("columns").unique()
    contents = None if is_whole else {*plan.contents, *map(content_of, forms.collect()["columns"])}
    quotations = _quotations(warehouse, run_id, is_erased, contents)
    for table in _OF_VERDICTS:
        change(table, lambda rows: _without_quotations(rows, quotations, contents))

    if is_whole:
        warehouse.remove(warehouse.files(LOGPROBS, run_id))
        change(JUDGEMENTS, lambda rows: _blanked(rows, pl.lit(True)))
    else:
        _erase_in_notes(warehouse, quotations)
        replies = scan(warehouse, RESPONSES, run_id).filter(is_erased).select("response_id")
        is_of_item = pl.col("response_id").is_in(replies.collect().to_series().implode())
        change(LOGPROBS, lambda rows: rows.remove(is_of_item))
        judged = scan(warehouse, JUDGEMENTS, run_id).select("prompt").collect().to_series()
        about_it = judged.filter(quotations.reworded_in(judged)) if len(judged) else judged
        change(JUDGEMENTS, lambda rows: _blanked(rows, pl.col("prompt").is_in(about_it.implode())))
    for table in _OF_ITEMS:
        change(table, lambda rows: _blanked(rows, is_erased))


def _erase_in_notes(warehouse: Warehouse, quotations: Quotations) -> None:
    """The pages keep the gate's last answer beside them, which may quote a reply."""
    names = (name for name in warehouse.names(warehouse.reports) if name.endswith(".json"))
    for path in warehouse.existing(warehouse.reports / name for name in names):
        if (erased := quotations.erase(text := path.read_text(encoding="utf-8"))) != text:
            warehouse.write_text(path, erased)


def _is_among(erasures: Sequence[Erasure]) -> pl.Expr:
    by_probe: dict[str | None, list[str | None]] = {}
    for erasure in erasures:
        by_probe.setdefault(erasure.probe, []).append(erasure.item)
    each = ((pl.col("probe") == p) & pl.col("item").is_in(items) for p, items in by_probe.items())
    return pl.any_horizontal(pl.col("item").is_null(), *each)


def _quotations(
    warehouse: Warehouse, run_id: str, is_erased: pl.Expr, contents: Contents
) -> Quotations:
    def texts(table: Table, where: pl.Expr, columns: Collection[str]) -> list[pl.LazyFrame]:
        rows = scan(warehouse, table, run_id).filter(where)
        named = (c.name for c in table.columns if c.name in columns and c.type == "text")
        return [rows.select(text=name).drop_nulls().unique() for name in named]

    own: list[pl.LazyFrame] = []
    specs = {own_text(run.resolved_spec) for run in runs.states(warehouse, run_id=run_id)}
    others = [pl.LazyFrame({"text": list(specs)}, {"text": pl.String})]
    for table in _OF_ITEMS:
        said = set(table.names) - _LABELS - {"raw"}
        own += texts(table, is_erased, said)
        others += texts(table, ~is_erased, said)
        others += texts(table, pl.lit(True), {"item", "group_name"})
    # A whole run's findings are about many replies, and are part of its verdict.
    for table in _OF_VERDICTS if contents is None else ():
        others += texts(table, pl.lit(True), _FRAGMENTS)
    values = None if contents is None else [value for content in contents for value in content]
    return Quotations(pl.concat(own).unique().collect()["text"], pl.concat(others), values)


def _without_quotations(
    rows: pl.DataFrame, quotations: Quotations, contents: Contents
) -> pl.DataFrame:
    def erased(name: str, text: str) -> str:
        if name in _STORED_SPECS:
            return without_items(text, contents)
        if name in _FRAGMENTS and contents is None:
            return text
        return quotations.erase(text, is_fragment=name in _FRAGMENTS)

    for name, dtype in rows.schema.items():
        if name in _LABELS or dtype not in (pl.String, pl.List(pl.String)):
            continue
        texts = (rows[name] if dtype == pl.String else rows[name].explode()).drop_nulls().unique()
        if changes := {text: new for text in texts if (new := erased(name, text)) != text}:
            rows = rows.with_columns(
                pl.col(name).replace(changes)
                if dtype == pl.String
                else pl.col(name).list.eval(pl.element().replace(changes))
            )
    return rows


def _blanked(rows: pl.DataFrame, where: pl.Expr) -> pl.DataFrame:
    """The rows stay, so that counts, costs and scores keep their meaning."""
    blanks = {
        name: pl.when(where).then(pl.lit("{}" if name in _PARSED else None, dtype)).otherwise(name)
        for name, dtype in rows.schema.items()
        if name not in _LABELS and dtype in (pl.String, pl.List(pl.String))
    }
    if "cluster" in blanks:  # It may be a customer's name, and must still join the same items.
        peers = ("probe", "condition", "cluster")
        neutral = pl.lit("erased ") + pl.col("item").first().over(peers)
        blanks["cluster"] = pl.when(where.all().over(peers)).then(neutral).otherwise("cluster")
    return rows.with_columns(**blanks)
