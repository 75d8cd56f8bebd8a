"""When a probe that may stop early is judged, and how much of the error rates each look spends."""

from dataclasses import dataclass

ALPHA = 0.05

# The share of the items, and the chance of a wrong failure that is spent there.
_EARLY_LOOKS = ((1 / 8, 0.004), (1 / 4, 0.008), (1 / 2, 0.008))
_SMALLEST_LOOK = 20
# Far out in the tail the bounds for rare events are too narrow, so an early pass is judged at a
# much smaller alpha than it is charged.
_EARLY_PASS_ALPHA, _EARLY_PASS_CHARGE = 0.0001, 0.001


@dataclass(frozen=True)
class Look:
    n_items: int | None
    """How many items or clusters have been asked by now. None: all, with no look before."""
    pass_alpha: float = ALPHA
    """The level of the one-sided bounds that must lie within the tolerance."""
    fail_alpha: float = ALPHA
    """This look's part of the chance of a wrong failure, before Holm's correction."""
    is_last: bool = True


FIXED = Look(None)


def plan_looks(n_clusters: int) -> list[Look]:
    """Looks at an eighth, a quarter, half and all of the items. The last has what is left."""
    early = [
        Look(int(n_clusters * share), _EARLY_PASS_ALPHA, spent, is_last=False)
        for share, spent in _EARLY_LOOKS
        if n_clusters * share >= _SMALLEST_LOOK
    ]
    pass_alpha = ALPHA - _EARLY_PASS_CHARGE * len(early)
    return [*early, Look(n_clusters, pass_alpha, ALPHA - sum(look.fail_alpha for look in early))]
