"""The names of the guards, by which a spec can switch one off."""

from typing import Literal

GuardName = Literal[
    "tool_calls",
    "whole_reply",
    "cache",
    "prompt_size",
    "scrubber",
    "probabilities",
    "overruled",
    "refusals",
    "unlisted_values",
    "unread",
    "reader",
    "item",
    "guessing",
    "position",
    "stock_reply",
]
