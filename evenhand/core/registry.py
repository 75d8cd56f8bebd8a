"""Classes by name, imported only when a spec asks for them."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from importlib import import_module
from typing import Any, Generic, TypeVar

from evenhand.specs.errors import OptionError, suggest

T = TypeVar("T")


class Registry(Generic[T]):
    """Maps a name to `module:Class`, where a leading dot is relative to `package`."""

    def __init__(self, noun: str, package: str, entries: dict[str, str]):
        self._noun, self._package, self._entries = noun, package, entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def add(self, name: str, target: str) -> None:
        self._entries[name] = target

    def get(self, name: str, *keys: str | int) -> type[T]:
        """The class for `name`, which stands at `keys` in the spec."""
        if name not in self._entries:
            remedy = suggest(name, self._entries)
            raise OptionError(f'there is no {self._noun} "{name}". {remedy}', *keys)
        module, _, attribute = self._entries[name].partition(":")
        return getattr(import_module(module, self._package), attribute)

    def named_in(self, block: Mapping[str, Any], key: str) -> type[T]:
        """The class that a block of the spec names under `key`."""
        if block.get(key) is not None:
            return self.get(str(block[key]), key)
        for typo in get_close_matches(key, block.keys() - {key}, n=1):
            raise OptionError(f'unknown key "{typo}". Did you mean "{key}"?', typo)
        raise OptionError(f'"{key}" is missing. Use one of: {", ".join(self._entries)}.')
