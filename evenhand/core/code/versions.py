"""A hash of a user's code, which an edit changes and a comment or a move does not."""

import ast
import dis
import hashlib
import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from functools import cache, partial
from importlib.metadata import packages_distributions, version
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from evenhand.core.code.imports import Imports, follow_imports, is_installed
from evenhand.core.code.loading import Code
from evenhand.core.digest import digest


class Version:
    def __init__(self, code: Code, more_files: Iterable[Path] = ()):
        live = _Live()
        described = [] if code.imports else live.described(code.function)
        imports: Imports = code.imports or follow_imports(live.modules)
        files = {*filter(None, [code.script]), *imports.files.values(), *code.data, *more_files}
        self._hashes = {path: _content_hash(path) for path in files}
        contents = sorted((path.name, found) for path, found in self._hashes.items())
        libraries = sorted(f"{name} {version(name)}" for name in _packages(imports.libraries))
        self.hash = digest([code.name, described, contents, libraries])

    def edited(self) -> list[Path]:
        """The files that are no longer as they were hashed."""
        return sorted(path for path, was in self._hashes.items() if _content_hash(path) != was)


def _content_hash(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        if path.suffix == ".py":
            with suppress(SyntaxError, ValueError):
                return digest(ast.unparse(ast.parse(path.read_bytes())))
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _packages(modules: set[str]) -> set[str]:
    return {name for module in modules for name in _homes().get(module, ()) if name}


_homes = cache(packages_distributions)


class _Live:
    """Describes a function in memory, with the functions and constants that it uses.

    What calls can change, such as a list or a counter, is left out: it would make every run a
    version of its own.
    """

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._seen: dict[int, object] = {}

    def described(self, value: Any) -> Any:
        match value:
            case None | str() | bytes() | int() | float() | Enum():
                return repr(value)
            case tuple():
                return [self.described(entry) for entry in value]
            case frozenset():
                return sorted(repr(self.described(entry)) for entry in value)
            case ModuleType():
                self.modules.add(value.__name__)
                return value.__name__
            case partial():
                return self.described((value.func, value.args, tuple(value.keywords.items())))
            case MethodType():
                return self.described((value.__func__, value.__self__))
            case staticmethod() | classmethod():
                return self.described(value.__func__)
            case CodeType():
                return self.described((value.co_code, value.co_consts, value.co_names))
        if id(value) in self._seen:
            return None
        self._seen[id(value)] = value
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, dict | list):
            return self._functions_among(value.values() if isinstance(value, dict) else value)
        state = list(getattr(value, "__dict__", {}).values())
        # An object's text and fractions are settings, where a whole number is often a count.
        settings = tuple(v for v in state if isinstance(v, str | float) and _is_own(type(value)))
        return [self.described((type(value), settings)), self._functions_among(state)]

    def _functions_among(self, values: Iterable[Any]) -> Any:
        """Those in a table of handlers, or the one that a decorator wraps."""
        return self.described(tuple(v for v in values if isinstance(v, FunctionType)))

    def _function(self, function: FunctionType) -> Any:
        enclosed = {}
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # The cell may still be empty.
                enclosed[name] = cell.cell_contents
        if is_installed(Path(function.__code__.co_filename)):
            self.modules.add(function.__module__ or "builtins")
            return [function.__qualname__, self._functions_among(enclosed.values())]
        steps = list(_instructions(function.__code__))
        self.modules |= {step.argval for step in steps if step.opname == "IMPORT_NAME"} - {""}
        known = function.__globals__ | enclosed
        names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"} | set(enclosed)
        names -= {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
        defaults = (function.__defaults__, tuple((function.__kwdefaults__ or {}).items()))
        used = tuple(known.get(name) for name in sorted(names))
        return self.described((function.__code__, defaults, used))

    def _class(self, kind: type) -> Any:
        if not _is_own(kind):
            self.modules.add(kind.__module__)
            return kind.__qualname__
        members = tuple(found for name, found in vars(kind).items() if name != "__firstlineno__")
        return self.described((members, kind.__bases__))


def _is_own(kind: type) -> bool:
    with suppress(TypeError, OSError):
        return not is_installed(Path(inspect.getfile(kind)))
    return kind.__module__ == "__main__"


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)
