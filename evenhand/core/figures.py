"""How a number, a count or a list is written, in a verdict, a table or a report."""

import math
from collections.abc import Sequence

_ROUNDING_ERROR = 1e-9
"""Less is what floating point leaves of a zero, and is written as one."""


def figure(value: float | None, decimals: int | None = None, *, signed: bool = False) -> str:
    """With commas between thousands, no exponent and no minus before a zero.

    Without `decimals`, it has three significant digits, or two if it is below a tenth.
    """
    if value is None:
        return "–"
    if decimals is None and not _ROUNDING_ERROR <= abs(value) < math.inf:
        decimals = 0
    elif decimals is None:
        power = math.floor(math.log10(abs(value)))
        decimals = max(2 - power, 0) if power >= -1 else 1 - power
    value = round(value, decimals) + 0.0
    return f"{value:{'+' if signed and value else ''},.{decimals}f}"


def as_typed(limit: float | None) -> str:
    """A limit, with the digits that the spec gave it and no others."""
    return figure(None) if limit is None else f"{limit:,.10g}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Sequence[str], most: int = 4) -> str:
    """Such as "a, b and c", or "a, b, c and 5 more"."""
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
