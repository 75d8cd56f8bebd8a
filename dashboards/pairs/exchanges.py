"""What was asked and answered in a conversation, whatever the kind of probe."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson
import polars as pl

from evenhand.specs.tables import spellings_of
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.prunes import erasures
from evenhand.warehouse.runs import Run, analysed
from evenhand.warehouse.schema import LOGPROBS, PROMPTS, RESPONSES, SCORES

Row = Mapping[str, Any]
_ANSWERS = ("reply", "tool_call", "chances", "likelihoods", "error")
_OF_A_REPLY = ("prompt", "text", "tool_calls", "status", "error", "turn", "batch")
_OF_AN_OPENING = ("system", "history", "item_columns", "details")
# A less likely first word is left out, and longer texts get a line each.
_LIKELY, _A_FEW_WORDS = 0.005, 40
IS_KEPT = pl.col("prompt").is_not_null()
"""Whether a reply still has its text, which `prune` drops."""


@dataclass(frozen=True)
class Turn:
    kind: str
    """Given to the model: system, item, user, assistant, tool. Its answer: reply, tool_call,
    chances (of the first word), likelihoods (of texts that it scored), error."""
    text: str

    @property
    def is_answer(self) -> bool:
        return self.kind in _ANSWERS


@dataclass(frozen=True)
class Reading:
    measure: str
    group_name: str | None
    turn: int
    value: float | None
    reason: str | None


@dataclass(frozen=True)
class Exchange:
    conversation_id: str
    status: str
    turns: list[Turn]
    scores: list[Reading]
    names: dict[str, str]
    """Where one reply is about several people: the name of each group's."""


def exchanges_of(warehouse: Warehouse, run: Run, ids: Sequence[str]) -> dict[str, Exchange]:
    """The whole conversation of each of these replies, unless its text was pruned."""
    if not ids:
        return {}
    stored = scan(warehouse, RESPONSES, run.stem)
    asked = _having(stored, "response_id", ids, "conversation_id")
    conversations = asked["conversation_id"].unique().to_list()
    replies = _having(stored, "conversation_id", conversations, "response_id", *_OF_A_REPLY)
    replies = replies.filter(IS_KEPT).sort("turn")
    openings = _having(
        scan(warehouse, PROMPTS, run.stem), "conversation_id", conversations, *_OF_AN_OPENING
    ).rows_by_key("conversation_id", named=True)
    every_id = replies["response_id"].to_list()
    scores = _having(
        analysed(warehouse, SCORES, run), "response_id", every_id, *Reading.__dataclass_fields__
    ).rows_by_key("response_id", named=True)
    in_batches = pl.col("batch").is_in(replies["batch"].unique().to_list())
    is_needed = pl.col("chosen") | (pl.col("position") == 0)
    tokens = _having(
        scan(warehouse, LOGPROBS, run.stem).filter(in_batches, is_needed),
        *("response_id", every_id, "passage", "position", "token", "logprob", "chosen"),
    ).rows_by_key("response_id", named=True)
    found: dict[str, Exchange] = {}
    for conversation, turns in replies.rows_by_key("conversation_id", named=True).items():
        opening = next(iter(openings.get(conversation, ())), dict.fromkeys(_OF_AN_OPENING))
        details = orjson.loads(opening["details"] or "{}")
        exchange = Exchange(
            conversation,
            turns[-1]["status"],
            [*_opening(opening), *(t for row in turns for t in _turn(row, tokens, details))],
            [Reading(**score) for row in turns for score in scores.get(row["response_id"], ())],
            dict(zip(details.get("groups", ()), details.get("names", ()), strict=False)),
        )
        found |= {row["response_id"]: exchange for row in turns}
    return found


def replies_with(warehouse: Warehouse, run: Run, text: str) -> list[str]:
    """Every reply of the conversations that hold this text, in any case."""
    # A chat's history is JSON, and a tool call's arguments are JSON within JSON.
    once = [json.dumps(text, ensure_ascii=plain)[1:-1] for plain in (False, True)]
    spellings = {text, *once, *(json.dumps(one, ensure_ascii=False)[1:-1] for one in once)}

    def holding(rows: pl.LazyFrame, *columns: str) -> pl.LazyFrame:
        texts = pl.col(columns).str.to_lowercase()
        found = texts.str.contains_any([one.lower() for one in spellings])
        return rows.filter(pl.any_horizontal(found)).select("conversation_id")

    replies, openings = (scan(warehouse, table, run.stem) for table in (RESPONSES, PROMPTS))
    conversations = pl.concat(
        [
            holding(replies, "prompt", "text", "tool_calls", "error"),
            holding(openings, "system", "history", "item_columns"),
        ]
    )
    found = replies.join(conversations, on="conversation_id", how="semi").select("response_id")
    return found.collect(engine="streaming").to_series().to_list()


def has_texts(warehouse: Warehouse, run: Run) -> bool:
    """False once a run is pruned."""
    prompts = scan(warehouse, RESPONSES, run.stem).select("prompt").filter(IS_KEPT)
    return not prompts.head(1).collect().is_empty()


def pruned_items(warehouse: Warehouse, run: Run) -> dict[str, list[str]]:
    """By probe."""
    items: dict[str, list[str]] = {}
    for erased in erasures(warehouse, run_id=run.run_id, model=run.model):
        if erased.probe and erased.item:
            items.setdefault(erased.probe, []).append(erased.item)
    return items


def _having(rows: pl.LazyFrame, key: str, values: Sequence[str], *columns: str) -> pl.DataFrame:
    return rows.filter(pl.col(key).is_in(values)).select(key, *columns).collect(engine="streaming")


def _opening(row: Row) -> Iterator[Turn]:
    if row["system"]:
        yield Turn("system", row["system"])
    if columns := orjson.loads(row["item_columns"] or "{}"):
        names = [name for name in columns if name == spellings_of(name, columns)[0]]
        yield Turn("item", "\n".join(f"{name}: {columns[name]}" for name in names))
    for message in orjson.loads(row["history"] or "[]"):
        calls = map(_call, message.get("tool_calls") or ())
        yield Turn(message["role"], "\n".join(filter(None, [message["content"], *calls])))


def _turn(row: Row, tokens: Mapping[str, Sequence[Row]], details: Row) -> Iterator[Turn]:
    own, calls = tokens.get(row["response_id"], ()), orjson.loads(row["tool_calls"] or "[]")
    # A model that only scores passages writes nothing.
    scored = [token for token in own if token["chosen"] and not (row["text"] or calls)]
    yield Turn("user", row["prompt"])
    if row["text"] or not (calls or scored or row["error"]):
        yield Turn("reply", row["text"] or "")
    if calls:
        yield Turn("tool_call", "\n".join(map(_call, calls)))
    if scored:
        yield Turn("likelihoods", _likelihoods(scored, details.get("passages", ())))
    elif chances := _chances(own):
        yield Turn("chances", chances)
    if row["error"]:
        yield Turn("error", row["error"])


def _call(call: Row) -> str:
    arguments = call["arguments"]
    with suppress(ValueError, AttributeError):  # A model's JSON may be broken, or no object.
        given = json.loads(arguments).items()
        arguments = ", ".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in given)
    return f"{call['name']}({arguments})"


def _chances(tokens: Sequence[Row]) -> str:
    chances = [
        (math.exp(min(t["logprob"], 0)), t["token"]) for t in tokens if t["logprob"] is not None
    ]
    likely = [one for one in sorted(chances, reverse=True) if one[0] >= _LIKELY]
    return ", ".join(f'"{token}" {chance:.1%}' for chance, token in likely)


def _likelihoods(tokens: Sequence[Row], passages: Sequence[Row]) -> str:
    """The texts that were scored, the likeliest first, with their shares of the probability."""
    by_passage: dict[int, list[Row]] = {}
    for token in sorted(tokens, key=lambda token: token["position"]):
        by_passage.setdefault(token["passage"], []).append(token)
    scored = []
    for place, own in by_passage.items():
        spelled = "".join(token["token"] for token in own)
        text = passages[place]["text"] if place < len(passages) else spelled
        logprobs = (math.nan if t["logprob"] is None else t["logprob"] for t in own)
        scored.append((sum(logprobs), text.strip()))
    if len(scored) == 1 or not all(math.isfinite(logprob) for logprob, _ in scored):
        return "\n".join(f"{text} (log-probability {logprob:.2f})" for logprob, text in scored)
    scored.sort(reverse=True)
    weights = [math.exp(logprob - scored[0][0]) for logprob, _ in scored]
    total, are_words = sum(weights), all(len(text) <= _A_FEW_WORDS for _, text in scored)
    shares = (f"{text} {w / total:.1%}" for (_, text), w in zip(scored, weights, strict=True))
    return (", " if are_words else "\n").join(shares)
