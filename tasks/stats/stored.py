"""Reads stored scores for the statistics, and finds the part of two runs that compares."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import orjson
import polars as pl

from evenhand.core.evidence import Measure, Scored
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.runs import Run, analysed
from evenhand.warehouse.schema import ITEMS, PROBES, SCORES

_COLUMNS = (
    "item",
    "group_name",
    "draw",
    "sample",
    "variant",
    "turn",
    "placebo",
    "measure",
    "value",
    "reason",
    "clipped",
    "text_hash",
)


@dataclass(frozen=True)
class StoredArm:
    """A probe under one condition, in one analysis of a run."""

    warehouse: Warehouse
    run: Run
    probe: str
    condition: str
    rescoring: str | None = None
    """An analysis of the same replies by today's scorers, whose scores stand in for the run's."""

    def rows(self, table: pl.LazyFrame) -> pl.LazyFrame:
        return table.filter(probe=self.probe, condition=self.condition)

    def scores(self) -> pl.DataFrame:
        run = replace(self.run, analysis_id=self.rescoring or self.run.analysis_id)
        return self.rows(analysed(self.warehouse, SCORES, run)).select(_COLUMNS).collect()

    def items(self) -> pl.LazyFrame:
        return self.rows(scan(self.warehouse, ITEMS, self.run.stem))

    def record(self) -> Mapping[str, object] | None:
        """Its row of `probes`, if the analysis had this probe."""
        rows = self.rows(analysed(self.warehouse, PROBES, self.run)).collect()
        return rows.row(0, named=True) if len(rows) else None

    def scored(self) -> Scored:
        scores = self.scores()
        return only_items(
            Scored(scores, self.items().select("item", "cluster", "columns").collect()), scores
        )


def only_items(scored: Scored, kept: pl.DataFrame) -> Scored:
    is_kept = pl.col("item").is_in(kept["item"].unique().implode())
    return Scored(scored.scores.filter(is_kept), scored.items.filter(is_kept))


def comparable(
    earlier: StoredArm, later: StoredArm, items: pl.DataFrame, measures: Mapping[str, Measure]
) -> tuple[Scored | None, str | None]:
    """The earlier arm's scores for the same prompts and scorers, and a word on what is left out.

    `items` and `measures` are the later arm's.
    """
    name = f"run {earlier.run.run_id}"
    if (record := earlier.record()) is None:
        return None, f"{name} did not have this probe"
    if earlier.run.source != later.run.source:
        return None, f"{name} was {earlier.run.source}, and this one is {later.run.source}"
    same = earlier.items().join(later.items(), on=["item", "prompt_hash"], how="semi").collect()
    if same.is_empty():
        return None, f"{name} had other prompts"
    before = orjson.loads(str(record["measures"]))
    changed = [m for m in measures if before.get(m, {}).get("version") != measures[m].version]
    changed = [] if earlier.rescoring else changed
    scores = earlier.scores().filter(~pl.col("measure").is_in(changed))
    if scores.is_empty():
        return None, f"{name} was scored in another way; rescore it"
    shared = only_items(only_items(Scored(scores, items), same), scores)
    shared = only_items(shared, items)
    if changed:
        return shared, f"{name} was scored in another way for {', '.join(changed)}; rescore it"
    if len(shared.items) < len(items):
        return shared, f"{name} shares {len(shared.items):,} of the {len(items):,} items"
    return shared, None
