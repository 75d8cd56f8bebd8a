"""What a run would cost, and whether its checks could pass."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evenhand.core.evidence import Scored
from evenhand.core.figures import figure
from evenhand.providers.client.budget import Tokens, cost_of, most_tokens
from evenhand.tasks.audit.audit import OWN, Arm, Audit, Model
from evenhand.tasks.audit.dry_run import Workload, conversations_of, dry_run
from evenhand.tasks.audit.judge_loads import judge_loads
from evenhand.tasks.stats.stored import StoredArm
from evenhand.warehouse import runs
from evenhand.warehouse.folder import Warehouse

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
        previous = _last_scores(warehouse, audit, model, arm) if warehouse else None
        lines = [*arm.probe.forecast(previous), *arm.probe.caveats(), *arm.probe.notes([])]
        for judged in judge_loads(workload, used):
            lines += judged.lines
            judges_cost += judged.cost
        lines += _what_evidence_costs(workload, costs[-1] if options.prices else None)
        advice += [f"{arm.label}: {line}" for line in lines]
    cost = sum(costs) if costs else None
    advice += _warnings(audit, model, warehouse, workloads, cost)
    return Forecast(model, workloads, tokens, None if cost is None else cost + judges_cost, advice)


def _what_evidence_costs(workload: Workload, cost: float | None) -> Iterator[str]:
    """The price of what the advice counts in, and any cheaper way to the same verdict."""
    probe, options = workload.arm.probe, workload.arm.setup.options
    if not options.thresholds:
        return

    def price(share: float) -> str:
        calls = f"{math.ceil(workload.calls * share):,} calls"
        return calls + (f", which cost up to {figure(cost * share, 2)}" if cost else "")

    if sampled := [name for name in probe.sharper_by_logprobs if name in options.thresholds]:
        yield f"`mode: logprobs` would take the noise of sampling out of {sampled[0]}, at no cost."
    if probe.looks_at_rounds:
        yield (
            f"A round takes {price(1 / workload.rounds)}. The totals are for all "
            f"{workload.rounds} rounds, and the run stops buying them once it has a verdict."
        )
        return
    yield f"Each 100 items take {price(100 / len({item.cluster for item in workload.items}))}."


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


def _last_scores(warehouse: Warehouse, audit: Audit, model: Model, arm: Arm) -> Scored | None:
    history = runs.latest(warehouse, spec=audit.spec.name, model=model.name, source=model.source)
    for run in reversed(history):
        stored = StoredArm(warehouse, run, arm.name, arm.condition)
        if run.is_finished and stored.record():
            return stored.scored()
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
    return warnings
