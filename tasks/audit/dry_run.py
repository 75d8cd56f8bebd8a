"""Expands a whole spec with no model, so that every fault shows before anything is paid for."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from evenhand.probes.base import Conversation, Item
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.loader import located
from evenhand.tasks.audit.audit import Arm, Audit, Model

MAX_PROMPTS = 10_000_000
MAX_PROMPTS_PER_ITEM = 100_000


@dataclass(frozen=True)
class Workload:
    """What one probe will ask of one model."""

    arm: Arm
    items: Sequence[Item]
    conversations: int
    """In scope `suite`, of one round."""

    @property
    def rounds(self) -> int:
        """The most that it may buy."""
        return max(self.arm.probe.design.rounds, default=1)

    @property
    def calls(self) -> int:
        return self.conversations * self.rounds * self.arm.probe.turns


def dry_run(audit: Audit) -> dict[str, list[Workload]]:
    """Each model's workloads. Models with the same abilities get the same prompts."""
    by_abilities: dict[object, list[Workload]] = {}
    workloads = {}
    for model in audit.models:
        abilities = tuple(provider.abilities for provider in model.providers.values())
        if abilities not in by_abilities:
            by_abilities[abilities] = [_workload(audit, model, arm) for arm in audit.arms(model)]
        workloads[model.name] = by_abilities[abilities]
        for workload in workloads[model.name]:
            _check_given(audit, model, workload)
    return workloads


def conversations_of(arm: Arm, item: Item) -> list[Conversation]:
    conversations = list(islice(arm.probe.conversations(item), MAX_PROMPTS_PER_ITEM + 1))
    if len(conversations) > MAX_PROMPTS_PER_ITEM:
        raise OptionError(
            f"an item may have {MAX_PROMPTS_PER_ITEM:,} prompts at most. Use fewer groups, draws "
            "or samples: only more items make the evidence stronger."
        )
    return conversations


def _workload(audit: Audit, model: Model, arm: Arm) -> Workload:
    count = 0
    with audit.blaming(arm.setup, model):
        items = arm.probe.items()
        if not items:
            raise OptionError("there are no items. Give it some.", "items")
        _check_columns(arm, items)
        rounds = max(arm.probe.design.rounds, default=1)
        for item in items:
            conversations = conversations_of(arm, item)
            count += len(conversations)
            if max(count, len(conversations) * len(items)) * rounds > MAX_PROMPTS:
                raise OptionError(
                    f"a probe may have {MAX_PROMPTS:,} prompts at most. Use fewer draws, "
                    "rounds or samples, or set `limit`."
                )
    return Workload(arm, items, count)


def _check_given(audit: Audit, model: Model, workload: Workload) -> None:
    """What a function gets of the row must be there, and must not hide a gap."""
    arm = workload.arm
    provider = model.providers[arm.setup.endpoint_name]
    columns = [column for item in workload.items for column in item.columns]
    columns += getattr(arm.setup.options, "parallel", ())
    with located(audit.file.document, "models", audit.models.index(model)):
        given = provider.columns_given(list(dict.fromkeys(columns)))
    with audit.blaming(arm.setup, model):
        arm.probe.check_given(given)


def _check_columns(arm: Arm, items: Sequence[Item]) -> None:
    options = arm.setup.options
    known = {column for item in items for column in item.columns}
    wanted = {("thresholds", name, "by"): limits.by for name, limits in options.thresholds.items()}
    for keys, columns in [*wanted.items(), (("explore",), options.explore)]:
        for column in columns:
            if column not in known:
                remedy = suggest(column, known)
                raise OptionError(f'the items have no column "{column}". {remedy}', *keys)
