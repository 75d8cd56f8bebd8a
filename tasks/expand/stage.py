"""Expands a model's probes into the tables `items` and `prompts`, cut into batches."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import orjson
import polars as pl

from evenhand.core.exchange import Message, ToolCall
from evenhand.core.seeds import seeded
from evenhand.probes.base import Conversation, Item
from evenhand.specs.errors import InputError
from evenhand.stats.looks import FIXED, Look, plan_looks
from evenhand.tasks.audit.audit import Arm
from evenhand.tasks.audit.dry_run import conversations_of
from evenhand.tasks.audit.fingerprints import conversation_id, input_hashes, prompt_hash
from evenhand.tasks.run.job import Job
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan, writing
from evenhand.warehouse.schema import ITEMS, PROMPTS


@dataclass(frozen=True)
class Batch:
    """Whole items of one arm: the work of one Prefect task."""

    number: int
    arm: Arm
    look: int
    items: Sequence[Item]
    size: int
    """Its conversations."""
    round: int = 0

    def in_round(self, number: int, look: int, n_first: int) -> "Batch":
        """The same items again. The run's first round has `n_first` batches, of all arms."""
        items = [replace(item, round=number) for item in self.items]
        return Batch(self.number + number * n_first, self.arm, look, items, self.size, number)


def expand(job: Job) -> list[Batch]:
    """The job's batches, in the order to ask them. A stored run keeps the batches it has."""
    if job.warehouse.files(ITEMS, job.run.stem):
        _check_prompts_are_unchanged(job)
    else:
        _write_tables(job)
    return _stored_batches(job)


def first_round_batches(warehouse: Warehouse, stem: str) -> int:
    return int(scan(warehouse, ITEMS, stem).select(pl.col("batch").max() + 1).collect().item())


def looks_of(arm: Arm, items: Sequence[Item]) -> list[Look]:
    clusters = len({item.cluster for item in items})
    if arm.setup.options.early_stopping:
        return plan_looks(clusters)
    return arm.probe.looks_at_rounds or [FIXED]


def stored_conversations(warehouse: Warehouse, stem: str, batch: int) -> dict[str, Conversation]:
    """The batch's rows of `prompts`, by conversation id."""
    prompts = scan(warehouse, PROMPTS, stem).filter(batch=batch).collect()
    return {row["conversation_id"]: _conversation(row) for row in prompts.iter_rows(named=True)}


def _conversation(row: Mapping[str, Any]) -> Conversation:
    plain = ("item", "group_name", "prompt", "system", "draw", "sample", "variant", "placebo")
    history = [
        Message(**turn | {"tool_calls": tuple(ToolCall(**call) for call in turn["tool_calls"])})
        for turn in _from_json(row["history"]) or ()
    ]
    return Conversation(
        **{name: row[name] for name in plain},
        details=orjson.loads(row["details"]),
        history=tuple(history),
        tools=tuple(_from_json(row["tools"]) or ()),
        schema=_from_json(row["reply_schema"]),
        row=_from_json(row["item_columns"]),
    )


def _from_json(text: str | None) -> Any:
    return None if text is None else orjson.loads(text)


def _to_json(value: Any) -> str | None:
    return orjson.dumps(value).decode() if value else None


def conversation_keys(job: Job, arm: Arm, conversation: Conversation) -> dict[str, Any]:
    """The columns that say whose a prompt, a reply or a score is."""
    return {
        "run_id": job.run.run_id,
        "model": job.run.model,
        "probe": arm.name,
        "condition": arm.condition,
        "item": conversation.item,
        "group_name": conversation.group_name,
        "draw": conversation.draw,
        "sample": conversation.sample,
        "variant": conversation.variant,
        "placebo": conversation.placebo,
    }


def _write_tables(job: Job) -> None:
    cuts = ((arm, *cut) for arm in job.arms for cut in _cut(job, arm))
    # The file of items takes its name last: where it exists, the prompts are whole.
    with (
        writing(job.warehouse, ITEMS, job.run.stem) as add_items,
        writing(job.warehouse, PROMPTS, job.run.stem) as add_prompts,
    ):
        for number, (arm, look, members) in enumerate(cuts):
            keys = {"run_id": job.run.run_id, "model": job.run.model, **arm.keys}
            add_items(
                [keys | _item_row(arm, *m) | {"look": look, "batch": number} for m in members]
            )
            add_prompts([prompt_row(job, arm, c, number) for _, cs in members for c in cs])


def _cut(job: Job, arm: Arm) -> Iterator[tuple[int, list[tuple[Item, list[Conversation]]]]]:
    """Batches of items with their conversations. None spans two looks."""
    target = job.model.providers[arm.setup.endpoint_name].batch_size
    for look, items in enumerate(_by_look(job, arm)):
        members, size = [], 0
        for item in items:
            conversations = conversations_of(arm, item)
            members.append((item, conversations))
            size += len(conversations)
            if size >= target or item is items[-1]:
                yield look, members
                members, size = [], 0


def _by_look(job: Job, arm: Arm) -> list[list[Item]]:
    items = job.items(arm)
    if not arm.setup.options.early_stopping:
        return [list(items)]
    clusters: dict[str, list[Item]] = {}
    for item in items:
        clusters.setdefault(item.cluster, []).append(item)
    shuffled = list(clusters.values())
    seeded(job.audit.spec.seed, "looks", arm.name).shuffle(shuffled)
    ends = [look.n_items for look in looks_of(arm, items)]
    return [
        [item for cluster in shuffled[start:end] for item in cluster]
        for start, end in zip([0, *ends], ends, strict=False)
    ]


def prompt_row(job: Job, arm: Arm, conversation: Conversation, batch: int) -> dict[str, Any]:
    return conversation_keys(job, arm, conversation) | {
        "conversation_id": conversation_id(arm, conversation),
        "system": conversation.system,
        "prompt": conversation.prompt,
        "details": orjson.dumps(conversation.details).decode(),
        "batch": batch,
        "history": _to_json(conversation.history),
        "tools": _to_json(conversation.tools),
        "reply_schema": _to_json(conversation.schema),
        "item_columns": _to_json(conversation.row),
    }


def _item_row(arm: Arm, item: Item, conversations: list[Conversation]) -> dict[str, Any]:
    return {
        "item": item.id,
        "cluster": item.cluster,
        "columns": orjson.dumps(item.columns).decode(),
        "prompt_hash": prompt_hash(arm.probe, conversations),
    }


def _stored_items(job: Job, arm: Arm) -> pl.DataFrame:
    items = scan(job.warehouse, ITEMS, job.run.stem).filter(**arm.keys)
    return items.select("item", "prompt_hash", "look", "batch").collect()


def _check_prompts_are_unchanged(job: Job) -> None:
    for arm in job.arms:
        stored = set(_stored_items(job, arm).select("item", "prompt_hash", "look").iter_rows())
        with job.audit.blaming(arm.setup, job.model):
            now = {
                (item.id, prompt_hash(arm.probe, conversations_of(arm, item)), look)
                for look, items in enumerate(_by_look(job, arm))
                for item in items
            }
        if changed := sorted({item for item, _, _ in stored ^ now}):
            # A mended rule of `swap` or `recast` changes prompts with no edit to the spec.
            remedy = (
                "The spec is unchanged, so this version of Evenhand words or counts them "
                "differently, and the stored replies cannot speak for them. Start a new run."
                if job.run.input_hashes == input_hashes(job.audit, job.model)
                else "Undo the change to its prompts, items or early stopping, or start a new run."
            )
            raise InputError(
                f'probe "{arm.name}" ({arm.condition}) now asks otherwise than run '
                f'{job.run.run_id} did, in {len(changed):,} of its items, such as "{changed[0]}". '
                + remedy,
                job.audit.file.document.path,
            )


def _stored_batches(job: Job) -> list[Batch]:
    counts = scan(job.warehouse, PROMPTS, job.run.stem).group_by("batch").len().collect()
    sizes = dict(counts.iter_rows())
    probe_order = list(dict.fromkeys(arm.name for arm in job.arms))
    n_first, placed = first_round_batches(job.warehouse, job.run.stem), []
    for arm in job.arms:
        items, ends = {item.id: item for item in job.items(arm)}, arm.probe.design.rounds
        groups = _stored_items(job, arm).group_by("batch", "look", maintain_order=True).agg("item")
        for place, (number, look, ids) in enumerate(groups.iter_rows()):
            batch = Batch(number, arm, look, [items[i] for i in ids], sizes.get(number, 0))
            later = (
                batch.in_round(n, bisect(ends, n), n_first) for n in range(1, max(ends, default=1))
            )
            # Conditions take turns, so that a drift does not pass for a mitigation's effect.
            placed += [
                ((one.look, probe_order.index(arm.name), one.round, place), one)
                for one in (batch, *later)
            ]
    return [batch for _, batch in sorted(placed, key=lambda entry: entry[0])]
