"""Errors in what a user gave us. Each says where, what, and what to do."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

KeyPath = tuple[str | int, ...]


class InputError(ValueError):
    """A wrong spec, input file or command. Nothing was run, and the command exits 2."""

    def __init__(self, message: str, path: Path | str | None = None, line: int | None = None):
        where = ":".join(str(part) for part in (path, line) if part is not None)
        super().__init__(f"{where}: {message}" if where else message)


class OptionError(InputError):
    """A wrong option of a probe, provider or extractor, which knows its keys but not its file.

    `keys` lead from the owner's block to the option; the loader turns them into a line.
    """

    def __init__(self, message: str, *keys: str | int):
        super().__init__(message)
        self.keys: KeyPath = keys


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for an unknown word: the nearest known one, or else all of them."""
    choices = sorted(known)
    if nearest := get_close_matches(word.lower(), choices, n=1, cutoff=0.7):
        return f'Did you mean "{nearest[0]}"?'
    return f"Use one of: {', '.join(choices)}." if choices else "Remove it."
