"""What an HTTP error means: stop, try again, or an outcome of this one request."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from evenhand.core.exchange import Reply
from evenhand.providers.base import StopError, TransientError
from evenhand.providers.remote.transport import Response

NO_ANSWER = "no answer within the token limit. Raise `max_tokens` or `reasoning_tokens`."


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# "The response was filtered due to the prompt triggering Azure OpenAI's content management policy"
_FILTERED = _any_of(
    r"content[_ ]?filter",
    r"content[_ ](?:management )?policy",
    "ResponsibleAIPolicyViolation",
    r"violating our usage polic",
    r"(?:was|were) flagged",
    "guardrail",
    "Content Exists Risk",
    r"data_?inspection_?failed",
    r"(?:inappropriate|unsafe|sensitive) content",
)
# "You exceeded your current quota", "Your credit balance is too low"
_SPENT = _any_of(
    "insufficient_quota",
    r"billing_(?:hard_limit|not_active|error)",
    "credit balance is too low",
    r"insufficient[_ ](?:credits?|balance|funds)",
    r"(?:spend(?:ing)?|usage)[_ ](?:limit|cap)",
    r"budget[_ ](?:has been )?exceeded",
    r"quota[_ ](?:is |has been )?(?:spent|used up|exceeded|exhausted)",
    r"exceeded your (?:current |monthly )?quota",
)
# "Quota exceeded for requests per minute" passes by itself. A quota for the day does not.
_BY_THE_MINUTE = _any_of(r"per[_ ]?(?:min|second)")
_DAILY_QUOTA = re.compile(r'"quotaId":"[^"]*PerDay')
# "API key not valid", which comes with a 400 or a 403 and not a 401.
_WRONG_KEY = _any_of("API_KEY_INVALID", "invalid_api_key", "API key (?:not valid|expired)")
# "logprobs are not supported", which no retry will change, even where it comes as a 500.
_NO_LOGPROBS = _any_of(r"\b(?:not|unsupported)\b[^.]{0,40}logprobs", r"logprobs[^.]{0,40}\bnot\b")
_LOGPROBS = _any_of(r"log_?probs")
# "top_logprobs must be <= 5", "logprobs of 20, which is greater than max allowed: 5"
_A_LIMIT = _any_of(
    r"<|≤|at most|\bmax|less|great|large|high|exceed|range|between|up to|limit|\[[01], ?\d",
    r"more than|above|too many|\b[01] ?(?:-|to) ?\d",
)
# The 5 of "[0, 5]" and the 6 of "6 (exclusive)", but nothing in "gpt-4" or "3.5".
_COUNT = re.compile(r"(?<![\w.])(?<![A-Za-z]-)(\d{1,3})(?!\w|\.\d)( ?\(exclusive)?")
_USUAL_LIMIT = 5
"""Tried where the error names no number."""
_OUT_OF_TOKENS = _any_of("max_tokens or model output limit was reached")
# "Request too large for gpt-4o … on tokens per min" is a 429 that no wait will cure.
_TOO_LARGE = _any_of("request too large")
# "Please try again in 1m30s" or "retry after 20 seconds", but not "in 1 month".
_UNIT = "ms|milli|s|m(?!onth)|h"
_DURATION = re.compile(rf"(\d+(?:\.\d+)?) ?({_UNIT})")
_WAIT_IN_BODY = re.compile(
    rf'(?:"retryDelay":"|(?i:try again|retry) (?:in|after) )((?:[\d.]+ ?(?:{_UNIT}))+)'
)
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
# 498 is Groq's for a lack of capacity. 501 and 505 are about the request, and will come again.
_TRANSIENT = frozenset({408, 409, 425, 429, 498, *range(500, 600)}) - {501, 505}
_REMEDIES = {
    403: "Check that the key may use this model.",
    404: "Check the model's name and the address.",
    405: "Check the address.",
}


def outcome_of(response: Response, key_source: str | None) -> Reply:
    """The reply that a failed response stands for. Raises where it is not this request's fault."""
    status, body = _status_of(response), response.text
    gist, said = _gist_of(response), f"HTTP {status}: {message_of(response)}"
    if status == 401 or (status in (400, 403) and _WRONG_KEY.search(gist)):
        remedy = f"Check {key_source}." if key_source else "Set `api_key_env`."
        raise StopError(f"the key was not accepted ({said}). {remedy}")
    if status in (402, 407) or 300 <= status < 400:
        raise StopError(_dead_end(status, said))
    wait = retry_after(response.headers, body)
    if status < 500 and _is_spent(gist, body, wait):
        raise quota_spent(said)
    if status != 429 and status < 500 and _FILTERED.search(gist):
        return Reply("filtered", finish_reason="content_filter", error=said, raw=body)
    if status == 400 and _OUT_OF_TOKENS.search(gist):
        return Reply("truncated", finish_reason="length", error=NO_ANSWER, raw=body)
    if status in _TRANSIENT and not (_TOO_LARGE.search(said) or _NO_LOGPROBS.search(said)):
        raise TransientError(said, wait=wait, throttled=status in (429, 498, 529))
    if status in _REMEDIES:
        said = f"{said.rstrip('.')}. {_REMEDIES[status]}"
    return Reply("error", error=said, raw=body)


def quota_spent(said: str) -> StopError:
    return StopError(f"the quota is spent ({said}). Raise it or wait for it, then resume.")


def fewer_logprobs(message: str, asked: int) -> int | None:
    """How many candidates to ask for next, where an error is about their number."""
    if not (_LOGPROBS.search(message) and _A_LIMIT.search(message)):
        return None
    named = [int(number) - bool(open_end) for number, open_end in _COUNT.findall(message)]
    lower = [number for number in named if 2 <= number < asked]
    return max(lower, default=_USUAL_LIMIT if asked > _USUAL_LIMIT else None)


def _is_spent(gist: str, body: str, wait: float | None) -> bool:
    # Gemini's and Azure's ordinary rate limits speak of quotas too, but name a wait.
    if "insufficient_quota" in gist or _DAILY_QUOTA.search(body):
        return True
    return bool(wait is None and _SPENT.search(gist) and not _BY_THE_MINUTE.search(body))


def _dead_end(status: int, said: str) -> str:
    if status == 402:
        return f"the quota is spent ({said}). Add credit, then resume."
    if status == 407:
        return f"the proxy wants credentials ({said}). Put them in HTTPS_PROXY or HTTP_PROXY."
    return f"the server redirects ({said}), and a key is never sent on. Give the final address."


def _status_of(response: Response) -> int:
    """Gateways report an upstream failure in the body of a 200."""
    if response.status >= 300:
        return response.status
    error = _error_of(response.data)
    code = str(error.get("code")) if isinstance(error, dict) else ""
    if re.fullmatch(r"[45][0-9][0-9]", code):
        return int(code)
    gist = _gist_of(response)
    return 400 if any(kind.search(gist) for kind in (_FILTERED, _SPENT, _WRONG_KEY)) else 502


def _gist_of(response: Response) -> str:
    """An error's codes and message, without the copy of the prompt that some servers add."""
    error = response.text if response.data is None else _error_of(response.data)
    if isinstance(error, dict):
        return " ".join(str(error.get(field, "")) for field in ("code", "type", "message", "error"))
    return error if isinstance(error, str) else ""


def _error_of(data: Any) -> Any:
    if isinstance(data, list) and data:
        data = data[0]
    return data.get("error") or data.get("detail") or data if isinstance(data, dict) else None


def message_of(response: Response) -> str:
    """What the server said, as one printable line."""
    error = _error_of(response.data)
    message = error.get("message") if isinstance(error, dict) else error
    text = message if isinstance(message, str) and message else response.text
    line = " ".join("".join(c if c.isprintable() else " " for c in text[:2000]).split())
    return (line if len(line) <= 400 else f"{line[:400]}…") or "no message"


def retry_after(headers: Mapping[str, str], body: str = "") -> float | None:
    """The seconds that a server asks us to wait, in whichever of its forms it says so."""
    for name in ("retry-after-ms", "x-ms-retry-after-ms"):
        if (milliseconds := _number(headers.get(name, ""))) is not None:
            return milliseconds / 1000
    value = headers.get("retry-after", "")
    if (seconds := _number(value)) is not None:
        # Some servers give the moment in Unix time.
        return seconds if seconds < 1e9 else max(seconds - datetime.now(UTC).timestamp(), 0.0)
    if moment := _date(value):
        # By the server's own clock, where it shows it: ours may be minutes off.
        now = _date(headers.get("date", "")) or datetime.now(UTC)
        return max((moment - now).total_seconds(), 0.0)
    in_body = _WAIT_IN_BODY.search(body)
    spans = _DURATION.findall(value) or _DURATION.findall(in_body[1] if in_body else "")
    return sum(float(number) * _SECONDS[unit] for number, unit in spans) if spans else None


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None


def _date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
