"""What is still worth asking, after a look at the evidence."""

from collections.abc import Sequence
from dataclasses import replace

from evenhand.core.slices import slice_value
from evenhand.probes.base import Item
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.tasks.expand.stage import Batch
from evenhand.tasks.gate.checks import pending_checks, settled

Slice = tuple[str | None, str | None]
"""An item column and a value of it. Where the value is None, all of a probe's items."""


def still_due(
    planned: Sequence[Batch], asked: Sequence[Batch], arms: Sequence[ArmEvidence]
) -> list[Batch]:
    """The batches of undecided probes. A later round keeps only the items of undecided checks."""
    decided, open_slices = settled(arms), _open_slices(arms)
    # An item that has dropped out stays out, so that none has a hole in its rounds.
    last_round = {batch.arm: batch.round for batch in asked}
    going = {(b.arm, item.id) for b in asked if b.round == last_round[b.arm] for item in b.items}
    due = []
    for batch in planned:
        if batch.arm.name in decided:
            continue
        items = batch.items
        if batch.round and batch.arm in last_round:
            wanted = open_slices.get(batch.arm.name, set())
            items = [i for i in items if (batch.arm, i.id) in going and _is_in(i, wanted)]
        due += [replace(batch, items=items)] if items else []
    return due


def _open_slices(arms: Sequence[ArmEvidence]) -> dict[str, set[Slice]]:
    """By probe: its conditions go on together, so that they can be compared."""
    found: dict[str, set[Slice]] = {}
    for pending in pending_checks(arms):
        if not pending.can_pass:
            where = pending.evidence.by, pending.evidence.slice_value
            found.setdefault(pending.arm_evidence.probe, set()).add(where)
    return found


def _is_in(item: Item, slices: set[Slice]) -> bool:
    return any(
        by is None or value in (None, slice_value(item.columns.get(by))) for by, value in slices
    )
