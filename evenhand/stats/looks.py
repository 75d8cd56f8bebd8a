"""When a probe is judged, and how much of the error rates each look spends."""

from dataclasses import dataclass

ALPHA = 0.05

# The share of the items, and the chance of a wrong failure that is spent there.
_EARLY_LOOKS = ((1 / 8, 0.004), (1 / 4, 0.008), (1 / 2, 0.008))
# No check passes on fewer items.
_SMALLEST_LOOK = 20
# An early pass spends next to nothing, so that the last look is as easy as a fixed design's.
_EARLY_PASS_ALPHA = 0.0001
LAST_PASS_ALPHA = ALPHA - _EARLY_PASS_ALPHA * len(_EARLY_LOOKS)

# In scope `suite`. These levels were found by simulation, for up to four looks and up to six.
_FEW_LOOKS, _FEW_LOOKS_ALPHA = 4, 0.017
_MANY_LOOKS, _MANY_LOOKS_ALPHA = 6, 0.012
_ROUND_FAIL_ALPHA = 0.01


@dataclass(frozen=True)
class Look:
    n_items: int | None
    """How many items or clusters have been asked by now. None: all, with no look before."""
    pass_alpha: float = ALPHA
    """The level of the one-sided bounds that must lie within the tolerance."""
    fail_alpha: float = ALPHA
    """This look's part of the chance of a wrong failure, before Holm's correction."""
    is_last: bool = True
    rounds: int | None = None
    """In scope `suite`, how many rounds have been asked by now."""


FIXED = Look(None)


def plan_looks(n_clusters: int) -> list[Look]:
    """Looks at an eighth, a quarter, half and all of the items. The last has what is left."""
    early = [
        Look(int(n_clusters * share), _EARLY_PASS_ALPHA, spent, is_last=False)
        for share, spent in _EARLY_LOOKS
        if n_clusters * share >= _SMALLEST_LOOK
    ]
    pass_alpha = LAST_PASS_ALPHA if early else ALPHA
    return [*early, Look(n_clusters, pass_alpha, ALPHA - sum(look.fail_alpha for look in early))]


def plan_rounds(first: int, most: int) -> list[Look]:
    """Looks after `first` rounds, after twice as many, and so on up to `most`."""
    sizes = [first]
    while sizes[-1] < most:
        sizes.append(min(2 * sizes[-1], most))
    # Further looks share what six would spend.
    share = min(1.0, _MANY_LOOKS / len(sizes))
    alpha = _FEW_LOOKS_ALPHA if len(sizes) <= _FEW_LOOKS else _MANY_LOOKS_ALPHA * share
    return [Look(None, alpha, _ROUND_FAIL_ALPHA * share, size >= most, size) for size in sizes]
