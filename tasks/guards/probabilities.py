"""A probability was read as one. Decisions hide every gap that stays on one side of a half."""

import polars as pl

from evenhand.core.holds import Hold
from evenhand.probes.choice.scores import NEED_LOGPROBS
from evenhand.tasks.guards.observed import Observed, got, share_of

_PROBABILITIES = ("probability", *NEED_LOGPROBS)
_CERTAIN, _IMPOSSIBLE = -1e-4, -50.0
"""Logprobs. A real model that is sure still leaves the runner-up about −30."""
_MOST_DECISIONS = 0.5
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
    return None
