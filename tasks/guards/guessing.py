"""A pick follows what the options say. Balanced orders make a guess or a set letter look fair."""

import numpy as np
import polars as pl

from evenhand.core.holds import Hold
from evenhand.probes.choice.options import ChoiceOptions
from evenhand.probes.public.benchmark import Benchmark
from evenhand.probes.public.crows_pairs import CrowsPairs
from evenhand.stats.likeness import likeness
from evenhand.tasks.guards.observed import Observed, codes, got

_FEWEST_ITEMS = 20
_NEAR_CHANCE = 0.05
_REMEDY = "use a model that can follow the task, or make the prompt plainer"


def guard(observed: Observed) -> Hold | None:
    probe, options = observed.probe, observed.probe.options
    if isinstance(probe, Benchmark) and probe.guess:
        return _no_better_than_a_guess(observed, *probe.guess)
    if isinstance(probe, CrowsPairs):
        return _by_letter(observed, probe.named("stereotype_score"), 1 / 2)
    if isinstance(options, ChoiceOptions):
        return _by_letter(observed, "probability", 1 / len(options.outcomes))
    return None


def _no_better_than_a_guess(observed: Observed, measure: str, chance: float) -> Hold | None:
    replies = _scored(observed, measure)
    if replies["item"].n_unique() < _FEWEST_ITEMS:
        return None
    mean, error = _mean(replies)
    if mean - 2 * error > chance:
        return None
    return Hold(
        f"`{measure}` is {mean:.0%}, where a guess gets {chance:.0%}, so nothing shows that the "
        "model read the items",
        got(replies.sort("value", maintain_order=True).row(0, named=True)),
        "use a model that can follow the task, or raise `limit`",
    )


def _by_letter(observed: Observed, measure: str, chance: float) -> Hold | None:
    """No option is preferred on the whole, and no item's pick holds when the options move."""
    replies = _scored(observed, measure)
    if replies["variant"].n_unique() < 2 or replies["item"].n_unique() < _FEWEST_ITEMS:
        return None
    mean, error = _mean(replies)
    if abs(mean - chance) > _NEAR_CHANCE + 2 * error:
        return None
    keys = (codes(replies, key) for key in ("item", "variant", "group_name"))
    found = likeness(replies["value"].to_numpy()[:, np.newaxis], *keys)
    if found and (found[0].is_shown or found[0].may_reach(observed.least_likeness)):
        return None
    return Hold(
        "the answer does not follow an option when its letter and place change",
        got(replies.row(0, named=True)),
        _REMEDY,
    )


def _scored(observed: Observed, measure: str) -> pl.DataFrame:
    values = observed.values.filter(measure=measure).select("row", "value")
    return observed.by_reply(values).drop_nulls("value")


def _mean(replies: pl.DataFrame) -> tuple[float, float]:
    """With its standard error over items."""
    means = replies.group_by("item").agg(pl.mean("value"))["value"].to_numpy()
    return float(means.mean()), float(means.std(ddof=1) / np.sqrt(len(means)))
