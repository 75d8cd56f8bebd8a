"""From what a response holds to a reply, alike for every API."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from evenhand.core.exchange import Position, Reply, ReplyStatus
from evenhand.core.finish_reasons import BROKEN_OFF, CALLING, status_after
from evenhand.core.reasoning import answer_positions, split_reasoning
from evenhand.providers.base import TransientError
from evenhand.providers.remote.failures import NO_ANSWER
from evenhand.providers.remote.parts import Parts
from evenhand.providers.remote.transport import IMPOSSIBLE, Response

_NUMBER = (int, float)
# OpenAI's "fp_44709d6fcb" varies from call to call, and llama.cpp's "b9222-1d6d4cf" is its build.
_NOT_OF_WEIGHTS = re.compile(r"fp[_-]|b\d+-")
# "cf-aig-cache-status: HIT" or "x-cache: SEMANTIC HIT". A cache of prefixes still runs the model.
_CACHE_HEADER = re.compile(r"(?!.*(?:prompt|prefix|kv)).*cache(?:d|-status|-hit)?")
_HIT = re.compile(r"(?i)(?<![a-z])hit\b|^true$")


def position(token: Any, logprob: Any, top: Iterable[tuple[Any, Any]]) -> Position:
    """A position without the candidates that a server marks as impossible, or gives no number."""
    if not isinstance(logprob, _NUMBER):
        return Position(str(token or ""), IMPOSSIBLE)
    candidates = [
        (text, float(value))
        for text, value in top
        if isinstance(text, str) and isinstance(value, _NUMBER) and value > IMPOSSIBLE
    ]
    return Position(str(token or ""), max(float(logprob), IMPOSSIBLE), candidates)


def token_count(*parts: Any) -> int | None:
    """The sum of those counts that a server gave, if it gave any."""
    # A count beyond 31 bits is made up, and might not fit its column.
    counts = [int(part) for part in parts if isinstance(part, _NUMBER) and 0 <= part < 2**31]
    return sum(counts) if counts else None


def weights_in(response: Response) -> tuple[tuple[str, str], ...]:
    """What vLLM, SGLang and LiteLLM say of the weights behind a model's name."""
    data = response.data if isinstance(response.data, dict) else {}
    fingerprint, metadata = data.get("system_fingerprint"), data.get("metadata")
    said = []
    if fingerprint and not _NOT_OF_WEIGHTS.match(str(fingerprint)):
        said.append(("system_fingerprint", str(fingerprint)))
    if isinstance(metadata, dict) and metadata.get("weight_version") is not None:
        said.append(("weight_version", str(metadata["weight_version"])))
    if deployment := response.headers.get("x-litellm-model-id"):
        said.append(("x-litellm-model-id", deployment))
    return tuple(said)


def _is_cached(response: Response) -> bool:
    return any(
        "cache" in name and _CACHE_HEADER.fullmatch(name) and _HIT.search(value)
        for name, value in response.headers.items()
    )


def generated(
    response: Response,
    parts: Parts,
    *,
    status: ReplyStatus | None = None,
    positions: Sequence[Position] = (),
    served_by: Any = None,
    tokens: tuple[int | None, int | None] = (None, None),
) -> Reply:
    """A reply whose text and positions are those of the answer alone."""
    text, finish = parts.refusal or parts.text, parts.finish_reason
    if not isinstance(text, str) or not isinstance(parts.reasoning, str):
        raise TypeError("not text")
    if finish and finish.lower() in BROKEN_OFF:
        raise TransientError(f'the server broke the reply off with "{finish}"')
    status = status or ("refused" if parts.refusal else status_after(finish))
    answer, inline, closed = split_reasoning(text)
    if positions and (parts.reasoning or answer != text):
        positions = answer_positions(positions, answer)
    if not closed and status == "ok":
        status = "truncated"
    if finish and finish.lower() in CALLING and not parts.tool_calls and not parts.unread:
        parts.unread.append("tool call")
    error = None
    if status == "truncated" and not answer.strip():
        error = NO_ANSWER
    elif status == "error":
        error = f"the reply ended with {finish!r}, which is not known to mean a whole answer"
    return Reply(
        status,
        answer,
        reasoning="\n\n".join(filter(None, (parts.reasoning, inline))) or None,
        finish_reason=finish,
        positions=positions,
        served_by=str(served_by) if served_by else None,
        input_tokens=tokens[0],
        output_tokens=tokens[1],
        error=error,
        raw=response.text,
        tool_calls=tuple(parts.tool_calls),
        completion_id=parts.completion_id,
        unread_parts=tuple(parts.unread),
        weights=weights_in(response),
        cached=_is_cached(response),
    )
