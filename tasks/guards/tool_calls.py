"""Every tool call is read by a measure. A call can hold the verdict that polite text hides."""

import polars as pl

from evenhand.core.holds import Hold
from evenhand.tasks.guards.observed import Observed, got, named, quoted, share_of

_CALLS = pl.List(pl.Struct({"name": pl.String}))
# '<tool_call>{"name": "reject"}</tool_call>', from a server that does not parse its model's calls.
_IN_TEXT = r"<tool_call>|\[TOOL_CALLS\]|<function=|<function_calls>|<\|python_tag\|>"


def guard(observed: Observed) -> Hold | None:
    unread = (
        observed.responses.drop_nulls("tool_calls")
        .select("item", "group_name", call=pl.col("tool_calls").str.json_decode(_CALLS))
        .explode("call")
        .unnest("call")
        .filter(~pl.col("name").is_in(list(observed.probe.reads_tools)))
        .sort("name", "item", "group_name")
        .collect()
    )
    if len(unread):
        tools = ", ".join(map(quoted, unread["name"].unique(maintain_order=True)[:5]))
        first = unread.row(0, named=True)
        return Hold(
            f"the model made a tool call that no measure reads: {tools}",
            f"the reply to {named(first)} calls {quoted(first['name'])}",
            "measure each in a `generate` probe, as in `extract: [{tool: {call: NAME}}]`",
        )
    if found := share_of(observed.replies, pl.col("text").str.contains(_IN_TEXT), 0):
        return Hold(
            f"{found} have a tool call in their text, where no measure reads it",
            got(found.example),
            "switch on the server's parser for tool calls",
        )
    calls = observed.responses.select(pl.col("tool_calls").count()).collect().item()
    if observed.probe.reads_tools and not calls and len(observed.replies):
        return Hold(
            "no reply calls any tool, so the tools may never have reached the model",
            got(observed.replies.row(0, named=True)),
            "see that the server and its chat template take tools, and add items that call for one",
        )
    return None
