"""How long to wait before another attempt."""

import random

from evenhand.providers.base import TransientError

FIRST_DELAY = 0.5
LONGEST_DELAY = 60.0
LONGEST_WAIT = 600.0
"""A server that asks for a longer wait stops the run, which can resume later."""


class UnreachableError(TransientError):
    """The server did not answer at all: no connection, or nothing before the time-out."""


class AdaptedError(TransientError):
    """The server refused a parameter, and the provider now does without. It costs no retry."""


def delay_after(failure: TransientError, attempt: int) -> float:
    """Seconds to wait after the attempt with this number, counted from 0, has failed."""
    # The random part keeps calls that failed together from coming back together.
    if failure.wait:
        return failure.wait + random.uniform(0, FIRST_DELAY / 5)
    # Rate limits count by the minute, so five retries must outlast one.
    growth = 3.5 if failure.throttled else 2.0
    return min(FIRST_DELAY * growth ** min(attempt, 20), LONGEST_DELAY) * random.uniform(0.6, 1)
