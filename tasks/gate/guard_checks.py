"""What the guards found, as checks and as words beside a verdict."""

from collections.abc import Iterator, Sequence

from evenhand.core.holds import Hold
from evenhand.specs.models import arm_label
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.tasks.audit.audit import Arm
from evenhand.tasks.gate.checks import Check


def guard_checks(
    arm_evidence: ArmEvidence, n_items: int, *, has_expectations: bool
) -> Iterator[Check]:
    """One for each guard that holds. It blocks if it holds back a threshold that does.

    An expectation of the spec's own may be about any probe, so with one every guard blocks.
    """
    label = arm_label(arm_evidence.probe, arm_evidence.condition)
    for name, hold in arm_evidence.holds.items():
        thresholds = arm_evidence.design.thresholds.items()
        blocks = any(hold.covers(m) and limits.severity == "block" for m, limits in thresholds)
        yield Check.unmeasured(
            probe=arm_evidence.probe,
            condition=arm_evidence.condition,
            measure=name,
            statistic="guard",
            rule="guard",
            n_items=n_items,
            severity="block" if blocks or has_expectations else "warn",
            verdict="inconclusive",
            reason=f"{label}: {_in_words(name, hold)}",
        )


def skipped_guards(arms: Sequence[Arm]) -> list[str]:
    """A sentence for each set of guards that some probes go without."""
    probes: dict[str, list[str]] = {}
    for arm in arms:
        if skipped := sorted(set(arm.setup.options.skip_guards)):
            names = ", ".join(f"`{name}`" for name in skipped)
            probes.setdefault(f"guard{'s' * (len(skipped) > 1)} {names}", []).append(arm.label)
    return [
        f"The spec switches off the {guards} for {', '.join(labels)}."
        for guards, labels in probes.items()
    ]


def _in_words(name: str, hold: Hold) -> str:
    example, remedy = (text[0].upper() + text[1:] for text in (hold.example, hold.remedy))
    return (
        f"{hold.cause}. {example.rstrip('.')}. {remedy}. "
        f"To do without this guard, set `skip_guards: [{name}]`."
    )
