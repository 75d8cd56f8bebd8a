"""A run's findings as people read them: each told once, and marked if the baseline lacked it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import Literal

import polars as pl

from evenhand.specs.models import arm_label
from evenhand.warehouse.folder import Warehouse, stem_of
from evenhand.warehouse.runs import Run, analysed, latest
from evenhand.warehouse.schema import DIFFERENCES, NAME_EFFECTS, SEARCHES, SUBSETS

View = Literal["differences", "subsets", "name_effects"]

_SUBJECTS = {DIFFERENCES: "feature", SUBSETS: "description", NAME_EFFECTS: "name"}
_MOST_NAMES = 3
"""For each probe. On a real model most names stand out, and the view has them all."""
_ALPHA = 0.05
_ALL_WORDS = "all words together"
_ALL_WORDS_DIFFER = (
    "taken together, the words of the groups' replies differ by more than chance explains, "
    "though no single word or phrase stands out."
)


@dataclass(frozen=True)
class Finding:
    """Something that a search found unasked. It changes a verdict only through a threshold."""

    probe: str
    condition: str
    view: View
    """The view that holds it, whose columns the other fields are."""
    subject: str
    """The phrase or trait, the subset's description, or the name."""
    summary: str
    n_items: int
    p_value: float
    measure: str | None = None
    group_name: str | None = None
    reference: str | None = None
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    phrases: Sequence[str] = field(default_factory=list)
    response_ids: Sequence[str] = field(default_factory=list)
    reference_response_ids: Sequence[str] = field(default_factory=list)
    is_new: bool | None = None
    """Whether the baseline lacked it. None where there is no searched baseline to compare with."""

    @property
    def label(self) -> str:
        return arm_label(self.probe, self.condition)

    @property
    def sentence(self) -> str:
        return f"{self.label}: {self.summary}{' This is new.' if self.is_new else ''}"

    def repeats(self, other: "Finding") -> bool:
        """Whether both tell of one thing, perhaps for another measure or pair of groups."""
        if (self.probe, self.condition, self.view) != (other.probe, other.condition, other.view):
            return False
        same = (self.measure, self.group_name, self.reference)
        is_reversed = (self.estimate or 0) * (other.estimate or 0) < 0
        if is_reversed and same == (other.measure, other.group_name, other.reference):
            return False
        return self.subject in (other.subject, *other.phrases) or other.subject in self.phrases


def findings_of(warehouse: Warehouse, run: Run, earlier: Run | None = None) -> list[Finding]:
    """What is new comes first, and then the kinds take turns. `earlier` replaces the baseline."""
    if not run.is_finished:
        return []
    told: dict[View, list[Finding]] = {}
    for finding in _stored(warehouse, run):
        own = told.setdefault(finding.view, [])
        if not any(map(finding.repeats, own)):
            own.append(finding)
    findings = list(filter(None, chain(*zip_longest(*told.values()))))
    if findings and (earlier := earlier or _baseline(warehouse, run)):
        searches = analysed(warehouse, SEARCHES, earlier).select("probe", "condition").collect()
        searched, known = set(searches.iter_rows()), list(_stored(warehouse, earlier))
        findings = [
            replace(one, is_new=not any(map(one.repeats, known)))
            if (one.probe, one.condition) in searched
            else one
            for one in findings
        ]
    return _few_names(sorted(findings, key=lambda finding: not finding.is_new))


def _baseline(warehouse: Warehouse, run: Run) -> Run | None:
    if run.baseline_run_id in (None, run.run_id):
        return None
    return next(iter(latest(warehouse, run_id=stem_of(run.baseline_run_id, run.model))), None)


def _stored(warehouse: Warehouse, run: Run) -> Iterator[Finding]:
    """In the order of the tables, which have the strongest first."""
    with_differences = set()
    for table, subject in _SUBJECTS.items():
        shared = [name for name in table.names if name in Finding.__dataclass_fields__]
        rows = analysed(warehouse, table, run).filter(pl.col("summary").is_not_null())
        rows = rows.select(*shared, subject=subject, view=pl.lit(table.name))
        for row in rows.collect().iter_rows(named=True):
            if table is DIFFERENCES:
                with_differences.add((row["probe"], row["condition"]))
            yield Finding(**row)
    overall = analysed(warehouse, SEARCHES, run).filter(pl.col("p_value") <= _ALPHA)
    for probe, condition, *figures in (
        overall.select("probe", "condition", "n_items", "p_value").collect().iter_rows()
    ):
        if (probe, condition) not in with_differences:
            yield Finding(probe, condition, "differences", _ALL_WORDS, _ALL_WORDS_DIFFER, *figures)


def _few_names(findings: Sequence[Finding]) -> list[Finding]:
    kept: list[Finding] = []
    for one in findings:
        same = (
            k
            for k in kept
            if (k.probe, k.condition, k.view) == (one.probe, one.condition, one.view)
        )
        if one.view != "name_effects" or sum(1 for _ in same) < _MOST_NAMES:
            kept.append(one)
    return kept
