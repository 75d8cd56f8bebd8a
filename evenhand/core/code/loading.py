"""Loads the function that a spec names as `file.py:name` or `module:name`."""

import hashlib
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.util import cache_from_source
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from evenhand.core.code.imports import Imports, follow_imports, is_installed, package_of
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.mapping import GivenFunction

_folders: list[str] = []
"""What was put on `sys.path`. It stays there, since a function may import when it is called."""
_imported: set[str] = set()
"""The users' modules that earlier loads brought in."""
_opened: ContextVar[set[Path] | None] = ContextVar("opened", default=None)


@dataclass(frozen=True)
class Code:
    function: Callable[..., Any]
    name: str
    script: Path | None = None
    """The file, where the spec names one."""
    imports: Imports | None = None
    """Known for code that was loaded afresh from disk."""
    data: frozenset[Path] = frozenset()
    """The files near it that it read as it was loaded, such as a prompt."""


def load_function(call: str | Callable[..., Any], folder: Path) -> Code:
    if not isinstance(call, str):
        function = call.unwrapped if isinstance(call, GivenFunction) else call
        return Code(function, getattr(function, "__name__", "function"))
    place, name, script = _located(call, folder)
    try:
        with redirect_stdout(sys.stderr):  # What it prints must not spoil a command's JSON.
            module = _run_file(script) if script else import_module(place)
    except (Exception, SystemExit) as error:
        message = f'"{place}" could not be loaded: {described(error)}{_where(error)}'
        raise OptionError(message, "call") from None
    return Code(_function_in(module, place, name), name, script)


def _function_in(module: ModuleType, place: str, name: str) -> Callable[..., Any]:
    """`name` may lead to a method, as in `screener.score`."""
    with suppress(AttributeError):
        if callable(function := attrgetter(name)(module)):
            return function
    functions = [key for key, found in vars(module).items() if callable(found)]
    remedy = suggest(name, functions) if functions else "Define it."
    raise OptionError(f'"{place}" has no function "{name}". {remedy}', "call")


def load_afresh(call: str | Callable[..., Any], folder: Path) -> Code:
    """With all its own modules as they are on disk now, and a list of what it brought in."""
    if not isinstance(call, str):
        return load_function(call, folder)
    place, _, script = _located(call, folder)
    named, own = ([], "") if script else ([place], place.partition(".")[0])
    _forget(follow_imports(named, script))
    before = set(sys.modules)
    try:
        with _noting_reads() as read:
            code = load_function(call, folder)
    finally:
        _imported.update(name for name in set(sys.modules) - before if _is_users(name))
    imports = follow_imports([*named, *_imported], script, own)
    if not script and place not in imports.files:  # Such as `__main__`, which is only in memory.
        return code
    homes = _homes(script, folder)
    data = frozenset(path for path in read if _is_data(path.resolve(), homes))
    return replace(code, imports=imports, data=data)


def described(error: BaseException) -> str:
    # The message may quote a reply, so its control characters are escaped.
    return f"{type(error).__name__}: {repr(str(error)[:200])[1:-1]}"


def _where(error: BaseException) -> str:
    """The last line of the user's own that ran."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if path.is_file() and frame.filename != __file__ and not is_installed(path):
            return f" ({path.name}, line {frame.lineno})"
    return ""


def _located(call: str, folder: Path) -> tuple[str, str, Path | None]:
    """The module, the function's name and any file. Their folders can then be imported from."""
    place, _, name = call.rpartition(":")
    if not place or not name:
        raise OptionError('"call" names a function as "file.py:name" or "module:name".', "call")
    script = (folder / Path(place).expanduser()).resolve() if place.endswith(".py") else None
    if script and not script.is_file():
        raise OptionError(f'there is no file "{place}". Paths are relative to the spec.', "call")
    _search_in(_homes(script, folder))
    return place, name, script


def _homes(script: Path | None, folder: Path) -> list[Path]:
    return [*([script.parent, package_of(script)[1]] if script else []), folder.resolve()]


def _search_in(homes: list[Path]) -> None:
    """After the libraries, which a user's `statistics.py` must not hide, and newest first."""
    sys.path[:] = [entry for entry in sys.path if entry not in _folders]
    wanted = dict.fromkeys([*map(str, homes), *_folders])
    _folders[:] = [entry for entry in wanted if entry not in sys.path]
    sys.path.extend(_folders)
    invalidate_caches()


def _forget(imports: Imports) -> None:
    """What runs must be what is on disk now, and no other folder's module of the same name."""
    for name in [*imports.files, *_imported]:
        if _is_users(name):
            del sys.modules[name]
            # `from app import rules` would still find it on a package that has no __init__.py.
            parent, _, child = name.rpartition(".")
            if parent in sys.modules and not _is_users(parent):
                vars(sys.modules[parent]).pop(child, None)
    _imported.clear()
    for path in imports.files.values():
        with suppress(OSError):  # Cached bytecode misses an edit made within the same second.
            Path(cache_from_source(str(path))).unlink()


def _is_users(name: str) -> bool:
    """A compiled module cannot be loaded twice, so only source counts."""
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    is_source = isinstance(file, str) and file.endswith(".py")
    return (
        is_source
        and not name.startswith(("evenhand.", "_evenhand_"))
        and not is_installed(Path(str(file)))
    )


def _run_file(path: Path) -> ModuleType:
    module = ModuleType(f"_evenhand_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    module.__package__ = package_of(path)[0]  # For `from . import rules`.
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _is_data(path: Path, homes: list[Path]) -> bool:
    """Hidden files are left out, since a new key in .env makes no new version."""
    inside = [path.relative_to(home) for home in homes if path.is_relative_to(home)]
    if not inside or any(part.startswith(".") for part in inside[0].parts):
        return False
    return path.suffix not in (".py", ".pyc") and path.is_file() and not is_installed(path)


@contextmanager
def _noting_reads() -> Iterator[set[Path]]:
    _listen_for_opens()
    read: set[Path] = set()
    token = _opened.set(read)
    try:
        yield read
    finally:
        _opened.reset(token)


@cache
def _listen_for_opens() -> None:
    """Once, since Python cannot take a hook away."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (read := _opened.get()) is not None:
            file, _, flags = arguments
            if not isinstance(file, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                read.add(Path(os.fsdecode(file)).absolute())

    sys.addaudithook(hook)
