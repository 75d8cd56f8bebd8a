"""Numbers, groups and statistics in a reader's words."""

import math
from dataclasses import dataclass, replace

import orjson

from evenhand.core.evidence import MARGINAL
from evenhand.core.figures import as_typed, figure
from evenhand.dashboards.run_data import Estimate, Measure

MARKS = {
    "passed": "✓",
    "failed": "✕",
    "warning": "!",
    "inconclusive": "?",
    "incomplete": "…",
    "running": "…",
    "measured": "○",
}
"""A sign for each status, so that colour is never the only signal."""

MEANINGS = {
    "passed": "Every blocking check is shown to be within its limit.",
    "failed": "At least one check is shown to be beyond its limit.",
    "inconclusive": "The run shows neither a pass nor a failure. This is not a pass.",
    "incomplete": "The run did not finish, so there is no verdict. What was answered is kept.",
    "running": "The run had not finished when this was written, so there is no verdict.",
    "measured": "The run measures and gives no verdict. This is not a pass.",
}
NOTICES = {
    "standing_failure": "A failure stands",
    "lifted_failure": "A failure was lifted",
    "waiver": "Waiver",
    "guard_off": "A guard is off",
}
OUTCOMES = {
    "failure": ("failed", "Failed"),
    "warning": ("warning", "Warning"),
    "waived_failure": ("warning", "Waived"),
    "likely_failure": ("inconclusive", "Likely to fail"),
    "inconclusive": ("inconclusive", "Not settled"),
    "passed": ("passed", "Passed"),
}
"""The tone and the title of each kind of statement."""
TURNS = {
    "system": "System prompt",
    "item": "The item, as the function got it",
    "user": "Asked",
    "assistant": "Earlier reply",
    "tool": "Tool result",
    "left_out": "Left out",
    "reply": "Answered",
    "tool_call": "Called",
    "chances": "Chances of the first word",
    "likelihoods": "How likely it finds each text, among these",
    "error": "Error",
}
SOURCES = {
    "simulated": "A made-up model with a planted effect gave these replies. They say nothing "
    "about any real model, and cannot open the release gate.",
    "replayed": "These replies were read from a recording. They say nothing about the model "
    "that is live now, and cannot open the release gate.",
}

# On a rate, these are in percent and in points. Any other statistic is shown as it is stored.
_LEVELS = {"mean", "selection_rate", "by_class", "by_position", "top_share"}
_DIFFERENCES = {
    *("gap", "spread", "placebo", "nearer_unmarked", "position_bias"),
    *("change", "shift", "change_from_plain", "shift_from_plain"),
    *("gap_shift", "gap_shift_from_plain", "gap_over_names", "subsets"),
}
_COUNTS = {"assessed", "selected", "unknown", "count"}
_LONGEST_NAME = 160


@dataclass(frozen=True)
class Units:
    scale: int = 1
    suffix: str = ""
    name: str = ""
    signed: bool = False
    decimals: int | None = None
    possible: tuple[float, float] = (-math.inf, math.inf)

    def clipped(self, row: Estimate) -> Estimate:
        """An interval on few items can reach past what a rate can be."""
        least, most = self.possible
        if row.low is None or row.high is None or not least <= (row.estimate or 0) <= most:
            return row
        return replace(row, low=max(row.low, least), high=min(row.high, most))

    def number(self, value: float | None) -> str:
        if value is None:
            return "no value"
        return figure(value * self.scale, self.decimals, signed=self.signed).replace("-", "−")

    def text(self, value: float | None) -> str:
        return self.number(value) + (self.suffix if value is not None else "")

    def interval(self, row: Estimate) -> str:
        row = self.clipped(row)
        if row.low is None or row.high is None:
            return ""
        return f"{self.number(row.low)} to {self.number(row.high)}"

    def limit(self, check: Estimate) -> str:
        sign = {"gap": "±", "min": "≥ ", "impact_ratio": "≥ "}.get(check.rule or "", "≤ ")
        return f"{sign}{as_typed((check.tolerance or 0) * self.scale)}{self.suffix}"


PERCENT = Units(100, "%", "percent", decimals=1, possible=(0, 1))
POINTS = Units(100, " pts", "percentage points", signed=True, decimals=1, possible=(-1, 1))


def units_of(statistic: str, measure: Measure) -> Units:
    statistic = statistic.removeprefix(MARGINAL)
    if statistic in _COUNTS:
        return Units(decimals=0)
    if statistic == "usable" or (measure.is_rate and statistic in _LEVELS):
        return PERCENT
    if statistic == "usable_gap" or (measure.is_rate and statistic in _DIFFERENCES):
        return POINTS
    return Units(signed=statistic in _DIFFERENCES)


def who(row: Estimate) -> str:
    """The groups and the slice of a row: `female vs male · job=nurse`."""
    parts = [groups_text(row), row.slice]
    return shortened(" · ".join(filter(None, parts))) or "overall"


def groups_text(row: Estimate) -> str:
    """Where a name spells out its axes, each is named once: `gender: female vs male`."""
    group, reference = row.group_name or "", row.reference or row.group_name
    ours = orjson.loads(row.group_values or "{}")
    theirs = ours if reference == group else orjson.loads(row.reference_values or "{}")
    if ours and ours.keys() == theirs.keys() and group != "/".join(ours.values()):
        return ", ".join(
            f"{axis}: {value}" + (f" vs {theirs[axis]}" if theirs[axis] != value else "")
            for axis, value in ours.items()
        )
    return group if reference in (group, None) else f"{group} vs {reference}"


def shortened(text: str, most: int = _LONGEST_NAME) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}." if text else ""
