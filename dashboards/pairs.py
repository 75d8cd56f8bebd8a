"""The pairs of replies that differ most between two groups, all else being the same."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from evenhand.dashboards.differences import Span, marked
from evenhand.dashboards.run_data import Arm, RunData
from evenhand.dashboards.wording import shortened, units_of
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.runs import analysed
from evenhand.warehouse.schema import PROMPTS, RESPONSES, SCORES

_ARM = ("probe", "condition")
_CELL = (*_ARM, "measure", "item", "draw", "sample", "variant", "turn")
_SIDE = ("response_id", "group_name", "value")
_MEASURES_AN_ARM = 3
_PAIRS_AN_ARM = 3
# Scores lie item by item, and are read a window at a time so that memory stays flat. Windows
# overlap, so that an item at the edge of one is whole in the next.
_WINDOW, _OVERLAP = 100_000, 5_000


@dataclass(frozen=True)
class Side:
    group: str
    value: str
    status: str
    texts: dict[str, list[Span]]
    """The system prompt and opening where they differ, the prompt, and the reply."""


@dataclass(frozen=True)
class Pair:
    arm: Arm
    item: str
    measure: str
    difference: str
    sides: tuple[Side, Side]


def most_different(warehouse: Warehouse, run_data: RunData, most: int) -> list[Pair]:
    """Each probe's widest pair, the worst probe first, then each one's next widest."""
    wanted = _wanted(run_data)
    if wanted.is_empty():
        return []
    scores = analysed(warehouse, SCORES, run_data.run)
    found = [_widest(window.join(wanted, on=[*_ARM, "measure"])) for window in _windows(scores)]
    if not found:
        return []
    chosen = _chosen(pl.concat(found)).head(most)
    ids = [side["response_id"] for end in ("low", "high") for side in chosen[end]]
    replies = _replies(warehouse, run_data.run.stem, ids)
    return [
        _pair(run_data, row, replies)
        for row in chosen.iter_rows(named=True)
        if all(row[end]["response_id"] in replies for end in ("low", "high"))
    ]


def _wanted(run_data: RunData) -> pl.DataFrame:
    worst = run_data.thresholds.select(_ARM).unique(maintain_order=True).rows()
    order = dict.fromkeys([*worst, *((arm.probe, arm.condition) for arm in run_data.arms)])
    arms = (run_data.arm(*key) for key in order)
    rows = [
        (arm.probe, arm.condition, measure, arm_place, measure_place)
        for arm_place, arm in enumerate(arms)
        for measure_place, measure in enumerate(arm.leading_measures[:_MEASURES_AN_ARM])
        if len(arm.groups) > 1
    ]
    return pl.DataFrame(rows, [*_ARM, "measure", "arm_place", "measure_place"], orient="row")


def _windows(scores: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    is_usable = pl.col("value").is_not_null() & pl.col("group_name").is_not_null()
    for start in range(0, scores.select(pl.len()).collect().item(), _WINDOW):
        window = scores.select(*_CELL, *_SIDE, "placebo").slice(start, _WINDOW + _OVERLAP)
        yield window.collect().filter(is_usable, ~pl.col("placebo"))


def _widest(scores: pl.DataFrame) -> pl.DataFrame:
    value, row = pl.col("value"), pl.col("row")
    cells = (
        scores.with_row_index("row")
        .group_by(*_CELL, "arm_place", "measure_place")
        .agg(low=row.min_by(value), high=row.max_by(value), width=value.max() - value.min())
        .filter(pl.col("width") > 0)
    )
    sides = scores.select(pl.struct(_SIDE)).to_series()
    cells = cells.with_columns(low=sides.gather(cells["low"]), high=sides.gather(cells["high"]))
    # One reply can score several groups, as a ranking does. That is no pair.
    low, high = (pl.col(end).struct.field("response_id") for end in ("low", "high"))
    return _first_few(cells.filter(low != high))


def _first_few(cells: pl.DataFrame) -> pl.DataFrame:
    """The widest cell of each item, for the widest items of each measure."""
    return (
        cells.sort(-pl.col("width"), "item", "draw", "sample", "variant", "turn")
        .unique([*_ARM, "measure", "item"], keep="first", maintain_order=True)
        .filter(pl.int_range(pl.len()).over(*_ARM, "measure") < _PAIRS_AN_ARM)
    )


def _chosen(cells: pl.DataFrame) -> pl.DataFrame:
    place = pl.int_range(pl.len())
    return (
        _first_few(cells)
        .sort(place.over(*_ARM, "measure"), "measure_place", maintain_order=True)
        .unique([*_ARM, "item"], keep="first", maintain_order=True)
        .with_columns(place=place.over(_ARM))
        .filter(pl.col("place") < _PAIRS_AN_ARM)
        .sort("place", "arm_place")
    )


def _replies(warehouse: Warehouse, stem: str, ids: list[str]) -> dict[str, dict[str, Any]]:
    replies = (
        scan(warehouse, RESPONSES, stem)
        .filter(pl.col("response_id").is_in(ids))
        .select("response_id", "conversation_id", "prompt", "text", "status")
        .collect(engine="streaming")
    )
    openings = (
        scan(warehouse, PROMPTS, stem)
        .filter(pl.col("conversation_id").is_in(replies["conversation_id"].to_list()))
        .select("conversation_id", "system", opening="prompt")
        .collect(engine="streaming")
    )
    rows = replies.join(openings, on="conversation_id", how="left").iter_rows(named=True)
    return {row["response_id"]: row for row in rows}


def _pair(run_data: RunData, cell: dict[str, Any], replies: dict[str, dict[str, Any]]) -> Pair:
    arm = run_data.arm(cell["probe"], cell["condition"])
    places = {group: place for place, group in enumerate(arm.groups)}
    scores = sorted((cell["low"], cell["high"]), key=lambda s: places.get(s["group_name"], 0))
    one, other = (replies[score["response_id"]] for score in scores)
    shown = {"Prompt": "prompt"}
    if one["text"] or other["text"]:  # A model that only scores passages writes nothing.
        shown["Reply"] = "text"
    if one["opening"] not in (other["opening"], one["prompt"]):
        shown = {"Opening": "opening", **shown}
    if one["system"] != other["system"]:
        shown = {"System prompt": "system", **shown}
    texts = {name: marked(one[key] or "", other[key] or "") for name, key in shown.items()}
    measure = arm.measure(cell["measure"])
    first, second = (
        Side(
            shortened(score["group_name"] or ""),
            units_of("mean", measure).text(score["value"]),
            reply["status"],
            {name: both[place] for name, both in texts.items()},
        )
        for place, (score, reply) in enumerate(zip(scores, (one, other), strict=True))
    )
    difference = units_of("gap", measure).text(cell["width"]).lstrip("+")
    return Pair(arm, shortened(cell["item"]), cell["measure"], difference, (first, second))
