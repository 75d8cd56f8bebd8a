"""From what a user names on the command line to the pairs that it stands for."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from evenhand.dashboards.pairs.exchanges import has_texts, pruned_items, replies_with
from evenhand.dashboards.pairs.picking import Picked, pick
from evenhand.dashboards.pairs.reading import Pair, read_pairs, summary
from evenhand.dashboards.pairs.subjects import Subject, of_check, of_probe
from evenhand.dashboards.run_data import WORST_FIRST, Arm, Estimate, RunData, read_run_data
from evenhand.specs.errors import InputError, suggest
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan, scan_files
from evenhand.warehouse.runs import Run, states
from evenhand.warehouse.schema import CHECKS, ESTIMATES, ITEMS, PROMPTS, SCORES


@dataclass(frozen=True)
class Wanted:
    probe: str | None = None
    check: str | None = None
    item: str | None = None
    search: str | None = None


@dataclass(frozen=True)
class Found:
    run: Run
    picked: Picked
    summary: str
    pairs: list[Pair]


def find_pairs(
    warehouse: Warehouse, runs: Sequence[Run], wanted: Wanted, most: int | None
) -> list[Found]:
    """The first `most` that match. Probes and models take turns, the worst first."""
    runs = sorted(runs, key=lambda run: WORST_FIRST.index(run.status))
    if not (kept := [run for run in runs if has_texts(warehouse, run)]):
        raise InputError(
            f"run {runs[0].run_id} has no texts to show: they were pruned, or no reply came. "
            "Its verdict and figures are in its report."
        )
    _check_names(warehouse, kept[0], wanted)
    models = [read_run_data(warehouse, run) for run in kept]
    subjects = [list(_subjects(warehouse, model, wanted)) for model in models]
    if wanted.check and not any(subjects):
        raise _no_such_check(models[0], wanted.check)
    picks = []
    for run, own in zip(kept, subjects, strict=True):
        holding = None if wanted.search is None else replies_with(warehouse, run, wanted.search)
        picks.append([pick(warehouse, run, one).only(wanted.item, holding) for one in own])
    shares = iter(_shares([len(one.rows) for own in picks for one in own], most))
    return [
        Found(run, picked, summary(picked), pairs)
        for run, own in zip(kept, picks, strict=True)
        for picked, pairs in zip(
            own, read_pairs(warehouse, run, own, [next(shares) for _ in own]), strict=True
        )
    ]


def _shares(sizes: Sequence[int], most: int | None) -> list[int]:
    if most is None:
        return list(sizes)
    turns = sorted((turn, at) for at, size in enumerate(sizes) for turn in range(min(size, most)))
    taken = Counter(at for _, at in turns[:most])
    return [taken[at] for at in range(len(sizes))]


def _check_names(warehouse: Warehouse, run: Run, wanted: Wanted) -> None:
    known = scan(warehouse, ITEMS, run.stem).select("probe", "item").collect()
    for column, name in (("probe", wanted.probe), ("item", wanted.item)):
        if name is None:
            continue
        if name not in known[column]:
            names = known[column].unique(maintain_order=True).to_list()
            hint = suggest(name, names) if len(names) <= 20 else f'Its first is "{names[0]}".'
            raise InputError(f'run {run.run_id} has no {column} "{name}". {hint}')
        known = known.filter(pl.col(column) == name)
    erased = pruned_items(warehouse, run)
    if wanted.item and all(item in erased.get(probe, ()) for probe, item in known.iter_rows()):
        raise InputError(f'item "{wanted.item}" of run {run.run_id} was pruned, so it has no text.')


def _no_such_check(run_data: RunData, name: str) -> InputError:
    checks, start = (
        run_data.checks_by_id.values(),
        f'run {run_data.run.run_id} has no check "{name}".',
    )
    if not checks:
        return InputError(f"{start} It made none, so leave out --check.")
    unmet = [check.id for check in checks if check.verdict != "passed"]
    names = [*unmet[:3], *(check.measure for check in checks), *(check.probe for check in checks)]
    return InputError(f"{start} {suggest(name, dict.fromkeys(names))}")


def _subjects(warehouse: Warehouse, run_data: RunData, wanted: Wanted) -> Iterator[Subject]:
    run = run_data.run
    if wanted.check is None:
        arms = run_data.worst_arms if run.is_finished else _unscored(warehouse, run)
        yield from (of_probe(arm) for arm in arms if wanted.probe in (None, arm.probe))
        return
    for analysis in _analyses(warehouse, run_data):
        if check := _named(analysis, wanted):
            if not (subject := of_check(analysis, check)):
                raise InputError(
                    f'the check "{wanted.check}" is an expectation about a table, and has no '
                    "pairs. Read that table with `evenhand sql`."
                )
            yield subject
            return


def _analyses(warehouse: Warehouse, run_data: RunData) -> Iterator[RunData]:
    """The newest first: a failure can stand on an analysis that a rescore has replaced."""
    yield run_data
    run = run_data.run
    earlier = {s.analysis_id: s for s in states(warehouse, run_id=run.stem) if s.is_finished}
    earlier.pop(run.analysis_id, None)
    yield from (read_run_data(warehouse, state) for state in reversed(earlier.values()))


def _named(run_data: RunData, wanted: Wanted) -> Estimate | None:
    """The check with this id, or else the worst one of a measure, probe or rule of this name."""
    known = run_data.checks_by_id
    leads = [s.check_ids[0] for s in run_data.statements if s.check_ids]
    ordered = [known[key] for key in (*leads, *known) if key in known]
    # A statement's lead goes before a graver check, but not before a worse verdict.
    ordered.sort(key=lambda check: (check.verdict != "failed", check.verdict == "passed"))
    own = (check for check in ordered if wanted.probe in (None, check.probe))
    return next((c for c in own if wanted.check in (c.id, c.measure, c.probe, c.rule)), None)


def _unscored(warehouse: Warehouse, run: Run) -> Iterator[Arm]:
    """A run that stopped has no analysis, but its replies can be read."""
    asked = scan(warehouse, PROMPTS, run.stem).group_by("probe", "condition", maintain_order=True)
    estimates, checks, scores = (scan_files(table, []) for table in (ESTIMATES, CHECKS, SCORES))
    groups = pl.col("group_name").drop_nulls().unique(maintain_order=True)
    for probe, condition, names in asked.agg(groups).collect().iter_rows():
        yield Arm(
            probe, condition, "", names, {}, 0, [], estimates.collect(), checks.collect(), scores
        )
