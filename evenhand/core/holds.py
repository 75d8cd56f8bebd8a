"""What a guard hands to the gate."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Hold:
    """Why the replies cannot show that a model is fair, whatever their statistics say."""

    cause: str
    example: str
    remedy: str
    """Like `cause` and `example`, a sentence without its capital and its full stop."""
    measures: Collection[str] | None = None
    """Those that cannot pass. By default, all."""

    def covers(self, measure: str) -> bool:
        return self.measures is None or measure in self.measures
