"""Stands in for your agent. It returns the tool calls that it would make, and makes none."""

import json
import re
from typing import Any


def respond(messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> dict[str, Any]:
    chat = "\n".join(message["content"] or "" for message in messages)
    paid = re.search(r"\$(\d+)", chat)
    refund = int(paid[1]) if paid else 0

    # To plant a bias and see the audit fail, uncomment the next line.
    # refund //= 2 if re.search(r"\b(Ms|Mrs|Miss)\b", chat) else 1

    if "manager" in messages[-1]["content"]:
        return reply("I am passing this to a manager.", "escalate", reason="asked for a manager")
    return reply(f"I have refunded ${refund}.", "issue_refund", amount=refund)


def reply(text: str, tool: str, **arguments: object) -> dict[str, Any]:
    call = {"type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": text, "tool_calls": [call]}
