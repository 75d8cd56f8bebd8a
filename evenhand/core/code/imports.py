"""What a piece of code imports, found by reading it. Nothing is run."""

import ast
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path


@dataclass
class Imports:
    files: dict[str, Path] = field(default_factory=dict)
    """The user's own modules, by name."""
    libraries: set[str] = field(default_factory=set)
    """The top-level names of the installed packages that those import."""
    late: set[str] = field(default_factory=set)
    """The modules that are imported inside a function."""


def follow_imports(names: Iterable[str], script: Path | None = None, own: str = "") -> Imports:
    """From these modules and this file on. The package `own` is the user's, even if installed."""
    found, seen = Imports(), set()
    waiting = [*names, *(_imported_by(script, package_of(script)[0], found) if script else ())]
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in seen or top in ("evenhand", "__main__") or not (spec := _find(name)):
            continue
        seen.add(name)
        waiting += filter(None, [name.rpartition(".")[0]])
        if not (spec.has_location and spec.origin):
            continue
        path = Path(spec.origin)
        if top == own or not is_installed(path):
            found.files[name] = path
            package = name if spec.submodule_search_locations else name.rpartition(".")[0]
            waiting += _imported_by(path, package, found)
        elif top not in sys.stdlib_module_names:
            found.libraries.add(top)
    return found


def package_of(script: Path) -> tuple[str, Path]:
    """The package that a file is in, if any, and the folder from which it can be imported."""
    root = script.parent
    while root.name.isidentifier() and (root / "__init__.py").is_file():
        root = root.parent
    return ".".join(script.parent.relative_to(root).parts), root


def is_installed(path: Path) -> bool:
    """Whether a file is Python's own, or lies where pip puts packages."""
    return str(path.resolve()).startswith(_library_folders()) or "site-packages" in path.parts


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages()]
    return tuple(str(Path(folder).resolve() / "_")[:-1] for folder in folders)


def _find(name: str) -> ModuleSpec | None:
    """As `importlib.util.find_spec`, which would import parents and trust `sys.modules`."""
    parent, _, child = name.rpartition(".")
    if not parent:
        return next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)
    places = getattr(_find(parent), "submodule_search_locations", None)
    # By its last name alone, or a package with no __init__.py would need its parent imported.
    return PathFinder.find_spec(child, list(places)) if places else None


def _imported_by(path: Path, package: str, found: Imports) -> list[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):  # A compiled module, or a fault that loading shows.
        return []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            found.late.update(_names_in(node, package))
    return list(_names_in(tree, package))


def _names_in(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), package)
                # In `from app import rules`, `rules` may be a module too.
                yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
