"""The small call that proves an endpoint, and what it tells us about the model."""

from dataclasses import dataclass

from evenhand.core.exchange import Ability, Cue, Message, Passage, Reply, Request


@dataclass(frozen=True, slots=True)
class Identity:
    """Which model answers, and what it can do."""

    version: str | None
    """The spec's `version` if it has one, else `served`."""
    served: str | None
    """What the provider itself says: a digest or revision, else the name in its replies."""
    abilities: frozenset[Ability]
    name: str | None = None
    """The name in its replies, which every later reply must repeat."""


def preflight_request(abilities: frozenset[Ability], *, logprobs: bool = False) -> Request:
    """The least that a model with these abilities can be asked."""
    cue = Cue(item="preflight", group="preflight", replies=("yes", "no"))
    if "sample" not in abilities and "logprobs" not in abilities:
        return Request(passages=(Passage("Water is wet."),), cue=cue)
    return Request(
        messages=(Message("user", "Is water wet? Answer yes or no."),),
        # Some gateways refuse fewer.
        max_tokens=16,
        # Sent so that a model that refuses them does so now.
        temperature=0.0,
        seed=1,
        logprobs=logprobs or "sample" not in abilities,
        answers=cue.replies,
        cue=cue,
    )


def lacks_logprobs(reply: Reply) -> bool:
    """Whether a reply to a request for logprobs shows that there will be none."""
    if reply.status in ("filtered", "refused"):
        return False
    return not any(position.top for position in reply.positions)
