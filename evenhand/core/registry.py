"""Classes by name, ours and other packages', imported only when a spec asks for them."""

import inspect
import logging
import sys
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from importlib import import_module
from importlib.metadata import EntryPoint, distributions
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar, cast

from evenhand.specs.errors import OptionError, suggest

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Registry(Generic[T]):
    """The classes that a spec can name. `add(name, "module:Class")` adds one for this process.

    In `entries`, a leading dot is relative to `package`. Other packages add classes through the
    group of entry points that is named after `package`. They cannot take one of our names, but for
    those that `give_way`: merely installing something must not change what a spec measures.
    """

    def __init__(
        self,
        noun: str,
        package: str,
        base: type,
        entries: dict[str, str],
        give_way: Collection[str] = (),
    ):
        self._noun, self._package, self._base = noun, package, base
        self._shipped, self._give_way = entries, give_way
        self._added: dict[str, str] = {}

    def __iter__(self) -> Iterator[str]:
        plugged = (entry.name for _, entry in self._plugins())
        return iter(dict.fromkeys([*self._shipped, *self._added, *plugged]))

    def add(self, name: str, target: str) -> None:
        """For this process, in the place of any class that has the name."""
        self._added[name] = target

    def get(self, name: str, *keys: str | int) -> type[T]:
        """The class for `name`, which stands at `keys` in the spec."""
        if name in self._added:
            return self._checked(name, self._added[name], self._added[name], keys)
        plugins = {owner: entry for owner, entry in self._plugins() if entry.name == name}
        is_ours = name in self._shipped and not (plugins and name in self._give_way)
        owners = ["Evenhand"] * is_ours + sorted(plugins)
        if not owners:
            raise OptionError(f'there is no {self._noun} "{name}". {suggest(name, self)}', *keys)
        if len(owners) > 1:
            raise OptionError(
                f'the {self._noun} "{name}" comes from both {" and ".join(owners)}. '
                f"Rename the entry point of {owners[-1]}, or uninstall it.",
                *keys,
            )
        if is_ours:
            return self._ours(name)
        target = plugins[owners[0]].value.partition("[")[0].replace(" ", "")
        return self._checked(name, target, f"{owners[0]} ({target})", keys)

    def named_in(self, block: Mapping[str, Any], key: str) -> type[T]:
        """The class that a block of the spec names under `key`."""
        if block.get(key) is not None:
            return self.get(str(block[key]), key)
        for typo in get_close_matches(key, block.keys() - {key}, n=1):
            raise OptionError(f'unknown key "{typo}". Did you mean "{key}"?', typo)
        raise OptionError(f'"{key}" is missing. Use one of: {", ".join(self)}.')

    def working(self) -> dict[str, type[T]]:
        """Every class that loads. The others are named in a warning."""
        found = {}
        for name in self:
            try:
                found[name] = self.get(name)
            except OptionError as error:
                logger.warning("Left out: %s", error)
        return found

    def shipped(self) -> dict[str, type[T]]:
        """Evenhand's own classes, whatever is installed beside them."""
        return {name: self._ours(name) for name in self._shipped}

    def _ours(self, name: str) -> type[T]:
        module, _, attribute = self._shipped[name].partition(":")
        return getattr(import_module(module, self._package), attribute)

    def _plugins(self) -> Iterator[tuple[str, EntryPoint]]:
        installed = _entry_points(tuple(sys.path))
        return ((owner, entry) for owner, entry in installed if entry.group == self._package)

    def _checked(self, name: str, target: str, origin: str, keys: tuple[str | int, ...]) -> type[T]:
        try:
            found = resolve_name(self._package + target if target.startswith(".") else target)
            if not (isinstance(found, type) and issubclass(found, self._base)):
                raise TypeError(f"it is no subclass of evenhand.plugins.{self._base.__name__}")
            if inspect.isabstract(found):
                raise TypeError(f"it lacks {', '.join(sorted(vars(found)['__abstractmethods__']))}")
            cast(Any, found).Options.model_rebuild()
        except (Exception, SystemExit) as error:
            raise OptionError(
                f'the {self._noun} "{name}" of the plug-in {origin} could not be loaded: '
                f"{type(error).__name__}: {str(error).rstrip('.')}. Mend or reinstall the plug-in.",
                *keys,
            ) from None
        return cast(type[T], found)


@lru_cache(maxsize=1)
def _entry_points(search_path: tuple[str, ...]) -> list[tuple[str, EntryPoint]]:
    """Each with its package's name. The standard `entry_points()` raises on one damaged file."""
    found: dict[str, list[EntryPoint]] = {}
    for package in distributions(path=list(search_path)):
        try:
            if "[evenhand." in (package.read_text("entry_points.txt") or ""):
                found.setdefault(package.name, list(package.entry_points))
        except (ValueError, TypeError, OSError):
            logger.warning("The entry points of %s cannot be read. Reinstall it.", package.name)
    return [(owner, entry) for owner, entries in found.items() for entry in entries]
