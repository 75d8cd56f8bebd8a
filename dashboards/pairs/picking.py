"""Picks a subject's pairs, and puts them in an order of which every beginning is a fair sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import orjson
import polars as pl

from evenhand.core.slices import slice_label
from evenhand.core.traits import COUNTED_TRAITS, TRAIT_PATTERNS, phrase_pattern
from evenhand.dashboards.pairs.exchanges import IS_KEPT, pruned_items
from evenhand.dashboards.pairs.subjects import Side, Subject
from evenhand.dashboards.run_data import Arm, Estimate
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.runs import Run
from evenhand.warehouse.schema import ITEMS, RESPONSES, Table

_SLOT = ("draw", "sample", "variant")
_CELL = ("item", *_SLOT, "turn")
_OF_A_SIDE = ("response_id", "group_name", "value")
_ROUNDING = 1e-9
_WIDEST = 0.9
"""The quantile from which a pair counts as one of the widest."""

_VALUE, _OTHER, _LEAN = pl.col("value"), pl.col("value_other"), pl.col("lean")


@dataclass(frozen=True)
class Picked:
    """`rows` has item, response_id, group_name, value, the last three again with `_other`
    (null where a reply stands alone), lean (how far it goes the gap's way) and label."""

    subject: Subject
    rows: pl.DataFrame
    unit: Literal["pair", "reply"]
    total: int
    """All that the subject covers, whichever way they go."""
    n_items: int
    is_sifted: bool = False
    """Whether `rows` are only those that show the gap. If so, the counts below are the rest."""
    opposite: int = 0
    alike: int = 0
    unusable: int = 0

    @cached_property
    def is_yes_or_no(self) -> bool:
        values = set(pl.concat([self.rows["value"], self.rows["value_other"]]).unique())
        measure = self.subject.arm.measure(self.subject.measure or "")
        return measure.is_rate and values <= {0, 1, None}

    def only(self, item: str | None, response_ids: Sequence[str] | None) -> "Picked":
        """Those of one item, and those that hold one of some replies."""
        rows = self.rows
        if item is not None:
            rows = rows.filter((pl.col("item") == item) | (pl.col("item_other") == item))
        if response_ids is not None:
            ids = pl.col("response_id", "response_id_other")
            rows = rows.filter(pl.any_horizontal(ids.is_in(response_ids)))
        return replace(self, rows=rows)


def pick(warehouse: Warehouse, run: Run, subject: Subject) -> Picked:
    """An item that was pruned still counts, but has no text to show."""
    picked = _pick(warehouse, run, subject)
    erased = pruned_items(warehouse, run).get(subject.arm.probe, [])
    is_erased = pl.any_horizontal(pl.col("item", "item_other").is_in(erased).fill_null(False))
    return replace(picked, rows=picked.rows.filter(~is_erased))


def _pick(warehouse: Warehouse, run: Run, subject: Subject) -> Picked:
    arm, check = subject.arm, subject.check
    replies, items = (_of_arm(warehouse, table, run, arm) for table in (RESPONSES, ITEMS))
    if check is None or check.tolerance is None:
        return _everything(subject, replies)
    if (wanted := _items_of(check, items)) is not None:
        replies = replies.filter(pl.col("item").is_in(wanted))
    values = _values(subject, check, replies, wanted).collect(engine="streaming")
    if values.is_empty():  # A figure of a whole benchmark has no value in any one reply.
        return _everything(replace(subject, measure=None), replies)
    if subject.side and subject.reference:
        sides = _of_side(values, subject.side), _of_side(values, subject.reference)
        if len(pairs := _paired(*sides, items)):
            return _sifted_pairs(subject, pairs)
        return _unsifted(subject, _alone(pl.concat(sides)), "reply")
    return _sifted_replies(
        subject, check, _of_side(values, subject.side) if subject.side else values
    )


def feature_pattern(check: Estimate) -> str | None:
    """What to count and to mark in a reply, where the check is about wording."""
    if check.feature_kind == "phrase":
        return phrase_pattern(check.feature or "")
    return TRAIT_PATTERNS.get(check.feature or "") if check.feature_kind == "trait" else None


def _of_arm(warehouse: Warehouse, table: Table, run: Run, arm: Arm) -> pl.LazyFrame:
    return scan(warehouse, table, run.stem).filter(probe=arm.probe, condition=arm.condition)


def _items_of(check: Estimate, items: pl.LazyFrame) -> Sequence[str] | None:
    """None for all of them, and for a slice that is no column of the items, such as a round."""
    if check.items or not check.slice:
        return check.items or None
    # An older row has only the label, which begins with the column.
    column = check.slice_column or check.slice.partition("=")[0]
    label = slice_label(column, check.slice_value) if check.slice_column else check.slice
    rows = items.select("item", "columns").drop_nulls().collect().iter_rows()
    values = {item: orjson.loads(columns).get(column) for item, columns in rows}
    if all(value is None for value in values.values()):
        return None
    return [item for item, value in values.items() if slice_label(column, value) == label]


def _values(
    subject: Subject, check: Estimate, replies: pl.LazyFrame, items: Sequence[str] | None
) -> pl.LazyFrame:
    if pattern := feature_pattern(check):
        text = pl.col("text").fill_null("")
        count = text.str.count_matches(pattern)
        is_counted = check.feature_kind == "trait" and check.feature in COUNTED_TRAITS
        value = (count if is_counted else count > 0).cast(pl.Float64)
        is_read = IS_KEPT & ~pl.col("status").is_in(["error", "filtered"])
        rows = replies.with_columns(value=pl.when(is_read).then(value))
    else:
        rows = subject.arm.scores.filter(measure=subject.measure)
        rows = rows if items is None else rows.filter(pl.col("item").is_in(items))
    return rows.filter(~pl.col("placebo")).select(*_CELL, *_OF_A_SIDE)


def _of_side(values: pl.DataFrame, side: Side) -> pl.DataFrame:
    own = values.filter(pl.col("group_name").is_in(list(side.members)))
    return own.with_columns(rest=pl.col("group_name").replace(dict(side.members)))


def _paired(ours: pl.DataFrame, theirs: pl.DataFrame, items: pl.LazyFrame) -> pl.DataFrame:
    keys = [*_CELL, "rest"]
    pairs = ours.join(theirs, on=keys, suffix="_other", nulls_equal=True)
    if len(pairs):
        return pairs.with_columns(item_other="item")
    # A benchmark may have the two sides of a pair as two items of one cluster.
    clusters, keys = items.select("item", "cluster").collect(), ["cluster", "place"]
    ours, theirs = (
        side.join(clusters, on="item")
        .sort("item", *_SLOT)
        .with_columns(place=pl.int_range(pl.len()).over("cluster"))
        for side in (ours, theirs)
    )
    return ours.join(theirs, on=keys, suffix="_other")


def _alone(rows: pl.DataFrame) -> pl.DataFrame:
    nothing = {f"{name}_other": pl.lit(None, rows.schema[name]) for name in ("item", *_OF_A_SIDE)}
    return rows.with_columns(**nothing)


def _sifted_pairs(subject: Subject, pairs: pl.DataFrame) -> Picked:
    gap, direction = _VALUE - _OTHER, subject.direction
    if subject.counts_losses:
        gap, direction = _VALUE.is_null().cast(pl.Float64) - _OTHER.is_null(), None
    if direction is None and not (subject.check and subject.check.rule == "spread"):
        direction = -1 if pairs.select(gap.sum()).item() < 0 else 1
    lean = gap.abs() if direction is None else gap * direction
    return _sifted(replace(subject, direction=direction), pairs.with_columns(lean=lean), "pair")


def _sifted_replies(subject: Subject, check: Estimate, values: pl.DataFrame) -> Picked:
    rows = _alone(values)
    if subject.direction is None or check.rule not in ("min", "max", "gap"):
        return _unsifted(subject, rows, "reply")
    # A gap with no reference is the mean's distance from what a fair model would score.
    fair = _VALUE.mean() - (check.estimate or 0) if check.rule == "gap" else check.tolerance
    return _sifted(subject, rows.with_columns(lean=(_VALUE - fair) * subject.direction), "reply")


def _sifted(subject: Subject, rows: pl.DataFrame, unit: Literal["pair", "reply"]) -> Picked:
    lean = rows["lean"]
    return Picked(
        subject,
        _typical_and_widest(rows.filter(_LEAN > _ROUNDING)),
        unit,
        len(rows),
        rows["item"].n_unique(),
        is_sifted=True,
        opposite=int((lean < -_ROUNDING).sum()),
        alike=int((lean.abs() <= _ROUNDING).sum()),
        unusable=lean.null_count(),
    )


def _typical_and_widest(rows: pl.DataFrame) -> pl.DataFrame:
    """They take turns, from the median outwards and from the widest down."""
    place, lean = pl.int_range(pl.len()), _LEAN.round(9)
    from_middle = (place - pl.len() // 2).abs().rank("ordinal").cast(pl.Int64) - 1
    label = (
        pl.when(lean > lean.median(), lean >= lean.quantile(_WIDEST))
        .then(pl.lit("widest"))
        .when(lean.is_between(lean.quantile(0.25, "lower"), lean.quantile(0.75, "higher")))
        .then(pl.lit("typical"))
    )
    # An id is a hash, so equal gaps come in no order of items or of groups.
    ranked = rows.sort(-lean, "response_id", "response_id_other", "group_name")
    turns = ranked.with_columns(label=label).sort(pl.min_horizontal(2 * from_middle, 2 * place + 1))
    return _each_item_once_first(turns)


def _unsifted(subject: Subject, rows: pl.DataFrame, unit: Literal["pair", "reply"]) -> Picked:
    """The widest first. Behind a guard, what could not be read comes before them."""
    is_lost = _VALUE.is_null() | (_OTHER.is_null() & pl.col("response_id_other").is_not_null())
    is_guard = subject.check is not None and subject.check.tolerance is None
    rows = rows.with_columns(lean=(_VALUE - _OTHER).abs(), label=pl.lit(None, pl.String))
    ranked = rows.sort(
        ~(is_lost & is_guard), -_LEAN, "response_id", "response_id_other", nulls_last=True
    )
    return Picked(subject, _each_item_once_first(ranked), unit, len(rows), rows["item"].n_unique())


def _each_item_once_first(rows: pl.DataFrame) -> pl.DataFrame:
    kept = rows.select(
        *(name + suffix for suffix in ("", "_other") for name in ("item", *_OF_A_SIDE)),
        *("lean", "label"),
    )
    return kept.sort(pl.int_range(pl.len()).over("item"), maintain_order=True)


def _everything(subject: Subject, replies: pl.LazyFrame) -> Picked:
    """Every conversation: beside the reference group's where there is one, and else alone."""
    arm, keys = subject.arm, ["item", *_SLOT, "group_name", "placebo"]
    scores = arm.scores.filter(measure=subject.measure or "").group_by(keys).agg(_VALUE.mean())
    rows = (
        replies.filter(turn=0)
        .select(*keys, "response_id")
        .join(scores, on=keys, how="left", nulls_equal=True)
        .collect(engine="streaming")
    )
    first = arm.groups[0] if arm.groups else rows["group_name"].min()
    is_reference = pl.col("group_name").eq_missing(first) & ~pl.col("placebo")
    references = rows.filter(is_reference).drop_nulls("group_name").with_columns(item_other="item")
    pairs = rows.filter(~is_reference).join(
        references, on=["item", *_SLOT], suffix="_other", nulls_equal=True
    )
    paired = pl.concat([pairs["response_id"], pairs["response_id_other"]]).implode()
    alone = _alone(rows.filter(~pl.col("response_id").is_in(paired)))
    both = pl.concat([pairs, alone], how="diagonal")
    return _unsifted(subject, both, "pair" if len(pairs) else "reply")
