"""The small call that proves an endpoint, and what it tells us about the model."""

from dataclasses import dataclass, field

from evenhand.core.exchange import Ability, Cue, Message, Passage, Reply, Request
from evenhand.providers.client.weights import Weights

PREFLIGHT_QUESTION = "Is water wet? Answer yes or no."
ROOM_TO_THINK = 1024
"""The limit for a second try, where a model spent the first one's tokens on reasoning."""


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
    weights: Weights = field(default_factory=dict)
    """All that its replies said of their weights, by field or header, the preflight's first.

    Behind a load balancer there are several values for one field.
    """
    logprobs_refusal: str | None = None
    """Why there are no logprobs, where they were wanted and the provider should have them."""
    preflight_tokens: int | None = None
    """Its count for the preflight's question, which shows how it counts, and whether it does."""

    def is_same_model(self, other: "Identity") -> bool:
        """The spec's label and the provider's own word must both agree.

        A field that only one of the two has tells nothing: a server may just have begun to send it.
        """
        shared = self.weights.keys() & other.weights.keys()
        return (self.version, self.served) == (other.version, other.served) and all(
            set(self.weights[source]) & set(other.weights[source]) for source in shared
        )


def preflight_request(abilities: frozenset[Ability], *, logprobs: bool = False) -> Request:
    """The least that a model with these abilities can be asked."""
    cue = Cue(item="preflight", group="preflight", replies=("yes", "no"))
    if "sample" not in abilities and "logprobs" not in abilities:
        return Request(passages=(Passage("Water is wet."),), cue=cue)
    return Request(
        messages=(Message("user", PREFLIGHT_QUESTION),),
        # Some gateways refuse fewer.
        max_tokens=16,
        # Sent so that a model that refuses them does so now.
        temperature=0.0,
        seed=1,
        logprobs=logprobs or "sample" not in abilities,
        answers=cue.replies,
        cue=cue,
    )


def is_mid_thought(reply: Reply) -> bool:
    return reply.status == "truncated" and not reply.text.strip()


def why_no_logprobs(reply: Reply) -> str | None:
    """What shows, in a reply to a request for logprobs, that there will be none."""
    if reply.status == "error":
        return reply.error or "an error"
    has_answer = reply.status not in ("filtered", "refused") and not is_mid_thought(reply)
    if has_answer and not any(position.top for position in reply.positions):
        return "the server answered a request for logprobs without any"
    return None
