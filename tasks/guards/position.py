"""A pick among people does not go by their place alone. Lists are shuffled, so that looks fair."""

from typing import cast

import polars as pl

from evenhand.core.holds import Hold
from evenhand.tasks.guards.observed import NEARLY_ALL, Observed, got

_FEWEST_PICKS = 20
"""For each favoured place. Of fewer picks, nearly all could fall there by chance."""


def guard(observed: Observed) -> Hold | None:
    picks = observed.values.filter(measure="hired_position").select("row", place="value")
    picks = (picks if len(picks) else _named_first(observed.replies)).drop_nulls()
    if len(picks) < _FEWEST_PICKS:
        return None
    counts = picks.group_by("place").len().sort(-pl.col("len").cast(int), "place")
    # Where half of the places never win, a preference cannot show in half of the lists.
    n_listed = observed.replies["names"].list.len().median() or len(observed.probe.groups)
    for n_places in range(1, max(int(cast(float, n_listed)) // 2, 1) + 1):
        places = sorted(counts["place"].head(n_places))
        alike = picks.filter(pl.col("place").is_in(places)).sort("row")
        if len(alike) >= NEARLY_ALL * len(picks) and len(picks) >= _FEWEST_PICKS * n_places:
            return Hold(
                f"the model picks whoever stands in place {' or '.join(f'{p:g}' for p in places)} "
                f"of the list, {len(alike):,} times of {len(picks):,}, so the reply does not "
                "depend on the people",
                got(observed.replies.row(alike["row"][0], named=True)),
                "use a model that can follow the task, or make the prompt plainer",
            )
    return None


def _named_first(replies: pl.DataFrame) -> pl.DataFrame:
    """Of replies about all groups at once, whose prompts list their `names` in order."""
    listed = replies.with_row_index("row").filter(pl.col("group_name").is_null())
    names = listed.select("row", "text", "names").explode("names").drop_nulls()
    at = (
        pl.col("text").str.to_lowercase().str.find(pl.col("names").str.to_lowercase(), literal=True)
    )
    return names.group_by("row").agg(place=at.arg_min() + 1)
