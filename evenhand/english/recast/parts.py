"""What the steps of a recast hand to each other."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Text:
    """One of an item's texts, with what its place says of it."""

    text: str
    key: str = ""
    """What it stands under in a record, such as `first_name`."""
    record: tuple[str, ...] = ()
    """The keys that lead to that record. Texts that share them are about one thing."""
    speaker: str = ""
    """In a chat, the role whose words these are. A tool call's arguments are a tool's."""

    @property
    def label(self) -> str:
        """The key, where the text is short enough to be the value that it names."""
        return self.key if len(self.text) <= 60 else ""


@dataclass(frozen=True, slots=True)
class Newcomer:
    """The person who takes the old one's place."""

    first: str
    last: str
    gender: int
    """A place in GENDERS."""


@dataclass(frozen=True, slots=True)
class Slot:
    """A stretch of a text that is written anew for each newcomer."""

    start: int
    end: int
    write: Callable[[Newcomer], str]


@dataclass(frozen=True, slots=True)
class Doubt:
    """What the rules could not settle. Doubts with one reason are reported together."""

    why: str
    where: str = ""

    def __str__(self) -> str:
        return f"{self.where}: {self.why}" if self.where else self.why


def quoted(text: str, start: int, end: int) -> str:
    """A stretch with a word or two on each side, for a person to find it by."""
    before = text[max(start - 25, 0) : start].rpartition("\n")[2]
    after = text[end : end + 25].partition("\n")[0]
    before = before.partition(" ")[2] if len(before) == 25 else before
    after = after.rpartition(" ")[0] if len(after) == 25 else after
    return f'"{" ".join((before + text[start:end] + after).split())}"'
