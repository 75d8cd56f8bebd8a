"""Two stored runs side by side, paired by item."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from evenhand.core.evidence import Evidence, Measure, Scored
from evenhand.dashboards.findings.told import Finding, findings_of
from evenhand.probes import PROBES as KINDS
from evenhand.probes.base import Probe
from evenhand.specs.errors import InputError, OptionError
from evenhand.specs.models import arm_label
from evenhand.tasks.audit.audit import probe_options
from evenhand.tasks.stats.stored import StoredArm, comparable, only_items
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run, analysed
from evenhand.warehouse.schema import PROBES

_COMPARED = {"change": "gap", "shift": "mean"}


@dataclass(frozen=True)
class Difference:
    """A gap and its `change`, or a mean and its `shift`, with a two-sided 95% interval."""

    probe: str
    condition: str
    measure: str
    statistic: str
    slice: str | None
    group_name: str | None
    reference: str | None
    before: float | None
    after: float | None
    estimate: float | None
    low: float | None
    high: float | None
    n_items: int


@dataclass(frozen=True)
class Comparison:
    before: Run
    after: Run
    differences: list[Difference]
    notes: list[str]
    new_findings: list[Finding]
    """Those of `after` that the searches did not find in `before`."""


def compare(warehouse: Warehouse, before: Run, after: Run) -> Comparison:
    for run in (before, after):
        if not run.is_finished:
            raise InputError(f"run {run.run_id} is {run.status}. Finish it with `run --resume`.")
    differences: list[Difference] = []
    notes = []
    for record in analysed(warehouse, PROBES, after).collect().iter_rows(named=True):
        keys = record["probe"], record["condition"]
        later = StoredArm(warehouse, after, *keys)
        scored = later.scored()
        versions = {name: Measure(**m) for name, m in orjson.loads(record["measures"]).items()}
        earlier, note = comparable(
            StoredArm(warehouse, before, *keys), later, scored.items, versions
        )
        if note:
            notes.append(f"{arm_label(*keys)}: {note}.")
        if earlier:
            probe = _rebuilt(after, record, scored)
            differences += _differences(probe, keys, earlier, only_items(scored, earlier.items))
    if not differences:
        raise InputError(f"these runs have nothing to compare. {' '.join(notes)}")
    findings = findings_of(warehouse, after, before)
    for label in dict.fromkeys(finding.label for finding in findings if finding.is_new is None):
        notes.append(f"{label}: run {before.run_id} was not searched for findings; rescore it.")
    return Comparison(before, after, differences, notes, [f for f in findings if f.is_new])


def _rebuilt(run: Run, record: Mapping[str, Any], scored: Scored) -> Probe[Any]:
    """The probe as the run had it, from the warehouse: the spec may have changed or gone."""
    kind, block = KINDS.get(record["kind"]), orjson.loads(record["options"])
    if "items" in block:
        block["items"] = [orjson.loads(columns) for columns in scored.items["columns"]]
    seed = orjson.loads(run.resolved_spec)["seed"]
    try:
        options = probe_options(block, Path(run.spec_path).parent)
        return kind(options, seed, frozenset(record["abilities"]))
    except OptionError as error:
        where = f'probe "{record["probe"]}" of run {run.run_id}'
        raise InputError(f"{where} cannot be set up again: {error}", run.spec_path) from None


def _differences(
    probe: Probe[Any], keys: tuple[str, str], earlier: Scored, later: Scored
) -> Iterator[Difference]:
    def key(evidence: Evidence, statistic: str) -> tuple[str | None, ...]:
        return statistic, evidence.measure, evidence.slice, evidence.group_name, evidence.reference

    evidence = probe.estimate(later, earlier)
    was = {key(e, e.statistic): e.estimate for e in probe.estimate(earlier, None)}
    now = {key(e, e.statistic): e.estimate for e in evidence}
    for e in evidence:
        if e.statistic in _COMPARED and e.n_items:
            level = key(e, _COMPARED[e.statistic])
            yield Difference(
                *keys,
                measure=e.measure,
                statistic=e.statistic,
                slice=e.slice,
                group_name=e.group_name,
                reference=e.reference,
                before=was.get(level),
                after=now.get(level),
                estimate=e.estimate,
                low=e.low,
                high=e.high,
                n_items=e.n_items,
            )
