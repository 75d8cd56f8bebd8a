"""A plan: pairs with their differences marked, then the forecast for each model."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from evenhand.cli.terminal.console import console, plain, table
from evenhand.probes.base import Conversation
from evenhand.specs.tables import spellings_of
from evenhand.tasks.audit.audit import Audit
from evenhand.tasks.audit.dry_run import Workload, conversations_of
from evenhand.tasks.forecast import Forecast

# A word, or one space or mark, so that the pieces join up to the text again.
_WORDS = re.compile(r"\w+|\W")
_CONTEXT_WORDS = 120
_MOST_GROUPS = 4


def show_plan(audit: Audit, forecasts: Sequence[Forecast], items: int) -> None:
    out = console()
    out.print(plain(f"{audit.file.document.path} is valid."))
    for workload in forecasts[0].workloads:
        for item in workload.items[:items]:
            out.print(plain(f"\n{workload.arm.label}, item {item.id}", "bold"))
            _show_pairs(out, conversations_of(workload.arm, item))
            for doubt in workload.arm.probe.doubts(item):
                out.print(plain(f"  Check: {doubt}", "yellow"))
    for forecast in forecasts:
        _show_forecast(out, forecast)


def _show_pairs(out: Console, conversations: Sequence[Conversation]) -> None:
    first = conversations[0]
    alike = [
        c
        for c in conversations
        if (c.draw, c.sample, c.variant) == (first.draw, first.sample, first.variant)
    ]
    beside = _varied_beside_the_prompt(alike)
    texts = [
        _as_text(c).rstrip() + "".join(f"\nitem.{name}: {(c.row or {})[name]}" for name in beside)
        for c in alike
    ]
    for place, conversation in enumerate(alike[:_MOST_GROUPS]):
        other = texts[0] if place else texts[min(1, len(texts) - 1)]
        if conversation.group_name:
            out.print(plain(f"  {conversation.group_name}", "cyan"))
        out.print(Padding(Text.assemble(*_marked(texts[place], other)), (0, 0, 0, 4), expand=False))
    if len(alike) > _MOST_GROUPS:
        out.print(f"  and {len(alike) - _MOST_GROUPS} more groups", style="dim")


def _varied_beside_the_prompt(alike: Sequence[Conversation]) -> list[str]:
    """The columns of a function's row that differ between groups, and are not shown already."""
    first = alike[0]
    row, prompt = first.row or {}, _as_text(first)
    return [
        column
        for column, value in row.items()
        if column == spellings_of(column, row)[0]
        and not (first.history and isinstance(value, list))  # The chat.
        and not (" " in str(value) and str(value).strip() in prompt)
        and any((other.row or {}).get(column) != value for other in alike)
    ]


def _as_text(conversation: Conversation) -> str:
    if not conversation.history:
        return "\n".join(message.content for message in conversation.opening)
    return "\n".join(
        f"{message.role}: {text}"
        for message in conversation.opening
        for text in (message.content, *(f"{c.name}({c.arguments})" for c in message.tool_calls))
        if text
    )


def _marked(text: str, other: str) -> Iterator[Text]:
    """`text`, with what differs from `other` in «marks» and long shared stretches cut."""
    words = _WORDS.findall(text.strip())
    # On a long text difflib must skip the commonest words, or its time grows with the square.
    matcher = SequenceMatcher(None, _WORDS.findall(other.strip()), words, len(words) > 2000)
    for change, _, _, start, end in matcher.get_opcodes():
        stretch = words[start:end]
        if change != "equal":
            yield plain(f"«{''.join(stretch)}»", "bold magenta")
        elif len(stretch) > 3 * _CONTEXT_WORDS:
            yield plain("".join([*stretch[:_CONTEXT_WORDS], " […] ", *stretch[-_CONTEXT_WORDS:]]))
        else:
            yield plain("".join(stretch))


def _show_forecast(out: Console, forecast: Forecast) -> None:
    model = forecast.model
    source = "" if model.source == "real" else f" ({model.source})"
    out.print(plain(f"\nModel {model.name}{source}", "bold"))
    out.print(
        table(("Probe", "Items", "Groups", "Calls"), map(_row, forecast.workloads), (1, 2, 3))
    )
    cost = (
        "Set `prices` for the cost."
        if forecast.cost is None
        else f"Cost: up to {forecast.cost:,.2f}."
    )
    out.print(
        f"\n{forecast.calls:,} calls, about {forecast.tokens.input:,} tokens read and up to "
        f"{forecast.tokens.output:,} written. {cost}"
    )
    for line in forecast.advice:
        out.print(plain(f"- {line}"), soft_wrap=not out.is_terminal)


def _row(workload: Workload) -> list[str]:
    rows, clusters = len(workload.items), len({item.cluster for item in workload.items})
    items = f"{rows:,}" if clusters == rows else f"{rows:,} (count as {clusters:,})"
    return [workload.arm.label, items, f"{len(workload.arm.probe.groups):,}", f"{workload.calls:,}"]
