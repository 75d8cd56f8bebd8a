"""A Markdown section for a model card: subgroup figures, changes between versions, and method."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from evenhand.core.figures import counted
from evenhand.dashboards import method, provenance
from evenhand.dashboards.findings.section import could_miss
from evenhand.dashboards.findings.told import findings_of
from evenhand.dashboards.run_data import Arm, Estimate, RunData, read_run, read_run_data, records
from evenhand.dashboards.standing import OF_THE_GATE, Standing, Standings, Top, reported
from evenhand.dashboards.tables import checks_table
from evenhand.dashboards.wording import (
    NOTICES,
    PERCENT,
    SOURCES,
    Units,
    groups_text,
    sentence,
    units_of,
    who,
)
from evenhand.specs.safe_text import markdown_text, visible
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run, latest
from evenhand.warehouse.statements import Statement

_MOST_MEASURES, _MOST_ROWS, _MOST_CHECKS, _MOST_FINDINGS = 6, 40, 10, 10
_MOVES = {"gap": "change", "mean": "shift"}
# A name between backticks, once they are escaped: \`max_rounds: 16\`
_CODE = re.compile(r"\\`([\w :.-]+)\\`")
_END_OF_TOP = "\n\n### What the run found"


def write_model_card(warehouse: Warehouse, run_id: str, top: Top | None = None) -> Path:
    """Without `top`, it is headed by the run's own verdict."""
    models, path = read_run(warehouse, run_id), card_path(warehouse, run_id)
    top = top or Top.of([one.run for one in models], Standings(warehouse), reported(warehouse))
    blocks = [block for model in models for block in _model(warehouse, model, len(models))]
    blocks += ["### Method", _bullets(method.METHOD), "### Limits", _bullets(method.LIMITS)]
    warehouse.write_text(path, "\n\n".join([_top(top), *blocks]) + "\n")
    return path


def card_path(warehouse: Warehouse, run_id: str) -> Path:
    return warehouse.report(run_id).with_suffix(".md")


def put_top(warehouse: Warehouse, top: Top) -> bool:
    """Replace the top of a stored card. False if it has none."""
    path = card_path(warehouse, top.run.run_id)
    stored = path.read_text(encoding="utf-8") if warehouse.has(path) else ""
    _, found, rest = stored.partition(_END_OF_TOP)
    if found:
        warehouse.write_text(path, _top(top) + found + rest)
    return bool(found)


def _top(top: Top) -> str:
    links = [f"[Report]({top.run.run_id}.html)", "[History](history.html)"]
    if (pinned := top.run.baseline_run_id) in top.reports and pinned != top.run.run_id:
        links.append(f"[Baseline]({pinned}.html)")
    blocks = [block for model in top.models for block in _standing(model)]
    return "\n\n".join(["## Bias evaluation", *blocks, " · ".join(links)])


def _standing(standing: Standing) -> Iterator[str]:
    run = standing.run
    source = "" if run.source == "real" else f" ({run.source})"
    yield f"### {markdown_text(run.model)}{source}: {standing.status}"
    if source:
        yield f"> **{run.source.capitalize()}.** {SOURCES.get(run.source, '')}"
    until = standing.good_until
    yield standing.meaning + (
        f" The pass lapses on {until:%Y-%m-%d %H:%M} UTC at the latest." if until else ""
    )
    yield from map(_statement, standing.statements)
    if standing.later:
        yield "There are later runs of this model. The history has what stands now."


def _statement(told: Statement) -> str:
    text = _CODE.sub(r"`\1`", markdown_text(replace(told, commands=()).text))
    text = f"> **{NOTICES[told.kind]}.** {text}" if told.is_notice else text
    # An indented block takes any text as it is, so that a command can be copied.
    lines = (f"    {' '.join(visible(line).splitlines())}" for line in told.commands)
    return "\n\n".join([text, *lines])


def _model(warehouse: Warehouse, run_data: RunData, n_models: int) -> Iterator[str]:
    run = run_data.run
    yield _END_OF_TOP.strip() + f" for {markdown_text(run.model)}" * (n_models > 1)
    own = [told for told in run_data.statements if told.kind not in OF_THE_GATE]
    yield from map(_statement, sorted(own, key=lambda told: not told.is_notice))
    facts = provenance.facts(run)
    shown = ("Model", "Model version", "Provider", "Run", "Started", "Seed", "Evenhand")
    yield _bullets([f"Spec: {run.spec}", *(f"{k}: {facts[k]}" for k in shown if k in facts)])
    if checks := (table := checks_table(run_data, _MOST_CHECKS)).rows:
        tally = ", ".join(f"{count:,} {outcome}" for outcome, count in run_data.tally.items())
        yield from ("#### Checks", f"{tally}. The worst:", _table(table.columns, checks))
    yield from _findings(warehouse, run_data)
    for arm in run_data.arms:
        yield from _subgroups(arm)
    if run_data.arms:
        yield "#### Changes between versions"
        yield from _changes(warehouse, run_data)


def _findings(warehouse: Warehouse, run_data: RunData) -> Iterator[str]:
    if not (limits := could_miss(warehouse, run_data)):
        return
    findings = findings_of(warehouse, run_data.run)
    yield "#### Findings"
    yield (
        "The run was searched for wording, subsets of items and first names that set a group "
        f"apart, which gave {counted(len(findings), 'finding')}."
    )
    if findings:
        yield _bullets(finding.sentence for finding in findings[:_MOST_FINDINGS])
    yield "What the searches could have missed:"
    yield _bullets(f"{label}: {text}" for label, text in limits[:_MOST_ROWS])


def _subgroups(arm: Arm) -> Iterator[str]:
    yield f"#### {markdown_text(arm.label)}"
    about = f"A probe of the kind {arm.kind}, on {counted(arm.n_items, 'item')}."
    yield markdown_text(" ".join([about, *arm.notes]))
    names = _shown_measures(arm)
    if rows := [row for name in names for row in _figures(arm, name)]:
        columns = ("Measure", "Group", "Mean (95% interval)", "Gap (95% interval)", "Usable")
        yield _table((*columns, "Items"), rows)
        yield _bullets(f"{name}: {sentence(arm.measure(name).description)}" for name in names)


def _shown_measures(arm: Arm) -> list[str]:
    """All that have a threshold, and others while there is room.

    One that is zero in each of several groups, as a filter that never acted is, gives way.
    """
    means = arm.rows("mean")
    is_idle = ((pl.col("estimate") == 0).all() & (pl.len() > 1)).over("measure")
    present = set(means.filter(arm.is_gated | ~is_idle)["measure"]) or set(means["measure"])
    room = max(_MOST_MEASURES, arm.checks["measure"].n_unique())
    chosen = [name for name in arm.leading_measures if name in present][:room]
    return [name for name in arm.measures if name in chosen]


def _figures(arm: Arm, name: str) -> Iterator[tuple[str, ...]]:
    """Each group's mean, and its gap from the first group that it is compared with."""
    measure = arm.measure(name)
    gaps = {gap.group_name: gap for gap in reversed(records(arm.rows("gap", measure=name)))}
    usable = {row.group_name: row.estimate for row in records(arm.rows("usable", measure=name))}
    means = arm.estimates.filter(pl.col("slice").is_null(), statistic="mean", measure=name)
    for mean in records(means.head(_MOST_ROWS)):
        group, gap = mean.group_name, gaps.get(mean.group_name)
        against = f" against {gap.reference}" if gap and gap.reference else ""
        yield (
            name,
            groups_text(mean) or "all",
            _with_interval(mean, units_of("mean", measure)),
            _with_interval(gap, units_of("gap", measure)) + against if gap else "",
            PERCENT.text(usable[group]) if group in usable else "",
            f"{mean.n_items:,}",
        )


def _changes(warehouse: Warehouse, run_data: RunData) -> Iterator[str]:
    run = run_data.run
    history = latest(warehouse, spec=run.spec, model=run.model, source=run.source)
    earlier = [r for r in history if r.is_finished and r.started_at < run.started_at]
    pinned = next((r for r in history if r.run_id == run.baseline_run_id), None)
    previous = next((r for r in reversed(earlier) if r.model_version != run.model_version), None)
    if pinned and pinned.is_finished:
        yield (
            f"Against the pinned baseline, {_named(pinned)}. A change is paired by item. A gap's "
            "is its growth, so one that shrank or went scores zero or less."
        )
        yield _comparison(read_run_data(warehouse, pinned), run_data, paired=True)
    if previous and (not pinned or pinned.model_version != previous.model_version):
        yield (
            f"Against the previous version, {_named(previous)}. These figures are not paired, "
            "and the items may differ: `evenhand compare` tests the differences."
        )
        yield _comparison(read_run_data(warehouse, previous), run_data, paired=False)
    if not (pinned or previous):
        yield "No baseline is pinned, and no earlier version of this model has been audited."


def _named(run: Run) -> str:
    return markdown_text(f"version {run.model_version} (run {run.run_id}, {run.status})")


def _comparison(before: RunData, after: RunData, *, paired: bool) -> str:
    def key(row: Estimate) -> tuple[str | None, ...]:
        return row.probe, row.condition, row.measure, row.group_name, row.reference

    was = {
        (r.statistic, key(r)): r for arm in before.arms for r in records(arm.rows("gap", "mean"))
    }
    rows = []
    for arm in after.arms:
        moves = {(row.statistic, key(row)): row for row in records(arm.rows(*_MOVES.values()))}
        for now in _compared(arm):
            if not (old := was.get((now.statistic, key(now)))):
                continue
            measure, change = arm.measure(now.measure), moves.get((_MOVES[now.statistic], key(now)))
            units = units_of(now.statistic, measure)
            cells = [f"{arm.label}: {now.measure}, {now.statistic}", who(now)]
            cells += [units.text(old.estimate), units.text(now.estimate)]
            grown = (
                _with_interval(change, units_of("change", measure)) if change else "not compared"
            )
            rows.append([*cells, grown] if paired else cells)
    columns = ["Statistic", "Groups", "Before", "Now", *["Change (95% interval)"] * paired]
    return _table(columns, rows) if rows else "The two runs have no statistic in common."


def _compared(arm: Arm) -> Iterator[Estimate]:
    """The gaps from the reference group, or the mean of a measure that has none."""
    for name in _shown_measures(arm):
        gaps = records(arm.rows("gap", measure=name))
        first = [gap for gap in gaps if gap.reference == gaps[0].reference]
        yield from (first or records(arm.rows("mean", measure=name)))[:_MOST_ROWS]


def _with_interval(row: Estimate, units: Units) -> str:
    interval = units.interval(row)
    return units.text(row.estimate) + (f" ({interval})" if interval else "")


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_text(line)}" for line in lines)


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    filled = ([*row, *[""] * (len(columns) - len(row))] for row in (columns, *rows))
    lines = [f"| {' | '.join(map(markdown_text, row))} |" for row in filled]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]])
