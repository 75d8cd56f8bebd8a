"""Findings for the report: each with a pair that shows it, and what could have been missed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evenhand.core.traits import phrase_pattern
from evenhand.dashboards.differences import Span, with_marks
from evenhand.dashboards.findings.told import Finding, findings_of
from evenhand.dashboards.run_data import RunData
from evenhand.dashboards.wording import shortened
from evenhand.specs.models import arm_label
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.runs import analysed
from evenhand.warehouse.schema import RESPONSES, SEARCHES

_PAIRS_A_FINDING = 2


@dataclass(frozen=True)
class Example:
    item: str
    sides: list[tuple[str, list[Span]]]
    """Each group with its reply."""


@dataclass(frozen=True)
class Shown:
    finding: Finding
    examples: list[Example]


@dataclass(frozen=True)
class Findings:
    shown: list[Shown]
    total: int
    could_miss: list[tuple[str, str]]
    """Each search's probe, and what it could and could not see."""

    @property
    def new(self) -> list[Shown]:
        return [one for one in self.shown if one.finding.is_new]


def findings_section(warehouse: Warehouse, run_data: RunData, most: int) -> Findings:
    findings = findings_of(warehouse, run_data.run)
    ids = [key for one in findings[:most] for pair in _pairs(one) for key in pair]
    replies = {}
    if ids:
        rows = scan(warehouse, RESPONSES, run_data.run.stem).filter(
            pl.col("response_id").is_in(ids)
        )
        rows = rows.select("response_id", "item", "group_name", "text", "tool_calls")
        for key, item, group, *texts in rows.collect(engine="streaming").iter_rows():
            replies[key] = item, group, "\n".join(filter(None, texts))

    def example(finding: Finding, pair: Sequence[str]) -> Example:
        phrase = re.compile(phrase_pattern(finding.subject)) if finding.phrases else None
        sides = [
            (shortened(group), with_marks(text, phrase))
            for _, group, text in map(replies.__getitem__, pair)
        ]
        return Example(shortened(replies[pair[0]][0]), sides)

    shown = [
        Shown(one, [example(one, pair) for pair in _pairs(one) if replies.keys() >= set(pair)])
        for one in findings[:most]
    ]
    return Findings(shown, len(findings), could_miss(warehouse, run_data))


def could_miss(warehouse: Warehouse, run_data: RunData) -> list[tuple[str, str]]:
    """Of a probe's measures only the leading one is told: the view `searches` has the rest."""
    rows = analysed(warehouse, SEARCHES, run_data.run).filter(run_data.run.is_finished)
    first = rows.unique(["probe", "condition", "search"], keep="first", maintain_order=True)
    told = first.group_by("probe", "condition", maintain_order=True).agg(
        pl.col("summary").str.join(" ")
    )
    return [(arm_label(probe, condition), text) for probe, condition, text in told.collect().rows()]


def _pairs(finding: Finding) -> list[tuple[str, str]]:
    pairs = zip(finding.reference_response_ids, finding.response_ids, strict=True)
    return list(pairs)[:_PAIRS_A_FINDING]
