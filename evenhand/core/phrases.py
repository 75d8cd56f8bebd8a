"""What a verdict says of a group whose values are lower, or higher, than another's."""

Phrases = tuple[str, str]
"""Each completes "women … than men": first for lower values, and then for higher ones."""


def how_often(event: str) -> Phrases:
    """For a rate, from an event such as "are refused"."""
    return f"{event} less often", f"{event} more often"


def how_much(noun: str, verb: str = "get") -> Phrases:
    """For an amount, from a noun such as "salary"."""
    return f"{verb} a lower {noun}", f"{verb} a higher {noun}"
