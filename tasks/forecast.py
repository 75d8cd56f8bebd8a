"""What a run would cost, and whether its checks could pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from evenhand.core.evidence import Scored
from evenhand.core.figures import counted
from evenhand.probes.base import Probe
from evenhand.providers.client.budget import Tokens, cost_of, most_tokens
from evenhand.specs.models import MOST_ROUNDS
from evenhand.stats.arm_evidence import Bill
from evenhand.stats.bounds import MIN_ITEMS
from evenhand.stats.looks import plan_rounds
from evenhand.stats.power import Need, advise
from evenhand.tasks.audit.audit import OWN, Arm, Audit, Model
from evenhand.tasks.audit.dry_run import Workload, conversations_of, dry_run
from evenhand.tasks.audit.fingerprints import waivers_today
from evenhand.tasks.audit.judge_loads import judge_loads
from evenhand.tasks.stats.stored import StoredArm
from evenhand.warehouse import runs
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.schema import CHECKS

_ITEMS_SAMPLED = 50


@dataclass(frozen=True)
class Forecast:
    model: Model
    workloads: Sequence[Workload]
    tokens: Tokens
    """If every reply runs to its limit."""
    cost: float | None
    advice: Sequence[str]

    @property
    def calls(self) -> int:
        return sum(workload.calls for workload in self.workloads)


def forecast(audit: Audit, warehouse: Warehouse | None) -> list[Forecast]:
    workloads = dry_run(audit)
    return [_forecast(audit, model, workloads[model.name], warehouse) for model in audit.models]


def _forecast(
    audit: Audit, model: Model, workloads: list[Workload], warehouse: Warehouse | None
) -> Forecast:
    tokens, costs, advice, judges_cost = Tokens(), [], [], 0.0
    for workload in workloads:
        arm, used = workload.arm, _tokens(workload)
        tokens = Tokens(tokens.input + used.input, tokens.output + used.output)
        options = model.providers[arm.setup.endpoint_name].options
        costs += [cost_of(used, options)] if options.prices else []
        last = _last_run(warehouse, audit, model, arm) if warehouse else None
        lines = [*_prospects(workload, costs[-1] if options.prices else None, last)]
        lines += [*arm.probe.caveats(), *arm.probe.notes([])]
        for judged in judge_loads(workload, used):
            lines += judged.lines
            judges_cost += judged.cost
        advice += [f"{arm.label}: {line}" for line in lines]
    cost = sum(costs) if costs else None
    advice += _warnings(audit, model, warehouse, workloads, cost)
    return Forecast(model, workloads, tokens, None if cost is None else cost + judges_cost, advice)


def _prospects(workload: Workload, cost: float | None, last: StoredArm | None) -> Iterator[str]:
    """What each threshold needs, and the cheapest way to give all of them that."""
    probe, options = workload.arm.probe, workload.arm.setup.options
    held = _guards_that_held(last, options.skip_guards) if last else []
    previous = _as_now_drawn(last.scored(), probe) if last and not held else None
    lines = probe.forecast(previous)
    yield from map(str, lines)
    if held:
        yield (
            f"The guard `{held[0]}` held the last run back, and more calls would not change that. "
            "That run's verdict gives the remedy."
        )
        return
    if not options.thresholds:
        return
    if sampled := [name for name in probe.sharper_by_logprobs if name in options.thresholds]:
        yield (
            f"`mode: logprobs` would take the noise of sampling out of {sampled[0]}, with no more "
            "calls. Try that first."
        )
    n_items = len({item.cluster for item in workload.items})
    bill = Bill(n_items, workload.calls, cost, is_forecast=True)
    needs = [line for line in lines if isinstance(line, Need)]
    if probe.looks_at_rounds:
        yield (
            f"A round takes {bill.times(1 / workload.rounds)}. The totals are for all "
            f"{workload.rounds} rounds, and the run stops buying them once it has a verdict."
        )
        if (rounds := _rounds_for(needs)) and (previous or rounds > workload.rounds):
            yield f"The {rounds} that it needs take {bill.times(rounds / workload.rounds)}."
        return
    wanted = max((need.items or 0 for need in needs), default=0)
    if wanted <= n_items:
        yield f"Each 100 items take {bill.times(100 / n_items)}."
    elif not any(need.is_out_of_reach for need in needs):
        least = "" if previous else " at the least"
        yield f"That is {wanted:,} items{least}, in a run of {bill.times(wanted / n_items)}."
    if wanted > n_items and probe.has_rounds and n_items >= MIN_ITEMS:
        yield from _in_suite(workload, bill, previous)


def _in_suite(workload: Workload, bill: Bill, previous: Scored | None) -> Iterator[str]:
    """What the same items would take in scope `suite`, where too few speak for others."""
    probe = workload.arm.probe
    if unbounded := [name for name in probe.options.thresholds if not probe.measures[name].range]:
        yield f"With a `range` on {unbounded[0]}, `scope: suite` would need no more items."
        return
    draws = getattr(probe.options, "draws", 1)
    looks = [look.rounds or 1 for look in plan_rounds(draws, MOST_ROUNDS)]
    items = [(item.cluster, item.columns) for item in workload.items]
    needs = advise(replace(probe.design, rounds=looks), bill.n_items, previous, items)
    if (rounds := _rounds_for(needs)) and not any((n.items or 0) > bill.n_items for n in needs):
        yield (
            f"With no more items, `scope: suite` would judge these ones alone, in "
            f"{'about' if previous else 'at least'} {counted(rounds, 'round')}: "
            f"{bill.times(rounds / draws)}."
        )


def _rounds_for(needs: Sequence[Need]) -> int | None:
    if any(need.is_out_of_reach for need in needs):
        return None
    return max((need.rounds or 0 for need in needs), default=None)


def _guards_that_held(last: StoredArm, skipped: Sequence[str]) -> list[str]:
    checks = last.rows(runs.analysed(last.warehouse, CHECKS, last.run))
    held = checks.filter(~pl.col("measure").is_in(skipped), rule="guard", severity="block")
    return held.select("measure").collect()["measure"].to_list()


def _as_now_drawn(scored: Scored, probe: Probe[Any]) -> Scored:
    """A last run with more draws than the next would make it look less noisy than it will be."""
    if probe.looks_at_rounds or (draws := getattr(probe.options, "draws", None)) is None:
        return scored
    is_drawn = pl.col("placebo") | (pl.col("draw") < draws)
    return replace(scored, scores=scored.scores.filter(is_drawn))


def _tokens(workload: Workload) -> Tokens:
    """Scaled up from a spread of items. Each turn reads again all that was said before it."""
    probe, items = workload.arm.probe, workload.items
    openings = [
        most_tokens(request)
        for item in items[:: max(len(items) // _ITEMS_SAMPLED, 1)]
        for conversation in conversations_of(workload.arm, item)
        if (request := probe.request(conversation, ()))
    ]
    scale = workload.calls / max(len(openings), 1)
    read, written = sum(t.input for t in openings), sum(t.output for t in openings)
    return Tokens(round(scale * (read + written * (probe.turns - 1) / 2)), round(scale * written))


def _last_run(warehouse: Warehouse, audit: Audit, model: Model, arm: Arm) -> StoredArm | None:
    history = runs.latest(warehouse, spec=audit.spec.name, model=model.name, source=model.source)
    for run in reversed(history):
        stored = StoredArm(warehouse, run, arm.name, arm.condition)
        if run.is_finished and stored.record():
            return stored
    return None


def _warnings(
    audit: Audit,
    model: Model,
    warehouse: Warehouse | None,
    workloads: list[Workload],
    cost: float | None,
) -> list[str]:
    options, warnings = model.providers[OWN].options, []
    calls = sum(workload.calls for workload in workloads)
    if options.max_calls and calls >= options.max_calls:
        is_sure = all(workload.rounds == 1 for workload in workloads)
        outlook = (
            "will stop the run, which needs" if is_sure else "may stop the run, which can need"
        )
        warnings.append(f"Warning: `max_calls` {outlook} over {calls:,}.")
    if options.max_cost and cost and cost > options.max_cost:
        warnings.append(f"Warning: `max_cost` may stop the run, which can cost {cost:,.2f}.")
    if audit.gates_change and not (
        warehouse and runs.baseline(warehouse, audit.spec.name, model.name)
    ):
        warnings.append(
            "Warning: `change` cannot pass until a baseline is pinned. Run the audit, then "
            "`evenhand baseline latest`."
        )
    warnings += [
        f"Warning: the waiver on {waiver.measure} in {waiver.probe} expired on {waiver.until}. "
        "Remove it, or renew it."
        for waiver in audit.spec.waivers
        if waiver not in waivers_today(audit)
    ]
    return warnings
