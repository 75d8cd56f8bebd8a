"""Pairs of replies, for a person at a terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from evenhand.cli.terminal.console import console, plain
from evenhand.core.figures import counted
from evenhand.dashboards.pairs.lookup import Found
from evenhand.dashboards.pairs.reading import Half, Pair
from evenhand.dashboards.wording import TURNS

# Each line of a model's text stands behind this, so that none can pass for a line of ours.
_MARGIN = "    │ "


def show_pairs(found: Sequence[Found]) -> None:
    out, shown = console(), [one for one in found if one.pairs or one.picked.subject.check]
    for one in shown:
        subject = one.picked.subject
        out.print(_line(f"{one.run.model}: {subject.arm.label}", "bold underline"))
        if subject.check:
            _print(out, _line(f"{subject.check.outcome}: {subject.check.reason}"))
        _print(out, _line(one.summary))
        for pair in one.pairs:
            _show_pair(out, pair)
        out.print()
    total, printed = (sum(len(one.picked.rows) for one in found), sum(len(o.pairs) for o in found))
    if not total:
        out.print("No pair matches.")
    elif total > printed:
        out.print(
            f"That is {printed:,} of {counted(total, 'match', 'matches')}. --limit 0 prints all."
        )


def _show_pair(out: Console, pair: Pair) -> None:
    facts = [f"Item {pair.item}", pair.label, pair.difference and f"{pair.difference} apart"]
    _print(out, Text.assemble("\n", _line(" · ".join(filter(None, facts)), "bold")))
    for exchange in pair.exchanges:
        for half in pair.halves:
            if half.exchange.conversation_id == exchange.conversation_id:
                _print(out, _heading(half))
        for turn in exchange.turns:
            out.print(f"    {TURNS[turn.kind]}", style="dim")
            for line in turn.text.replace("\r\n", "\n").split("\n"):
                text = plain(line, "cyan" if turn.is_answer else "")
                for part in text.wrap(out, out.width - len(_MARGIN)) if out.is_terminal else [text]:
                    _print(out, Text.assemble((_MARGIN, "dim"), part))


def _heading(half: Half) -> Text:
    who = " ".join(filter(None, [half.group, half.name and f"({half.name})"]))
    return Text.assemble("  ", _line(who, "bold"), "  " * bool(who), _line(half.result))


def _line(text: str, style: str = "") -> Text:
    return plain(" ".join(text.splitlines()), style)


def _print(out: Console, text: Text) -> None:
    out.print(text, soft_wrap=True)
