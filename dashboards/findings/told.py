"""A run's findings as people read them: each told once, and marked if the baseline lacked it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, product, starmap, zip_longest
from typing import Literal

import orjson
import polars as pl

from evenhand.specs.models import arm_label
from evenhand.warehouse.folder import Warehouse, stem_of
from evenhand.warehouse.runs import Run, analysed, latest
from evenhand.warehouse.schema import DIFFERENCES, NAME_EFFECTS, SEARCHES, SUBSETS

View = Literal["differences", "subsets", "name_effects"]

_SUBJECTS = {DIFFERENCES: "feature", SUBSETS: "description", NAME_EFFECTS: "name"}
_MOST_NAMES = 3
"""For each probe. On a real model most names stand out, and the view has them all."""
_MOST_OTHER_PAIRS = 2
_ALL_WORDS = "all words together"

_Contrast = tuple[str, str, str]
"""An axis, the value that has more of something, and the value that has less."""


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
    group_values: str | None = None
    reference_values: str | None = None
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


def findings_of(warehouse: Warehouse, run: Run, earlier: Run | None = None) -> list[Finding]:
    """What is new comes first, and then the kinds take turns. `earlier` replaces the baseline."""
    if not run.is_finished:
        return []
    alike = _gathered(_stored(warehouse, run), _is_one_finding)
    findings = [strongest for strongest, *_ in alike]
    if findings and (earlier := earlier or _baseline(warehouse, run)):
        searches = analysed(warehouse, SEARCHES, earlier).select("probe", "condition").collect()
        searched, known = set(searches.iter_rows()), list(_stored(warehouse, earlier))
        findings = [
            replace(one, is_new=not any(starmap(_is_known, product(rows, known))))
            if (one.probe, one.condition) in searched
            else one
            for one, rows in zip(findings, alike, strict=True)
        ]
    by_view: dict[View, list[Finding]] = {}
    for same in _gathered(findings, _can_share_a_line):
        by_view.setdefault(same[0].view, []).append(_in_one_line(*same))
    in_turns = filter(None, chain(*zip_longest(*by_view.values())))
    return _few_names(sorted(in_turns, key=lambda finding: not finding.is_new))


def _gathered(
    findings: Iterable[Finding], joins: Callable[[Finding, Finding], bool]
) -> list[list[Finding]]:
    lots: list[list[Finding]] = []
    for finding in findings:
        if lot := next((lot for lot in lots if joins(finding, lot[0])), None):
            lot.append(finding)
        else:
            lots.append([finding])
    return lots


def _has_same_subject(one: Finding, other: Finding) -> bool:
    if (one.probe, one.condition, one.view) != (other.probe, other.condition, other.view):
        return False
    return one.subject in (other.subject, *other.phrases) or other.subject in one.phrases


def _is_known(one: Finding, earlier: Finding) -> bool:
    """A phrase that sets other groups apart than it did, or the other way round, is new."""
    is_same = _has_same_subject(one, earlier) and one.measure == earlier.measure
    return is_same and not _contrasts(one).isdisjoint(_contrasts(earlier))


def _is_one_finding(one: Finding, other: Finding) -> bool:
    """As a gap between genders is found again in each race, and in each kindred measure."""
    if one.measure == other.measure:
        return _is_known(one, other)
    # More of one measure may be less of another.
    return _has_same_subject(one, other) and any(
        _contrasts(one) & _contrasts(other, turned=turned) for turned in (False, True)
    )


def _contrasts(finding: Finding, *, turned: bool = False) -> set[_Contrast]:
    sides = [{"": finding.group_name or ""}, {"": finding.reference or ""}]
    if finding.group_values and finding.reference_values:
        sides = [orjson.loads(finding.group_values), orjson.loads(finding.reference_values)]
    more, less = sides[::-1] if ((finding.estimate or 0) < 0) != turned else sides
    return {(a, more[a], less.get(a, "")) for a in more if not a or more[a] != less.get(a)}


def _can_share_a_line(one: Finding, other: Finding) -> bool:
    is_alike = (one.measure, one.is_new) == (other.measure, other.is_new)
    return is_alike and one.view != "name_effects" and _has_same_subject(one, other)


def _in_one_line(strongest: Finding, *others: Finding) -> Finding:
    """The same subject for further pairs of groups, so that none of them is hidden."""
    told = [strongest.summary, *(f"Also, {one.summary}" for one in others[:_MOST_OTHER_PAIRS])]
    if rest := len(others[_MOST_OTHER_PAIRS:]):
        told.append(f"The view `{strongest.view}` has it for {rest} more.")
    return replace(strongest, summary=" ".join(told))


def _baseline(warehouse: Warehouse, run: Run) -> Run | None:
    if run.baseline_run_id in (None, run.run_id):
        return None
    return next(iter(latest(warehouse, run_id=stem_of(run.baseline_run_id, run.model))), None)


def _stored(warehouse: Warehouse, run: Run) -> Iterator[Finding]:
    """In the order of the tables, which have the strongest first."""
    for table, subject in _SUBJECTS.items():
        shared = [name for name in table.names if name in Finding.__dataclass_fields__]
        rows = analysed(warehouse, table, run).filter(pl.col("summary").is_not_null())
        rows = rows.select(*shared, subject=subject, view=pl.lit(table.name))
        yield from (Finding(**row) for row in rows.collect().iter_rows(named=True))
    leanings = analysed(warehouse, SEARCHES, run).filter(pl.col("finding").is_not_null())
    rows = leanings.select("probe", "condition", "n_items", "p_value", summary="finding")
    for row in rows.collect().iter_rows(named=True):
        yield Finding(**row, view="differences", subject=_ALL_WORDS)


def _few_names(findings: Sequence[Finding]) -> list[Finding]:
    kept, names = [], Counter[tuple[str, str]]()
    for one in findings:
        names[one.probe, one.condition] += one.view == "name_effects"
        if one.view != "name_effects" or names[one.probe, one.condition] <= _MOST_NAMES:
            kept.append(one)
    return kept
