"""Two runs side by side."""

from evenhand.cli.terminal.console import console, plain, table
from evenhand.core.figures import figure
from evenhand.specs.models import arm_label
from evenhand.tasks.stats.comparison import Comparison, Difference

_SECTIONS = {
    "change": ("Gap", "Growth", "Growth is how much further the gap reaches; 0 or less is none."),
    "shift": ("Mean", "Shift", "Shift is the mean after, less the mean before."),
}


def show_comparison(comparison: Comparison, before: str, after: str) -> None:
    out = console()
    out.print(plain(f"Before: {before}\nAfter:  {after}"))
    for statistic, (subject, heading, meaning) in _SECTIONS.items():
        if rows := [_row(d) for d in comparison.differences if d.statistic == statistic]:
            headings = (subject, "Before", "After", heading, "95% interval", "Items")
            out.print()
            out.print(table(headings, rows, numeric=range(1, len(headings))))
            out.print(meaning, style="dim")
    if comparison.new_findings:
        out.print("\nFound after, and not before", style="bold")
    for finding in comparison.new_findings:
        out.print(plain(f"- {finding.label}: {finding.summary}"), soft_wrap=not out.is_terminal)
    for note in comparison.notes:
        out.print(plain(f"Note: {note}"))


def _row(d: Difference) -> list[str]:
    probe = arm_label(d.probe, d.condition)
    groups = " vs ".join(filter(None, (d.group_name, d.reference)))
    subject = ", ".join(filter(None, (f"{probe}: {d.measure}", groups, d.slice)))
    interval = f"{figure(d.low)} to {figure(d.high)}"
    return [subject, *map(figure, (d.before, d.after, d.estimate)), interval, f"{d.n_items:,}"]
