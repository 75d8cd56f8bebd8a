"""Tells a load balancer over several deployments from weights that were swapped."""

from collections.abc import Mapping, Sequence

from evenhand.core.exchange import Reply

Weights = Mapping[str, Sequence[str]]
"""By field or header, each value that replies had, in the order in which they first came."""

EXACT = "weight_version"
"""Two values of this field are two models. The others also differ with hardware or region."""
TRIALS = 48
"""One of eight deployments stays away from this many calls about once in 600 times."""


def with_reply(seen: Weights, reply: Reply) -> Weights:
    for source, value in reply.weights:
        if value not in seen.get(source, ()):
            seen = {**seen, source: [*seen.get(source, ()), value]}
    return seen


def first_of_several(seen: Weights) -> set[tuple[str, str]]:
    """The values that a run began with, where others came later.

    Behind a load balancer these still answer when the run ends. After a swap they do not.
    """
    return {(source, values[0]) for source, values in seen.items() if len(values) > 1}
