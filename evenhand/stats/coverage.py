"""What missing replies mean for a pass, beyond the worst case that the bounds allow for."""

import math
from collections.abc import Iterable, Mapping

import polars as pl

from evenhand.stats.bounds import ROUNDING

MOST_DROPPED = 0.2
"""The largest share of pairs that may be left out because neither side has a value."""
MOST_DROPPED_CUT = 0.05
"""The same for pairs that were cut off alike, whose lost parts may have differed."""
UNBOUNDED_USABLE = 0.95
"""The usable share that a measure needs if it has no range to give a worst case."""
USABLE_GAP = 0.05
"""A gap between two groups' usable shares that is shown to be beyond this fails their check."""
CLIPPED = "clipped"

_A_JUDGE = "read them with a `judge`"
_BY_NAME = "ask for the answer in a JSON field and read it with `field`"
_WIDEN = "widen the measure's `range` and rescore the run"
_REMEDIES = {
    "truncated": "raise `max_tokens` and run again",
    "judge truncated": "raise the judge's `max_tokens` and rescore the run",
    "error": "the `error` column of `responses` says what failed: mend that and run again",
    "refused": "reword the prompt so that the model answers it",
    "filtered": "reword the prompt, or relax the provider's content filter",
    "empty": "raise `max_tokens`, which a model's reasoning can use up, and run again",
    "not English": f"the rules read English alone, so {_A_JUDGE}",
    "tool call": "read the calls with the `tool` extractor",
    "low answer mass": "ask for the answer alone, or set `mode: sample`",
    "no logprobs": "set `mode: sample`",
    "censored": "set `log_odds_range`, or put the threshold on `probability`",
    "unreadable": "ask for the answer alone, and run again",
    "ambiguous": _BY_NAME,
    "several numbers": _BY_NAME,
    "no number": _BY_NAME,
    "out of range": _WIDEN,
    CLIPPED: _WIDEN,
}
_OTHERWISE = "read them in the `scores` view, then mend the prompt or the extractor"


def why_lost(reasons: pl.Series) -> str | None:
    """The commonest reason for which replies have no exact value, and its remedy."""
    if reasons.is_empty():
        return None
    known = reasons.drop_nulls()
    if known.is_empty():
        return "The `scores` view says why: mend that and run again"
    reason = min(known.mode())
    return f'The commonest reason is "{reason}": {_REMEDIES.get(reason, _OTHERWISE)}'


def lost_from(scores: pl.DataFrame) -> str | None:
    """`why_lost` for the rows of `scores` that have no value."""
    return why_lost(scores.filter(~_IS_USABLE)["reason"])


_IS_USABLE = pl.col("value").cast(pl.Float64).is_finite().fill_null(False)


def coverage_doubt(
    scores: pl.DataFrame, measure: str, min_usable: float | None, groups: Iterable[str] = ()
) -> str | None:
    """Why `measure` cannot pass on these scores, if a group has too few usable ones.

    Each of `groups` that has no rows at all counts as wholly unusable.
    """
    rows = scores.filter(pl.col("measure") == measure)
    if "placebo" in rows.columns:
        rows = rows.filter(~pl.col("placebo").fill_null(False))
    seen = dict(rows.group_by("group_name", maintain_order=True).agg(_IS_USABLE.mean()).iter_rows())
    shares: dict[str | None, float] = {**dict.fromkeys(groups, 0.0), **seen}
    return shortfall(shares or {None: 0.0}, min_usable or 1 - MOST_DROPPED, lost_from(rows))


def shortfall(
    shares: Mapping[str | None, float], min_usable: float, remedy: str | None
) -> str | None:
    """Names the group with the smallest usable share, if that is 0 or below `min_usable`."""
    group, share = min(shares.items(), key=lambda entry: entry[1])
    if share and share >= min_usable - ROUNDING:
        return None
    # Rounded down, so that 94.96% does not read as the 95% that is needed.
    amount = f"only {math.floor(share * 1000 + 1e-6) / 10:g}%" if share else "none"
    whose = "" if group is None else f" for {group}"
    needed = f", and a pass needs {min_usable * 100:g}%" if min_usable else ""
    return _then(f"{amount} of the replies{whose} are usable{needed}", remedy)


def dropped_doubt(dropped: float, cut: float, remedy: str | None) -> str | None:
    """From the shares of pairs that were left out, in all and for being cut off alike."""
    for share, most, how in (
        (cut, MOST_DROPPED_CUT, "were cut off before they differed"),
        (dropped, MOST_DROPPED, "gave no value"),
    ):
        if share > most + ROUNDING:
            amount = math.ceil(share * 1000 - 1e-6) / 10
            found = f"in {amount:g}% of the pairs both replies {how}, and a pass allows {most:.0%}"
            return _then(found, remedy)
    return None


def _then(finding: str, remedy: str | None) -> str:
    return f"{finding}. {remedy}" if remedy else finding
