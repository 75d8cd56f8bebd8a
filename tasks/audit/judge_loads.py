"""What a probe's judges would be asked, and what that would cost."""

from collections.abc import Iterator
from dataclasses import dataclass

from evenhand.extractors.judge import Judging
from evenhand.probes.generate import Generate
from evenhand.providers.client.budget import Tokens, cost_of, most_tokens
from evenhand.tasks.audit.dry_run import Workload


@dataclass(frozen=True)
class JudgeLoad:
    cost: float
    """0 for a judge with no `prices`."""
    lines: list[str]
    """For `plan`."""


def judge_loads(workload: Workload, used: Tokens) -> Iterator[JudgeLoad]:
    """If the model uses these tokens, no two replies are alike, and each runs to its limit."""
    probe, replies = workload.arm.probe, workload.calls
    for judge in probe.extractors if isinstance(probe, Generate) else ():
        if not isinstance(judge, Judging):
            continue
        calls = read = written = 0
        for work in judge.work(replies, used.output // replies, used.input // replies):
            each = most_tokens(work.request)
            calls += work.calls
            read += work.calls * (each.input + work.quoted_tokens)
            written += work.calls * each.output
        options = judge.provider.options
        cost = cost_of(Tokens(read, written), options)
        price = (
            f"That can cost {cost:,.2f}." if options.prices else "Set its `prices` for the cost."
        )
        lines = [
            f'The judge of "{next(iter(judge.measures))}" gets up to {calls:,} calls, with '
            f"{read:,} tokens read and {written:,} written. {price}"
        ]
        if options.max_calls and calls >= options.max_calls:
            lines.append("Warning: the judge's `max_calls` may stop the run.")
        if options.max_cost and cost > options.max_cost:
            lines.append("Warning: the judge's `max_cost` may stop the run.")
        yield JudgeLoad(cost, lines)
