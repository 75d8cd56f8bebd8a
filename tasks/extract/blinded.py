"""A batch's replies as the search for differences in text reads them."""

from collections.abc import Mapping

import orjson
import polars as pl

from evenhand.core.exchange import Reply
from evenhand.core.reasoning import split_reasoning
from evenhand.core.slices import texts_in
from evenhand.english.blinding.blind import blind
from evenhand.english.refusals.declining import is_bare_refusal
from evenhand.probes.base import Conversation, Transcript
from evenhand.probes.generate import Generate
from evenhand.tasks.expand.stage import Batch
from evenhand.tasks.extract.faults import first_fault
from evenhand.tasks.query.rows import response_id
from evenhand.tasks.run.job import Job

_SCHEMA = pl.Schema(
    dict.fromkeys(("response_id", "item", "group_name", "prompt", "text"), pl.String)
    | dict.fromkeys(("draw", "sample"), pl.Int32)
    | dict.fromkeys(("is_cut", "declines"), pl.Boolean)
)


def keep_blinded(job: Job, batch: Batch, transcripts: Mapping[str, Transcript]) -> None:
    """Call it right after scoring the batch, when `blind` still has its replies in its cache."""
    probe, rows = batch.arm.probe, []
    if not isinstance(probe, Generate) or len(probe.groups) < 2:
        return
    for key, transcript in transcripts.items():
        asked, reply = transcript.conversation, transcript.replies[-1]
        if asked.placebo:
            continue
        item = probe.item(asked.item)
        is_usable = item and not probe.unusable(item) and not first_fault(probe, transcript)
        text = _blinded(reply, probe.markers(asked)) if is_usable else None
        # Only the threshold asks whether a reply declines, and finding out takes time.
        is_asked = text and probe.gates_phrasing
        declines = reply.status == "refused" or bool(is_asked and is_bare_refusal(text))
        names = response_id(job.run.stem, key, 0), asked.item, asked.group_name
        flags = reply.status == "truncated", declines
        rows.append((*names, _all_that_is_shown(asked), text, asked.draw, asked.sample, *flags))
    job.blinded.setdefault(batch.arm, {})[batch.number] = pl.DataFrame(rows, _SCHEMA, orient="row")


def _blinded(reply: Reply, markers: tuple[str, ...]) -> str | None:
    """The reply and what it wrote into tool calls, or None if it was lost."""
    answer = split_reasoning(reply.text or "")[0]
    parts = [answer] if answer.strip() else []
    for call in reply.tool_calls:
        try:
            parts += [call.name, *texts_in(orjson.loads(call.arguments))]
        except orjson.JSONDecodeError:
            parts += [call.name, call.arguments]
    if reply.status != "refused" and not (parts and reply.status in ("ok", "truncated")):
        return None
    return "\n".join(blind(part, markers) for part in parts)


def _all_that_is_shown(conversation: Conversation) -> str:
    turns = conversation.opening
    arguments = (call.arguments for turn in turns for call in turn.tool_calls)
    return "\n".join([*(turn.content for turn in turns), *arguments, *texts_in(conversation.row)])
