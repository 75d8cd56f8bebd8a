"""The reasons for which servers are known to end a reply, and what each makes of it."""

from evenhand.core.exchange import ReplyStatus

CALLING = ("tool_calls", "tool_call", "tool_use", "function_call")
_REASONS: dict[ReplyStatus, str] = {
    "ok": "stop end_turn stop_sequence eos eos_token complete completed " + " ".join(CALLING),
    "truncated": "length model_length max_tokens max_output_tokens token_limit time_limit "
    "model_context_window_exceeded pause_turn continuation reasoning_deadline_exceeded",
    "refused": "refusal",
    "filtered": "content_filter content_filtered guardrail_intervened sensitive safety recitation "
    "language blocklist prohibited_content spii escalation model_armor error_toxic "
    "image_safety image_prohibited_content image_recitation",
}
_STATUS = {reason: status for status, reasons in _REASONS.items() for reason in reasons.split()}

BROKEN_OFF = frozenset({"error", "abort", "insufficient_system_resource", "network_error"})
"""The fault was the server's, and another attempt may work."""


def status_after(finish_reason: str | None) -> ReplyStatus:
    """A reason that is not listed makes a reply an `error`. Many servers give none at all."""
    return _STATUS.get(finish_reason.lower(), "error") if finish_reason else "ok"
