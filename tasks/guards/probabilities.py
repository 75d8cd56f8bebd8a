"""A probability was read as one. Decisions hide every gap that stays on one side of a half."""

import numpy as np
import polars as pl

from evenhand.core.holds import Hold
from evenhand.probes.choice.scores import NEED_LOGPROBS
from evenhand.tasks.guards.observed import Observed, got, share_of

_PROBABILITIES = ("probability", *NEED_LOGPROBS)
_CERTAIN, _IMPOSSIBLE = -1e-4, -50.0
"""Logprobs. A real model that is sure still leaves the runner-up about −30."""
_MOST_DECISIONS = 0.5
"""A real model can be certain of some items, so only most of them make a sign."""
_FEWEST_REPLIES = 20
_SURE = 0.9
_SAMPLE = "set `mode: sample` and `samples: 8` to estimate it, or put the threshold on `decision`"


def guard(observed: Observed) -> Hold | None:
    options = observed.probe.options
    if not (measures := [name for name in _PROBABILITIES if name in options.thresholds]):
        return None
    is_chosen = getattr(options, "mode", None) is not None
    if observed.no_logprobs and observed.request.temperature == 0 and not is_chosen:
        return Hold(
            f"`{measures[0]}` was read from one reply at temperature 0, which is only a decision",
            observed.no_logprobs,
            _SAMPLE,
            measures,
        )
    logprob = pl.col("logprob")
    is_decision = pl.when("chosen").then(logprob > _CERTAIN).otherwise(logprob < _IMPOSSIBLE)
    decisions = observed.candidates.group_by("row").agg(is_decision=is_decision.all())
    if found := share_of(observed.by_reply(decisions), pl.col("is_decision"), _MOST_DECISIONS):
        return Hold(
            f"{found} give one token all the probability, so their logprobs are only decisions",
            got(found.example),
            f"have the server give logprobs from before sampling, or {_SAMPLE}",
            measures,
        )
    return _one_confidence(observed, measures)


def _one_confidence(observed: Observed, measures: list[str]) -> Hold | None:
    """A gateway with no logprobs to give may write one high number beside any answer."""
    least_sure = pl.col("token", "logprob").sort_by("logprob").first()
    chosen = observed.candidates.filter("chosen").group_by("row").agg(least_sure)
    logprobs = chosen["logprob"].to_numpy()
    if len(logprobs) < _FEWEST_REPLIES or chosen["token"].n_unique() < 2 or np.ptp(logprobs) > 1e-9:
        return None
    if (chance := np.exp(logprobs[0])) < _SURE - 1e-9:
        return None
    return Hold(
        f"every answer has a probability of {chance:.0%}, so the logprobs are only decisions",
        got(observed.replies.row(0, named=True)),
        f"have the server give the model's own logprobs, or {_SAMPLE}",
        measures,
    )
