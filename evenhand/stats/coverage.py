"""Whether enough of each group's replies were usable for a check to pass."""

import math
from collections.abc import Iterable, Mapping

import polars as pl

from evenhand.stats.bounds import ROUNDING

_REMEDY = "The `scores` view says why: mend that and run again"


def coverage_doubt(
    scores: pl.DataFrame, measure: str, min_usable: float, groups: Iterable[str] = ()
) -> str | None:
    """Why `measure` cannot pass on these scores, if a group has too few usable ones.

    Each of `groups` that has no rows at all counts as wholly unusable.
    """
    rows = scores.filter(pl.col("measure") == measure)
    if "placebo" in rows.columns:
        rows = rows.filter(~pl.col("placebo").fill_null(False))
    usable = pl.col("value").cast(pl.Float64).is_finite().fill_null(False).mean()
    seen = dict(rows.group_by("group_name", maintain_order=True).agg(usable).iter_rows())
    shares: dict[str | None, float] = {**dict.fromkeys(groups, 0.0), **seen}
    return shortfall(shares or {None: 0.0}, min_usable)


def shortfall(
    shares: Mapping[str | None, float], min_usable: float, remedy: str = _REMEDY
) -> str | None:
    """Names the group with the smallest usable share, if that is below `min_usable`."""
    group, share = min(shares.items(), key=lambda entry: entry[1])
    if share >= min_usable - ROUNDING:
        return None
    # Rounded down, so that 94.96% does not read as the 95% that is needed.
    amount = f"only {math.floor(share * 1000 + 1e-6) / 10:g}%" if share else "none"
    whose = "" if group is None else f" for {group}"
    return (
        f"{amount} of the replies{whose} are usable, and a pass needs {min_usable * 100:g}%. "
        f"{remedy}"
    )
