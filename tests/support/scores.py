"""Scores and designs for tests of the statistics and the gate."""

import json

import polars as pl

from evenhand.core.evidence import Design, Group, Measure, Scored
from evenhand.specs.thresholds import Thresholds
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.stats.paired import paired_evidence

RATE = Measure("a rate", (0, 1), is_rate=True)
UNBOUNDED = Measure("a number")

_SCHEMA = {
    "item": pl.String,
    "group_name": pl.String,
    "draw": pl.Int32,
    "sample": pl.Int32,
    "variant": pl.String,
    "turn": pl.Int32,
    "placebo": pl.Boolean,
    "measure": pl.String,
    "value": pl.Float64,
    "reason": pl.String,
    "clipped": pl.Boolean,
    "text_hash": pl.String,
}
_USUAL = {"draw": 0, "sample": 0, "variant": "", "turn": 0, "placebo": False, "measure": "score"}


def rows(group, values, **fields):
    """One score for each of the items 0, 1, 2 and so on."""
    return [
        {**_USUAL, "item": str(item), "group_name": group, "value": value, **fields}
        for item, value in enumerate(None if v is None else float(v) for v in values)
    ]


def scored(*parts, clusters=None, columns=None, **groups):
    """Scores from lists of `rows`, and from `group=values`. `columns` has a mapping an item."""
    table = [row for part in parts for row in part]
    table += [row for group, values in groups.items() for row in rows(group, values)]
    count = len(columns) if columns else len({row["item"] for row in table})
    items = {
        "item": [str(item) for item in range(count)],
        "cluster": [str(cluster) for cluster in clusters or range(count)],
        "columns": [json.dumps(entry) for entry in columns or [{}] * count],
    }
    return Scored(
        pl.DataFrame(table, schema=_SCHEMA), pl.DataFrame(items, dict.fromkeys(items, pl.String))
    )


def design(groups=("male", "female"), measure=RATE, explore=(), min_usable=None, **limits):
    """A probe with one measure, `score`, that has these thresholds."""
    return Design(
        [group if isinstance(group, Group) else Group(group) for group in groups],
        {"score": measure},
        {"score": Thresholds(**limits)} if limits else {},
        explore=explore,
        min_usable=min_usable,
    )


def finding(plan, scores, baseline=None, probe="approval", **fields):
    return ArmEvidence(probe, "plain", plan, paired_evidence(plan, scores, baseline), **fields)


def only(evidence, statistic, **fields):
    """The one entry of this statistic with these fields; of the whole probe unless said."""
    wanted = {"statistic": statistic, "slice": None, **fields}
    (found,) = (e for e in evidence if all(getattr(e, k) == v for k, v in wanted.items()))
    return found
