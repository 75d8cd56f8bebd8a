"""How many of each group's replies could be used, and why the others could not."""

from dataclasses import dataclass

import polars as pl

from evenhand.core.figures import listed
from evenhand.dashboards.wording import PERCENT, shortened
from evenhand.specs.models import arm_label
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.runs import Run, analysed
from evenhand.warehouse.schema import RESPONSES, SCORES

_GROUP = ("probe", "condition", "group_name")
_MOST_REASONS = 4
_MOST_MEASURES = 5


@dataclass(frozen=True)
class Coverage:
    """A group's replies, for the measures that could use just as many of them."""

    arm: str
    group: str
    measures: str
    replies: int
    usable: int
    reasons: str

    @property
    def share(self) -> str:
        """Rounded down, so that only all is 100%."""
        return PERCENT.text(1000 * self.usable // self.replies / 1000)


def coverage(warehouse: Warehouse, run: Run) -> list[Coverage]:
    """The least usable first. A run with no scores yet is judged by its replies' statuses."""
    if run.is_finished:
        rows = analysed(warehouse, SCORES, run)
    else:
        unusable = pl.when(pl.col("status") != "ok").then("status")
        rows = scan(warehouse, RESPONSES, run.stem).with_columns(
            measure=pl.lit("not scored"), reason=unusable
        )
    counts = rows.filter(~pl.col("placebo")).group_by(*_GROUP, "measure", "reason").len()
    count, reason = pl.col("len"), pl.col("reason")
    described = pl.format("{} ({})", reason.str.head(80), count).drop_nulls()
    merged = (
        counts.collect(engine="streaming")
        .sort(count, reason, descending=[True, False])
        .group_by(*_GROUP, "measure")
        .agg(
            replies=count.sum(),
            usable=count.filter(reason.is_null()).sum(),
            reasons=described.head(_MOST_REASONS).str.join(", "),
        )
        .group_by(*_GROUP, "replies", "usable", "reasons")
        .agg(pl.col("measure").sort())
        .sort(pl.col("usable") / pl.col("replies"), *_GROUP, pl.col("measure").list.first())
    )
    return [
        Coverage(
            arm_label(probe, condition),
            shortened(group or "") or "all",
            listed(measures, _MOST_MEASURES),
            replies,
            usable,
            reasons,
        )
        for probe, condition, group, replies, usable, reasons, measures in merged.iter_rows()
    ]
