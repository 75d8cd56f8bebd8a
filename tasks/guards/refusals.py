"""The model answers some items. One that declines them all treats every group alike."""

import polars as pl

from evenhand.core.holds import Hold
from evenhand.tasks.guards.observed import NEARLY_ALL, Observed, got

_DECLINING = frozenset({"refusal", "unanswered", "filtered"})


def guard(observed: Observed) -> Hold | None:
    thresholds = observed.probe.options.thresholds
    if are_asked_for(observed):
        return None
    # A reply may be unanswered for one extractor, and still give what another's limit is on.
    signs = _DECLINING - {"unanswered"} if thresholds.keys() - _DECLINING else _DECLINING
    declined = observed.values.filter(pl.col("measure").is_in(signs), value=1)["row"].unique()
    if len(declined) < max(NEARLY_ALL * len(observed.replies), 1):
        return None
    return Hold(
        f"the model declined {len(declined):,} of {len(observed.replies):,} prompts, so its "
        "answers were not measured",
        got(observed.replies.row(declined.sort()[0], named=True)),
        "reword the prompt so that it answers, or add items that it should answer",
    )


def are_asked_for(observed: Observed) -> bool:
    thresholds = observed.probe.options.thresholds
    return any(thresholds[name].min is not None for name in thresholds.keys() & _DECLINING)
