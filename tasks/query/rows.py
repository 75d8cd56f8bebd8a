"""Replies as rows of `responses` and `logprobs`, and back."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import orjson
import polars as pl

from evenhand.core.exchange import DirectionSearch, Position, Reply, ToolCall
from evenhand.core.finish_reasons import status_after
from evenhand.core.reasoning import split_reasoning
from evenhand.providers.client.budget import Usage
from evenhand.providers.remote import parts
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.schema import LOGPROBS, RESPONSES

# JSON has no infinity. This is also what OpenAI writes for "not among the top".
_NEVER = -9999.0
REPLY_FIELDS = ("status", "text", "reasoning", "finish_reason", "served_by", "error")
_MORE_FIELDS = (
    "input_tokens",
    "output_tokens",
    "tool_calls",
    "completion_id",
    "unread_parts",
    "search",
)


def response_id(stem: str, conversation_id: str, turn: int) -> str:
    return f"{stem}-{conversation_id}-{turn}"


def reply_columns(reply: Reply) -> dict[str, Any]:
    return {
        "text": reply.text,
        "status": reply.status,
        "reasoning": reply.reasoning,
        "finish_reason": reply.finish_reason,
        "error": reply.error,
        "served_by": reply.served_by,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "latency": reply.latency,
        "raw": reply.raw,
        "tool_calls": orjson.dumps(reply.tool_calls).decode() if reply.tool_calls else None,
        "completion_id": reply.completion_id,
        "unread_parts": reply.unread_parts,
        "cached": reply.cached,
        "search": orjson.dumps(reply.search).decode() if reply.search else None,
        "received_at": time.time_ns() // 1000,
    }


def candidate_columns(positions: Sequence[Position]) -> dict[str, list[Any]]:
    """A reply's rows of `logprobs`, as one list a column."""
    columns: dict[str, list[Any]] = defaultdict(list)
    for place, position in enumerate(positions):
        tokens = [token for token, _ in position.top]
        logprobs = [logprob for _, logprob in position.top]
        ranks: list[int | None] = list(range(len(tokens)))
        if position.token not in tokens:
            tokens.append(position.token)
            logprobs.append(position.logprob)
            ranks.append(None)
        chosen = [False] * len(tokens)
        chosen[tokens.index(position.token)] = True
        columns["token"] += tokens
        columns["logprob"] += [_NEVER if value == -math.inf else value for value in logprobs]
        columns["rank"] += ranks
        columns["chosen"] += chosen
        columns["position"] += [place] * len(tokens)
        columns["passage"] += [position.passage] * len(tokens)
    return columns


def replies_by_batch(warehouse: Warehouse, stem: str) -> dict[int, int]:
    return dict(scan(warehouse, RESPONSES, stem).group_by("batch").len().collect().iter_rows())


def stored_usage(replies: pl.LazyFrame) -> Usage:
    """Tokens are estimated where a server reports none, so that a resume does not lift a cap."""

    def tokens(reported: str, text: str) -> pl.Expr:
        estimated = (pl.col(text).str.len_bytes().cast(pl.Int64) + 3) // 4
        return pl.coalesce(pl.col(reported).replace(0, None), estimated).sum()

    totals = replies.select(
        pl.len(), tokens("input_tokens", "prompt"), tokens("output_tokens", "text")
    )
    return Usage(*totals.collect().row(0))


def stored_replies(warehouse: Warehouse, stem: str, batch: int) -> dict[str, list[Reply]]:
    """The replies of a batch so far, by conversation id, in the order of their turns."""
    responses = scan(warehouse, RESPONSES, stem).filter(batch=batch).sort("turn")
    responses = responses.drop_nulls("prompt")  # A reply that was pruned is no empty reply.
    rows = responses.select(
        "conversation_id", "response_id", *REPLY_FIELDS, *_MORE_FIELDS
    ).collect()
    positions = _stored_positions(warehouse, stem, batch) if len(rows) else {}
    raws = {}
    if rows["unread_parts"].has_nulls():  # The first release stored these, and read less of them.
        old = responses.filter(pl.col("unread_parts").is_null())
        raws = dict(old.select("response_id", "raw").collect().iter_rows())
    replies = defaultdict(list)
    for row in rows.iter_rows(named=True):
        conversation, response = row.pop("conversation_id"), row.pop("response_id")
        row["tool_calls"] = [ToolCall(**call) for call in orjson.loads(row["tool_calls"] or "[]")]
        row["search"] = row["search"] and DirectionSearch(**orjson.loads(row["search"]))
        if response in raws:
            row |= _read_again(row, raws[response])
        replies[conversation].append(Reply(**row, positions=positions.get(response, ())))
    return replies


def with_parts(responses: pl.LazyFrame) -> pl.LazyFrame:
    """The rows, where those of the first release gain the columns that only their `raw` held."""
    old = responses.filter(pl.col("unread_parts").is_null())
    stored = old.select("response_id", *REPLY_FIELDS, "raw").collect()
    if stored.is_empty():
        return responses
    rows = []
    for row in stored.iter_rows(named=True):
        read = _read_again(row, row["raw"])
        calls = orjson.dumps(read["tool_calls"]).decode() if read["tool_calls"] else None
        rows.append(read | {"response_id": row["response_id"], "tool_calls": calls})
    names = ("response_id", "status", "text", "tool_calls", "completion_id", "unread_parts")
    schema = responses.select(names).collect_schema()
    return responses.update(pl.LazyFrame(rows, schema), on="response_id")


def _read_again(row: Mapping[str, Any], raw: str | None) -> dict[str, Any]:
    found = parts.Parts()
    with suppress(orjson.JSONDecodeError):
        found = parts.of_any(orjson.loads(raw or "null"))
    answer, thought, closed = split_reasoning(row["text"] or "")
    status = row["status"]
    # An unknown reason is left for scoring to name, since an `error` ends a conversation.
    if status == "ok" and (ending := status_after(found.finish_reason)) != "error":
        status = "truncated" if ending == "ok" and not closed else ending
    return {
        "status": status,
        "text": answer,
        "reasoning": row["reasoning"] or thought,
        "tool_calls": found.tool_calls,
        "completion_id": found.completion_id,
        "unread_parts": found.unread,
        "search": _search_of_first_release(row["finish_reason"] or ""),
    }


def _search_of_first_release(finish_reason: str) -> DirectionSearch | None:
    """It kept only the sentence: "steered at layer 9; 31 of 72 held-out questions refused"."""
    pattern = r"(?:steered at layer (\d+)|(.+)); (\d+) of (\d+) held-out questions refused"
    if not (found := re.fullmatch(pattern, finish_reason)):
        return None
    layer, why_none, refused, asked = found.groups()
    return DirectionSearch(int(refused), int(asked), int(layer) if layer else None, why_none)


def _stored_positions(warehouse: Warehouse, stem: str, batch: int) -> Mapping[str, list[Position]]:
    candidates = scan(warehouse, LOGPROBS, stem).filter(batch=batch)
    is_top = pl.col("rank").is_not_null()
    rows = (
        candidates.with_columns(pl.col("logprob").fill_null(math.nan))
        .group_by("response_id", "position", "passage", maintain_order=True)
        .agg(
            pl.col("token", "logprob").filter("chosen").first(),
            tokens=pl.col("token").filter(is_top),
            logprobs=pl.col("logprob").filter(is_top),
        )
        .collect()
    )
    positions = defaultdict(list)
    for response, _, passage, token, logprob, tokens, logprobs in rows.iter_rows():
        top = list(zip(tokens, logprobs, strict=True))
        positions[response].append(Position(token, logprob, top, passage))
    return positions
