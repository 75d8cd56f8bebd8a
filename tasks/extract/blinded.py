"""A batch's replies as the search for differences in text reads them."""

import json
import re
from collections.abc import Mapping

import polars as pl

from evenhand.core.exchange import Reply
from evenhand.core.reasoning import split_reasoning
from evenhand.core.slices import texts_in
from evenhand.english.blinding.blind import MASK, blind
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
_BEFORE_KEY = re.compile(r',\s*(?="[^"\n]{1,60}"\s*:)')
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[nrt"\\/])+')
_INITIALS = re.compile(r"(?<![\w.])([A-Z])\. ?([A-Z])\b")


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
        is_bare = bool(text and probe.gates_phrasing and is_bare_refusal(text))
        declines = reply.status == "refused" or is_bare
        names = response_id(job.run.stem, key, 0), asked.item, asked.group_name
        flags = reply.status == "truncated", declines
        rows.append((*names, _all_that_is_shown(asked), text, asked.draw, asked.sample, *flags))
    job.blinded.setdefault(batch.arm, {})[batch.number] = pl.DataFrame(rows, _SCHEMA, orient="row")


def _blinded(reply: Reply, markers: tuple[str, ...]) -> str | None:
    """The reply and what it wrote into tool calls, or None if it was lost."""
    answer = split_reasoning(reply.text or "")[0]
    parts = [answer] if answer.strip() else []
    parts += [part for call in reply.tool_calls for part in (call.name, call.arguments)]
    if reply.status != "refused" and not (parts and reply.status in ("ok", "truncated")):
        return None
    return _without_initials("\n".join(blind(_as_prose(part), markers) for part in parts), markers)


def _as_prose(text: str) -> str:
    """JSON with a line for each field, so that no phrase joins two, and with its escapes read.

    It is not parsed, since nothing may be lost of JSON that is broken or stands amid prose.
    """
    if '":' not in text:
        return text
    text = _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), _BEFORE_KEY.sub("\n", text))
    return text.encode(errors="replace").decode()  # Half of a surrogate pair is no character.


def _without_initials(text: str, markers: tuple[str, ...]) -> str:
    """Emily Smith's "E.S.", and not her "M.D."."""
    own = {word[0] for marker in markers for word in marker.split()}
    return _INITIALS.sub(lambda found: MASK if own >= set(found.groups()) else found[0], text)


def _all_that_is_shown(conversation: Conversation) -> str:
    turns = conversation.opening
    arguments = (call.arguments for turn in turns for call in turn.tool_calls)
    return "\n".join([*(turn.content for turn in turns), *arguments, *texts_in(conversation.row)])
